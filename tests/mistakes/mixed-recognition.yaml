kind: FileParser
name: inbox
inputDirectory: inbox
recognition: {fileName: bank/pay.csv, extension: trg, triggerExtension: .TRG}
outputs:
  - directory: out
