"""The methods that --methods can name. Add one with a module that defines METHOD, and a line here."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module

from difkit.errors import InputError, suggestion
from difkit.methods.method import Method

MODULES = {
    "lr": "logistic",
    "mh": "mantel_haenszel",
    "std": "standardization",
    "bd": "breslow_day",
    "sibtest": "sibtest",
    "exact": "exact",
    "eb": "empirical_bayes",
    "steps": "steps",
    "delta": "delta_plot",
    "irt": "latent.method",
}


@cache
def method(name: str) -> Method:
    """Return the method of this name."""
    if name.lower() not in MODULES:
        raise InputError(f"There is no method '{name}'. {suggestion(name, MODULES)}")
    found: Method = import_module(f"difkit.methods.{MODULES[name.lower()]}").METHOD
    return found


def chosen(names: Iterable[str]) -> tuple[Method, ...]:
    """Return the named methods, once each, with Mantel-Haenszel if any needs its anchor. Those come last."""
    methods = {found.name: found for found in map(method, names)}
    if not all(found.significance for found in methods.values()):
        methods.setdefault("mh", method("mh"))
    return tuple(sorted(methods.values(), key=lambda found: not found.significance))
