kind: FileParser
name: inbox
inputDirectory: inbox
format: bank
outputs:
  - directory: out
---
kind: Format
name: bank
type: POSITIONAL
records:
  - name: entry
    parent: btach
    fields:
      - {name: amount, start: 2, type: DECIMAL}
  - name: trailer
    fields:
      - {name: total, start: 2, length: 9, type: DECIMAL, equals: sum(../entry/ammount)}
