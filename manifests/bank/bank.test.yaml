# yaml-language-server: $schema=../../schemas/manifest.schema.json
kind: Test
name: a bank file is split into receipts and debits
real: [book-entry]
steps:
  - files:
      bank-inbox: [{path: inbox/2027-01-04.ach}]
    expect:
      items:
        receipts:
          - {state: DONE, values: {name: WINGTIP TOYS, amount: 2500.00, note: INVOICE 2026-1187}}
          - {state: DONE, values: {name: PROSEWARE INC, amount: 480.15}}
        debits:
          - {state: DONE, priority: 0, values: {amount: 139.99}}
          - {state: DONE, priority: 9, values: {amount: 4120.50}, reference: 123456780000004}
