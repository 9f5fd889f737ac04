kind: Datapool
name: finance/invoices
---
kind: Datapool
name: 2027
