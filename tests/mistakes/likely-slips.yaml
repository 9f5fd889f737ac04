kind: Datapool
name: invoices
defaultAutomation: post
onChange: ADD
---
kind: Automation
name: post
command: [cat]
---
kind: Datapool
name: spare
---
kind: Datasource
name: orders
scriptFile: orders.py
inputData: ''
schedule: '@daily'
outputs:
  - datapool: invoices
---
kind: FileParser
name: inbox
inputDirectory: inbox
