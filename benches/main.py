"""Runs the benchmark's cases, and prints a Markdown table for each group. scripts/bench starts it."""

import argparse
import os
import platform
import re
import signal
import sys
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import growth
import loading
import parsing
import postgres
import queueing
import running
import validating
import width_input
import width_items
from figures import Case, table_head, table_row
from rig import ROOT, output_of, whole_run

GROUPS: dict[str, dict[str, Case]] = {
    "files": loading.CASES | parsing.CASES | validating.CASES,
    "queue": queueing.CASES,
    "runner": running.CASES,
    "postgres": loading.ON_POSTGRES | queueing.ON_POSTGRES | running.ON_POSTGRES,
    "growth": growth.CASES,
    "width": width_input.CASES | width_items.CASES,
}
PAGE = ROOT / "docs/performance.md"


def setting() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    redis = output_of("redis-server", "--version").split("v=")[1].split()[0]
    return (
        f"Measured on {datetime.now(UTC):%Y-%m-%d} with {os.cpu_count()} cores ({processor[0]}), {gigabytes:.0f} GB of "
        f"memory and Linux {platform.release().split('-')[0]}, beside PostgreSQL {postgres.version()}, Redis {redis}, "
        f"Polars {version('polars')} and jsonschema {output_of(validating.peer(), '--version').strip()}."
    )


def measure(group: str, cases: dict[str, Case]) -> str:
    lines = [table_head()]
    print(f"\n## {group}\n\n{lines[0]}", flush=True)
    for case in cases.values():
        for figure in case():
            lines.append(table_row(figure.cells()))
            print(lines[-1], flush=True)
    return "\n".join(lines)


def write_page(parts: dict[str, str]) -> None:
    page = PAGE.read_text()
    for name, text in parts.items():
        opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
        page = page[: page.index(opening)] + opening + text + "\n" + page[page.index(closing) :]
    PAGE.write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a group or a case; all of them by default")
    parser.add_argument("--list", action="store_true", help="name the groups and their cases")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/performance.md")
    options = parser.parse_args()
    if options.list:
        print("\n".join(f"{group}: {' '.join(cases)}" for group, cases in GROUPS.items()))
        return
    if unknown := set(options.names).difference(GROUPS, *GROUPS.values()):
        parser.error(f"there is no group or case `{min(unknown)}`; see --list")
    if options.write and options.names:
        parser.error("--write takes no names, since the page shows one whole run")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in ["NIGHTDESK_STORE", "NIGHTDESK_URL", "NIGHTDESK_TOKEN"]:
        os.environ.pop(name, None)
    start, wanted, tables = time.monotonic(), set(options.names or GROUPS), {}
    with whole_run:
        for group, cases in GROUPS.items():
            if chosen := {name: case for name, case in cases.items() if wanted & {group, name}}:
                tables[group] = measure(group, chosen)
        if options.write:
            write_page(tables | {"setting": setting()})
    print(f"\ntook {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
