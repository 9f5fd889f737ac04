kind: FileParser
name: inbox
inputDirectory: inbox
outputs:
  - datapool: invoices
    directory: out
  - {directory: out, priority: 3}
---
kind: Datapool
name: invoices
