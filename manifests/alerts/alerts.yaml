# yaml-language-server: $schema=../../schemas/manifest.schema.json
#
# Events are items in a pool, so an ordinary bot passes them on, with retries like any other.

kind: Settings
timeZone: Europe/Berlin
events:
  datapool: alerts
  types: [LOAD_FINISHED, LOAD_FAILED, POOL_ABORTED, POOL_STALLED, ITEM_TIMEOUT, TASK_FAILED]
---
kind: Datapool
name: alerts
trigger: NO_TASK_ACTIVE
defaultAutomation: notify
autoRetry: {maxAttempts: 5, backoff: 30s}
retention: 30d
---
kind: Automation
name: notify
mode: ITEM
command: [python3, notify.py]
parameters: {channel: "${env:ALERT_CHANNEL:-back-office}"}
