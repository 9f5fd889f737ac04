kind: Datasource
name: orders
scriptFile: /bin/true
scope: NONE
args: [<SCRIPT>]
inputData: {datapool: invoices}
---
kind: Datapool
name: invoices
