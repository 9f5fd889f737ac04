kind: DataPool
name: invoices
---
name: orphan
