"""A STREAM bot that does no work: it answers each item with the state that its argument names."""

import os
import re
import sys

ID = re.compile(rb'^\{"id":(\d+)', re.MULTILINE)
REPORT = b'{"id":%s,"state":"' + sys.argv[1].encode() + b'"}\n'

rest = b""
while chunk := os.read(0, 1 << 20):
    lines, _, rest = (rest + chunk).rpartition(b"\n")
    sys.stdout.buffer.write(b"".join(REPORT % number for number in ID.findall(lines)))
    sys.stdout.buffer.flush()
