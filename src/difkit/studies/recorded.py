"""The tests and class rules that a study can record, and how each is read from an analysis."""

from collections.abc import Mapping, Sequence

import numpy as np

from difkit.arrays import Floats
from difkit.columns import Columns
from difkit.errors import InputError
from difkit.methods import registry
from difkit.methods.classes import Classes, graded, highest
from difkit.settings.base import allowed
from difkit.settings.methods import MethodSettings

# What the verdict gives: its class, and its own two tests.
OF_VERDICT = ("severity", "effect", "crossing")


def methods_of(test: str, where: str = "'tests' in [record]") -> tuple[str, ...]:
    """Return the methods that must run for a test or class rule to be recorded."""
    known = [*OF_VERDICT, "highest"]
    if test in known:
        return "lr", "mh"
    for method in map(registry.method, registry.MODULES):
        known += [*method.tests, *method.classes]
        if test in known:
            return (method.name,)
    raise InputError(f"{where} cannot name '{test}'. {allowed(test, known)}")


def methods_for(tests: Sequence[str], settings: MethodSettings, purify: Mapping[str, str]) -> tuple[str, ...]:
    """Return the methods that the recorded tests need. No other is run."""
    for name in (*settings.methods, *purify):
        if name not in registry.MODULES:
            raise InputError(
                f"In [analysis] there is no method '{name}'. {allowed(name, [*registry.MODULES])}"
            )
    for name in purify:
        if not registry.method(name).significance:
            raise InputError(
                f"In [analysis], '{name}' is matched on the anchor of mh. Set 'purify' for mh instead."
            )
    needed = {name for test in tests for name in methods_of(test)}
    if idle := [name for name in settings.methods if name not in {*needed, "lr", "mh"}]:
        method = registry.method(idle[0])
        raise InputError(
            f"[analysis] names the method '{method.name}', but nothing of it is recorded. Add to 'tests' in "
            f"[record] any of: {', '.join([*method.tests, *method.classes])}."
        )
    if not any(registry.method(name).from_tables for name in needed):
        # A count table says which items cannot be judged, as it does in `analyze`.
        needed.add("mh")
    return tuple(name for name in registry.MODULES if name in needed)


def unchanged_since(test: str, settings: MethodSettings) -> str:
    """Return the release since which a test has given today's results. Checkpoints of earlier ones cannot resume."""
    linked = test in OF_VERDICT and (test != "severity" or settings.verdict == "corrected")
    # The latent class decides which items leave that method's anchor.
    return "0.2.0" if linked or test.startswith("irt_") else "0.1.0"


def needs_verdict(tests: Sequence[str]) -> bool:
    return any(test in OF_VERDICT for test in tests)


def only_the_verdict(tests: Sequence[str], settings: MethodSettings) -> bool:
    """Return whether the verdict's own model gives all that is recorded, so that no other method need run."""
    return settings.verdict == "corrected" and set(tests) <= set(OF_VERDICT)


def decisions(columns: Columns, test: str, settings: MethodSettings) -> Classes:
    """Return a code for each analysis and item: above 0 if flagged, 0 if not, -1 if not judged."""
    if test == "highest":
        return highest(columns)
    if test in columns and columns[test].dtype.kind == "i":
        return columns[test]
    p = columns.get(f"{test}_p_adjusted", columns.get(f"{test}_p"))
    if p is None:
        raise InputError(f"These items and [analysis] settings give no '{test}'. Take it out of 'tests'.")
    return graded(p < settings.alpha, np.zeros(p.shape, bool), p)


def statistics(columns: Columns, test: str) -> tuple[Floats, Floats]:
    """Return the test's chi-square and raw p-value, or NaN if it has no chi-square."""
    if f"{test}_chi2" in columns:
        return columns[f"{test}_chi2"], columns[f"{test}_p"]
    nothing = np.full(columns["status"].shape, np.nan)
    return nothing, nothing
