kind: Datapool
name: invoices
trigger: ALWAYS
