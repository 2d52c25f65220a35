"""An estimate that was picked for its size overstates it. This module says by how much it may.

An estimate z ~ N(mu, 1) that is reported only when |z| > c has, given that it was reported,

    P(Z > z) = Q(z - mu) / (Q(c - mu) + Q(c + mu)),    Q the normal upper tail.

The mu at which this is .025 is its lower 95% limit (Zhong and Prentice, 2008). Far above c it is z - 1.96.
"""

import numpy as np
from scipy.special import ndtr

from difkit.arrays import Floats
from difkit.methods.distributions import TAIL, Z

# The values of z - mu that are tried. Just above a high c the limit would run off to zero, although an error
# beyond the last of these has a chance of 1 in 10,000 however the estimate was picked.
_REACHES = np.linspace(Z, 3.7, 12)


def reach_below(z: Floats, threshold: Floats) -> Floats:
    """Return how far below each positive z its lower limit lies.

    A z below its threshold was picked for another reason, and keeps the usual limit.

    >>> reach_below(np.array([2.2, 8.0]), np.array([1.96, 1.96])).round(2)
    array([2.82, 1.96])
    """
    mu = z[:, None] - _REACHES
    c = np.where(z < threshold, 0, threshold)[:, None]
    # On the log scale the curve is nearly straight, so few points are needed.
    excess = np.log(ndtr(-_REACHES) / (ndtr(mu - c) + ndtr(-mu - c)) / TAIL)
    passed = excess[:, :-1] / np.maximum(excess[:, :-1] - excess[:, 1:], 1e-12)
    return Z + (_REACHES[1] - Z) * passed.clip(0, 1).sum(1)
