kind: Datapool
name: invoices
triger: always
defaultAutomation: post
---
kind: Automation
name: post
command: [cat]
mode: ITEMS
prefetch: 5
outputs:
  - datapol: invoices
