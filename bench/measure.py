"""Times the release binary beside its peers, turn about, and prints ratios."""

import argparse
import heapq
import itertools
import json
import os
import re
import shlex
import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from failures import witnesses
from memory import crowd, readers
from processes import (
    EVOHERD,
    HERE,
    PEERS,
    Figures,
    attempts,
    coordinator,
    output,
    peer,
    python_peer,
    run,
    workers,
)
from proxy import delaying
from uneven_workers import asynchronous, copies, frozen, slow
from watchers import collector, open_pages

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
    turns = [(run("large").rate, peer("large")) for _ in range(3)]
    ours, library = (statistics.median(rates) for rates in zip(*turns, strict=True))
    ray = python_peer("large")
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


def racer(track: Path) -> Figures:
    champion = (HERE.parent / "examples/racer/champion.json").read_text()
    fast, plain = map(float, output(PEERS, "plain-racer", track, stdin=champion).split())
    yield "the general driver on one core, ticks a second", fast
    yield "ratio to the plain stepper", fast / plain
    preset = HERE.parent / "src/presets/racer.toml"
    for seeds in (1, 4):
        shorter = (
            f"seeds={seeds}",
            f"stop.evaluations={40_000 // seeds}",
            "algorithm.budget=300000",
        )
        ours = run("racer", *(word for setting in shorter for word in ("--set", setting)))
        yield f"the preset with {seeds} of its runs at once, laps a second", ours.rate
        bare = peer("bare-racer", preset, *shorter)
        yield f"ratio of those {seeds} to a bare loop on every core", ours.rate / bare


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
        with urllib.request.urlopen(f"{url}/metrics", timeout=10) as answer:
            [batches] = re.findall(r"^evoherd_batches_total (\S+)", answer.read().decode(), re.M)
    yield "1,000 worker processes, share of slot time used", ours.rate * 0.1 / 1000
    yield "coordinator's peak MB", cost.megabytes
    yield "coordinator's processor µs for a batch", 1e6 * cost.cpu_seconds / float(batches)


def distance(track: Path) -> Figures:
    def rate(round_trip: float) -> float:
        with (
            coordinator() as (url, _),
            delaying(url, round_trip) as proxy,
            workers(url, CORES, slots=1, through=proxy if round_trip else None),
        ):
            return run("car", "--set", f"problem.track={track}", "--coordinator", url).rate

    yield "rate behind a 20 ms round trip, against none", rate(0.02) / rate(0)


def narrow(_: Path) -> Figures:
    rate = 4e6
    with (
        coordinator() as (url, _cost),
        delaying(url, 0.02, rate) as proxy,
        workers(url, 1, slots=64, through=proxy),
    ):
        ours = run("narrow", "--coordinator", url)
    usage, bits = ours.outcome["usage"], ours.outcome["settings"]["problem"]["bits"]
    share = usage["simulations"] * bits / (rate * ours.seconds)
    yield "64 slots behind 4 Mbit/s, share of the link for genomes", share
    yield "simulations sent again", usage["retries"]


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


