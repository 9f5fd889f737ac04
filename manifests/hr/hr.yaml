# yaml-language-server: $schema=../../schemas/manifest.schema.json
#
# Every working day, a script exports all positions from the HR system. Only new and changed rows become items.
# To run it now: nightdesk reload hr-export

kind: Datasource
name: hr-export
scriptFile: export.py
inputData: {file: positions.json}  # stands in for the HR system
schedule: "0 6 * * MON-FRI"
timeout: 5m
outputs:
  - datapool: position-changes
---
kind: Datapool
name: position-changes
trigger: ALWAYS
defaultAutomation: update-directory
onChange: ADD                      # a known position is taken again only when another of its fields differs
retention: 90d
schema:
  - {name: position, unique: true}
  - {name: title}
  - {name: costCentre}
  - {name: since, type: DATE}
---
kind: Automation
name: update-directory
mode: ITEM
command: [sh, -c, 'echo "updated the directory with $(cat)"']
