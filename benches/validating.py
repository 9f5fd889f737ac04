"""`validate` beside Sourcemeta's jsonschema, which checks the same files against the schema alone."""

import platform
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Case, Figure, speed
from rig import NIGHTDESK, ROOT, Word, folder, medians, output_of, timed

FILES = 1000
MANIFESTS = [
    """\
kind: FileParser
name: inbox-{n}
inputDirectory: inbox/{n}
recognition: {{extension: csv}}
outputs:
  - datapool: orders-{n}
    when: amount > 0
""",
    """\
kind: Datapool
name: orders-{n}
trigger: NO_TASK_ACTIVE
defaultAutomation: post-{n}
autoRetry: {{maxAttempts: 3}}
schema:
  - {{name: order, type: TEXT, required: true, unique: true}}
  - {{name: amount, type: DECIMAL, required: true}}
  - {{name: due, type: DATE}}
""",
    """\
kind: Automation
name: post-{n}
mode: ITEM
command: [python3, post.py]
timeout: 10m
outputs:
  - datapool: posted-{n}
""",
    """\
kind: Datapool
name: posted-{n}
description: Orders that the ledger has taken
retention: 90d
""",
]


def peer() -> Path:
    """The native program, without the script that npm starts it by."""
    machine = platform.machine().replace("aarch64", "arm64")
    return next((ROOT / "target/tools/jsonschema").rglob(f"jsonschema-linux-{machine}"))


def validate() -> Iterator[Figure]:
    with folder() as path:
        for number in range(FILES):
            group, kind = divmod(number, len(MANIFESTS))
            (path / f"{number}.yaml").write_text(MANIFESTS[kind].format(n=group))
        our_command: list[Word] = [NIGHTDESK, "validate", path]
        their_command: list[Word] = [peer(), "validate", "--fast", ROOT / "schemas/manifest.schema.json", path]
        ours, theirs = medians(partial(timed, *our_command), partial(timed, *their_command), rounds=9)
        # Both must be reading the files.
        (path / "999.yaml").write_text("kind: Datapool\nname: last\ntrigger: SOMETIMES\n")
        output_of(*our_command, exit_code=1)
        output_of(*their_command, exit_code=2)
    yield speed("`validate`, 1,000 files", FILES, ours, ("jsonschema", theirs), 1)


CASES: dict[str, Case] = {"validate": validate}