def stall(_: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder, coordinator() as (url, _cost):
        times, sweep = Path(folder, "times"), Path(folder, "sweep.toml")
        # No worker offers this evaluator, so the sweep competes for no slot.
        sweep.write_text(
            "problem = { kind = 'custom', evaluator = 'absent',"
            " genome = { kind = 'bits', length = 30 } }\n"
            f"sweep.algorithm.population = {list(range(2, 1002))}\n"
            f"sweep.algorithm.tournament_size = {list(range(1, 101))}\n"
        )
        clock = shlex.join([sys.executable, str(HERE / "clock.py"), str(times)])
        with workers(url, 1, slots=1, flags=["--evaluator", f"clock={clock}"]):
            run("steady", "--coordinator", url, "--detach")
            for _attempt in attempts("the experiment did not start"):
                if times.exists() and times.stat().st_size > 100_000:
                    break
            submitted = time.monotonic()
            output(EVOHERD, "run", sweep, "--coordinator", url, "--detach", "--json")
            time.sleep(2)
        seen = [float(line) for line in times.read_text().splitlines()[:-1]]
    gaps = [later - earlier for earlier, later in itertools.pairwise(seen) if later > submitted]
    yield "longest gap in a run while 100,000 variants are submitted, s", max(gaps)


def vectorised(_: Path) -> Figures:
    simulator = [sys.executable, str(HERE / "vectorised.py")]
    offer = ("--evaluator", f"sphere={shlex.join(simulator)}")
    yield "NumPy on 10 reals, evaluations a second", run("vectorised", *offer).rate
    one_run = ("--seeds", 1, "--set", "stop.generations=1999")
    yield "the same with one run", run("vectorised", *offer, *one_run).rate
    slots, generations = 8, 40
    with tempfile.TemporaryDirectory() as folder:
        calls = Path(folder, "calls")
        ours = run(
            "vectorised",
            *("--evaluator", f"sphere={shlex.join([*simulator, str(calls)])}"),
            *("--slots", slots, "--seeds", 1, "--set", "problem.params.sleep=0.05"),
            *("--set", f"stop.generations={generations - 1}"),
        )
        count = len(calls.read_text().splitlines())
    yield "50 ms a call, calls a generation for each slot", count / (generations * slots)
    yield "50 ms a call, ms for a generation", 1000 * ours.seconds / generations


def method_rate(function: str, genes: int, seeds: int, evaluations: int, algorithm: str) -> float:
    """The evaluations a second through a whole cluster. `algorithm` is keys of that table."""
    example = Path(EVOHERD).parent / "examples/method_rate"
    return float(output(example, function, genes, seeds, evaluations, algorithm))


def methods(_: Path) -> Figures:
    def ours(genes: int, seeds: int, surrogate: str) -> float:
        return method_rate("bowl", genes, seeds, 2000, f"kind = 'cma-es', surrogate = {surrogate}")

    plain = ours(10, 500, "false")
    theirs = float(output(sys.executable, HERE / "peers/modcma_peer.py"))
    yield "plain CMA-ES on 10 genes, evaluations a second", plain
    yield "modcma, less its function's time", theirs
    yield "ratio", plain / theirs
    for genes in 10, 15, 20, 100:
        yield f"with a surrogate on {genes} genes, ms for each", 1000 / ours(genes, 1, "true")


def fronts(_: Path) -> Figures:
    small, large = (f"kind = 'nsga2', population = {size}" for size in (100, 10_000))
    many_seeds = method_rate("zdt1", 30, 100, 10_000, small)
    # A single run is over so soon that one disturbance can double it.
    one_seed = statistics.median(method_rate("zdt1", 30, 1, 10_000, small) for _turn in range(9))
    one_long = method_rate("zdt1", 30, 1, 250_000, small)
    theirs = float(output(sys.executable, HERE / "peers/pymoo_peer.py"))
    yield "NSGA-II on ZDT1, 100 seeds, evaluations a second", many_seeds
    yield "the same with one seed", one_seed
    yield "pymoo, less its function's time", theirs
    yield "ratio with 100 seeds", many_seeds / theirs
    yield "ratio with one seed", one_seed / theirs
    yield "ratio with one seed of 250,000 evaluations", one_long / theirs
    for objectives in 2, 3, 5:
        rate = method_rate(f"dtlz2-{objectives}", objectives + 9, 1, 300_000, large)
        yield f"population 10,000, {objectives} objectives, µs for each", 1e6 / rate


def against(binary: str, workload: str, track: Path) -> Figures:
    """Times this build and another on one file of workloads/, in turns that alternate."""
    settings = ("--set", f"problem.track={track}") if workload == "car" else ()
    rates: dict[str, list[float]] = {EVOHERD: [], binary: []}
    for turn in range(20 if workload == "many" else 4):
        for each in sorted(rates, reverse=turn % 2 == 1):
            rates[each].append(run(workload, *settings, binary=each).rate)
    ours, theirs = (statistics.median(each) for each in rates.values())
    yield "this build, evaluations a second", ours
    yield "the other build", theirs
    yield "ratio", ours / theirs


WORKLOADS: dict[str, Callable[[Path], Figures]] = {
    workload.__name__: workload
    for workload in (
        *(many, large, car, racer, uneven, herd, distance, narrow),
        *(watched, growth, overhead, start, stall, vectorised, methods, fronts),
        *(slow, frozen, copies, asynchronous, witnesses),
        *(crowd, readers),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument(
        "--track", type=Path, help="a centre-line CSV, for car, racer, distance and watched"
    )
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    parser.add_argument(
        "--against", type=Path, help="another evoherd to time many, large and car against"
    )
    arguments = parser.parse_args()
    names = arguments.workloads or list(WORKLOADS)
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    if not arguments.track and {"car", "racer", "distance", "watched"} & set(names):
        parser.error("car, racer, distance and watched need --track")
    print(f"{CORES} cores; the median of {arguments.rounds} rounds, then the least and the most")
    track = (arguments.track or Path()).resolve()
    for name in names:
        figures: dict[str, list[float]] = {}
        for _ in range(arguments.rounds):
            if arguments.against and name in ("many", "large", "car"):
                measured = against(str(arguments.against.resolve()), name, track)
            else:
                measured = WORKLOADS[name](track)
            for label, value in measured:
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
