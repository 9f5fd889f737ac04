"""Each way for rows to come in, beside the plain load of the same rows: a CSV file of text into a pool with no schema."""

import re
import urllib.request
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import inputs
from desk import POOL, Spec, bot, open_desk, parser, pool, worked_pool
from figures import Case, Figure, cost
from inputs import FIELDS, LARGE
from loading import expect_ledger, load
from rig import Sample, expect, medians, seconds_of

ROWS = 300_000
WORKBOOK_ROWS = 100_000
# Each encoding's name in Python, and two letters of its own.
ENCODINGS = {
    "ASCII": ("ascii", "eu"),
    "ISO8859-1": ("latin-1", "éü"),
    "windows-1252": ("cp1252", "é€"),
    "UTF16_LittleEndian": ("utf-16-le", "é山"),
    "UTF16_BigEndian": ("utf-16-be", "é山"),
    "Shift JIS(CP943)": ("cp932", "ポ山"),
    "EUC-JP": ("euc-jp", "ポ山"),
    "Big5": ("big5", "功山"),
}
MAPPED = {
    "datapool": POOL,
    "when": "amount > -5000 and country != 'ATA'",
    "map": {"*": ".", "label": "concat(country, '-', reference)", "gross": "amount * 1.19"},
}


@cache
def plain_load(rows: int) -> tuple[str, Sample]:
    return f"plain load of {rows:,}", medians(partial(load, inputs.csv(rows), rows))[0]


def beside_plain(work: str, measure: Callable[[], Sample], rows: int = ROWS, most: float | None = None) -> list[Figure]:
    return [cost(work, medians(measure)[0], plain_load(rows), most)]


def variant(work: str, *specs: Spec, form: Callable[[int], Path] = inputs.csv, rows: int = ROWS) -> Case:
    return lambda: beside_plain(work, partial(load, form(rows), rows, *specs), rows)


def nested() -> Spec:
    kind = {"name": "kind", "start": 1, "length": 1}
    total = {"name": "total", "start": 2, "length": 12, "type": "DECIMAL", "equals": "sum(../entry/amount)"}
    records = [
        {"name": "batch", "match": {"kind": "B"}, "fields": [kind, {"name": "number", "start": 2, "length": 8}]},
        {"name": "entry", "parent": "batch", "match": {"kind": "E"}, "fields": [kind, *inputs.positions(2)]},
        {"name": "control", "parent": "batch", "match": {"kind": "T"}, "required": True, "fields": [kind, total]},
    ]
    return parser(format={"type": "POSITIONAL", "records": records}, record="entry")


def encodings() -> Iterator[Figure]:
    for name, (codec, letters) in ENCODINGS.items():
        form = partial(inputs.encoded, codec=codec, letters=letters)
        yield from variant(f"Encoding {name}", parser(encoding=name), pool(), form=form)()


def delta() -> Sample:
    following = parser(recognition={"fileName": "feed.csv"}, deltaPublishing={})
    with open_desk(following, pool()) as desk:
        desk.drop(inputs.csv(ROWS), "feed.csv", trigger=False)
        sample = desk.timed("run", "--once")
        expect_ledger(desk, ROWS)
        return sample


def datasource() -> Sample:
    script = {"scriptText": f"cat '{inputs.csv()}'", "scriptType": "sh", "inputData": "", "format": {"delimiter": ","}}
    with open_desk({"kind": "Datasource", "name": "export", **script, "outputs": [{"datapool": POOL}]}, pool()) as desk:
        sample = desk.timed("run", "--once")
        expect_ledger(desk, LARGE)
        return sample


def import_by_command() -> Sample:
    with open_desk(pool()) as desk:
        sample = desk.timed("items", "import", POOL, inputs.csv(ROWS))
        expect_ledger(desk, ROWS)
        return sample


def import_by_console() -> Sample:
    """Signs in, and sends the form as a browser would."""
    with open_desk(pool()) as desk, desk.runner() as runner:
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({}))
        site = f"http://{runner.server.address}"
        browser.open(f"{site}/sign-in", f"token={runner.token}".encode()).read()
        page = f"{site}/datapools/{POOL}/import"
        proof = re.findall(r'name="csrf" value="(\w+)"', browser.open(page).read().decode())[0]
        part = "--edge-of-part\r\nContent-Disposition: form-data; name="
        head = f'{part}"csrf"\r\n\r\n{proof}\r\n{part}"file"; filename="ledger.csv"\r\n\r\n'
        form = head.encode() + inputs.csv(ROWS).read_bytes() + b"\r\n--edge-of-part--\r\n"
        upload = urllib.request.Request(page, form, {"Content-Type": "multipart/form-data; boundary=edge-of-part"})
        seconds = seconds_of(lambda: browser.open(upload).read())
        expect_ledger(desk, ROWS)
        return Sample(seconds, runner.server.megabytes())


def load_files(files: int, rows: int) -> Sample:
    with open_desk(parser(), pool()) as desk:
        for number in range(files):
            file = desk.folder / f"inbox/{number:05}.csv"
            file.write_bytes(inputs.csv(rows).read_bytes())
            file.with_suffix(".trg").touch()
        sample = desk.timed("run", "--once")
        desk.expect_counts(PENDING=files * rows)
        expect("the files that are done", len(list((desk.folder / "inbox/done").iterdir())), files)
        return Sample(sample.seconds / files, sample.megabytes)


def small_files() -> Iterator[Figure]:
    """One round, which is an average over thousands of files already."""
    many, few = load_files(10_000, 10), load_files(500, 10)
    yield cost("10,000 files of 10 rows: time a file", many, ("500 files", few))
    yield cost("… all of them", Sample(many.seconds * 10_000), plain_load(100_000))


CASES: dict[str, Case] = {
    "typed": variant("Typed columns", parser(), pool(schema=FIELDS)),
    "unique": variant(
        "Unique keys in random order",
        parser(),
        pool(schema=[{"name": "reference", "required": True, "unique": True}]),
        rows=LARGE,
    ),
    "one-sequence": variant("One sequence key", parser(sequenceKey="'one'"), pool(), rows=LARGE),
    "sequences": variant("A sequence key for each row", parser(sequenceKey="reference"), pool(), rows=LARGE),
    "map": variant("`when` and `map`, typed", parser(format={"fields": FIELDS}, outputs=[MAPPED]), pool()),
    "two-pools": variant(
        "Each row to two pools", parser(outputs=[{"datapool": POOL}, {"datapool": "twin"}]), pool(), pool(name="twin")
    ),
    "priorities": variant(
        "A priority for each row", parser(outputs=[{"datapool": POOL, "priority": "row mod 3"}]), pool()
    ),
    "nested": variant("Nested fixed width, with control totals", nested(), pool(), form=inputs.batches),
    "jsonl": variant("JSON lines", form=inputs.json_lines),
    "xlsx": variant("XLSX", form=inputs.workbook, rows=WORKBOOK_ROWS),
    "encodings": encodings,
    "delta": partial(beside_plain, "Delta mode", delta),
    "datasource": partial(beside_plain, "A datasource", datasource, LARGE, most=1 / 0.8),
    # No runner has the label, so the tasks are made and none starts.
    "always": variant("ALWAYS: a task for each row", parser(), worked_pool("ALWAYS"), bot("true", runsOn=["away"])),
    "import": partial(beside_plain, "`items import`", import_by_command),
    "upload": partial(beside_plain, "Import in the console", import_by_console),
    "small-files": small_files,
}
