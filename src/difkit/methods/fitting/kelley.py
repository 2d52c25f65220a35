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
    # (row, 1, cell) What is taken off X to bring it to a common share of blanks.
    blank_part: Floats

    @classmethod
    def of(cls, table: CountTable, *, at_equal_blanks: bool = False) -> Self:
        """Reliability is Cronbach's alpha for the number of items answered. An outside score is taken as exact.

        A model that holds the share of blanks constant needs the groups' moments `at_equal_blanks` too. Otherwise
        examinees who omit what they would miss have their lower ability counted twice.
        """
        centre = table.score[..., len(table.form) // 2, None]
        x, blank = table.score - centre, table.blank
        size = np.maximum(table.by_form(table.totals), 1e-100)

        def means(*values: Floats) -> list[Floats]:
            return [table.by_form(each * table.totals) / size for each in values]

        def pooled(values: Floats) -> Floats:
            return (size * values).sum(1, keepdims=True) / size.sum(1, keepdims=True)

        def steady(values: Floats) -> Floats:
            few = size < FEWEST_FOR_VARIANCE
            return np.where(few, pooled(values), values) if few.any() else values

        mean, squares, shortness = means(x, x * x, 1 / table.answered)
        variance, error, blank_part = steady(squares - mean**2), np.zeros(size.shape), np.zeros((1, 1, 1))
        if table.item_variance is not None:
            # var X = true + error, where true + length x error / shortness = length^2 x item variance.
            length = table.length[:, None, None]
            # One item alone shows no error, but for rounding.
            excess = (length**2 * steady(table.item_variance) - variance) * (length > 1)
            error = excess / np.maximum(length / shortness.clip(1) - 1, 1e-9)
        if at_equal_blanks and blank.any():
            share, blank_squares, products = means(blank, blank**2, blank * x)
            spread, together = steady(blank_squares - share**2), steady(products - share * mean)
            slope = pooled(together) / (pooled(spread) + 1e-12)
            mean = mean - slope * (share - pooled(share))
            variance = variance - slope * (2 * together - slope * spread)
            blank_part = slope[..., table.form] * (blank - pooled(share)[..., table.form])
        variance = np.maximum(variance, 1e-12)
        reliability = np.minimum(np.maximum(1 - error / variance, LEAST_RELIABILITY), 1)
        return cls(table, size, mean + centre, variance, reliability, blank_part)

    @property
    def deviation(self) -> Floats:
        """(row, group, cell) X minus its group's mean."""
        return self.table.score - self.blank_part - self.mean[..., self.table.form]

    @property
    def value(self) -> Floats:
        """(row, group, cell) The estimated true score."""
        return self.table.score - (1 - self.reliability[..., self.table.form]) * self.deviation
