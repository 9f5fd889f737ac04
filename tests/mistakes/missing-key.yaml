kind: Automation
name: post
---
kind: Datasource
name: orders
scriptText: echo id
scriptType: sh
---
kind: Datapool
autoRetry: {backoff: 5s}
