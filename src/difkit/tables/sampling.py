"""What a table needs for design-based errors: squared weights, counts by cluster, or counts by replicate."""

from dataclasses import dataclass, replace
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
    # (row,)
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
        if self.clusters is None and self.replicates is None:
            return self.factor * sum_of_squares(influence, self.squares)
        categories, rows, *_, q = influence.shape
        flat = influence.reshape(categories, rows, -1, q)
        if self.clusters is not None:
            split = self.clusters
            slots = sum(split.counts[k, ..., None] * flat[k][:, split.place[k]] for k in range(categories))
            totals = np.add.reduceat(slots, run_starts(split.cluster), axis=1)
        else:
            assert self.replicates is not None
            changes = self.replicates.reshape(-1, *flat.shape[:3]).transpose(1, 2, 0, 3)
            totals = (changes @ flat).sum(0)
        return self.factor * totals.swapaxes(1, 2) @ totals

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


def sum_of_squares(influence: Floats, counts: Floats) -> Floats:
    """Return the sum over cells of count x influence x influence': (row, q, q)."""
    categories, rows, *_, q = influence.shape
    flat = influence.reshape(categories, rows, -1, q)
    return ((flat * counts.reshape(categories, rows, -1, 1)).swapaxes(2, 3) @ flat).sum(0)
