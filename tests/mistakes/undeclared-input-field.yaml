kind: Datasource
name: orders
scriptText: echo id
scriptType: sh
inputData: {datapool: invoices, fields: [id, ammount]}
---
kind: Datapool
name: invoices
schema: [{name: id}, {name: amount}]
