"""Claims and reports over HTTP, beside Redis streams and PostgreSQL's SKIP LOCKED. Every answer waits for a sync."""

import json
import re
from collections.abc import Iterator
from functools import partial

import postgres
from desk import POOL, Spec, open_desk, pool
from figures import Case, Figure, speed
from rig import BUILD, Sample, Server, expect, folder, free_port, medians, output_of, serving

CLAIM = """UPDATE jobs SET state = 'processing', claims = claims + 1
           WHERE id = (SELECT id FROM jobs WHERE state = 'pending' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)"""
REPORT = "UPDATE jobs SET state = 'done' WHERE id = :held AND state = 'processing'"
KEEP = "RETURNING id AS held, payload \\gset"
APART = f"{CLAIM} {KEEP}\n{REPORT};"
# The report must go first, or two consumers can deadlock.
TOGETHER = f"WITH reported AS ({REPORT} RETURNING id) {CLAIM} AND (SELECT count(*) FROM reported) >= 0 {KEEP}"


def consume(kind: str, server: Server, consumers: int, batch: int, items: int, token: str = "") -> Sample:
    """consumers.rs fills the queue, and checks that each item came once."""
    sizes = [f"--consumers={consumers}", f"--batch={batch}", f"--items={items}"]
    said = output_of(BUILD / "examples/consumers", kind, server.address, f"--queue={POOL}", f"--token={token}", *sizes)
    return Sample(json.loads(said)["seconds"], server.megabytes())


def nightdesk(consumers: int, batch: int, items: int, *others: Spec, on_postgres: bool = False) -> Sample:
    with open_desk(pool(), *others, on_postgres=on_postgres) as desk, desk.runner() as runner:
        sample = consume("nightdesk", runner.server, consumers, batch, items, runner.token)
        desk.expect_counts(DONE=items)
        return sample


def redis(kind: str, consumers: int, batch: int, items: int) -> Sample:
    port = free_port()
    durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0"]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), *durable]
    with folder() as path, serving(port, *command, cwd=path) as server:
        return consume(kind, server, consumers, batch, items)


def skip_locked(script: str, consumers: int, items: int) -> Sample:
    with postgres.database() as url:
        postgres.create_jobs(url, "claims INT NOT NULL DEFAULT 0, payload TEXT")
        postgres.ask(url, f"INSERT INTO jobs (payload) SELECT repeat('x', 100) FROM generate_series(1, {items})")
        postgres.ask(url, "VACUUM ANALYZE jobs")
        clients = [f"--client={consumers}", f"--transactions={items // consumers}"]
        pgbench = ["pgbench", "--no-vacuum", "--protocol=prepared", "--define=held=0", "--file=-"]
        said = output_of(*pgbench, *clients, url, stdin=script)
        expect("the jobs claimed once", postgres.ask(url, "SELECT count(*) FROM jobs WHERE claims = 1"), str(items))
        return Sample(items / float(re.findall(r"tps = ([\d.]+)", said)[0]))


def beside_redis(work: str, least: float, consumers: int, batch: int, items: int) -> Iterator[Figure]:
    peers = (partial(redis, kind, consumers, batch, items) for kind in ["redis", "redis-pipelined"])
    ours, apart, together = medians(partial(nightdesk, consumers, batch, items), *peers)
    yield speed(work, items, ours, ("Redis", apart), least)
    yield speed("… with both Redis commands in one round trip", items, ours, ("Redis", together))


def beside_skip_locked(work: str, least: float | None, consumers: int, items: int) -> Iterator[Figure]:
    peers = (partial(skip_locked, script, consumers, items) for script in [APART, TOGETHER])
    ours, apart, together = medians(partial(nightdesk, consumers, 1, items, on_postgres=True), *peers)
    yield speed(work, items, ours, ("`SKIP LOCKED`", apart), least)
    yield speed("… with both in one statement", items, ours, ("`SKIP LOCKED`", together))


ONE, MANY = "Claim and report, 1 consumer", "Claim and report, 32 consumers"
CASES: dict[str, Case] = {
    "claim-1": partial(beside_redis, ONE, 2, consumers=1, batch=1, items=4000),
    "claim-32": partial(beside_redis, MANY, 2, consumers=32, batch=1, items=40_000),
    "claim-batches": partial(beside_redis, f"{MANY}, 100 a request", 1, consumers=32, batch=100, items=300_000),
}
ON_POSTGRES: dict[str, Case] = {
    "postgres-claim-1": partial(beside_skip_locked, ONE, None, consumers=1, items=2000),
    "postgres-claim-32": partial(beside_skip_locked, MANY, 1, consumers=32, items=9600),
}
