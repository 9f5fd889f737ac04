"""Whether size costs more than its share: a very large file, a very full store, and claims during a load."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import inputs
from desk import POOL, Desk, Runner, Spec, open_desk, parser, pool
from figures import Case, Figure, Target, cost, limit, rate
from inputs import LARGE
from loading import load
from rig import Sample, expect, medians, seconds_of
from running import status

HUGE = 10 * LARGE
FEW = 1000
# The newest items of each store are ready, behind all the others.
READY = 200
BACKLOGS = {
    "ready": parser(),
    "delayed": parser(outputs=[{"datapool": POOL, "notBefore": "30d"}]),
    "held back": parser(sequenceKey="'one'"),
}


def huge_file() -> Iterator[Figure]:
    huge, large = medians(*(partial(load, inputs.csv(rows), rows) for rows in [HUGE, LARGE]))
    ratio = huge.seconds / HUGE / (large.seconds / LARGE)
    beside = f"1,000,000 rows {rate(LARGE, large)} in {large.megabytes:.0f} MB"
    yield Figure("10,000,000 rows: time a row", rate(HUGE, huge), beside, ratio, Target(most=1.3), huge.megabytes, 100)


class Asker:
    """Puts the everyday questions to a store."""

    def __init__(self, desk: Desk, runner: Runner) -> None:
        self.desk, self.runner = desk, runner
        self.held: int | None = None

    def claim(self) -> Sample:
        start = time.perf_counter()
        self.held = self.runner.claim(after=self.held)
        return Sample(time.perf_counter() - start)

    def status(self) -> Sample:
        return status(self.desk)

    def summary(self) -> Sample:
        return Sample(seconds_of(partial(self.runner.ask, f"/api/v2/datapool/{POOL}/summary")))

    def first_page(self) -> Sample:
        path = f"/api/v1/datapools/{POOL}/items"
        return Sample(seconds_of(lambda: expect("the page's items", len(self.runner.ask(path)["items"]), 100)))


QUESTIONS: dict[str, tuple[Callable[[Asker], Sample], int]] = {
    "a claim": (Asker.claim, READY - 1),
    "`status`": (Asker.status, 15),
    "the SDK's summary": (Asker.summary, 99),
    "a list's first page": (Asker.first_page, 49),
}


@contextmanager
def filled(items: int, backlog: Spec, on_postgres: bool) -> Iterator[Asker]:
    with open_desk(backlog, pool(), on_postgres=on_postgres) as desk:
        desk.drop(inputs.csv(items))
        desk.timed("run", "--once")
        desk.run("items", "import", POOL, inputs.csv(READY))
        desk.expect_counts(PENDING=items + READY)
        with desk.runner() as runner:
            yield Asker(desk, runner)


def full_store(items: int, kind: str, on_postgres: bool = False) -> Iterator[Figure]:
    store = f"{items:,} {kind}" + (", on PostgreSQL" if on_postgres else "")
    with filled(items, BACKLOGS[kind], on_postgres) as full, filled(FEW, BACKLOGS[kind], on_postgres) as small:
        for question, (ask, rounds) in QUESTIONS.items():
            ours, plain = medians(partial(ask, full), partial(ask, small), rounds=rounds)
            yield cost(f"{store}: {question}", ours, (f"{FEW:,} items", plain), 2)


def claims_during_load(rows: int, on_postgres: bool = False) -> Iterator[Figure]:
    """Only claims made while items arrive count. The first pass over the file writes nothing, and delays none."""
    file = inputs.csv(rows)
    with filled(FEW, parser(), on_postgres) as asker:
        asker.desk.drop(file)
        waits = []
        while not (asker.desk.folder / "inbox/done" / file.name).exists():
            expect("whether the load failed", (asker.desk.folder / "inbox/error" / file.name).exists(), False)
            counts = asker.runner.ask(f"/api/v1/datapools/{POOL}")["counts"]
            if sum(counts.values()) > FEW + READY:
                waits.append(asker.claim().seconds * 1000)
            time.sleep(0.005)
        expect("the items", sum(asker.desk.counts().values()), FEW + READY + rows)
        work = f"99th percentile of a claim while {rows:,} rows load" + (", on PostgreSQL" if on_postgres else "")
        slow = statistics.quantiles(waits, n=100, method="inclusive")[-1]
        yield limit(work, slow, 100, " ms", asker.runner.server.megabytes())


CASES: dict[str, Case] = {
    "huge-file": huge_file,
    **{f"full-{kind.split()[0]}": partial(full_store, HUGE, kind) for kind in BACKLOGS},
    **{f"full-{kind.split()[0]}-postgres": partial(full_store, LARGE, kind, on_postgres=True) for kind in BACKLOGS},
    "busy": partial(claims_during_load, HUGE),
    "busy-postgres": partial(claims_during_load, LARGE, on_postgres=True),
}
