kind: Datapool
name: invoices
schema:
defaultAutomation:
