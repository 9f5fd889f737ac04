kind: FileParser
name: inbox
inputDirectory: inbox
recognition: {regex: '(?!old_).*'}
outputs:
  - directory: out
---
kind: FileParser
name: other
inputDirectory: other
recognition: {regex: '\d++\.csv'}
outputs:
  - directory: out
