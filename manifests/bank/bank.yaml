# yaml-language-server: $schema=../../schemas/manifest.schema.json
#
# A fixed-width file from the bank. Nothing of it is released unless its counts and totals add up (see nacha.yaml).
# Credits and debits go to different pools, and large debits go first.

kind: FileParser
name: bank-inbox
inputDirectory: inbox
recognition: {extension: ach}
format: nacha
record: entry
customJobId: trace
postProcessing: LEAVE
outputs:
  - datapool: receipts
    when: code mod 10 < 5
    map: &entry {trace: trace, company: ../company, name: name, amount: amount, note: "string(addenda/text)"}
  - datapool: debits
    when: code mod 10 >= 5
    map: *entry
    priority: 9 * number(amount >= 1000)
---
kind: Datapool
name: receipts
trigger: NO_TASK_ACTIVE
defaultAutomation: book-entry
schema:
  - {name: trace, unique: true}
  - {name: name}
  - {name: amount, type: DECIMAL, required: true}
---
kind: Datapool
name: debits
trigger: NO_TASK_ACTIVE
defaultAutomation: book-entry
schema:
  - {name: trace, unique: true}
  - {name: name}
  - {name: amount, type: DECIMAL, required: true}
---
kind: Automation
name: book-entry
command: [sh, book.sh]
