kind: FileParser
name: inbox
inputDirectory: inbox
outputs:
  - {directory: ./inbox, format: csv}
