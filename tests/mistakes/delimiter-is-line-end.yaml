kind: FileParser
name: inbox
inputDirectory: inbox
format: {delimiter: '~'}
endOfLine: USER_DEFINED
userDefinedEol: '~'
outputs:
  - directory: out
