kind: Datapool
name: invoices
kind: Automation
name: post
