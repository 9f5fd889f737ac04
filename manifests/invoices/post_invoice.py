"""Posts one invoice to a make-believe ledger. In ITEM mode, the exit code is the report."""

import json
import os
import sys
from decimal import Decimal
from pathlib import Path

BUSINESS_ERROR = 65
APPROVAL_LIMIT = Decimal(100_000)


def main() -> int:
    item = json.load(sys.stdin)
    invoice = item["values"]
    if Decimal(invoice["amount"]) > APPROVAL_LIMIT:
        print(f"over the limit of {APPROVAL_LIMIT}; it needs approval", file=sys.stderr)
        return BUSINESS_ERROR
    # Stands in for a system that is busy now and then, so that the example shows a retry.
    if invoice["supplier"] == "Tailspin Energy" and item["attempt"] == 1:
        print("the supplier's account is locked by another user", file=sys.stderr)
        return 1
    document = f"AP-{item['id']:06}"
    Path(os.environ["NIGHTDESK_RESULT"]).write_text(json.dumps({"output": {"document": document}}))
    print(f"posted {invoice['invoice']} as {document}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
