"""Times the release binary beside its peers, turn about, and prints ratios."""

import argparse
import heapq
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from processes import EVOHERD, PEERS, coordinator, output, peer, python_peer, run, workers
from proxy import delaying
from watchers import collector, open_pages

# A figure's name, and its value in one round.
Figures = Iterator[tuple[str, float]]

CORES = len(os.sched_getaffinity(0))
UNEVEN_SLOTS = 32


def many(_: Path) -> Figures:
    # Each takes a quarter of a second, which one disturbance can double.
    turns = [(run("many").rate, peer("many")) for _ in range(9)]
    ours, theirs = (statistics.median(rates) for rates in zip(*turns, strict=True))
    yield "evoherd, evaluations a second", ours
    yield "genetic_algorithm on every core", theirs
    yield "ratio", ours / theirs


def large(_: Path) -> Figures:
    ours, library, ray = run("large").rate, peer("large"), python_peer("large")
    yield "evoherd, evaluations a second", ours
    yield "genetic_algorithm", library
    yield "ratio to it", ours / library
    yield "DEAP + Ray", ray
    yield "ratio to them", ours / ray


def car(track: Path) -> Figures:
    ours = run("car", "--set", f"problem.track={track}")
    plain, bare = peer("plain-car", track), peer("bare-car", track, ours.evaluations)
    yield "evoherd, genomes a second", ours.rate
    yield "a plain loop on one thread", plain
    yield "ratio to it", ours.rate / plain
    yield "our simulation in a bare loop on every core", bare
    yield "ratio to that", ours.rate / bare


def sleeps(seeds: int) -> tuple[float, list[list[float]]]:
    """The seconds that the uneven workload takes, and each generation's sleeps in order."""
    with tempfile.TemporaryDirectory() as folder:
        data = ("--data", folder)
        ours = run("uneven", "--seeds", seeds, "--workers", 2, "--slots", UNEVEN_SLOTS // 2, *data)
        table = output(EVOHERD, "export", "last", "--table", "lineage", "--format", "jsonl", *data)
    rows = [json.loads(line) for line in table.splitlines()]
    problem = json.dumps(ours.outcome["settings"]["problem"])
    delays = iter(
        output(PEERS, "delays", problem, stdin="\n".join(row["genome"] for row in rows)).split()
    )
    generations = itertools.groupby(rows, lambda row: (row["seed"], row["generation"]))
    return ours.seconds, [[float(next(delays)) for _ in group] for _, group in generations]


def uneven(_: Path) -> Figures:
    seconds, generations = sleeps(8)
    yield "8 seeds, share of slot time used", sum(map(sum, generations)) / (UNEVEN_SLOTS * seconds)
    yield "the same for DEAP + Dask", python_peer("uneven", 8)
    seconds, generations = sleeps(1)
    yield (
        "1 seed, time against first-come with no overhead",
        seconds / sum(map(first_come, generations)),
    )


def first_come(delays: list[float]) -> float:
    free_at = [0.0] * UNEVEN_SLOTS
    for delay in delays:
        heapq.heapreplace(free_at, free_at[0] + delay)
    return max(free_at)


def herd(_: Path) -> Figures:
    ours = run("herd", "--workers", 1000, "--slots", 1)
    yield "1,000 connections in one process, share of slot time used", ours.rate * 0.1 / 1000
    with coordinator() as (url, cost), workers(url, 1000, slots=1):
        ours = run("herd", "--coordinator", url)
    yield "1,000 worker processes, share of slot time used", ours.rate * 0.1 / 1000
    yield "coordinator's peak MB", cost.megabytes
    yield "coordinator's processor µs for a batch of one", 1e6 * cost.cpu_seconds / ours.evaluations


def distance(track: Path) -> Figures:
    def rate(round_trip: float) -> float:
        with (
            coordinator() as (url, _),
            delaying(url, round_trip) as proxy,
            workers(url, CORES, slots=1, through=proxy if round_trip else None),
        ):
            return run("car", "--set", f"problem.track={track}", "--coordinator", url).rate

    yield "rate behind a 20 ms round trip, against none", rate(0.02) / rate(0)


def watched(track: Path) -> Figures:
    def rate(url: str) -> float:
        with workers(url, 1, slots=CORES):
            return run("car", "--set", f"problem.track={track}", "--coordinator", url).rate

    with coordinator() as (url, _):
        alone = rate(url)
    with collector() as exports, coordinator() as (url, _), open_pages(url) as pages:
        seen = rate(url)
    if not (exports and pages):
        sys.exit("no trace or no page came")
    yield "rate with two pages open and traces exported, against none", seen / alone


def growth(_: Path) -> Figures:
    base = run("many", "--set", "stop.generations=300")
    yield "1,000 seeds of 300 generations, peak MB", base.cost.megabytes
    for name, setting in [
        ("generations", "stop.generations=3000"),
        ("seeds", "seeds=10000"),
        ("population", "algorithm.population=200"),
    ]:
        grown = run("many", "--set", "stop.generations=300", "--set", setting)
        yield f"ten times the {name}, times the time", grown.seconds / base.seconds
        yield f"ten times the {name}, peak MB", grown.cost.megabytes
    longest = run("many", "--set", "stop.generations=9000")
    yield "thirty times the generations, peak MB", longest.cost.megabytes


def overhead(_: Path) -> Figures:
    for workload, *longer in [("many", "--set", "stop.generations=1000"), ("large",)]:
        with coordinator() as (url, cost), workers(url, 1, slots=1):
            ours = run(workload, "--coordinator", url, *longer)
        yield (
            f"{workload}, coordinator's processor ns for an evaluation",
            1e9 * cost.cpu_seconds / ours.evaluations,
        )
    generations = 5000
    alone = run("many", "--seeds", 1, "--set", f"stop.generations={generations}")
    yield "one small run, µs for a generation", 1e6 * alone.seconds / generations


def start(_: Path) -> Figures:
    yield "`evoherd run car`, seconds from start to exit", run("preset:car").seconds


WORKLOADS: dict[str, Callable[[Path], Figures]] = {
    workload.__name__: workload
    for workload in (many, large, car, uneven, herd, distance, watched, growth, overhead, start)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument(
        "--track", type=Path, help="a centre-line CSV, for car, distance and watched"
    )
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    arguments = parser.parse_args()
    names = arguments.workloads or list(WORKLOADS)
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    if not arguments.track and {"car", "distance", "watched"} & set(names):
        parser.error("car, distance and watched need --track")
    print(f"{CORES} cores; the median of {arguments.rounds} rounds, then the least and the most")
    for name in names:
        figures: dict[str, list[float]] = {}
        for _ in range(arguments.rounds):
            for label, value in WORKLOADS[name]((arguments.track or Path()).resolve()):
                figures.setdefault(label, []).append(value)
        print(name)
        for label, values in figures.items():
            median, least, most = map(
                written, (statistics.median(values), min(values), max(values))
            )
            print(f"  {label:<58}{median:>12}   {least} to {most}", flush=True)


def written(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
