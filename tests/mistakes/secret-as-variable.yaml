kind: Automation
name: post
command: [cat]
env:
  PASSWORD: {fromEnv: ERP_PASSWORD}
parameters:
  url: https://erp/?key=${env:ERP_PASSWORD}
  home: ${env:HOME
