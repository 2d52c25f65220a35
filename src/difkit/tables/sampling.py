"""What a table needs for design-based errors: squared weights, counts by cluster, or counts by replicate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.tables.sums import run_starts


@dataclass(frozen=True)
class ClusterCounts:
    """A table's counts split by cluster. A slot is an occupied cell of one group in one cluster."""

    cluster: Ints  # (slot,) sorted
    place: Ints  # (category, slot) group x cells + cell
    counts: Floats  # (category, row, slot)


@dataclass(frozen=True)
class Sampling:
    """The sampling design of a table. Without `clusters` or `replicates`, each examinee is a sampling unit."""

    # (row, group, cell) Unweighted examinees.
    cell_heads: Floats
    # (row,) Kish's design effect, from unequal weights alone.
    kish: Floats
    # (row, group) The degrees of freedom that each group's part of the sample has.
    df: Floats
    # Multiplies the sum of squares.
    factor: float
    # (category, row, group, cell) Sums of squared weights.
    squares: Floats
    clusters: ClusterCounts | None = None
    # (replicate, category, row, group, cell) Each replicate's counts minus the table's.
    replicates: Floats | None = None

    def covariance(self, influence: Floats) -> Floats:
        """Return the design-based covariance (row, q, q) of q estimates, by linearization.

        `influence` (category, row, group, cell, q) is each estimate's derivative by each count. It must sum
        to zero over the examinees, as it does for any estimate that rescaling the weights leaves unchanged.
        """
        category, group, cell = self.entries
        return self.covariance_at_entries(influence.swapaxes(0, 1)[:, category, group, cell])

    def covariance_at_entries(self, influence: Floats) -> Floats:
        """Do as `covariance`, for an influence that is given only at the `entries`: (row, entry, q)."""
        totals = self._by_unit(influence)
        return self.factor * totals.swapaxes(1, 2) @ totals

    def variances_at_entries(self, influence: Floats) -> Floats:
        """Return that covariance's diagonal: (row, q)."""
        return self.factor * (self._by_unit(influence) ** 2).sum(1)

    @cached_property
    def entries(self) -> tuple[Ints, ...]:
        """The (category, group, cell) that hold anybody, in any row. With many categories, few do."""
        return np.nonzero(self.squares.any(1))

    def at_entries(self, counts: Floats) -> Floats:
        """(..., category, row, group, cell) in, (..., row, entry) out."""
        category, group, cell = self.entries
        _, rows, groups, cells = self.squares.shape
        flat = ((category * rows + np.arange(rows)[:, None]) * groups + group) * cells + cell
        return counts.reshape(*counts.shape[:-4], -1).take(flat, axis=-1)

    def _by_unit(self, influence: Floats) -> Floats:
        """Return what each sampling unit or replicate adds to the estimates: (row, unit, q)."""
        if self.replicates is not None:
            return self._changes @ influence
        if self.clusters is None:
            return np.sqrt(self.at_entries(self.squares))[..., None] * influence
        split, (category, group, cell) = self.clusters, self.entries
        slot, own = np.nonzero(split.counts.any(1).T)
        cells = self.squares.shape[-1]
        entry = np.zeros((len(self.squares), self.squares.shape[2] * cells), np.intp)
        entry[category, group * cells + cell] = np.arange(len(cell))
        slots = split.counts[own, :, slot].T[..., None] * influence[:, entry[own, split.place[own, slot]]]
        return np.add.reduceat(slots, run_starts(split.cluster[slot]), axis=1)

    @cached_property
    def _changes(self) -> Floats:
        """(row, replicate, entry)"""
        assert self.replicates is not None
        return self.at_entries(self.replicates).swapaxes(0, 1)

    def rows(self, which: Ints) -> Self:
        """Return the design of the rows at these indices."""
        return replace(
            self,
            cell_heads=self.cell_heads[which],
            kish=self.kish[which],
            df=self.df[which],
            squares=self.squares[:, which],
            clusters=self.clusters and replace(self.clusters, counts=self.clusters.counts[:, which]),
            replicates=None if self.replicates is None else self.replicates[:, :, which],
        )
