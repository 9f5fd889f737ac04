kind: Automation
name: post
command: [cat]
schedule: 0 6 * *
---
kind: Settings
timeZone: Berlin
