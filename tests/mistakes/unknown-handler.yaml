kind: Datasource
name: orders
scriptText: puts 1
scriptType: tcl
inputData: ''
---
kind: Datasource
name: stock
scriptFile: stock.php
inputData: ''
