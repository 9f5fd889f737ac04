# yaml-language-server: $schema=../../schemas/manifest.schema.json
kind: Format
name: nacha
description: An ACH payment file. Each entry is a job, with its addenda.
type: POSITIONAL
recordLength: 94                   # some banks send no line ends
records:
  - name: file
    match: {type: "1"}
    required: true
    fields:
      - {name: type, start: 1, length: 1}
      - {name: destination, start: 4, length: 10}
      - {name: origin, start: 14, length: 10}
      - {name: created, start: 24, length: 6, type: DATE, pattern: "%y%m%d"}
  - name: batch
    parent: file
    match: {type: "5"}
    fields:
      - {name: type, start: 1, length: 1}
      - {name: company, start: 5, length: 16}
      - {name: companyId, start: 41, length: 10}
      - {name: class, start: 51, length: 3}
      - {name: description, start: 54, length: 10}
      - {name: effective, start: 70, length: 6, type: DATE, pattern: "%y%m%d"}
      - {name: number, start: 88, length: 7, type: INTEGER}
  - name: entry
    parent: batch
    match: {type: "6"}
    fields:
      - {name: type, start: 1, length: 1}
      - {name: code, start: 2, length: 2, type: INTEGER}   # ends in 0 to 4 for a credit, 5 to 9 for a debit
      - {name: bank, start: 4, length: 8}
      - {name: checkDigit, start: 12, length: 1}
      - {name: account, start: 13, length: 17}
      - {name: amount, start: 30, length: 10, type: DECIMAL, scale: 2}
      - {name: id, start: 40, length: 15}
      - {name: name, start: 55, length: 22}
      - {name: trace, start: 80, length: 15}
  - name: addenda
    parent: entry
    match: {type: "7"}
    fields:
      - {name: type, start: 1, length: 1}
      - {name: kind, start: 2, length: 2}
      - {name: text, start: 4, length: 80}
  - name: batchControl
    parent: batch
    match: {type: "8"}
    required: true
    fields:
      - {name: type, start: 1, length: 1}
      - {name: count, start: 5, length: 6, type: INTEGER, equals: count(../entry) + count(../entry/addenda)}
      - {name: hash, start: 11, length: 10, type: INTEGER, equals: sum(../entry/bank) mod 10000000000}
      - {name: debit, start: 21, length: 12, type: DECIMAL, scale: 2, equals: "sum(../entry[code mod 10 >= 5]/amount)"}
      - {name: credit, start: 33, length: 12, type: DECIMAL, scale: 2, equals: "sum(../entry[code mod 10 < 5]/amount)"}
  - name: filler                   # before fileControl, as both start with 9
    match: {nines: "9999999999999"}
    skip: true
    fields:
      - {name: nines, start: 1, length: 13}
  - name: fileControl
    parent: file
    match: {type: "9"}
    required: true
    fields:
      - {name: type, start: 1, length: 1}
      - {name: batches, start: 2, length: 6, type: INTEGER, equals: count(../batch)}
      - name: count
        start: 14
        length: 8
        type: INTEGER
        equals: count(../batch/entry) + count(../batch/entry/addenda)
      - {name: hash, start: 22, length: 10, type: INTEGER, equals: sum(../batch/entry/bank) mod 10000000000}
      - name: debit
        start: 32
        length: 12
        type: DECIMAL
        scale: 2
        equals: sum(../batch/entry[code mod 10 >= 5]/amount)
      - name: credit
        start: 44
        length: 12
        type: DECIMAL
        scale: 2
        equals: sum(../batch/entry[code mod 10 < 5]/amount)
