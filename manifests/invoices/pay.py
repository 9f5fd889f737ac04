"""Orders payments at a make-believe bank. In STREAM mode, one process answers item after item."""

import json
import sys

print("signed in to the bank", file=sys.stderr)
for line in sys.stdin:
    item = json.loads(line)
    payment = item["values"]
    print(f"{payment['amount']} to {payment['supplier']} on {payment['due']}", file=sys.stderr)
    print(json.dumps({"id": item["id"], "state": "DONE"}), flush=True)
