"""Find test items that work differently for groups of equal ability."""

from importlib import import_module
from typing import TYPE_CHECKING

from difkit.errors import InputError
from difkit.version import __version__

if TYPE_CHECKING:
    from difkit.api.analysis import Analysis, analyze
    from difkit.api.loading import load
    from difkit.api.power import Power, power
    from difkit.api.screening import Screening, screen
    from difkit.api.simulation import Simulation, simulate
    from difkit.api.study import Study, study

# Loaded on first use, so that `difkit --help` does not wait for NumPy and polars.
_MODULES = {
    "Analysis": "analysis",
    "Power": "power",
    "Screening": "screening",
    "Simulation": "simulation",
    "Study": "study",
    "analyze": "analysis",
    "load": "loading",
    "power": "power",
    "screen": "screening",
    "simulate": "simulation",
    "study": "study",
}

__all__ = [
    "Analysis",
    "InputError",
    "Power",
    "Screening",
    "Simulation",
    "Study",
    "__version__",
    "analyze",
    "load",
    "power",
    "screen",
    "simulate",
    "study",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'difkit' has no attribute {name!r}")
    return getattr(import_module(f"difkit.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
