# yaml-language-server: $schema=../../schemas/manifest.schema.json
kind: Test
name: an alert is sent again when the chat is down
steps:
  - bots:
      notify: [{outcome: SYSTEM_ERROR, message: the chat is down}]
    items:
      alerts: [{values: {type: LOAD_FAILED, message: a file was refused}}]
    advance: 89s                   # the retries come after 30s and 60s more
    expect:
      items: {alerts: {ERROR: 2, PENDING: 1}}
  - bots:
      notify: [{outcome: DONE}]
    advance: 1s
    expect:
      items: {alerts: {ERROR: 2, DONE: 1}}
---
kind: Test
name: the notifier takes an event
env: {ALERT_CHANNEL: test}
real: [notify]
steps:
  - items:
      alerts: [{values: {type: LOAD_FAILED, message: a file was refused}}]
    expect:
      items: {alerts: {DONE: 1}}
