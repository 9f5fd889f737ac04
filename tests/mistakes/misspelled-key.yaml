kind: Datapool
name: invoices
triger: ALWAYS
auto_retry: {maxAttempts: 3}
schema:
  - {name: id, requierd: true}
