"""The purification loop: take items with DIF out of the matching score, and test again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.columns import Columns, place
from difkit.errors import InputError, listing
from difkit.tables.matching import Matching

FEWEST_ANCHOR_ITEMS = 4
MOST_STAGES = 20


@dataclass(frozen=True)
class Purified:
    """Where one method's purification ended, for each comparison."""

    columns: Columns
    # (comparison, item)
    anchors: Bools
    # (comparison,) none, given, outside, two-stage, settled, cycled, limit or too_few_left.
    outcome: Array
    stages: Ints

    @classmethod
    def at_first_stage(cls, columns: Columns, matching: Matching, outcome: str) -> "Purified":
        size = len(matching.anchors)
        return cls(columns, matching.anchors, np.full(size, outcome, object), np.ones(size, int))


def check_anchor(start: Matching, named: Bools) -> None:
    """Refuse a given anchor of which too little is in the score of a comparison that has items to spare."""
    scored = start.counter.scored
    short = start.anchors.sum(1) < np.minimum(FEWEST_ANCHOR_ITEMS, np.minimum(scored.sum(1), named.sum()))
    if short.any():
        outside = listing(compress(start.responses.items, named & ~scored[short.argmax()]))
        raise InputError(
            f"--anchor names {outside}, which are field-test items or were not given to a group. "
            f"Name at least {FEWEST_ANCHOR_ITEMS} scored items that every group was given."
        )


def purify(
    stage: Callable[[Matching], Columns],
    leaves: Callable[[Columns], Bools],
    start: Matching,
    first: Columns,
    *,
    iterative: bool,
    studied: Ints | None = None,
) -> Purified:
    """Purify each comparison's anchor once, or until it repeats.

    `first` is `stage(start)`, and `leaves` says which items a stage's results take out. Every item is tested at
    every stage, so one that left can return. Only comparisons whose anchor changed are run again.
    """
    columns, anchors, size = first, start.anchors.copy(), len(start.anchors)
    outcome, stages = np.full(size, "limit" if iterative else "two-stage", object), np.ones(size, int)
    earlier: list[Bools] = []
    going = np.ones(size, bool)
    for _ in range(MOST_STAGES - 1 if iterative else 1):
        proposed = start.anchors & ~leaves(columns)
        same = (proposed == anchors).all(1)
        cycled = np.any([(proposed == before).all(1) for before in earlier], axis=0)
        too_few = proposed.sum(1) < FEWEST_ANCHOR_ITEMS
        for ended, why in (
            (same, "settled" if iterative else "two-stage"),
            (too_few, "too_few_left"),
            (cycled, "cycled"),
        ):
            outcome[going & ended] = why
            going &= ~ended
        if not going.any():
            break
        earlier.append(anchors.copy())
        anchors[going] = proposed[going]
        stages[going] += 1
        again = replace(start, which=start.which[going], anchors=anchors[going])
        found = stage(again if iterative else replace(again, final=True, studied=studied))
        columns = replaced(columns, found, going)
    return Purified(columns, anchors, outcome, stages)


def replaced(columns: Columns, found: Columns, comparisons: Bools) -> Columns:
    """Return a copy of `columns` in which these comparisons have the results `found`."""
    if comparisons.all():
        return found
    copied = {name: values.copy() for name, values in columns.items()}
    place(copied, found, comparisons, len(comparisons))
    return copied
