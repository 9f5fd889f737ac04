kind: FileParser
name: inbox
inputDirectory: inbox
format:
  fields: [{name: amount, type: DECIMAL}]
outputs:
  - datapool: invoices
    when: amount == 0
  - datapool: invoices
    when: "ammount > 0"
    notBefore: amount
---
kind: Datapool
name: invoices
