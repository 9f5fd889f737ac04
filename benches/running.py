"""The runner: how fast it starts bots, how soon, what it costs when idle, and what more runners add."""

import json
import os
import select
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import inputs
from desk import POOL, Desk, Spec, bot, open_desk, parser, worked_pool
from figures import Case, Figure, limit, speed
from rig import Sample, expect, medians, seconds_of, timed, wait_until

PROCESSES = 3000
IDLE_SECONDS = 5


def work_off(items: int, *specs: Spec) -> Sample:
    """The whole of `run --once`, on a pool that is filled already."""
    with open_desk(*specs) as desk:
        desk.run("items", "import", POOL, inputs.csv(items))
        sample = desk.timed("run", "--once")
        desk.expect_counts(DONE=items)
        return sample


def start_processes(trigger: str, *others: Spec) -> Sample:
    return work_off(PROCESSES, worked_pool(trigger), bot("/bin/true", concurrency=2), *others)


def xargs() -> Sample:
    return Sample(timed("sh", "-c", f"seq {PROCESSES} | xargs -P2 -n1 /bin/true").seconds)


def item_mode() -> Iterator[Figure]:
    triggers = ["NO_TASK_ACTIVE", "ALWAYS"]
    theirs, *ours = medians(xargs, *(partial(start_processes, trigger) for trigger in triggers))
    for trigger, sample in zip(triggers, ours, strict=True):
        yield speed(f"ITEM mode, `/bin/true`, {trigger}", PROCESSES, sample, ("`xargs -P2`", theirs), 0.7)


def latency() -> Iterator[Figure]:
    """The clock stops when the bot has passed its item on, through a named pipe."""
    with open_desk(parser(), worked_pool(), bot("tee", "pipe")) as desk, desk.runner() as runner:
        os.mkfifo(desk.folder / "pipe")
        with (desk.folder / "pipe").open("r+b", buffering=0) as pipe:

            def trigger() -> Sample:
                file = desk.folder / f"inbox/{time.monotonic_ns()}.csv"
                file.write_text(f"name\n{file.stem}\n")
                time.sleep(0.1)
                start = time.perf_counter()
                file.with_suffix(".trg").touch()
                expect("whether the bot ran", select.select([pipe], [], [], 60)[0], [pipe])
                seconds = time.perf_counter() - start
                expect("the bot's item", json.loads(pipe.readline())["values"], {"name": file.stem})
                time.sleep(0.05)
                return Sample(seconds, runner.server.megabytes())

            [sample] = medians(trigger, rounds=21)
    yield limit("Trigger file to bot running", sample.seconds * 1000, 15, " ms", sample.megabytes)


def status(desk: Desk) -> Sample:
    return Sample(seconds_of(partial(desk.run, "status")))


def at_rest(desk: Desk, which: str) -> Iterator[Figure]:
    with desk.runner() as runner:
        desk.drop(inputs.csv(10))
        wait_until("the items to be done", lambda: desk.counts() == {"DONE": 10})
        before = runner.server.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        share = (runner.server.cpu_seconds() - before) / IDLE_SECONDS
        yield limit(f"{which}: memory", runner.server.megabytes("VmRSS"), 25, " MB")
        yield limit(f"{which}: share of a core", share * 100, 1, "%")
        yield limit(f"{which}: `status`", medians(partial(status, desk), rounds=21)[0].seconds * 1000, 20, " ms")


def idle(which: str, *others: Spec, on_postgres: bool = False) -> Iterator[Figure]:
    with open_desk(parser(), worked_pool(), bot("/bin/true"), *others, on_postgres=on_postgres) as desk:
        yield from at_rest(desk, which)


def share_work(runners: int, items: int) -> Sample:
    with open_desk(worked_pool(), bot("sleep", "0.05", concurrency=12), on_postgres=True) as desk, ExitStack() as stack:
        started = [stack.enter_context(desk.runner("--max-processes", 4)) for _ in range(runners)]
        wait_until("the runners", lambda: len(desk.rows("status")[0]["runners"]) == runners)

        def is_done() -> bool:
            return bool(started[0].ask(f"/api/v2/datapool/{POOL}/summary")["countDone"] == items)

        desk.run("items", "import", POOL, inputs.csv(items))
        return Sample(seconds_of(partial(wait_until, "the items", is_done)), started[0].server.megabytes())


def three_runners() -> Iterator[Figure]:
    items = 360
    three, one = medians(partial(share_work, 3, items), partial(share_work, 1, items))
    yield speed("Three runners of 4 processes, 50 ms an item", items, three, ("one runner", Sample(one.seconds)), 2.7)


CASES: dict[str, Case] = {"item-mode": item_mode, "latency": latency, "idle": partial(idle, "Idle runner")}
ON_POSTGRES: dict[str, Case] = {"three-runners": three_runners}
