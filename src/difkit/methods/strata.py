"""The margins of a table's strata, which the stratified methods share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.tables.sums import run_starts
from difkit.tables.table import FOCAL, REFERENCE, CountTable


@dataclass(frozen=True)
class Strata:
    """A table seen as strata, in each of which the groups are compared at equal score."""

    table: CountTable

    @property
    def counts(self) -> Floats:
        """(category, row, group, stratum)"""
        return self.table.by_stratum

    @cached_property
    def scores(self) -> Floats:
        """(category,)"""
        return np.arange(len(self.counts), dtype=float)

    @cached_property
    def sizes(self) -> Floats:
        """(row, group, stratum)"""
        return self.table.totals if self.counts is self.table.counts else self.counts.sum(0)

    @cached_property
    def pooled(self) -> Floats:
        """(category, row, stratum) Both groups together."""
        return self.counts[:, :, REFERENCE] + self.counts[:, :, FOCAL]

    @cached_property
    def size(self) -> Floats:
        """(row, stratum)"""
        return self.sizes[:, REFERENCE] + self.sizes[:, FOCAL]

    @cached_property
    def inverse(self) -> Floats:
        """(row, stratum) 1 / size. In an empty stratum it is finite, and only ever multiplies zero."""
        return 1 / np.maximum(self.size, 1e-100)

    @cached_property
    def balance(self) -> Floats:
        """(row, stratum) n_ref x n_foc / (N (N - 1)): the hypergeometric variance for each unit of spread."""
        both = self.sizes[:, REFERENCE] * self.sizes[:, FOCAL] * self.inverse
        if self.table.sampling is None:
            return both / np.maximum(self.size - 1, 1)
        # With weights, the finite-sample factor N / (N - 1) takes Kish's effective N.
        return both * self.inverse / np.maximum(1 - self.squares.sum((0, 2)) * self.inverse**2, 1e-12)

    @cached_property
    def squares(self) -> Floats:
        """(category, row, group, stratum) Sums of squared weights."""
        assert self.table.sampling is not None
        return np.add.reduceat(self.table.sampling.squares, run_starts(self.table.stratum), axis=-1)

    @cached_property
    def group_residual(self) -> Floats:
        """(row, group, stratum) G minus the stratum's share of the reference group."""
        return np.array([[1.0], [0.0]]) - (self.sizes[:, REFERENCE] * self.inverse)[:, None]

    @cached_property
    def entries(self) -> tuple[Ints, Ints, Ints]:
        """The category, group and stratum of each of the sampling design's entries."""
        assert self.table.sampling is not None
        category, group, cell = self.table.sampling.entries
        return category, group, self.table.stratum[cell]

    def design_effect(self, influence: Floats) -> Floats:
        """Return `design_effects` for one statistic, with its influence as (category, row, group, stratum)."""
        return self.design_effects(influence.swapaxes(0, 1)[:, *self.entries, None])[:, 0]

    def design_effects(self, influence: Floats, *, together: bool = False) -> Floats:
        """Return how much the design multiplies the variance of each statistic, or of all `together`: (row, q).

        `influence` is (row, entry, q). Linearized variances run low in strata of a few examinees. A ratio of two
        of them does not, so it is used to scale the usual variance. The part due to unequal weights is taken
        within each group, since a heavier group pulls a thin stratum's mean along and leaves itself too small
        a residual.
        """
        sampling, (_, group, stratum) = self.table.sampling, self.entries
        assert sampling is not None
        under_design, size = sampling.variances_at_entries(influence), influence**2
        if together:
            under_design, size = under_design.sum(1, keepdims=True), size.sum(2, keepdims=True)
        counts, squares = (
            sampling.at_entries(each)[:, None] for each in (self.table.counts, sampling.squares)
        )
        member = group == np.arange(2)[:, None]
        weighted, usual = (squares * member) @ size, (counts * member) @ size
        # (row, group, q) A group's share of a stratum's variance is the other group's share of its weight.
        shares = (counts * np.abs(self.group_residual[..., stratum])) @ size
        kish = (self.squares.sum((0, 3)) / self.sizes.sum(-1))[..., None]
        own = np.where(weighted > 0, weighted / usual, kish)
        return (shares * own).sum(1) / shares.sum(1) * under_design / weighted.sum(1)

    def mean_difference(self) -> Floats:
        """Return the reference minus the focal group's mean item score, weighting strata as the focal group."""
        both = (self.sizes > 0).all(1)
        means = np.tensordot(self.scores, self.counts, 1) / np.maximum(self.sizes, 1e-100)
        weights = self.sizes[:, FOCAL] * both
        return np.vecdot(weights, means[:, REFERENCE] - means[:, FOCAL]) / weights.sum(1)
