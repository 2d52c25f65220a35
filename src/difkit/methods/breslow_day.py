"""The Breslow-Day test that the odds ratio is the same at every score, with Tarone's (1985) correction.

    chi2 = sum (A - E)^2 / V - (sum (A - E))^2 / sum V

A is a stratum's right answers in the reference group; E and V are its mean and variance under the common odds
ratio. The textbook form needs many examinees in every stratum, and score strata are thin at both ends. So `bd`
uses small-sample moments and pools the residuals of thin strata, and `bd_unpooled` is the textbook form.
"""

import numpy as np

from difkit.arrays import Floats
from difkit.columns import Columns, chi2_columns
from difkit.methods.distributions import chi2_test
from difkit.methods.method import Method
from difkit.methods.strata import Strata
from difkit.settings.methods import MethodSettings
from difkit.tables.sums import run_starts
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# About the variance of a 2 x 2 table with 5 expected in each cell.
LEAST_VARIANCE = 1.25


def breslow_day(table: CountTable, _: MethodSettings) -> Columns:
    """Return both forms of the test for every row. An odds ratio of zero or infinity has neither."""
    strata = Strata(table)
    wrong, right = strata.counts
    top = np.vecdot(right[:, REFERENCE] * wrong[:, FOCAL], strata.inverse)
    ratio = top / np.vecdot(wrong[:, REFERENCE] * right[:, FOCAL], strata.inverse)
    informative = (strata.sizes > 0).all(1) & (strata.pooled > 0).all(0)
    informative &= ((ratio > 0) & (ratio < np.inf))[:, None]

    def moments(covariance: Floats | float, inflation: Floats | float) -> Floats:
        expected, variance = _fitted(strata, ratio[:, None], covariance)
        return np.where(informative, [right[:, REFERENCE] - expected, variance * inflation], 0)

    plain = moments(0.0, 1.0)
    inflation = strata.size / np.maximum(strata.size - 1, 1)
    by_score = table.score[run_starts(table.stratum)].argsort(kind="stable")
    pooled = _pool(moments(plain[1] * inflation, inflation)[..., by_score])
    return _test("bd", *pooled) | _test("bd_unpooled", *plain)


def _fitted(strata: Strata, ratio: Floats, covariance: Floats | float) -> tuple[Floats, Floats]:
    """Return the mean of A that solves AD + k = ratio x (BC + k), and 1 / (1/A + 1/B + 1/C + 1/D) there.

    With k = 0 these are the large-sample moments. With k the variance of A the equation is exact (McCullagh, 1984).
    """
    reference, right = strata.sizes[:, REFERENCE], strata.pooled[1]
    rest = strata.sizes[:, FOCAL] - right
    linear = rest + ratio * (reference + right)
    constant = ratio * reference * right + (ratio - 1) * covariance
    # This form of the quadratic's root holds at a ratio of 1 too.
    a = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - ratio) * constant))
    return a, 1 / (1 / a + 1 / (reference - a) + 1 / (right - a) + 1 / (rest + a))


def _pool(moments: Floats) -> Floats:
    """Add up the (residual, variance) of neighbouring strata until each pool has LEAST_VARIANCE."""
    _, rows, strata = moments.shape
    pool, closed, filling = np.empty((rows, strata), int), np.zeros(rows, int), np.zeros(rows)
    for stratum, variance in enumerate(moments[1].T):
        pool[:, stratum] = closed
        filling += variance
        full = filling >= LEAST_VARIANCE
        closed += full
        filling[full] = 0
    # What is left over joins the last full pool.
    slot = np.minimum(pool, np.maximum(closed - 1, 0)[:, None]) + strata * np.arange(rows)[:, None]
    sums = [np.bincount(slot.ravel(), values.ravel(), slot.size) for values in moments]
    return np.reshape(sums, moments.shape)


def _test(stem: str, residual: Floats, variance: Floats) -> Columns:
    used = variance > 0
    chi2 = (residual**2 / np.where(used, variance, 1)).sum(1) - residual.sum(1) ** 2 / variance.sum(1)
    degrees = np.where(used.sum(1) > 1, used.sum(1) - 1, np.nan)
    return chi2_test(stem, np.where(degrees > 0, chi2, np.nan), degrees) | {f"{stem}_df": degrees}


COLUMNS = (*chi2_columns("bd", "BD", df=True), *chi2_columns("bd_unpooled", "BD unpooled", df=True))
METHOD = Method(
    name="bd",
    title="the Breslow-Day test",
    citation=(
        "Breslow, N. E., & Day, N. E. (1980). Statistical methods in cancer research: Vol. 1. The analysis of "
        "case-control studies. International Agency for Research on Cancer."
    ),
    in_text="Breslow & Day, 1980",
    columns=COLUMNS,
    from_tables=breslow_day,
    tests=("bd", "bd_unpooled"),
)
