kind: Datapool
name: invoices
maxAttempts: 3
abortOnError:
  afterErrors: 5
  trigger: ALWAYS
