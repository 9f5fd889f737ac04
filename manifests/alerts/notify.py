"""Passes an event on. This one only logs it; yours would call a mail server or a chat's webhook."""

import json
import os
import sys

event = json.load(sys.stdin)["values"]
channel = json.loads(os.environ["NIGHTDESK_PARAMETERS"])["channel"]
print(f"to #{channel}: [{event['type']}] {event['message']}")
