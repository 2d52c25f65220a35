"""Kelley's (1923) estimate of true score: each group's scores pulled towards that group's mean.

Two examinees with one observed score, from groups with different means, differ in expected ability. Matching on

    T = mean + reliability x (X - mean),    each taken within the group and the form,

removes that difference (Shealy and Stout, 1993; DeMars, 2009). X must not hold the studied item.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from difkit.arrays import Floats
from difkit.tables.table import CountTable

# A sample's reliability can come out near zero or below. The correction divides by it.
LEAST_RELIABILITY = 0.2
# A group with fewer examinees on a form borrows that form's variance and reliability from both groups.
FEWEST_FOR_VARIANCE = 10


@dataclass(frozen=True)
class TrueScores:
    """What Kelley's estimate needs, for a table of rest scores. Arrays are (row, group, form)."""

    table: CountTable
    size: Floats
    mean: Floats
    variance: Floats
    reliability: Floats

    @classmethod
    def of(cls, table: CountTable) -> Self:
        """Reliability is Cronbach's alpha for the number of items answered. An outside score is taken as exact."""
        member = table.form[:, None] == np.arange(table.form[-1] + 1)
        centre = table.score[len(table.score) // 2]
        x = table.score - centre
        powers = np.array([np.ones(len(x)), x, x * x, 1 / table.answered])[:, :, None] * member
        size, *sums = (table.totals.reshape(-1, len(x)) @ powers).reshape(4, len(table), 2, -1)
        size = np.maximum(size, 1e-100)
        mean, squares, shortness = sums / size

        def steady(values: Floats) -> Floats:
            if size.min() >= FEWEST_FOR_VARIANCE:
                return values
            pooled = (size * values).sum(1, keepdims=True) / size.sum(1, keepdims=True)
            return np.where(size < FEWEST_FOR_VARIANCE, pooled, values)

        variance, reliability = np.maximum(steady(squares - mean**2), 1e-12), np.ones(size.shape)
        if table.item_variance is not None:
            # var X = true + error x shortness, where true + length x error = length^2 x item variance.
            length = table.length[:, None, None]
            error = (length**2 * steady(table.item_variance) - variance) / np.maximum(
                length - shortness, 1e-9
            )
            reliability = np.minimum(np.maximum(1 - error * shortness / variance, LEAST_RELIABILITY), 1)
        return cls(table, size, mean + centre, variance, reliability)

    @property
    def value(self) -> Floats:
        """(row, group, cell) The estimated true score."""
        mean = self.mean[..., self.table.form]
        return mean + self.reliability[..., self.table.form] * (self.table.score - mean)

    def covariance(self, by_mean: Floats, by_reliability: Floats) -> Floats:
        """Return the covariance (row, q, q) that sampling error in these moments gives to q statistics.

        The arguments are the statistics' derivatives, (row, q, group, form). Examinees are independent.
        """
        size = np.maximum(self.size, 1)
        errors = np.sqrt([self.variance / size, 2 * (1 - self.reliability) ** 2 / size])[:, :, None]
        moves = np.concatenate([by_mean * errors[0], by_reliability * errors[1]], -1).reshape(
            *by_mean.shape[:2], -1
        )
        return moves @ moves.swapaxes(1, 2)

    def influence(self, by_mean: Floats, by_reliability: Floats) -> Floats:
        """Return one examinee's influence on the same statistics: (row, group, cell, q)."""
        form = self.table.form
        deviation = self.table.score - self.mean[..., form]
        on_reliability = (1 - self.reliability[..., form]) * (deviation**2 / self.variance[..., form] - 1)
        moves = by_mean[..., form] * deviation[:, None] + by_reliability[..., form] * on_reliability[:, None]
        return np.moveaxis(moves / np.maximum(self.size, 1)[:, None, :, form], 1, -1)
