kind: Datapool
name: invoices
---
kind: Datapool
name: invoices
---
kind: Settings
---
kind: Settings
