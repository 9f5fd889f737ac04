"""Runs and times commands. Everything that a run makes is in one temporary folder, and ends with the run."""

import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("NIGHTDESK_BENCH_BUILD", ROOT / "target/release")).resolve()
NIGHTDESK = BUILD / "nightdesk"
ROUNDS = 3

Word = str | int | Path

# Holds what several cases share: the folder and the PostgreSQL server.
whole_run = ExitStack()


class WrongResult(Exception):
    """The work was not done right, so its time does not count."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: found {found}, expected {wanted}")


@cache
def scratch() -> Path:
    # /tmp is often in memory, where a sync costs nothing.
    parent = os.environ.get("TMPDIR", "/var/tmp")
    path = Path(whole_run.enter_context(tempfile.TemporaryDirectory(prefix="nightdesk-bench-", dir=parent)))
    path.chmod(0o755)
    return path


@contextmanager
def folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch()) as path:
        yield Path(path)


def output_of(*command: Word, cwd: Path | None = None, stdin: str = "", exit_code: int = 0) -> str:
    ended = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True, text=True, check=False)
    expect(f"the exit code of {command}, which said {ended.stderr[-2000:]!r}", ended.returncode, exit_code)
    return ended.stdout


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float | None = None


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(*command: Word, cwd: Path | None = None, into: Path = Path(os.devnull)) -> Sample:
    """The whole process. GNU time stands between, since a child's peak memory would otherwise include this one's."""
    with into.open("wb") as out:
        os.sync()
        start = time.perf_counter()
        words = ["/usr/bin/time", "--format=%M", *map(str, command)]
        ended = subprocess.run(words, cwd=cwd, stdout=out, stderr=subprocess.PIPE, text=True, check=False)
        seconds = time.perf_counter() - start
    expect(f"the exit code of {command}, which said {ended.stderr[-2000:]!r}", ended.returncode, 0)
    return Sample(seconds, int(ended.stderr.split()[-1]) / 1024)


def medians(*contenders: Callable[[], Sample], rounds: int = ROUNDS) -> list[Sample]:
    """For each, its median time and its highest memory. They take turns, so that a slow spell hits them alike."""
    samples = zip(*[[contender() for contender in contenders] for _ in range(rounds)], strict=True)
    return [
        Sample(statistics.median(each.seconds for each in own), max(each.megabytes or 0 for each in own) or None)
        for own in samples
    ]


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            raise WrongResult(f"waited a minute for {what}")
        time.sleep(0.01)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def megabytes(self, field: str = "VmHWM") -> float:
        """Its peak memory or, with VmRSS, its present."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(port: int, *command: Word, cwd: Path) -> Iterator[Server]:
    with (cwd / f"server-{port}.log").open("wb") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=log)
    try:
        server = Server(process.pid, port)
        wait_until(f"{command} to listen", server.is_listening)
        yield server
    finally:
        process.terminate()
        process.wait()
