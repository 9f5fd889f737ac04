kind: Automation
name: post
command: [cat]
env:
  PASSWORD: !env ERP_PASSWORD
