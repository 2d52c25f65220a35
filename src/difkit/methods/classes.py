"""The published rules that turn an effect and its p-value into a class: A negligible, B moderate, C large."""

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Bools, Floats
from difkit.columns import Columns
from difkit.methods.distributions import upper_tail

# Codes into LETTERS, or UNJUDGED.
Classes = NDArray[np.int8]
LETTERS = ("A", "B", "C")
A, B, C = range(3)
SIGNED_LETTERS = ("A", "B+", "B-", "C+", "C-", "AA", "BB+", "BB-", "CC+", "CC-")
UNJUDGED = -1

# ETS's 1 and 1.5 on the delta scale, as log odds ratios.
ETS_MODERATE, ETS_LARGE = 0.426, 0.638
DELTA_MODERATE, DELTA_LARGE = 1.0, 1.5
DELTA_PER_LOG_ODDS = -2.35
# ETS's limits for an ordered item, and Jodoin and Gierl's for a change in R2.
SMD_MODERATE, SMD_LARGE = 0.17, 0.25
R2_MODERATE, R2_LARGE = 0.035, 0.070
ZUMBO_MODERATE, ZUMBO_LARGE = 0.13, 0.26
MCFADDEN_CHANGE = 0.02
# The published rules of which `highest` takes the worst.
HIGHEST_OF = ("ets_lr", "ets_mh", "jodoin_gierl")


def graded(moderate: Bools, large: Bools, *needed: Floats) -> Classes:
    """Return A, B where `moderate`, and C where also `large`; UNJUDGED where any of `needed` is NaN."""
    classes = moderate.astype(np.int8) + (moderate & large)
    for values in needed:
        classes[np.isnan(values)] = UNJUDGED
    return classes


def min_effect_p(log_or: Floats, se: Floats, df: Floats | None = None) -> Floats:
    """Return the one-sided p-value of the hypothesis that the effect's size is at most 0.426."""
    return upper_tail((np.abs(log_or) - ETS_MODERATE) / se, df)


def ets(log_or: Floats, p: Floats, p_min_effect: Floats, alpha: float) -> Classes:
    """Return the ETS class of a log odds ratio (Monahan, McHorney, Stump and Perkins, 2007)."""
    size = np.abs(log_or)
    return graded((p < alpha) & (size >= ETS_MODERATE), (size >= ETS_LARGE) & (p_min_effect < alpha), p)


def ets_operational(delta: Floats, p_chi2: Floats, p_above_one: Floats, alpha: float) -> Classes:
    """Return the class that testing programmes report (Dorans and Holland, 1993; Zwick, 2012).

    An infinite delta has no standard error, so the chi-square alone decides it.
    """
    size = np.abs(delta)
    large = (size >= DELTA_LARGE) & ((p_above_one < alpha) | np.isinf(size))
    return graded((p_chi2 < alpha) & (size >= DELTA_MODERATE), large, p_chi2, size)


def signed(classes: Classes, favors_focal: Bools, ordered: Bools) -> Classes:
    """Return codes into SIGNED_LETTERS."""
    codes = 2 * classes - (favors_focal & (classes > A)) + ordered * (len(SIGNED_LETTERS) // 2)
    return np.where(classes == UNJUDGED, UNJUDGED, codes).astype(np.int8)


def ets_polytomous(smd_effect: Floats, p: Floats, alpha: float) -> Classes:
    """Return the ETS class of an ordered item, from its standardized mean difference over its SD."""
    size = np.abs(smd_effect)
    return graded((p < alpha) & (size > SMD_MODERATE), size > SMD_LARGE, p, size)


def jodoin_gierl(delta_r2: Floats, p: Floats, alpha: float) -> Classes:
    """Return Jodoin and Gierl's (2001) class of a change in Nagelkerke's R2."""
    return graded((p < alpha) & (delta_r2 >= R2_MODERATE), delta_r2 > R2_LARGE, p)


def zumbo_thomas(delta_r2: Floats, p_joint: Floats) -> Classes:
    """Return Zumbo and Thomas's (1997) class. Their level is .01 whatever the analysis uses."""
    return graded((p_joint < 0.01) & (delta_r2 >= ZUMBO_MODERATE), delta_r2 > ZUMBO_LARGE, p_joint)


def crane(beta1_change_pct: Floats, limit: float) -> Classes:
    """Return B where b1 changes by more than `limit` percent (Crane et al., 2004, 2006). The rule has no C."""
    return graded(beta1_change_pct > limit, np.zeros(beta1_change_pct.shape, bool), beta1_change_pct)


def mcfadden(change: Floats) -> Classes:
    """Return B where McFadden's R2 rises by .02 from Model 1 to 3 (Choi et al., 2011). The rule has no C."""
    return graded(change >= MCFADDEN_CHANGE, np.zeros(change.shape, bool), change)


def highest(columns: Columns) -> Classes:
    """Return the highest of the classes in HIGHEST_OF."""
    return np.max([columns[rule] for rule in HIGHEST_OF], axis=0)
