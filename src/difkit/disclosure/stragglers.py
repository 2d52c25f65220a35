"""Find the few people whose answers could be had by subtraction: everyone less the groups, or one column's groups
less another's.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from difkit.arrays import Bools, Ints
from difkit.data.narrowing import group_sizes
from difkit.data.responses import Chunk, Responses

FEWEST = 5


class View(NamedTuple):
    """A way in which an output sums people up."""

    # Which of `Responses.groupings`.
    grouping: int
    # For each label, and last for those without one: its sum's number from 1, or 0 if it is in none.
    sums: Ints

    def of(self, chunk: Chunk) -> Ints:
        return self.sums.take(chunk.groups[:, self.grouping])


def without_stragglers(responses: Responses, *, everyone: bool, pooled: bool = False) -> Responses:
    """Return the responses without the people who alone make two sums differ; mostly the same object.

    The sums are those of each group that is compared, and if asked those of `everyone`, or of all who have a label.
    """
    while len(views := _views(responses, everyone, pooled)) > 1:
        pairs = list(combinations(views, 2))
        counts = [
            np.zeros((first.sums.max() + 1, second.sums.max() + 1), np.int64) for first, second in pairs
        ]
        for chunk in responses.people():
            sums = [view.of(chunk) for view in views]
            for (first, second), table in zip(combinations(sums, 2), counts, strict=True):
                cells = first * table.shape[1] + second
                table += np.bincount(cells, minlength=table.size).reshape(table.shape)
        exposed = [(*pair, _exposed(table)) for pair, table in zip(pairs, counts, strict=True)]
        if not (exposed := [found for found in exposed if found[2].any()]):
            break
        responses = _without(responses, exposed)
    return responses


def _views(responses: Responses, everyone: bool, pooled: bool) -> list[View]:
    views = []
    for index, grouping in enumerate(responses.groupings):
        shown = [label for label in (grouping.reference, *grouping.focal) if grouping.sizes[label] >= FEWEST]
        sums = np.zeros(len(grouping.labels) + 1, np.intp)
        sums[shown] = np.arange(1, len(shown) + 1)
        views.append(View(index, sums))
        if pooled and sum(grouping.sizes) >= FEWEST:
            views.append(View(index, np.append(np.ones(len(grouping.labels), np.intp), 0)))
    if everyone and views and responses.n_examinees >= FEWEST:
        views.append(View(0, np.ones_like(views[0].sums)))
    return views


def _exposed(counts: Ints) -> Bools:
    """Return the cells of two views' cross-table that hold the only few people by whom some of their sums differ.

    Sums that share five or more people are joined into sets, and so are the two views' people in no sum.
    """
    exposed = np.zeros(counts.shape, bool)
    rows, columns = counts.nonzero()
    people, size = counts[rows, columns], sum(counts.shape)
    if not len(people) or people.min() >= FEWEST:
        return exposed
    ends = np.array([rows, np.where(columns, columns + len(counts), 0)])
    while True:
        low, high = np.sort(ends, axis=0)
        links, link = np.unique(low * size + high, return_inverse=True)
        low, high = np.divmod(links[np.bincount(link, people) >= FEWEST], size)
        if (low == high).all():
            break
        joined = np.arange(size)
        np.minimum.at(joined, high, low)
        ends = joined[ends]
    between = people * (ends[0] != ends[1])
    around = np.bincount(ends[0], between, size) + np.bincount(ends[1], between, size)
    exposed[rows, columns] = (between > 0) & (around[ends] < FEWEST).any(0)
    return exposed


def _without(responses: Responses, exposed: Sequence[tuple[View, View, Bools]]) -> Responses:
    def kept(chunk: Chunk) -> Chunk:
        return chunk.rows(
            ~np.any([cells[one.of(chunk), other.of(chunk)] for one, other, cells in exposed], 0)
        )

    left, groupings = responses.changed(kept), []
    examinees = sum(map(len, left.people()))
    for index, grouping in enumerate(left.groupings):
        sizes = group_sizes(left, index).tolist()
        groupings.append(replace(grouping, sizes=tuple(sizes), unlabelled=examinees - sum(sizes)))
    return replace(left, groupings=tuple(groupings), n_examinees=examinees)
