"""From a dropped file to durable items, beside PostgreSQL's COPY."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
import postgres
from desk import POOL, Desk, Spec, open_desk, parser, pool
from figures import Case, Figure, speed
from inputs import LARGE
from rig import Sample, expect, medians, timed


def expect_ledger(desk: Desk, rows: int) -> None:
    """The pool has as many items as the ledger has rows, and the first are its rows."""
    desk.expect_counts(PENDING=rows)
    found = [item["values"]["reference"] for item in desk.rows("items", "list", POOL, "--limit", 100)]
    expect("the first items", found, inputs.ledger(100)["reference"].to_list())


def load(file: Path, rows: int, *specs: Spec, on_postgres: bool = False) -> Sample:
    """The whole of `run --once`, from its start to the file's arrival in the completion folder."""
    with open_desk(*specs or (parser(), pool()), on_postgres=on_postgres) as desk:
        desk.drop(file)
        sample = desk.timed("run", "--once")
        expect_ledger(desk, rows)
        return sample


def copy() -> Sample:
    with postgres.database() as url:
        postgres.create_jobs(url, ", ".join(f'"{name}" TEXT' for name in inputs.COLUMNS))
        names = ", ".join(f'"{name}"' for name in inputs.COLUMNS)
        sample = timed(*postgres.PSQL, url, "--command", f"\\copy jobs ({names}) FROM '{inputs.csv()}' CSV HEADER")
        expect("the jobs", postgres.ask(url, "SELECT count(*) FROM jobs WHERE state = 'pending'"), str(LARGE))
        return Sample(sample.seconds)


def beside_copy(least: float, on_postgres: bool) -> Iterator[Figure]:
    ours, theirs = medians(partial(load, inputs.csv(), LARGE, on_postgres=on_postgres), copy)
    yield speed("File to durable items", LARGE, ours, ("`COPY`", theirs), least, most_megabytes=100)


CASES: dict[str, Case] = {"load": partial(beside_copy, 2, on_postgres=False)}
ON_POSTGRES: dict[str, Case] = {"postgres-load": partial(beside_copy, 0.6, on_postgres=True)}
