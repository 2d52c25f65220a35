"""The count table: all that the observed-score methods know about the examinees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.tables.pools import Merger, Pools
from difkit.tables.sampling import Sampling
from difkit.tables.sums import run_starts

REFERENCE, FOCAL = 0, 1


@dataclass(frozen=True)
class CountTable:
    """Counts for some rows that share their cells and their top score. A row is one item in one comparison.

    Cells are sorted by form, then amount answered, then score. A cell may be empty in some rows.

    In an item bank the rows may have `own_cells` instead, for a method that declares it can take them.
    """

    # (category, row, group, cell). Weights are scaled so that a row adds up to its number of examinees.
    counts: Floats
    # (row,)
    comparison: Ints
    item: Ints
    # (cell,) The matching score X, prorated where there are blanks. With own cells (row, 1, cell), ascending.
    score: Floats
    # (cell,) The share of the form's matching items left blank.
    blank: Floats
    # (cell,) Numbered from 0 within this table.
    form: Ints
    # (cell,) Mantel-Haenszel's strata, numbered from 0. Only a fine score puts several cells in one.
    # With own cells (row, cell).
    stratum: Ints
    # (row,) The number of items in the matching score; 0 for an outside score.
    length: Ints
    # (cell,) The share of those items that was answered.
    answered: Floats
    # (row, group, form) The mean variance of the items in the matching score. Only in tables of rest scores.
    item_variance: Floats | None = None
    sampling: Sampling | None = None
    # Only if some forms are small enough to be pooled.
    pools: Pools | None = None

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def totals(self) -> Floats:
        """(row, group, cell) Examinees in each cell."""
        return self.counts[0] + self.counts[1] if len(self.counts) == 2 else self.counts.sum(0)

    @property
    def own_cells(self) -> bool:
        return self.score.ndim > 1

    @cached_property
    def in_cell(self) -> Floats:
        """The responses at each of `score`, over all groups and the rows that share it."""
        if self.own_cells:
            return self.totals.sum(1, keepdims=True)
        flat = self.totals.reshape(-1, len(self.score))
        return np.ones(len(flat)) @ flat

    @cached_property
    def margins(self) -> Floats:
        """(category, row, group) Examinees with each item score."""
        return self.counts @ np.ones(self.counts.shape[-1])

    @cached_property
    def heads(self) -> Floats:
        """(row, group) Examinees, unweighted."""
        return self.margins.sum(0) if self.sampling is None else self.sampling.cell_heads.sum(-1)

    @cached_property
    def by_stratum(self) -> Floats:
        """(category, row, group, stratum) The counts in Mantel-Haenszel's strata."""
        if self.own_cells:
            strata = self.stratum.max() + 1
            keys = self.stratum[:, None] + strata * np.arange(2 * len(self)).reshape(-1, 2, 1)
            sums = [np.bincount(keys.ravel(), each.ravel(), 2 * len(self) * strata) for each in self.counts]
            return np.array(sums, float).reshape(*self.counts.shape[:-1], strata)
        if self.stratum[-1] + 1 == len(self.stratum):
            return self.counts
        return np.add.reduceat(self.counts, run_starts(self.stratum), axis=-1)

    @property
    def item_sd(self) -> Floats:
        """(row,) The SD of the item's scores in both groups together."""
        scores, shares = np.arange(len(self.counts)), self.margins.sum(-1) / self.margins.sum((0, 2))
        return np.sqrt(scores**2 @ shares - (scores @ shares) ** 2)

    @property
    def df(self) -> Floats | None:
        """(row,) The design's degrees of freedom, or None where the normal distribution applies."""
        return None if self.sampling is None else self.sampling.df.min(1)

    def by_form(self, values: Floats) -> Floats:
        """Add up (..., cell) within each form."""
        return np.add.reduceat(values, run_starts(self.form), axis=-1)

    def rows(self, which: Ints) -> Self:
        """Return the table of the rows at these increasing indices."""
        if len(which) == len(self):
            return self
        return replace(
            self,
            counts=self.counts[:, which],
            comparison=self.comparison[which],
            item=self.item[which],
            score=self.score[which] if self.own_cells else self.score,
            stratum=self.stratum[which] if self.own_cells else self.stratum,
            length=self.length[which],
            item_variance=None if self.item_variance is None else self.item_variance[which],
            sampling=self.sampling and self.sampling.rows(which),
            pools=self.pools and self.pools.rows(which),
        )

    @cached_property
    def by_pool(self) -> Self:
        """The table in which each pool is one form. It is for regressions, and each cell is a stratum."""
        assert self.pools
        pool = self.pools.of_form[self.form]
        merger = Merger.of(pool, self.answered, self.score, self.blank)
        return replace(
            self,
            counts=merger.add(self.counts),
            score=self.score[merger.first],
            blank=self.blank[merger.first],
            form=pool[merger.first],
            stratum=np.arange(len(merger)),
            answered=self.answered[merger.first],
            item_variance=self.pools.item_variance,
            sampling=self.sampling and self.sampling.merged(merger),
            pools=None,
        )
