"""What is kept of a condition's replications, in memory that does not grow with their number."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.settings.study import StudySpec


def count_series(spec: StudySpec) -> int:
    """Return how many pairs of a stage and a test are recorded."""
    return len(spec.record.stages) * len(spec.record.tests)


@dataclass
class RunningTotals:
    """Sums of products of each replication's counts.

    Items of one replication share examinees and a matching score, so they are not independent. The products
    give the variance between replications of any pooled rate. As integers they add up exactly.
    """

    # (series, 1 + 2 x kind, 1 + 2 x kind): the sum of v v' for v = (1, flagged by kind, judged by kind).
    products: Ints
    # Each batch's test statistics, if distributions are kept.
    statistics: list[Floats] = field(default_factory=list)

    @classmethod
    def empty(cls, series: int, kinds: int) -> Self:
        return cls(np.zeros((series, 1 + 2 * kinds, 1 + 2 * kinds), np.int64))

    @property
    def replications(self) -> int:
        return int(self.products[0, 0, 0])

    def add(self, counts: Ints, statistics: Floats) -> None:
        """Take in a batch, shaped as in `BatchResult`."""
        vectors = np.concatenate([np.ones((*counts.shape[:2], 1), np.int64), counts], axis=2)
        self.products += vectors.transpose(0, 2, 1) @ vectors
        if statistics.size:
            self.statistics.append(statistics)

    def moments(self, chosen: Floats) -> Floats:
        """Return, for each 0/1 row of `chosen` (pool, kind), the sums that a pooled rate needs.

        They are shaped (series, pool, 5): flagged h and judged n, then the variances of those sums and their
        covariance, from the spread between replications. These are NaN after a single replication.
        """
        kinds = chosen.shape[1]
        flagged, judged = slice(1, 1 + kinds), slice(1 + kinds, None)
        products = self.products.astype(float)
        count = self.replications
        h, n = (products[:, 0, part] @ chosen.T for part in (flagged, judged))

        def covariance(left: slice, right: slice, sums: Floats) -> Floats:
            raw = ((chosen @ products[:, left, right]) * chosen).sum(axis=-1)
            return (count * raw - sums) / (count - 1 if count > 1 else np.nan)

        spread = covariance(flagged, flagged, h * h), covariance(judged, judged, n * n)
        return np.stack([h, n, *spread, covariance(flagged, judged, h * n)], axis=-1)


def rate_and_error(moments: Floats) -> tuple[Floats, Floats]:
    """Return h / n and its Monte Carlo standard error from `Tally.moments`, summed over any conditions.

    This is the ratio estimator for clusters within strata: var = var(h - rate n) / n^2.
    """
    h, n, var_h, var_n, covariance = np.moveaxis(moments, -1, 0)
    n = np.where(n > 0, n, np.nan)
    rate = h / n
    return rate, np.sqrt(np.maximum(var_h - 2 * rate * covariance + rate**2 * var_n, 0)) / n
