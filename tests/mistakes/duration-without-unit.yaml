kind: Datapool
name: invoices
itemMaxProcessingTime: 30
retention: 90 days
