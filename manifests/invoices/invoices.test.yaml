# yaml-language-server: $schema=../../schemas/manifest.schema.json
kind: Test
name: invoices are posted and then paid
real: [post-invoice, pay]
steps:
  - files:
      invoice-inbox: [{path: inbox/january.csv}]
    advance: 1s
    expect:
      loads:
        invoice-inbox: [{records: 6, added: 5, duplicates: 1}]
      items:
        invoices:
          - {state: DONE, values: {invoice: NW-20417, amount: 1249.90, due: 2027-02-03}}
          - {state: DONE, values: {invoice: 000731, supplier: "Contoso Freight, Ltd."}}
          - {state: DONE, values: {invoice: FT-88213}}
          - {state: DONE, values: {invoice: NW-20422, amount: -86.00}}
          - {state: ERROR, values: {invoice: TE-2027-01}, errorType: SYSTEM, message: locked}
          - {state: DONE, values: {invoice: TE-2027-01}, attempt: 2}
        payments: {DONE: 4}        # the credit note is not paid
---
kind: Test
name: a payment whose outcome is unknown is not made again
steps:
  - bots:
      post-invoice: [{map: {document: "concat('AP-', invoice)"}}]
      pay: [{outcome: NO_REPORT}]
    files:
      invoice-inbox:
        - name: february.csv
          text: |
            supplier;invoice;amount;due
            Northwind Paper;NW-1;1.249,90;25.02.2027
            Northwind Paper;NW-2;twelve;26.02.2027
    expect:
      loads:
        invoice-inbox: [{added: 1, rejects: [{line: 3, message: twelve}]}]
      items:
        payments: [{state: TIMEOUT, values: {document: AP-NW-1, amount: 1249.90}}]
  - advance: 24h
    expect:
      items:
        payments: [{state: ERROR, outcomeUnknown: true}]
      tasks: {pay: 1}
