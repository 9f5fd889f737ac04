"""The run's own PostgreSQL, with its default durability. It serves as a store and as a peer."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from rig import ROOT, output_of, scratch, whole_run

PSQL = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
numbers = count(1)


@cache
def server() -> str:
    script, folder = ROOT / "scripts/postgres", scratch() / "postgres"
    url = output_of(script, "start", folder).strip()
    whole_run.callback(output_of, script, "stop", folder, "immediate")
    return url


def ask(url: str, sql: str) -> str:
    return output_of(*PSQL, url, stdin=sql).strip()


def version() -> str:
    return ask(server(), "SHOW server_version").split()[0]


@contextmanager
def database() -> Iterator[str]:
    """The URL of an empty database. It begins after a checkpoint, so that it pays for no earlier work."""
    name = f"bench{next(numbers)}"
    ask(server(), f"CREATE DATABASE {name}; CHECKPOINT")
    yield f"{server().rsplit('/', 1)[0]}/{name}"
    ask(server(), f"DROP DATABASE {name} WITH (FORCE)")


def create_jobs(url: str, columns: str) -> None:
    """The usual job table: an id, a state, and an index on those that are pending."""
    ask(
        url,
        f"""CREATE TABLE jobs (id BIGSERIAL PRIMARY KEY, state TEXT NOT NULL DEFAULT 'pending', {columns});
            CREATE INDEX jobs_pending ON jobs (id) WHERE state = 'pending'""",
    )
