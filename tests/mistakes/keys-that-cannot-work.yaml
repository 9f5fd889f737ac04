kind: FileParser
name: inbox
inputDirectory: inbox
recognition: {regex: 'bank/.*\.csv'}
format: {delimiter: TAB}
processFileMode: FILE_BASED
outputs: [{datapool: invoices}]
---
kind: Datapool
name: invoices
schema: [{name: invoice, required: true}]
