kind: Datapool
name: invoices
schema:
  - {name: id, unique: true, required: false}
  - {name: id}
