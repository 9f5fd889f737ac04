kind: FileParser
name: inbox
inputDirectory: inbox
completionDirectory: inbox/
pollingInterval: 0s
outputs:
  - directory: out
