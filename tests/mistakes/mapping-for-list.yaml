kind: FileParser
name: inbox
inputDirectory: inbox
outputs:
  datapool: invoices
---
kind: Datapool
name: invoices
