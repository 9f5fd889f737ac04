"""The input files: one made-up ledger of 8 mixed columns, in every form that a case reads. Each is made once a run."""

from functools import cache
from pathlib import Path

import polars as pl
from rig import scratch

LARGE = 1_000_000
# Each column's type, and its width in the fixed-width form.
COLUMNS = {
    "reference": ("TEXT", 12),
    "booked": ("DATE", 10),
    "payee": ("TEXT", 21),
    "row": ("INTEGER", 8),
    "memo": ("TEXT", 28),
    "amount": ("DECIMAL", 9),
    "country": ("TEXT", 3),
    "urgent": ("BOOLEAN", 5),
}
FIELDS = [{"name": name, "type": kind} for name, (kind, _) in COLUMNS.items()]
ENTRIES_A_BATCH = 50

HOUSES = ["Harbour", "Café Lune", "Northwind", "Büro Stein", "Oak & Ash", "Meridian", "Vega", "Tidewater", "Kestrel"]
TRADES = ["Ltd", "GmbH", "Freight", "Supplies", "and Sons", "Foods", "Labs"]
SUBJECTS = [
    "rent",
    "freight charges",
    "licence renewal",
    "spare parts",
    "cleaning",
    "consulting hours",
    "fuel",
    "toner",
]
REMARKS = [" for March", " as agreed", " second notice", " per contract", " (part)", " week 14", " net 30", " <final>"]
QUOTED_REMARKS = [", see letter", ' "rush"']


def ledger(rows: int, first: int = 1) -> pl.DataFrame:
    """`reference` is unique, and in random order. A fifth of the memos need quotes."""
    row = pl.col("row")

    def below(bound: int, seed: int) -> pl.Expr:
        return (row.hash(seed) % bound).cast(pl.Int64)

    def one_of(words: list[str], seed: int) -> pl.Expr:
        return pl.lit(pl.Series(words)).gather(below(len(words), seed))

    # Multiplying by a constant is one-to-one modulo a prime.
    scrambled = row * 6_180_339_887 % 9_999_999_967
    frame = pl.select(row=pl.int_range(first, first + rows)).with_columns(
        reference="PO" + scrambled.cast(pl.String).str.zfill(10),
        booked=(below(1500, 1) + 20_000).cast(pl.Date),
        payee=one_of(HOUSES, 2) + " " + one_of(TRADES, 3),
        memo=one_of(SUBJECTS, 4) + one_of(REMARKS + QUOTED_REMARKS, 5) + " no. " + below(10**5, 6).cast(pl.String),
        amount=((below(5_000_000, 7) - 200_000) / 100).cast(pl.Decimal(18, 2)),
        country=one_of(["DEU", "FRA", "JPN", "BRA", "USA", "KEN"], 8),
        urgent=below(4, 9) == 0,
    )
    return frame.select(list(COLUMNS))


@cache
def csv(rows: int = LARGE) -> Path:
    path = scratch() / f"ledger-{rows}.csv"
    with path.open("wb") as file:
        for done in range(0, rows, LARGE):
            ledger(min(LARGE, rows - done), done + 1).write_csv(file, include_header=done == 0)
    return path


@cache
def json_lines(rows: int) -> Path:
    path = scratch() / f"ledger-{rows}.jsonl"
    ledger(rows).write_ndjson(path)
    return path


@cache
def workbook(rows: int) -> Path:
    path = scratch() / f"ledger-{rows}.xlsx"
    ledger(rows).write_excel(path, column_formats={"amount": "0.00"})
    return path


def encoded(rows: int, codec: str, letters: str) -> Path:
    """`letters` stand for the ledger's two that are not ASCII."""
    path = scratch() / f"ledger-{rows}-{codec}.csv"
    path.write_bytes(csv(rows).read_text().replace("é", letters[0]).replace("ü", letters[1]).encode(codec))
    return path


def positions(start: int = 1) -> list[dict[str, object]]:
    fields: list[dict[str, object]] = []
    for name, (kind, length) in COLUMNS.items():
        fields.append({"name": name, "type": kind, "start": start, "length": length})
        start += length
    return fields


def fixed_line() -> pl.Expr:
    return pl.concat_str(pl.col(name).cast(pl.String).str.pad_end(n).str.head(n) for name, (_, n) in COLUMNS.items())


def write_lines(name: str, lines: pl.DataFrame) -> Path:
    lines.write_csv(scratch() / name, include_header=False, quote_style="never")
    return scratch() / name


@cache
def fixed_width(rows: int = LARGE) -> Path:
    return write_lines(f"ledger-{rows}.txt", ledger(rows).select(fixed_line()))


@cache
def batches(rows: int) -> Path:
    """Fixed width: a line `B` opens each batch, lines `E` are its entries, and a line `T` has their sum."""
    batch = ((pl.col("row") - 1) // ENTRIES_A_BATCH).alias("batch")
    parts = ledger(rows).group_by(batch, maintain_order=True).agg(entries="E" + fixed_line(), sum=pl.sum("amount"))
    total = pl.col("sum").cast(pl.String).str.pad_start(12)
    lines = pl.format("B{}\n{}\nT{}", "batch", pl.col("entries").list.join("\n"), total)
    return write_lines(f"batches-{rows}.txt", parts.select(lines))
