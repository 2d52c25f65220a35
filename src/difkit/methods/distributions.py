"""Tail probabilities and intervals. `df` is a sampling design's degrees of freedom, or None for large samples."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from difkit.arrays import Floats, row_starts
from difkit.columns import Columns

# What a 95% interval leaves out at each end, and how many standard errors it reaches in a large sample.
TAIL = 0.025
Z = float(-special.ndtri(TAIL))


def upper_tail(z: Floats, df: Floats | None = None) -> Floats:
    """Return P(Z > z)."""
    return np.asarray(special.ndtr(-z) if df is None else special.stdtr(df, -z), float)


def two_sided(z: Floats, df: Floats | None = None) -> Floats:
    """Return P(|Z| > |z|)."""
    return 2 * upper_tail(np.abs(z), df)


def critical_value(tail: float | Floats, df: Floats | None = None) -> Floats:
    """Return the z with P(Z > z) = tail."""
    return np.asarray(-special.ndtri(tail) if df is None else -special.stdtrit(df, tail), float)


def chi2_tail(chi2: Floats, degrees: ArrayLike, df: Floats | None = None) -> Floats:
    """Return the p-value of a chi-square statistic; under a design, that of chi2 / degrees as an F."""
    q = np.asarray(degrees, float)
    if df is not None:
        return np.asarray(special.fdtrc(q, df, chi2 / q), float)
    # The closed forms are many times faster than the incomplete gamma function.
    if q.ndim == 0 and q in (1, 2):
        return special.erfc(np.sqrt(chi2 / 2)) if q == 1 else np.exp(-chi2 / 2)
    return special.chdtrc(q, chi2)


def chi2_test(stem: str, chi2: Floats, degrees: ArrayLike, df: Floats | None = None) -> Columns:
    """Return the columns `stem_chi2` and `stem_p`."""
    chi2 = np.maximum(chi2, 0)
    return {f"{stem}_chi2": chi2, f"{stem}_p": chi2_tail(chi2, degrees, df)}


def estimate(name: str, value: Floats, se: Floats, df: Floats | None = None) -> Columns:
    """Return the columns `name`, `name_se`, and `name_low` and `name_high` for its 95% interval."""
    margin = critical_value(TAIL, df) * se
    return {name: value, f"{name}_se": se, f"{name}_low": value - margin, f"{name}_high": value + margin}


def adjusted(p: Floats, method: str) -> Floats:
    """Adjust p-values along the last axis by Holm's or Benjamini and Hochberg's method. NaN is not a test."""
    order = row_starts(p) + p.argsort(-1)
    ordered, result = p.take(order), np.empty(p.shape)
    tests = (~np.isnan(p)).sum(-1, keepdims=True)
    rank = np.arange(1, p.shape[-1] + 1)
    if method == "holm":
        raised = np.maximum.accumulate(ordered * (tests - rank + 1), axis=-1)
    else:
        raised = np.fmin.accumulate((ordered * tests / rank)[..., ::-1], axis=-1)[..., ::-1]
    result.put(order, np.minimum(raised, 1))
    return result
