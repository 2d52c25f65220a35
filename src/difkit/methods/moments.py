"""Reliability and the gap between groups, from means and variances."""

import numpy as np
from numpy.typing import ArrayLike

from difkit.arrays import Floats


def cronbach_alpha(item_variance_sum: ArrayLike, total_variance: ArrayLike, n_items: ArrayLike) -> Floats:
    """Return k / (k - 1) x (1 - sum of item variances / variance of the total); KR-20 for 0/1 items."""
    k = np.asarray(n_items, float)
    return k / (k - 1) * (1 - np.divide(item_variance_sum, total_variance))


def cohen_d(means: Floats, variances: Floats, sizes: Floats) -> Floats:
    """Return (reference mean - focal mean) / pooled SD. The last axis is the two groups; variances use n - 1."""
    pooled = ((sizes - 1) * variances).sum(-1) / (sizes.sum(-1) - 2)
    return (means[..., 0] - means[..., 1]) / np.sqrt(pooled)
