kind: Settings
events: {datapool: invoices, types: [load failed]}
---
kind: Datapool
name: invoices
schema: [{name: invoice, required: true}]
