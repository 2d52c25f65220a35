"""Count tables of an item bank. Its items share no examinees, so each row has cells of its own."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.responses import Chunk, Comparisons
from difkit.tables.grid import outside_strata
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# Rows times takers in one table.
TABLE_RESPONSES = 40_000
# An item with more takers is worth a table of its own.
MOST_TAKERS = 20_000
# The longest row of a table is at most this many times the shortest.
UNEVEN = 1.5


class Row(NamedTuple):
    """One item in one comparison. Arrays are (taker,)."""

    comparison: int
    item: int
    # 2 x the item score + the group.
    response: Ints
    match: Floats


@dataclass(frozen=True)
class BankPart:
    """Rows of one top score and about as many takers, which make one table."""

    top: int
    rows: list[Row]

    def table(self) -> CountTable:
        rows = sorted(self.rows, key=lambda row: (row.comparison, row.item))
        levels = [np.unique(row.match, return_inverse=True) for row in rows]
        cells = max(len(values) for values, _ in levels)
        counts, score = np.empty((self.top + 1, len(rows), 2, cells)), np.empty((len(rows), cells))
        for place, (row, (values, cell)) in enumerate(zip(rows, levels, strict=True)):
            counted = np.bincount(row.response * cells + cell, minlength=len(counts) * 2 * cells)
            counts[:, place] = counted.reshape(-1, 2, cells)
            score[place, : len(values)], score[place, len(values) :] = values, values[-1]
        return CountTable(
            counts=counts,
            comparison=np.array([row.comparison for row in rows]),
            item=np.array([row.item for row in rows]),
            score=score[:, None],
            blank=np.zeros(cells),
            form=np.zeros(cells, int),
            stratum=outside_strata(score, counts.sum((0, 2))),
            length=np.zeros(len(rows), int),
            answered=np.ones(cells),
        )


class Shelves:
    """Sorts items into parts as they come."""

    def __init__(self, comparisons: Comparisons) -> None:
        self.comparisons = comparisons
        self._rows: dict[tuple[int, int], list[Row]] = defaultdict(list)
        labels = np.arange(len(comparisons.own_labels))
        # (comparison, label) The group, or -1. The extra column is where NO_GROUP lands.
        self._groups = np.full((len(comparisons), len(labels) + 1), -1)
        for group in (REFERENCE, FOCAL):
            label = comparisons.pairs[:, group, None]
            members = np.where(label < len(labels), labels == label, labels != label - len(labels))
            self._groups[:, :-1][members] = group

    def add(self, item: int, takers: Chunk) -> Iterator[BankPart]:
        """Add an item's rows, and yield the parts that they fill."""
        assert takers.match is not None
        top = int(self.comparisons.responses.top[item])
        labels, twice = takers.groups[:, self.comparisons.grouping], 2 * takers.scores[:, 0].astype(int)
        for comparison, groups in enumerate(self._groups):
            group = groups.take(labels)
            if len(own := (group >= 0).nonzero()[0]):
                shelf = top, int(math.log(len(own), UNEVEN))
                self._rows[shelf].append(Row(comparison, item, (twice + group)[own], takers.match[own]))
                if len(self._rows[shelf]) * len(own) * top >= TABLE_RESPONSES:
                    yield BankPart(top, self._rows.pop(shelf))

    def rest(self) -> list[BankPart]:
        """Return the parts that are not full."""
        return [BankPart(top, rows) for (top, _), rows in self._rows.items()]
