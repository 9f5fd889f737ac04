"""Works one item off. nightdesk gives it as JSON on stdin, and takes the exit code for the report."""

import json
import sys
from typing import Any

BUSINESS_ERROR = 65


class BusinessError(Exception):
    """The item itself is at fault, so it is not tried again. Any other exception is a SYSTEM error, which is."""


def work(values: dict[str, Any]) -> None:
    """Your work goes here. A DECIMAL comes as a string, to keep it exact, and a DATE as 2027-01-25."""
    if all(value in (None, "") for value in values.values()):
        message = "the row is empty"
        raise BusinessError(message)
    print(f"worked on {json.dumps(values)}")


def main() -> int:
    item = json.load(sys.stdin)
    try:
        work(item["values"])
    except BusinessError as error:
        print(error, file=sys.stderr)
        return BUSINESS_ERROR
    return 0


if __name__ == "__main__":
    sys.exit(main())
