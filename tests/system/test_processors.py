"""Every method gives the same bits on a processor that has no FMA or AVX."""

import json
import sys

import pytest
from conftest import Evoherd, execute

SIMULATOR = """
import json, sys

for line in sys.stdin:
    request = json.loads(line)
    x = request["genome"]
    valley = sum(9 * (b - a * a) ** 2 + abs(1 - a) for a, b in zip(x, x[1:]))
    answer = {"fitness": valley + request["seed"] % 5, "limit": x[0] - 0.5}
    print(json.dumps(answer | {"left": x[1] + x[2], "right": x[3] ** 2 - x[1] - x[2]}))
"""

PROBLEM = """
[problem]
kind = "custom"
evaluator = "valley"
genome = { kind = "reals", length = 7, min = -2.0, max = 2.0 }
"""

ONE_OBJECTIVE = """
stop.evaluations = 500
sweep.algorithm = [
  { kind = "auto" },
  { kind = "cma-es", surrogate = false },
  { kind = "cma-es", covariance = "diagonal" },
  { kind = "de" },
  { kind = "gradient-es" },
  { kind = "annealing" },
]
"""

FRONTS = """
stop.evaluations = 800
algorithm = { population = 20, keep = 12 }
sweep.algorithm.kind = ["pareto", "nsga2"]
"""

ARCHIVES = """
stop.evaluations = 800
algorithm.population = 20
algorithm.archive.left = { min = -4.0, max = 4.0, cells = 9 }
algorithm.archive.right = { min = -4.0, max = 8.0, cells = 7 }
sweep.algorithm.kind = ["map-elites", "cma-mae"]
"""

SETTINGS = ["noisy=false", "noisy=true", "constraints=['limit']"]


def arguments(evoherd: Evoherd, experiment: str, *problem: str) -> list[str]:
    (evoherd.folder / "valley.py").write_text(SIMULATOR)
    (evoherd.folder / "valley.toml").write_text(experiment + PROBLEM + "\n".join(problem))
    return ["run", "valley.toml", "--evaluator", f"valley={sys.executable} valley.py"]


def same_on_both(evoherd: Evoherd, run: list[str]) -> list[dict]:
    old_processor = "qemu-x86_64", "-cpu", "Nehalem", evoherd.binary
    emulated = execute(*old_processor, *run, "--json", cwd=evoherd.folder)
    runs = evoherd.json(*run)["runs"]
    assert json.loads(emulated.stdout)["runs"] == runs
    return runs


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_old_processor_gives_the_same_runs(evoherd: Evoherd, setting: str) -> None:
    runs = same_on_both(
        evoherd, arguments(evoherd, ONE_OBJECTIVE, "direction = 'minimize'", setting)
    )
    assert len({each["digest"] for each in runs}) >= 5


@pytest.mark.parametrize(("count", "setting"), list(zip([3, 2, 2], SETTINGS, strict=True)))
def test_an_old_processor_gives_the_same_fronts(evoherd: Evoherd, count: int, setting: str) -> None:
    names = ["fitness", "left", "right"][-count:]
    objectives = [f"objectives.{name} = 'minimize'" for name in names]
    run = arguments(evoherd, FRONTS, *objectives, setting)
    runs = same_on_both(evoherd, run)
    assert len({each["digest"] for each in runs}) == 2
    assert all(each["quality"] > 0 for each in runs)
    if count == 3:
        # The fronts were cut down to `keep`, so the choice among their points was compared too.
        uncut = evoherd.json(*run, "--set", "algorithm.keep=1000")["runs"]
        assert [each["solutions"] for each in runs] == [12, 12]
        assert all(each["solutions"] > 24 for each in uncut)


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_old_processor_gives_the_same_archives(evoherd: Evoherd, setting: str) -> None:
    problem = "direction = 'minimize'", "measures = ['left', 'right']", setting
    runs = same_on_both(evoherd, arguments(evoherd, ARCHIVES, *problem))
    assert len({each["digest"] for each in runs}) == 2
    assert all(each["quality"] > 0 and each["solutions"] > 10 for each in runs)


def test_an_old_processor_gives_the_same_racers(evoherd: Evoherd) -> None:
    (run,) = same_on_both(evoherd, ["run", "racer", "--set", "stop.evaluations=300"])
    assert run["best"]["fitness"] > 5
