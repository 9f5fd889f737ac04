kind: FileParser
name: inbox
inputDirectory: inbox
format:
  fields: [{name: Invoice}, {name: due, type: DECIMAL}]
outputs:
  - datapool: invoices
---
kind: Datapool
name: invoices
schema:
  - {name: invoice, unique: true}
  - {name: due, type: DATE}
