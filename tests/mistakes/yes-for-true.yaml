kind: Datapool
name: invoices
active: yes
autoRetry: true
