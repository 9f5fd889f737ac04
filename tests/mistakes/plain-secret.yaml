kind: Credential
name: erp
secrets:
  password: letmein
  token: {fromEnv: A, fromFile: b}
---
kind: Automation
name: post
command: [cat]
env:
  KEY: {fromenv: KEY}
