"""`parse` beside Polars. Both write to a file, and the two files must hold the same records."""

import json
import re
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
from desk import open_desk, parser, pool
from figures import Case, Figure, speed
from inputs import LARGE
from rig import ROOT, Sample, expect, medians, timed


def records(file: Path, job: str) -> bytes:
    text = file.read_bytes()
    if job == "xml":
        return re.sub(rb"\n *", b"", text[text.index(b"<record>") : text.rindex(b"</record>")])
    return text


def beside_polars(work: str, job: str) -> Iterator[Figure]:
    file = inputs.fixed_width() if job == "fixed" else inputs.csv()
    arguments = {"json": [], "xml": ["-o", "xml"], "fixed": ["--parser", "inbox", "-f", "desk.yaml"]}[job]
    with open_desk(parser(format={"type": "POSITIONAL", "fields": inputs.positions()}), pool()) as desk:
        our_file, their_file, said = (desk.folder / name for name in ["ours", "theirs", "seconds"])
        once_started = []

        def polars() -> Sample:
            their_file.unlink(missing_ok=True)
            script = ROOT / "benches/polars_peer.py"
            sample = timed(sys.executable, script, job, file, their_file, json.dumps(inputs.positions()), into=said)
            once_started.append(float(said.read_text()))
            written = records(their_file, job)
            expect("the records", written.count(b"<record>" if job == "xml" else b"\n"), LARGE)
            expect("whether both wrote the same", records(our_file, job) == written, True)
            return sample

        ours, theirs = medians(partial(desk.timed, "parse", file, *arguments, into=our_file), polars)
    yield speed(work, LARGE, ours, ("Polars", theirs), 2, most_megabytes=64)
    yield speed("… without Python's start", LARGE, ours, ("Polars", Sample(statistics.median(once_started))))


CASES: dict[str, Case] = {
    "parse-json": partial(beside_polars, "`parse` CSV to JSON lines", "json"),
    "parse-xml": partial(beside_polars, "`parse` CSV to XML", "xml"),
    "parse-fixed": partial(beside_polars, "`parse` typed fixed width to JSON lines", "fixed"),
}
