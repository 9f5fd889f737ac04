# yaml-language-server: $schema=../../schemas/manifest.schema.json
#
# Supplier invoices: a dropped CSV is posted to the ledger row by row, and what was posted is then paid.

kind: FileParser
name: invoice-inbox
inputDirectory: inbox
recognition: {extension: csv}
postProcessing: LEAVE              # keeps the sample in place; the default, MOVE, files it under inbox/done
outputs:
  - datapool: invoices
---
kind: Datapool
name: invoices
trigger: NO_TASK_ACTIVE
defaultAutomation: post-invoice
autoRetry: {maxAttempts: 3, backoff: 200ms}
abortOnError: {afterErrors: 10}
schema:
  - {name: supplier, unique: true}
  - {name: invoice, unique: true}  # a supplier's invoice is taken once, in whichever file it comes again
  - {name: amount, type: DECIMAL, required: true}
  - {name: due, type: DATE, required: true}
---
kind: Automation
name: post-invoice
mode: ITEM
command: [python3, post_invoice.py]
concurrency: 2
timeout: 1m
outputs:
  - datapool: payments
    when: amount > 0               # a credit note is posted, and not paid
    map: {document: document, supplier: supplier, amount: amount, due: due}
---
kind: Datapool
name: payments
trigger: NO_TASK_ACTIVE
defaultAutomation: pay
sequenceKey: supplier              # one payment at a time for each supplier
schema:
  - {name: document, unique: true}
  - {name: supplier, required: true}
  - {name: amount, type: DECIMAL, required: true}
  - {name: due, type: DATE}
---
kind: Automation
name: pay
mode: STREAM
command: [python3, pay.py]
