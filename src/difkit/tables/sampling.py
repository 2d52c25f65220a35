"""What a table needs for design-based errors: squared weights, counts by cluster, or counts by replicate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.responses import Survey
from difkit.tables.pools import Merger
from difkit.tables.sums import run_starts


@dataclass(frozen=True)
class ClusterCounts:
    """A table's counts split by cluster. A slot is an occupied entry in one cluster."""

    cluster: Ints  # (slot,) sorted
    place: Ints  # (slot,) an index into (category, group, cell), flattened
    counts: Floats  # (row, slot)
    # (cluster,) The stratum of each of the sample's clusters, if it is stratified.
    strata: Ints | None = None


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
    # (row, entry, replicate) Each replicate's counts minus the table's, at the `entries`.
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

    @property
    def entry_numbers(self) -> Ints:
        """(category, group, cell) Each entry's number, and 0 elsewhere."""
        numbers = np.zeros(self.squares[:, 0].shape, np.intp)
        numbers[self.entries] = np.arange(len(self.entries[0]))
        return numbers

    def at_entries(self, counts: Floats) -> Floats:
        """(..., category, row, group, cell) in, (..., row, entry) out."""
        category, group, cell = self.entries
        _, rows, groups, cells = self.squares.shape
        flat = ((category * rows + np.arange(rows)[:, None]) * groups + group) * cells + cell
        return counts.reshape(*counts.shape[:-4], -1).take(flat, axis=-1)

    def _by_unit(self, influence: Floats) -> Floats:
        """Return what each sampling unit or replicate adds to the estimates: (row, unit, q)."""
        if self.replicates is not None:
            return self.replicates.swapaxes(1, 2) @ influence
        if self.clusters is None:
            return np.sqrt(self.at_entries(self.squares))[..., None] * influence
        split, starts = self.clusters, run_starts(self.clusters.cluster)
        entry = self.entry_numbers.take(split.place)
        totals = np.empty((len(influence), len(starts), influence.shape[-1]))
        # A row at a time, since there can be as many slots as examinees.
        for row, counts in enumerate(split.counts):
            slots = influence[row].T.take(entry, axis=1)
            slots *= counts
            totals[row] = np.add.reduceat(slots, starts, axis=1).T
        return totals if split.strata is None else within_strata(totals, split.cluster[starts], split.strata)

    def rows(self, which: Ints) -> Self:
        """Return the design of the rows at these indices."""
        kept = self.at_entries(self.squares)[which].any(0)
        return replace(
            self,
            cell_heads=self.cell_heads[which],
            kish=self.kish[which],
            df=self.df[which],
            squares=self.squares[:, which],
            clusters=self.clusters and replace(self.clusters, counts=self.clusters.counts[which]),
            replicates=None if self.replicates is None else self.replicates[which[:, None], kept],
        )

    def merged(self, cells: Merger) -> Self:
        """Return the design of the table in which these cells are merged."""
        clusters, replicates = self.clusters, self.replicates
        if clusters:
            leading, cell = np.divmod(clusters.place, len(cells.order))
            clusters = replace(clusters, place=leading * len(cells) + cells.new[cell])
        if replicates is not None:
            category, group, cell = self.entries
            replicates = Merger.of(category, group, cells.new[cell]).add(replicates, axis=1)
        heads, squares = cells.add(self.cell_heads), cells.add(self.squares)
        return replace(self, cell_heads=heads, squares=squares, clusters=clusters, replicates=replicates)


def cluster_factor(survey: Survey) -> float:
    """Return what multiplies the clusters' sum of squares. `within_strata` has applied each stratum's own."""
    return survey.clusters / max(survey.clusters - 1, 1) if survey.strata is None else 1.0


def within_strata(totals: Floats, clusters: Ints, strata: Ints) -> Floats:
    """Return terms (row, term, q) whose squares add up to the variance of a stratified sample.

    That is the sum over strata of m / (m - 1) x the squared deviations of the m clusters' totals from their mean.
    `totals` (row, cluster, q) are those of the ascending `clusters`; every other cluster's is 0. A cluster that is
    alone in its stratum deviates from the whole sample's mean, which is 0, as under R's lonely.psu = "adjust".
    """
    starts = run_starts(strata[clusters])
    present = np.diff(starts, append=len(clusters))
    size = np.bincount(strata)[strata[clusters[starts]]]
    factor = size / np.maximum(size - 1, 1)
    means = np.add.reduceat(totals, starts, axis=1) * ((size > 1) / size)[:, None]
    deviations = (totals - means.repeat(present, axis=1)) * np.sqrt(factor).repeat(present)[:, None]
    return np.concatenate([deviations, means * np.sqrt(factor * (size - present))[:, None]], axis=1)


def most_df(clusters: Ints, strata: Ints | None) -> float:
    """Return the degrees of freedom of the strata that these clusters lie in: each one's clusters less one."""
    if strata is None:
        return np.inf
    return float(np.maximum(np.bincount(strata) - 1, 1)[np.unique(strata[clusters])].sum())


def between_clusters(totals: Floats, clusters: Ints, survey: Survey) -> Floats:
    """Return the covariance (row, q, q) of estimates, from the totals (row, cluster, q) of their influences."""
    terms = totals if survey.strata is None else within_strata(totals, clusters, survey.strata)
    return cluster_factor(survey) * terms.swapaxes(1, 2) @ terms
