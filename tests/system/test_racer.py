"""The racer on real circuits. A steward that knows nothing of the simulator judges every lap."""

import json
import runpy
import statistics

import pytest
from conftest import ROOT

STEWARD = runpy.run_path(ROOT / "bench/racer/steward.py")
RACE_LINES, faults = STEWARD["RACE_LINES"], STEWARD["faults"]
GENERAL = ROOT / "examples/racer/general.toml"
CHAMPION = (ROOT / "examples/racer/champion.json").read_text()


def on(*tracks):
    return "--set", f"problem.tracks={json.dumps([str(track) for track in tracks])}"


def test_the_general_driver_laps_every_circuit_lawfully(evoherd, public_data):
    tracks = [public_data / f"circuits/{name}.csv" for name in RACE_LINES]
    laps = evoherd.json("eval", GENERAL, *on(*tracks), input=CHAMPION)["details"]["laps"]
    ratios = []
    for track, lap in zip(tracks, laps, strict=True):
        assert lap["finished"] and not faults(track, lap), track
        ratios.append(lap["time"] / RACE_LINES[track.stem])
    assert statistics.mean(ratios) <= 1.05


@pytest.mark.parametrize("name", ["Norisring", "Suzuka"])
def test_a_short_run_of_the_preset_tunes_lawfully_for_one_track(evoherd, public_data, name):
    track = public_data / f"circuits/{name}.csv"
    shorter = "--set", "stop.evaluations=20000", "--set", "algorithm.budget=300000"
    (lap,) = evoherd.json("run", "racer", *on(track), *shorter)["champion"]["details"]["laps"]
    assert lap["finished"] and not faults(track, lap)
    assert lap["time"] <= 1.08 * RACE_LINES[name]


def test_the_steward_catches_a_lap_that_is_too_fast_too_wide_or_too_short(evoherd, public_data):
    track = public_data / "circuits/Norisring.csv"
    (lap,) = evoherd.json("eval", GENERAL, *on(track), input=CHAMPION)["details"]["laps"]
    moved = [lap["path"][0], *([x + 3, y + 3] for x, y in lap["path"][1:])]
    for change, fault in [
        ({"tick": 0.099}, "grip"),
        ({"tick": 0.099}, "power"),
        ({"path": moved}, "from an edge"),
        ({"path": lap["path"][:300]}, "it goes from"),
        ({"time": lap["time"] - 0.01}, "crosses the line"),
    ]:
        assert fault in str(faults(track, lap | change))
