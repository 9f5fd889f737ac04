kind: Automation
name: post
command: [cat]
concurrency: 0
prefetch: "5"
outputs:
  - {datapool: invoices, priority: 11}
---
kind: Datapool
name: invoices
