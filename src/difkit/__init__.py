"""Find test items that work differently for groups of equal ability."""

from importlib import import_module

from difkit.errors import InputError, Remedy
from difkit.version import __version__

# Loaded on first use, so that `difkit --help` does not wait for NumPy and polars.
# Editors and type checkers read __init__.pyi, which docs/make_options.py writes from this table.
_NAMES = {
    "analysis": ("analyze", "Analysis"),
    "inspection": ("inspect", "Inspection", "OpenedTable"),
    "loading": ("load",),
    "power": ("power", "Power"),
    "programme": ("run",),
    "screening": ("screen", "Screening"),
    "simulation": ("simulate", "Simulation"),
    "study": ("study", "Study"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = ["InputError", "Remedy", "__version__", *_MODULES]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'difkit' has no attribute {name!r}")
    return getattr(import_module(f"difkit.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
