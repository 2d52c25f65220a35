"""Kelley's (1923) estimate of true score: each group's scores pulled towards that group's mean.

Two examinees with one observed score, from groups with different means, differ in expected ability. Matching on

    T = mean + reliability x (X - mean),    each taken within the group and the form,

removes that difference (Shealy and Stout, 1993; DeMars, 2009). X must not hold the studied item.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.tables.sums import run_starts
from difkit.tables.table import CountTable

# A sample's reliability can come out near zero or below. The correction divides by it.
LEAST_RELIABILITY = 0.2


@dataclass(frozen=True)
class TrueScores:
    """Estimated true scores for a table of rest scores. Arrays are (row, group, cell) or broadcast to it."""

    value: Floats
    reliability: Floats
    # X minus its group's mean, and that group's variance and size.
    deviation: Floats
    variance: Floats
    size: Floats
    # (cell,)
    form: Ints

    @classmethod
    def of(cls, table: CountTable) -> Self:
        """Reliability is Cronbach's alpha for the number of items answered. An outside score is taken as exact."""
        forms = table.form[-1] + 1
        member = table.form[:, None] == np.arange(forms)
        centre = table.score.mean()
        x = table.score - centre
        powers = np.array([np.ones_like(x), x, x * x, 1 / table.answered]).T[:, :, None] * member[:, None]
        sums = (table.totals.reshape(-1, len(x)) @ powers.reshape(len(x), -1)).reshape(
            len(table), 2, 4, forms
        )
        size = np.maximum(sums[:, :, 0], 1e-100)
        mean, squares, shortness = (sums[:, :, k] / size for k in (1, 2, 3))
        variance = np.maximum(squares - mean**2, 1e-12)

        def in_cells(values: Floats) -> Floats:
            return values if forms == 1 else values[..., table.form]

        reliability = np.ones((len(table), 2, 1))
        if table.item_variance is not None:
            # var X = true + error x shortness, where true + length x error = length^2 x item variance.
            length = table.length[:, None, None]
            error = (length**2 * table.item_variance - variance) / np.maximum(length - shortness, 1e-9)
            true = np.maximum(variance - error.clip(0) * shortness, LEAST_RELIABILITY * variance)
            noise = in_cells((variance - true) / np.maximum(shortness, 1) / true)
            reliability = 1 / (1 + (noise if (table.answered == 1).all() else noise / table.answered))
        deviation = x - in_cells(mean)
        value = in_cells(mean) + centre + reliability * deviation
        return cls(value, reliability, deviation, in_cells(variance), in_cells(size), table.form)

    @property
    def uncertainty(self) -> Floats:
        """(row, group, cell) The variance of the true score among examinees with the same estimate."""
        return np.broadcast_to(self.variance * self.reliability * (1 - self.reliability), self.value.shape)

    def influence(self, pull: Floats) -> Floats:
        """Return each examinee's influence on some statistics through the estimated moments.

        `pull` is the statistics' derivative by the true score of a whole cell; it and the result are
        (row, statistic, group, cell). One examinee moves the group's mean by deviation / size, and its
        reliability by (1 - reliability) (deviation^2 / variance - 1) / size.
        """
        deviation = self.deviation[:, None]
        slack = pull * ((1 - self.reliability) / np.maximum(self.size, 1))[:, None]
        sums = (np.add.reduceat(part, run_starts(self.form), axis=-1) for part in (slack, slack * deviation))
        by_mean, by_reliability = (part[..., self.form] if self.form[-1] else part for part in sums)
        return by_mean * deviation + by_reliability * (self.deviation**2 / self.variance - 1)[:, None]
