kind: FileParser
name: inbox
inputDirectory: inbox
recognition: {regex: '*.csv'}
outputs:
  - directory: out
---
kind: FileParser
name: other
inputDirectory: other
recognition: {fileName: '*.csv'}
outputs:
  - directory: out
