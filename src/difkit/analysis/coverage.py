"""Notes on the items that stand outside a comparison's total."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from difkit.analysis.engine import Outcome
from difkit.columns import ColumnSpec, Kind
from difkit.errors import listing
from difkit.methods.status import NO_OVERLAP, TOO_FEW
from difkit.tables.counter import Counter
from difkit.tables.profile import profile

FIELD_TEST = ColumnSpec(
    "field_test", Kind.BOOLEAN, "Field test", "Whether the item is studied, and not scored"
)


def coverage_notes(outcome: Outcome) -> tuple[str, ...]:
    """Return which items a group was not given, which field-test items too few answered, and so on."""
    return *_not_given(outcome.job.start.counter), *_thinly_answered(outcome), *_separate_forms(outcome)


def _not_given(counter: Counter) -> Iterator[str]:
    comparisons = counter.comparisons
    groups: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for comparison, side in zip(*np.nonzero(counter.not_given.any(-1)), strict=True):
        items = tuple(compress(comparisons.responses.items, counter.not_given[comparison, side]))
        groups[items][comparisons.column.labels[comparisons.pairs[comparison, side]]] = None
    for items, labels in groups.items():
        yield (
            f"Not given to {listing(labels)} ({comparisons.column.name}), or to hardly any of them: "
            f"{listing(items, 20)}. In those comparisons, {'it is' if len(items) == 1 else 'they are'} "
            "in neither group's score."
        )


def _thinly_answered(outcome: Outcome) -> Iterator[str]:
    counter = outcome.job.start.counter
    column, items = counter.comparisons.column, counter.comparisons.responses.items
    thin = (outcome.columns["status"] == TOO_FEW) & ~counter.operational
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for comparison in np.flatnonzero(thin.any(1)):
        focal = column.labels[counter.comparisons.pairs[comparison, 1]]
        groups[tuple(compress(items, thin[comparison]))].append(focal)
    for some, labels in groups.items():
        yield (
            f"Field-test items too thinly answered to judge for {listing(labels)} ({column.name}), as each "
            f"group needs {outcome.job.settings.min_group:,} answers: {listing(some, 20)}."
        )


def _separate_forms(outcome: Outcome) -> Iterator[str]:
    counter = outcome.job.start.counter
    responses = counter.comparisons.responses
    apart = np.flatnonzero((outcome.columns["status"] == NO_OVERLAP).any(1))
    if len(apart) and responses.forms and responses.matched_on.from_items:
        took = profile(counter).weight > 0
        focal = [counter.comparisons.pairs[c, 1] for c in apart if not took[c].all(0).any()]
        if labels := [counter.comparisons.column.labels[label] for label in focal]:
            yield (
                f"{listing(labels)} took no form that the reference group took. Without the form column, "
                "groups with forms of their own are compared on the items that they share."
            )
