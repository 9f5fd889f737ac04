# One of each way in and each way out. Most pools have no unique key, so that a doubled record shows.
kind: Format
name: rows
fields: [{name: key, required: true}, {name: kind}, {name: amount, type: INTEGER}]
---
kind: FileParser
name: bank
format: rows
inputDirectory: bank
workingDirectory: work
completionDirectory: far/done
errorDirectory: error
settle: 0s
pollingInterval: 200ms
preScript: {script: nothing.sh}
postScript: {script: nothing.sh}
outputs:
  - {datapool: payments, when: kind != 'skip'}
  - {directory: copies, format: JSON, when: kind != 'skip'}
---
kind: FileParser
name: keyed
format: rows
inputDirectory: keyed
workingDirectory: far/work
errorDirectory: error
recognition: {extension: csv, triggerExtension: trg}
postProcessing: DELETE
pollingInterval: 200ms
outputs: [{datapool: keys, when: kind != 'skip'}]
---
kind: FileParser
name: left
format: rows
inputDirectory: left
errorDirectory: error
postProcessing: LEAVE
settle: 0s
pollingInterval: 200ms
outputs: [{datapool: bulk, when: kind != 'skip'}]
---
kind: FileParser
name: split
format: rows
inputDirectory: split
completionDirectory: done
errorDirectory: error
settle: 20ms
pollingInterval: 200ms
outputs: [{directory: pieces, format: XML, when: kind != 'skip'}]
---
kind: FileParser
name: client
format: rows
inputDirectory: client
completionDirectory: done
errorDirectory: error
acknowledgeMode: CLIENT
settle: 0s
pollingInterval: 200ms
outputs: [{datapool: orders, when: kind != 'skip'}]
---
kind: FileParser
name: delta
format: rows
inputDirectory: delta
errorDirectory: error
recognition: {fileName: growing.csv}
deltaPublishing: {flushInterval: 3}
pollingInterval: 200ms
outputs: [{datapool: ticks, when: kind != 'skip'}]
---
kind: Datasource
name: enrich
scriptFile: repeat.sh
inputData: {parser: bank, fields: [key, kind, amount]}
outputs: [{datapool: enriched}]
---
kind: Datasource
name: archive
scriptFile: repeat.sh
inputData: {datasource: enrich, fields: [key, kind, amount]}
outputs: [{datapool: archived}]
---
kind: Datasource
name: book
scriptFile: repeat.sh
inputData: {datapool: posted, fields: [key]}
schedule: "* * * * *"
outputs: [{datapool: booked}]
---
kind: Automation
name: pay
mode: ITEM
command: [sh, item.sh]
concurrency: 2
outputs:
  - datapool: posted
  - {directory: receipts, format: CSV}
---
kind: Automation
name: order
mode: STREAM
command: [sh, stream.sh]
prefetch: 3
---
kind: Automation
name: tick
command: [sh, plain.sh]
---
{kind: Datapool, name: payments, trigger: ALWAYS, defaultAutomation: pay, autoRetry: {maxAttempts: 3, backoff: 10ms}}
---
{kind: Datapool, name: orders, trigger: NO_TASK_ACTIVE, defaultAutomation: order, autoRetry: {maxAttempts: 2, backoff: 10ms}}
---
{kind: Datapool, name: ticks, trigger: NO_TASK_ACTIVE, defaultAutomation: tick}
---
{kind: Datapool, name: keys, schema: [{name: key, required: true, unique: true}]}
---
{kind: Datapool, name: imported, schema: [{name: key}, {name: kind}, {name: amount, type: INTEGER}]}
---
{kind: Datapool, name: bulk}
---
{kind: Datapool, name: enriched}
---
{kind: Datapool, name: archived}
---
{kind: Datapool, name: posted}
---
{kind: Datapool, name: booked}
