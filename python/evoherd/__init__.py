"""Minimise a Python function on every core of this machine, or on a cluster.

>>> import evoherd
>>> result = evoherd.minimize(lambda x: (x**2).sum(), bounds=[(-5, 5)] * 3, evaluations=500)
>>> result.fun < 1e-6
True
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evoherd._calls import maximize, minimize, run
    from evoherd._cluster import Cluster, Experiment
    from evoherd._errors import Error, ExperimentError, FunctionError, InputError, ResultWarning
    from evoherd._genes import Bool, Choice, Integer, Permutation, Real
    from evoherd._result import Result, Run, Solutions

__version__ = "0.1.1"
__all__ = [
    "Bool",
    "Choice",
    "Cluster",
    "Error",
    "Experiment",
    "ExperimentError",
    "FunctionError",
    "InputError",
    "Integer",
    "Permutation",
    "Real",
    "Result",
    "ResultWarning",
    "Run",
    "Solutions",
    "maximize",
    "minimize",
    "run",
]

# Type checkers would take any misspelt name for one that this function gives.
if not TYPE_CHECKING:

    def __getattr__(name):
        """Loads the interface at its first use, so that a slot's child starts without it."""
        if name in __all__:
            for part in ("_errors", "_genes", "_result", "_calls", "_cluster"):
                if found := vars(import_module(f"evoherd.{part}")).get(name):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'evoherd' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]
