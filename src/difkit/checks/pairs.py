"""How every two items go together, and how much of that one factor leaves unexplained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from difkit.arrays import Array, Bools

# Fewer examinees than this say nothing about a pair of items.
_FEWEST = 20


@dataclass(frozen=True)
class Pairs:
    """The correlations of a scale's items."""

    # (item, item), with 0 on the diagonal. Where too few took both items, it is what one factor implies.
    correlation: Array
    # (item,) Each item's sum of squared residuals, less what chance gives.
    excess: Array
    # How many cells are known, and the sampling variance of one.
    count: int
    noise: float
    # The mean correlation, once the items that run against the rest are turned.
    level: float

    @classmethod
    def of(cls, unit: Array, answered: Bools | None, signs: Array) -> Self | None:
        """Return those of these standardized scores, or None if no two items were taken together."""
        n, k = unit.shape
        partners: Array | int
        chance: Array | float
        if answered is None:
            count, partners, precision = k * (k - 1), k - 1, 1 / n
            chance, noise = partners / n, precision
        else:
            given = answered.astype(np.float32)
            both = given.T @ given
            both.flat[:: k + 1] = 0
            known = both >= _FEWEST
            precision = known / np.maximum(both, 1)
            count, partners = int(known.sum()), np.maximum(known.sum(1, dtype=np.float32), 1)
            chance, noise = precision.sum(1), precision.sum() / max(count, 1)
        if not count:
            return None
        correlation = unit.T @ unit * precision
        correlation.flat[:: k + 1] = 0
        means = correlation @ signs / partners
        level = max(float(means @ signs) / k, 0.01)
        one_factor = means[:, None] * (means / level)
        one_factor.flat[:: k + 1] = 0
        if answered is not None:
            correlation = np.where(known, correlation, one_factor)
        residual = correlation - one_factor
        excess = np.vecdot(residual, residual) - chance
        return cls(correlation, excess, count, float(noise), level)
