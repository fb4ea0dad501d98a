"""Judges a lap from its path and the track's file alone, with nothing of the simulator's.

A point is a complex number. The tracks are those of TUM's database, in which no edge loops.
"""

import itertools
from pathlib import Path
from typing import Any

# The seconds of a standing-start lap along each circuit's race line: docs/racer.md has the method.
RACE_LINES = {
    "Austin": 147.22,
    "Catalunya": 125.06,
    "IMS": 68.62,
    "Melbourne": 132.57,
    "Montreal": 110.26,
    "Monza": 124.89,
    "Norisring": 62.33,
    "Sakhir": 136.02,
    "Sochi": 146.15,
    "Spa": 161.47,
    "Suzuka": 141.89,
    "YasMarina": 149.36,
    "Zandvoort": 118.00,
}
LIMITS = {"grip": 12.0, "power": 5.0, "speed": 70.0, "curvature": 1 / 5}
ROUNDING = 1e-6
# How many points of the centre line, each way, count as the car's stretch of road.
STRETCH = 8

Line = tuple[complex, complex]


def faults(track: Path, lap: dict[str, Any]) -> list[str]:
    """What is wrong with a finished entry of `details.laps`."""
    path, tick = [complex(x, y) for x, y in lap["path"]], lap["tick"]
    centres, edges = read(track)
    found = [
        f"{name} {most}"
        for name, most in demands(path, tick).items()
        if most > LIMITS[name] * (1 + ROUNDING)
    ]
    least, reached = follow(path, centres, edges)
    if least < 1:
        found.append(f"{least} m from an edge")
    if path[0] != centres[0] or abs(reached - len(centres)) > 2:
        found.append(f"it goes from {path[0]} to point {reached} of {len(centres)}")
    before, after = (
        ((point - centres[0]) / (centres[1] - centres[-1])).real for point in path[-2:]
    )
    time = (len(path) - 2 + before / (before - after)) * tick
    if not before < 0 <= after or abs(time - lap["time"]) > ROUNDING:
        found.append(f"it crosses the line at {time} s, not at {lap['time']} s")
    return found


def read(track: Path) -> tuple[list[complex], list[Line]]:
    """The centre line, and the left and the right edge beside each of its points."""
    rows = [[*map(float, line.split(","))] for line in track.read_text().splitlines()[1:]]
    centres, edges = [complex(x, y) for x, y, _, _ in rows], []
    for index, (_, _, right, left) in enumerate(rows):
        chord = centres[(index + 1) % len(rows)] - centres[index - 1]
        leftward = 1j * chord / abs(chord)
        edges.append((centres[index] + left * leftward, centres[index] - right * leftward))
    return centres, edges


def demands(path: list[complex], tick: float) -> dict[str, float]:
    """The most that a path asks of the car."""
    steps = [end - start for start, end in itertools.pairwise(path)]
    pairs = list(itertools.pairwise(steps))
    # Half a tick after a standing start, the car has half a tick's speed.
    gains = [2 * abs(steps[0]), *(abs(out) - abs(into) for into, out in pairs)]
    return {
        "grip": max(abs(out - into) for into, out in pairs) / tick**2,
        "power": max(gains) / tick**2,
        "speed": max(map(abs, steps)) / tick,
        "curvature": max(
            2 * abs(cross(into, out)) / abs(into * out * (into + out)) for into, out in pairs
        ),
    }


def follow(path: list[complex], centres: list[complex], edges: list[Line]) -> tuple[float, int]:
    """The path's least distance to an edge of its stretch, and the point that it ends beside."""
    count, least, nearest = len(centres), float("inf"), 0
    for step in itertools.pairwise(path):
        stretch = range(nearest - STRETCH, nearest + STRETCH)
        for index, side in itertools.product(stretch, (0, 1)):
            wall = edges[index % count][side], edges[(index + 1) % count][side]
            least = min(least, gap(step, wall))
        _, nearest = min((abs(centres[index % count] - step[1]), index) for index in stretch)
    return least, nearest


def gap(one: Line, other: Line) -> float:
    if straddles(one, other) and straddles(other, one):
        return 0
    return min(*(distance(end, other) for end in one), *(distance(end, one) for end in other))


def straddles(ends: Line, line: Line) -> bool:
    first, second = (cross(line[1] - line[0], end - line[0]) for end in ends)
    return first * second < 0


def distance(point: complex, line: Line) -> float:
    along = line[1] - line[0]
    share = min(1, max(0, ((point - line[0]) / along).real))
    return abs(line[0] + share * along - point)


def cross(one: complex, other: complex) -> float:
    return (one.conjugate() * other).imag
