"""The racer on real circuits, against their race lines.

Every champion's lap is also driven by the plain stepper, and judged from its path alone.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from steward import RACE_LINES, faults

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/racer"
METHODS = ["auto", "ga", "random"]


def output(*command: object, stdin: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder:
        words = [str(word) for word in command]
        done = subprocess.run(words, cwd=folder, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{words} failed:\n{done.stderr}")
    return done.stdout


def evoherd(*arguments: object, track: Path, stdin: str = "") -> Any:
    on_track = ("--set", f"problem.tracks={json.dumps([str(track)])}")
    binary = os.environ["EVOHERD_BINARY"]
    return json.loads(output(binary, *arguments, *on_track, "--json", stdin=stdin))


def ratio(genome: list[float], track: Path) -> float | None:
    """The lap time over the race line's, if the lap is finished."""
    output(os.environ["PEERS_BINARY"], "plain-racer", track, stdin=json.dumps(genome))
    (lap,) = evoherd("eval", "racer", track=track, stdin=json.dumps(genome))["details"]["laps"]
    if not lap["finished"]:
        return None
    if found := faults(track, lap):
        sys.exit(f"the lap of {track} is not lawful: {found}")
    return float(lap["time"]) / RACE_LINES[track.stem]


def summary(ratios: list[float | None]) -> str:
    finished = [each for each in ratios if each is not None] or [float("nan")]
    return (
        f"{len(ratios) - ratios.count(None)} of {len(ratios)} finished; median "
        f"{statistics.median(finished):.3f}, mean {statistics.mean(finished):.3f}, "
        f"from {min(finished):.3f} to {max(finished):.3f}"
    )


def written(value: float | None) -> str:
    return "unfinished" if value is None else f"{value:.3f}"


def general(tracks: list[Path]) -> None:
    genome = json.loads((EXAMPLE / "champion.json").read_text())
    ratios = [ratio(genome, track) for track in tracks]
    for track, own in zip(tracks, ratios, strict=True):
        print(f"  {track.stem:<10} {written(own)}")
    print(f"  {summary(ratios)}")


def preset(tracks: list[Path]) -> None:
    ratios = []
    for track in tracks:
        started = time.perf_counter()
        (run,) = evoherd("run", "racer", track=track)["runs"]
        seconds = time.perf_counter() - started
        ratios.append(ratio(run["best"]["genome"], track))
        print(f"  {track.stem:<10} {written(ratios[-1])} in {seconds:.0f} s", flush=True)
    print(f"  {summary(ratios)}")


def methods(tracks: list[Path]) -> None:
    for method in METHODS:
        settings = ("--set", f"algorithm.kind={method}", "--set", "stop.evaluations=40000")
        ratios = []
        for seed, track in enumerate(tracks, 1):
            (run,) = evoherd("run", "racer", *settings, "--set", f"seeds=[{seed}]", track=track)[
                "runs"
            ]
            ratios.append(ratio(run["best"]["genome"], track))
        print(
            f"  {method:<7} {summary(ratios)}\n          {' '.join(map(written, ratios))}",
            flush=True,
        )


def main() -> None:
    studies = {study.__name__: study for study in (general, preset, methods)}
    parser = argparse.ArgumentParser(prog="bench/racer/run", description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds Austin.csv and the other circuits")
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(studies)}; default: all")
    arguments = parser.parse_args()
    tracks = [arguments.folder.resolve() / f"{name}.csv" for name in RACE_LINES]
    if unknown := set(arguments.studies) - set(studies):
        parser.error(f"there is no study {unknown.pop()}")
    if missing := [track for track in tracks if not track.is_file()]:
        parser.error(f"there is no {missing[0]}")
    for name in arguments.studies or studies:
        print(name, flush=True)
        studies[name](tracks)


if __name__ == "__main__":
    main()
