kind: Datapool
name: invoices
trigger: NO_TASKS_ACTIVE
schema:
  - {name: id, type: STRING}
  - {name: due, type: Date}
