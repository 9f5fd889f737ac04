kind: FileParser
name: inbox
inputDirectory: inbox
format: payments
outputs:
  - datapool: invoice
---
kind: Datapool
name: invoices
defaultAutomation: erp
colour: red
---
kind: Automation
name: post
command: [cat]
---
kind: Credential
name: erp
secrets: {password: {fromEnv: ERP_PASSWORD}}
