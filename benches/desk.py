"""A nightdesk workspace with a store of its own, used as a user would: by its commands, its folders and HTTP."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import postgres
from rig import NIGHTDESK, Sample, Server, Word, expect, folder, free_port, output_of, serving, timed

Spec = dict[str, Any]
POOL = "work"


def pool(**keys: object) -> Spec:
    return {"kind": "Datapool", "name": POOL} | keys


def parser(**keys: object) -> Spec:
    """It takes a file on a trigger, so that no time is spent waiting for the file to settle."""
    reading = {"inputDirectory": "inbox", "recognition": {"triggerExtension": "trg"}}
    return {"kind": "FileParser", "name": "inbox", **reading, "outputs": [{"datapool": POOL}]} | keys


def bot(*command: Word, **keys: object) -> Spec:
    return {"kind": "Automation", "name": "bot", "mode": "ITEM", "command": list(map(str, command))} | keys


def worked_pool(trigger: str = "NO_TASK_ACTIVE", **keys: object) -> Spec:
    return pool(trigger=trigger, defaultAutomation="bot", **keys)


@dataclass(frozen=True)
class Runner:
    server: Server
    token: str
    connection: HTTPConnection

    def ask(self, path: str, body: object = None) -> Any:
        method, sent = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self.connection.request(method, path, sent, {"Authorization": f"Bearer {self.token}"})
        response = self.connection.getresponse()
        answer = response.read()
        expect(f"the status of {path}", response.status, 200)
        return json.loads(answer)

    def claim(self, after: int | None) -> int:
        """Reports the item `after` as DONE, and gives the id of the next."""
        reports = [{"id": after, "state": "DONE"}] if after else []
        answer = self.ask(f"/api/v1/datapools/{POOL}/claim", {"reports": reports})
        expect("the reports", [report["result"] for report in answer["reports"]], ["RECORDED"] * len(reports))
        expect("the items claimed", len(answer["items"]), 1)
        return int(answer["items"][0]["id"])


@dataclass(frozen=True)
class Desk:
    folder: Path
    store: str

    def words(self, *arguments: Word) -> list[Word]:
        return [NIGHTDESK, "--store", self.store, *arguments]

    def run(self, *arguments: Word, exit_code: int = 0) -> str:
        return output_of(*self.words(*arguments), cwd=self.folder, exit_code=exit_code)

    def timed(self, *arguments: Word, into: Path = Path(os.devnull)) -> Sample:
        return timed(*self.words(*arguments), cwd=self.folder, into=into)

    def rows(self, *arguments: Word) -> list[Any]:
        return [json.loads(line) for line in self.run(*arguments, "-o", "json").splitlines()]

    def apply(self, *specs: Spec) -> None:
        (self.folder / "desk.yaml").write_text("\n---\n".join(map(json.dumps, specs)))
        self.run("apply", "desk.yaml")

    def drop(self, file: Path, name: str | None = None, trigger: bool = True) -> None:
        dropped = self.folder / "inbox" / (name or file.name)
        dropped.hardlink_to(file)
        if trigger:
            dropped.with_suffix(".trg").touch()

    def counts(self, name: str = POOL) -> dict[str, int]:
        pools = {each["name"]: each["counts"] for each in self.rows("status")[0]["datapools"]}
        return {state: items for state, items in pools[name].items() if items}

    def expect_counts(self, name: str = POOL, **counts: int) -> None:
        expect(f"the items of `{name}`", self.counts(name), counts)

    @contextmanager
    def runner(self, *arguments: Word) -> Iterator[Runner]:
        port = free_port()
        token = self.run("tokens", "create", f"bench-{port}", "--role", "OPERATOR").strip()
        command = self.words("run", "--listen", f"127.0.0.1:{port}", *arguments)
        with serving(port, *command, cwd=self.folder) as server, closing(HTTPConnection(server.address)) as connection:
            runner = Runner(server, token, connection)
            runner.ask("/api/v1/status")
            yield runner


@contextmanager
def open_desk(*specs: Spec, on_postgres: bool = False) -> Iterator[Desk]:
    with folder() as path, postgres.database() if on_postgres else nullcontext(".nightdesk") as store:
        (path / "inbox").mkdir()
        desk = Desk(path, store)
        desk.apply(*specs)
        yield desk
