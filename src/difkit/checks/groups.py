"""Find items that the group alone decides: a copy of its column, a coding of its own, or zeros filled in for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from difkit.arrays import Array, Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.ordering import MOST_CODES
from difkit.checks.panel import Panel
from difkit.checks.zeros import filled_caution
from difkit.data.remedies import leaving_out
from difkit.errors import listing

# The share of an item's variance that lies between groups, above which it is a copy. DIF never comes near.
_COPY = 0.9
_FEWEST, _MOST_LABELS = 10, 40
# The points that a group should have had on an item, for none at all to be no accident.
_EXPECTED_POINTS = 15
# One or two items must have been expected to give this many.
_SMALLEST_BLOCK, _EXPECTED_ALONE = 3, 40
# Next to no points are under this share of those expected.
_NEARLY = 1 / 3


def decided_by_group(case: Case, panel: Panel) -> Iterator[Caution]:
    """Yield what is found for each group column, and for the booklets."""
    columns: list[tuple[str | None, Sequence[str], Ints]] = [
        (grouping.name, grouping.labels, labels)
        for grouping, labels in zip(case.responses.groupings, case.people.groups.T, strict=False)
    ]
    if case.people.form is not None:
        columns.append((None, case.responses.forms, case.people.form))
    for name, labels, codes in columns:
        sizes = np.bincount(codes + np.intp(1), minlength=len(labels) + 1)[1:]
        common = (-sizes).argsort()[: min(_MOST_LABELS, np.count_nonzero(sizes >= _FEWEST))]
        if len(common) < 2:
            continue
        members = (codes == common[:, None]).astype(np.float32)
        n = sizes[common, None] if panel.answered is None else members @ panel.answered.astype(np.float32)
        if name is not None and (copies := _copies(panel, members, n)).any():
            yield _copy_caution(case, panel.items[copies], name)
        elif name is not None and (shifted := _unused_end(case, panel, members)):
            yield _coding_caution(case, panel, f"'{labels[common[shifted[0]]]}'", shifted[1])
        elif found := _without_points(panel, members, n):
            whom = f"everyone in {'booklet' if name is None else 'the group'} '{labels[common[found[0]]]}'"
            caution = filled_caution(case, panel, found[1], whom)
            yield replace(caution, stops=False) if found[2] else caution


def _copies(panel: Panel, members: Array, n: Array) -> Array:
    sums = members @ panel.unit
    between = (sums**2 / np.maximum(n, 1)).sum(0)
    squares = panel.n if members.sum() == members.shape[1] else members.sum(0) @ panel.unit**2
    if not (possible := between > _COPY * squares).any():
        return possible
    mean_part = sums.sum(0) ** 2 / np.maximum(n.sum(0), 1)
    total = squares - mean_part
    return (between - mean_part > _COPY * total) & (total > _FEWEST) & ((n >= _FEWEST).sum(0) > 1)


def _copy_caution(case: Case, items: Ints, column: str) -> Caution:
    names = case.names(items)
    verb = "tells" if len(names) == 1 else "tell"
    text = f"{listing(names)} only {verb} the groups of '{column}' apart, as a copy of that column would."
    return Caution(text, names, (leaving_out(names, case.settings),), stops=True)


def _unused_end(case: Case, panel: Panel, members: Array) -> tuple[int, int] | None:
    """Return a group, and an end of the scale that it never uses although it often uses the next score."""
    if panel.top < 2:
        return None
    tops = case.responses.top[panel.items]
    if (top := int(tops.max())) > MOST_CODES or tops.min() < top:
        return None
    ones = np.ones(len(tops), np.float32)
    for end, beside in ((top, top - 1), (0, 1)):
        at_end = members @ ((panel.scores == end) @ ones)
        for group in np.flatnonzero(at_end == 0).tolist():
            near = members @ ((panel.scores == beside) @ ones)
            # A group that is far from an end thins out towards it faster than the others do.
            ratio = min(at_end.sum() / max(near.sum() - near[group], 1), 1)
            if near[group] * ratio**2 >= _EXPECTED_ALONE:
                return group, end
    return None


def _coding_caution(case: Case, panel: Panel, group: str, end: int) -> Caution:
    text = (
        f"Nobody in the group {group} ever has {end + case.lowest_code(panel.items)}, which is common in the others. "
        "Its answers seem to be coded differently, such as from 0 where theirs are from 1. Code them alike."
    )
    return Caution(text, case.names(panel.items), stops=True)


def _without_points(panel: Panel, members: Array, n: Array) -> tuple[int, Array, bool] | None:
    """Return a group, the items on which it has no points but should have had many, and whether that may be DIF.

    DIF at its worst takes one or two items that far, or leaves as many others just short of it.
    """
    empty = (members @ panel.points == 0) & panel.varies
    for group in empty.any(1).nonzero()[0].tolist():
        points, own = panel.scores.clip(0), members[group] > 0
        given = panel.scores >= 0
        ours, theirs = (points[rows].sum(0) / np.maximum(given[rows].sum(0), 1) for rows in (own, ~own))
        block = empty[group] & given[own].any(0)
        rest = ~block & given[own].any(0) & given[~own].any(0)
        # A weaker group falls further behind on hard items than on the rest, so its shortfall counts twice.
        level = min(ours[rest].sum() / max(theirs[rest].sum(), 1e-9), 1) ** 2
        due = n[group] * theirs * level
        expected, nearly = block * due, rest & (due >= _EXPECTED_POINTS) & (ours < _NEARLY * theirs * level)
        if (expected >= _EXPECTED_POINTS).sum() >= _SMALLEST_BLOCK or expected.max() >= _EXPECTED_ALONE:
            block = expected >= _EXPECTED_POINTS / 3
            return group, block, bool(block.sum() < max(_SMALLEST_BLOCK, nearly.sum() + 1))
    return None
