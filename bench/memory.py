"""Workloads that a coordinator must get through with 3 GB."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from processes import EVOHERD, HERE, coordinator, output, workers

CAP = 3_000_000_000
EXPERIMENTS = 50
READERS = 12


def ask(url: str, *command: object) -> Any:
    return json.loads(output(EVOHERD, *command, "--coordinator", url, "--json"))


def crowd(_: Path) -> Iterator[tuple[str, float]]:
    """Queues experiments at the population limit, and kills the coordinator part of the way."""

    def finish(url: str, count: int) -> set[str]:
        with workers(url, 1, slots=2):
            return {ask(url, "wait", id)["runs"][0]["digest"] for id in range(1, count + 1)}

    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        with coordinator(folder, CAP) as (url, before):
            for _experiment in range(EXPERIMENTS):
                ask(url, "run", HERE / "workloads/limit.toml", "--detach")
            finish(url, EXPERIMENTS // 10)
        with coordinator(folder, CAP) as (url, after):
            digests = finish(url, EXPERIMENTS)
    if len(digests) != 1:
        sys.exit(f"the same experiment gave {len(digests)} digests")
    yield f"{EXPERIMENTS} experiments at the population limit, seconds", time.monotonic() - started
    yield "coordinator's peak MB before it is killed", before.megabytes
    yield "its peak MB afterwards", after.megabytes


def readers(_: Path) -> Iterator[tuple[str, float]]:
    """Reads a finished sweep of 100,000 variants, in several ways at once."""
    with tempfile.TemporaryDirectory() as folder:
        sweep = Path(folder, "sweep.toml")
        sweep.write_text(
            "problem.kind = 'onemax'\nstop.generations = 0\n"
            f"sweep.algorithm.population = {list(range(2, 12))}\n"
            f"sweep.algorithm.tournament_size = {list(range(1, 101))}\n"
            f"sweep.problem.bits = {list(range(2, 102))}\n"
        )
        output(EVOHERD, "run", sweep, "--data", folder, "--json")
        status = ["status", "1", "--json"]
        others = [["report", "1", "--output", f"{folder}/report.html"]] + [
            ["export", "1", "--table", table] for table in ("runs", "summary", "generations")
        ]
        for name, commands in [
            ("one `status`", [status]),
            (f"{READERS} at once", [status] * READERS),
            (f"{READERS} and as many exports and reports", [status] * READERS + others * 3),
        ]:
            with coordinator(folder, CAP) as (url, cost), ThreadPoolExecutor(24) as pool:
                started = time.monotonic()
                calls = [[EVOHERD, *command, "--coordinator", url] for command in commands]
                list(pool.map(discard_output, calls))
                yield f"{name}, seconds", time.monotonic() - started
            yield f"{name}, coordinator's peak MB", cost.megabytes


def discard_output(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
