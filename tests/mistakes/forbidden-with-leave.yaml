kind: FileParser
name: inbox
inputDirectory: inbox
postProcessing: LEAVE
acknowledgeMode: CLIENT
addTimestamp: true
numberOfRecords: 5
outputs:
  - directory: out
