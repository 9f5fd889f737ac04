kind: Automation
name: post
command: python3 bot.py
---
kind: Automation
name: mail
command: [python3 mail.py]
