kind: Datapool
name: invoices
trigger: ALWAYS
defaultAutomation: post
---
kind: Automation
name: post
command: [cat]
outputs:
  - datapool: posted
---
kind: Datapool
name: posted
---
kind: Datasource
name: orders
scriptText: echo id
scriptType: sh
inputData: {datapool: posted, fields: [id]}
outputs:
  - datapool: invoices
