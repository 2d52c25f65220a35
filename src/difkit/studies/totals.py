"""What is kept of a condition's replications, in memory that does not grow with their number."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.settings.study import StudySpec


def count_series(spec: StudySpec) -> int:
    """Return how many pairs of a stage and a test are recorded."""
    return len(spec.record.stages) * len(spec.record.tests)


class RateSums(NamedTuple):
    """What a pooled rate needs, each shaped (series, pool). Those of independent conditions add up."""

    flagged: Floats
    judged: Floats
    # From the spread between replications; NaN after a single one.
    flagged_variance: Floats
    judged_variance: Floats
    covariance: Floats

    def rate_and_error(self) -> tuple[Floats, Floats]:
        """Return flagged / judged, and its Monte Carlo standard error.

        This is the ratio estimator for clusters within strata: var = var(flagged - rate judged) / judged^2.
        """
        judged = np.where(self.judged > 0, self.judged, np.nan)
        rate = self.flagged / judged
        variance = self.flagged_variance - 2 * rate * self.covariance + rate**2 * self.judged_variance
        return rate, np.sqrt(np.maximum(variance, 0)) / judged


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

    def sums(self, chosen: Floats) -> RateSums:
        """Return the sums of each pool of kinds, which is a 0/1 row of `chosen` (pool, kind)."""
        kinds = chosen.shape[1]
        flagged, judged = slice(1, 1 + kinds), slice(1 + kinds, None)
        products, count = self.products.astype(float), self.replications

        def total(part: slice) -> Floats:
            return products[:, 0, part] @ chosen.T

        def covariance(left: slice, right: slice) -> Floats:
            raw = ((chosen @ products[:, left, right]) * chosen).sum(axis=-1)
            return (count * raw - total(left) * total(right)) / (count - 1 if count > 1 else np.nan)

        spread = covariance(flagged, flagged), covariance(judged, judged), covariance(flagged, judged)
        return RateSums(total(flagged), total(judged), *spread)
