"""What is done with stored items, each beside the nearest plain case."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import inputs
import queueing
import running
from desk import POOL, Desk, Spec, bot, open_desk, pool, worked_pool
from figures import Case, Figure, cost
from rig import ROOT, Sample, Word, expect, medians
from width_input import ROWS, beside_plain

MANY_POOLS = [worked_pool("ALWAYS", name=f"other-{number}") for number in range(999)]


def stream_bot(state: str = "DONE", **keys: object) -> Spec:
    return bot(sys.executable, "-S", ROOT / "benches/stream_bot.py", state, mode="STREAM", **keys)


def stream() -> Iterator[Figure]:
    for prefetch, items in [(1, 4000), (100, 100_000)]:
        streaming = partial(running.work_off, items, worked_pool(), stream_bot(prefetch=prefetch))
        ours, plain = medians(streaming, partial(queueing.nightdesk, 1, prefetch, items))
        yield cost(f"STREAM with `prefetch: {prefetch}`, {items:,} items", ours, ("one HTTP consumer", plain))


def consequences() -> Iterator[Figure]:
    """What a report sets off."""
    plain, passing_on = stream_bot(prefetch=100), stream_bot(prefetch=100, outputs=[{"datapool": "next"}])
    variants = {
        "outputs on DONE": [worked_pool(), passing_on, pool(name="next")],
        "a sequence key for each item": [worked_pool(sequenceKey="reference"), plain],
        "1,000 sequence keys": [worked_pool(sequenceKey="row mod 1000"), plain],
    }
    runs = (partial(running.work_off, 50_000, *specs) for specs in [[worked_pool(), plain], *variants.values()])
    without, *samples = medians(*runs)
    for name, sample in zip(variants, samples, strict=True):
        yield cost(f"STREAM with {name}, 50,000 items", sample, ("without", without))


def many_pools() -> Iterator[Figure]:
    claims = partial(queueing.nightdesk, 1, 1, 3000)
    many, one = medians(partial(claims, *MANY_POOLS, bot("true")), claims)
    yield cost("1,000 pools: 3,000 claims", many, ("one pool", one))
    processes = partial(running.start_processes, "ALWAYS")
    many, one = medians(partial(processes, *MANY_POOLS), processes)
    yield cost("1,000 pools of one automation: 3,000 tasks", many, ("one pool", one))
    yield from running.idle("1,000 pools, idle", *MANY_POOLS)


@contextmanager
def failed_items() -> Iterator[Desk]:
    with open_desk(worked_pool(), stream_bot("ERROR", prefetch=2000)) as desk:
        desk.run("items", "import", POOL, inputs.csv(ROWS))
        desk.run("run", "--once", exit_code=3)
        yield desk


def export() -> Iterator[Figure]:
    with failed_items() as desk:
        out = desk.folder / "export"

        def write(lines: int, *command: Word) -> Sample:
            sample = desk.timed(*command, into=out)
            expect("the lines", out.read_bytes().count(b"\n"), lines)
            return sample

        yield from beside_plain("`loads export`", partial(write, ROWS + 1, "loads", "export", 1))
        for form, lines in [("csv", ROWS + 1), ("json", ROWS)]:
            yield from beside_plain(f"`items list -o {form}`", partial(write, lines, "items", "list", POOL, "-o", form))


def restart() -> Sample:
    with failed_items() as desk:
        sample = desk.timed("items", "restart", "--pool", POOL)
        desk.expect_counts(PENDING=ROWS, ERROR=ROWS)
        return sample


def retention() -> Sample:
    with failed_items() as desk:
        desk.apply(worked_pool(retention="1s"), stream_bot())
        time.sleep(1)
        sample = desk.timed("run", "--once")
        desk.expect_counts()
        return sample


def task_lists() -> Iterator[Figure]:
    @contextmanager
    def with_tasks(tasks: int) -> Iterator[Callable[..., Sample]]:
        with open_desk(worked_pool("ALWAYS"), bot("true")) as desk:
            desk.run("items", "import", POOL, inputs.csv(tasks))
            expect("the waiting tasks", desk.rows("status")[0]["automations"][0]["pending"], tasks)
            yield partial(desk.timed, "tasks", "list")

    with with_tasks(inputs.LARGE) as among_many, with_tasks(1000) as among_few:
        for narrowing in [[], ["--state", "PENDING"], ["--state", "FAILED"], ["--state", "SUCCEEDED"]]:
            many, few = medians(partial(among_many, *narrowing), partial(among_few, *narrowing), rounds=9)
            yield cost(f"`{' '.join(['tasks list', *narrowing])}`, 1,000,000 waiting", many, ("1,000 tasks", few))


CASES: dict[str, Case] = {
    "stream": stream,
    "consequences": consequences,
    "pools": many_pools,
    "export": export,
    "restart": partial(beside_plain, "Bulk restart", restart),
    "retention": partial(beside_plain, "Retention", retention),
    "tasks": task_lists,
}
