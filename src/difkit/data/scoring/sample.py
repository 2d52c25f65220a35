"""A bounded sample of the items' cells as the file spells them, to settle the scoring and to test advice on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from difkit.arrays import Ints
from difkit.data.formats.table import RowBatch
from difkit.data.values import as_texts, factorize, plain

ROWS = 2_000
CELLS = 400_000


@dataclass(frozen=True)
class Sample:
    """Each cell has a person, an item, and a value: an index into `texts`, which are plain and distinct."""

    texts: Sequence[str]
    person: Ints
    item: Ints
    value: Ints
    items: int

    @classmethod
    def of(cls, pieces: Iterable[tuple[Sequence[Any], Ints, Ints, Ints]], items: int) -> Self:
        """Join pieces of (distinct values, and each cell's person, item and index into those values)."""
        numbers: dict[str, int] = {}
        joined = []
        for distinct, person, item, cells in pieces:
            lookup = np.array(
                [numbers.setdefault(plain(value), len(numbers)) for value in distinct], np.int64
            )
            joined.append(np.array([person, item, lookup[cells]], np.int64))
        person, item, value = np.concatenate(joined, axis=1)
        return cls(list(numbers), person, item, value, items)

    @classmethod
    def of_columns(cls, head: RowBatch, columns: Sequence[int]) -> Self:
        """Sample rows that are spread evenly over a table's head."""
        rows = max(min(ROWS, CELLS // len(columns)), 100)
        picked = [head.columns[i][:: len(head) // rows | 1] for i in columns]
        distinct, cells = factorize(pl.concat([as_texts(column) for column in picked]))
        item, person = np.divmod(np.arange(len(cells)), len(picked[0]))
        return cls.of([(distinct, person, item, cells)], len(columns))

    def of_items(self, places: Sequence[int]) -> Self:
        """Return the sample of the items at these places, which ascend."""
        kept = np.isin(self.item, places)
        item = np.searchsorted(places, self.item[kept])
        return type(self)(self.texts, self.person[kept], item, self.value[kept], len(places))

    @cached_property
    def by_item(self) -> list[Counter[str]]:
        """How often each item holds each value."""
        seen = [Counter[str]() for _ in range(self.items)]
        pairs, counts = np.unique(self.item * len(self.texts) + self.value, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            item, value = divmod(pair, len(self.texts))
            seen[item][self.texts[value]] = count
        return seen

    def pooled(self, items: Iterable[int]) -> Counter[str]:
        """Return how often these items hold each value."""
        seen = Counter[str]()
        for item in items:
            seen.update(self.by_item[item])
        return seen
