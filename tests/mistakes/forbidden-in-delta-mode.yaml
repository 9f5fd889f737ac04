kind: FileParser
name: inbox
inputDirectory: inbox
deltaPublishing: {}
acknowledgeMode: CLIENT
processFileMode: FILE_BASED
postProcessing: DELETE
preScript: {script: /bin/true}
outputs:
  - directory: out
