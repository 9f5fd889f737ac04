kind: FileParser
name: inbox
inputDirectory: inbox
encoding: ANSI
format: {delimiter: '\t'}
outputs:
  - directory: out
