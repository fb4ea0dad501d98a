"""What it costs to tell a genome's failure from a machine's."""

import itertools
import json
import secrets
import shlex
import sys
import tempfile
from pathlib import Path

from processes import HERE, Figures, run
from uneven_workers import settings

METHODS = {
    **{
        f"the GA of {size}": settings(algorithm__kind="ga", algorithm__population=size)
        for size in (100, 20, 10)
    },
    "auto": [],
}
CLUSTERS = ((1, 1), (2, 4), (8, 2))
TRIES = 3


def witnesses(_: Path) -> Figures:
    """Counts the simulator's own calls, so that it sees any waste that `usage` leaves out."""
    seed = secrets.randbelow(2**31)
    for (name, flags), (workers, slots) in itertools.product(METHODS.items(), CLUSTERS):
        with tempfile.NamedTemporaryFile("r") as log:
            command = shlex.join([sys.executable, str(HERE / "fragile.py"), log.name])
            cluster = ("--workers", workers, "--slots", slots, "--evaluator", f"fragile={command}")
            run("fragile", "--set", f"seeds=[{seed}]", *cluster, *flags)
            calls = log.readlines()
        needed = sum(TRIES if json.loads(call)[0] else 1 for call in set(calls))
        yield f"{name}, {workers} × {slots} slots: % more calls", 100 * (len(calls) / needed - 1)
