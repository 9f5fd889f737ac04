"""Prints every position, as a datasource must: under a header, quoted, and separated by semicolons."""

import csv
import json
import sys
from pathlib import Path

positions = json.loads(Path(sys.argv[1]).read_text())
writer = csv.DictWriter(sys.stdout, ["position", "title", "costCentre", "since"], delimiter=";", quoting=csv.QUOTE_ALL)
writer.writeheader()
writer.writerows(positions)
print(f"exported {len(positions)} positions", file=sys.stderr)
