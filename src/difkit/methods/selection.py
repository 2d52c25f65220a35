"""Estimates that were picked for their size overstate it. This module allows for the picking.

An estimate z ~ N(mu, 1) that is reported only when |z| > c has, given that it was reported,

    P(Z > z) = Q(z - mu) / (Q(c - mu) + Q(c + mu)),    Q the normal upper tail.

The mu at which this is .025, .5 and .975 are a median-unbiased estimate and its 95% limits (Zhong and Prentice,
2008). Far above c they are the usual ones.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from difkit.arrays import Floats
from difkit.methods.distributions import CONFIDENCE

# The values of mu - z that are tried. Just above a high c the lower limit would run off to zero, although an
# error beyond the first of these has a chance of 1 in 10,000 however the estimate was picked. Bounding it is the
# hybrid interval of Andrews, Kitagawa and McCloskey (2024).
_OFFSETS = np.linspace(-3.7, 2.3, 25)
_LEVELS = ndtri([(1 - CONFIDENCE) / 2, 0.5, (1 + CONFIDENCE) / 2])[:, None]


def selected_limits(z: Floats, threshold: Floats) -> Floats:
    """Return the lower limit, the estimate and the upper limit, each minus z: (3, estimate).

    `z` is positive. Where it is below its threshold it was picked for another reason, and is not corrected.
    """
    mu = z[:, None] + _OFFSETS
    c = np.where(z < threshold, 0, threshold)[:, None]
    # On the normal scale the curve is nearly straight, so few points are needed.
    beyond = ndtri((ndtr(_OFFSETS) / (ndtr(mu - c) + ndtr(-mu - c))).clip(0, 1 - 1e-12))
    passed = (_LEVELS[..., None] - beyond[:, :-1]) / np.maximum(beyond[:, 1:] - beyond[:, :-1], 1e-12)
    return _OFFSETS[0] + (_OFFSETS[1] - _OFFSETS[0]) * passed.clip(0, 1).sum(-1)
