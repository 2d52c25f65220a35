"""Differential step functioning (Penfield, 2007): DIF at each step of an ordered item's scale.

Step k sets the scores of k or more against the lower ones, and has its own Mantel-Haenszel log odds ratio; a
positive one counts against the focal group. The test that all steps share one ratio R is a score test of

    U_k = sum over strata of (A D - R B C) / N,

with the covariances of Liu and Agresti (1996). Unlike a Wald test, it holds when a step has an empty cell.
"""

from dataclasses import replace

import numpy as np

from difkit.arrays import Floats
from difkit.methods.distributions import chi2_tail, chi2_test
from difkit.methods.method import Columns, Method
from difkit.methods.splits import Splits, continuity_corrected
from difkit.methods.strata import Strata
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

# The hidden column `_steps` is (comparison, item, field, step).
FIELDS = ("log_or", "log_or_se", "p")
# A contrast of steps is tested only with this much variance: that of about six examinees in a category.
LEAST_VARIANCE = 1.0


def step_functioning(matching: Matching, _: MethodSettings) -> Columns:
    """Return the test of every ordered item, and its steps. A test of 0/1 items is not tabulated at all."""
    top = matching.counter.comparisons.responses.top
    columns = {f"steps_{end}": np.full(matching.anchors.shape, np.nan) for end in ("chi2", "df", "p")}
    ordered = (top > 1).nonzero()[0]
    if not len(ordered):
        return columns

    def kernel(table: CountTable) -> Columns:
        steps = Splits.of(Strata(table))
        padded = np.full((len(table), len(FIELDS), top.max()), np.nan)
        padded[..., : len(table.counts) - 1] = _each_step(steps).transpose(2, 0, 1)
        return _same_at_every_step(steps) | {"_steps": padded}

    studied = ordered if matching.studied is None else np.intersect1d(ordered, matching.studied)
    return columns | (replace(matching, studied=studied).compute(kernel) if len(studied) else {})


def _each_step(steps: Splits) -> Floats:
    """Return FIELDS: (field, step, row). They are Mantel-Haenszel's for the item cut in two at that step."""
    (a, b, c, d), (ad, bc), strata = steps.cells, steps.products, steps.strata
    top, bottom = ad.sum(-1), bc.sum(-1)
    ratio, each = top / bottom, np.broadcast_to(np.eye(len(a))[..., None], (len(a), *top.shape))
    se = np.sqrt(steps.variances(ratio) * steps.design_effects(ratio, each)) / top
    log_or, se = np.where((top > 0) & (bottom > 0), [np.log(ratio), se], np.nan)

    effect = steps.design_effects(np.ones(1), each)
    null_variance = np.vecdot((a + c) * (b + d), strata.balance * strata.inverse)
    chi2 = continuity_corrected(np.abs(top - bottom), effect) ** 2 / (null_variance * effect)
    p = chi2_tail(np.where(null_variance > 1e-12, chi2, np.nan), 1, strata.table.df)
    return np.array([log_or, se, p])


def _same_at_every_step(steps: Splits) -> Columns:
    (a, b, c, d), (ad, bc), inverse = steps.cells, steps.products, steps.strata.inverse
    top, bottom = ad.sum(-1), bc.sum(-1)
    ratio = top.sum(0) / bottom.sum(0)
    finite = (ratio > 0) & (ratio < np.inf)
    ratio = np.where(finite, ratio, 1)
    r = ratio[:, None]
    # Each product pairs a higher step with a lower one, which is the triangle that eigh reads.
    covariance = sum(
        higher.swapaxes(0, 1) @ (lower * inverse**2).transpose(1, 2, 0)
        for higher, lower in ((c, b * (d + r * c)), (a, d * (a / r + b)))
    )
    spread, axes = np.linalg.eigh(covariance)
    kept = spread > LEAST_VARIANCE
    whiten = axes * np.where(kept, (r * np.abs(spread)) ** -0.5, 0)[:, None]
    # What a change in the common ratio would explain is projected out.
    common = (top + ratio * bottom).T[:, None] @ whiten
    contrasts = whiten - whiten @ common.swapaxes(1, 2) @ common / (common @ common.swapaxes(1, 2))
    chi2 = (((top - ratio * bottom).T[:, None] @ contrasts) ** 2).sum((1, 2))
    # Each contrast's share of the statistic's degrees of freedom.
    share = kept - common[:, 0] ** 2 / (common**2).sum(-1)
    degrees = np.where(finite & (kept.sum(1) > 1), kept.sum(1) - 1, np.nan)
    effects = steps.design_effects(ratio, contrasts.transpose(2, 1, 0))
    mean_effect = np.nansum(effects.T * share, axis=1) / degrees
    return chi2_test("steps", chi2 / mean_effect, degrees, steps.strata.table.df) | {"steps_df": degrees}


METHOD = Method(
    name="steps",
    title="differential step functioning",
    citation=(
        "Penfield, R. D. (2007). Assessing differential step functioning in polytomous items using a common "
        "odds ratio estimator. Journal of Educational Measurement, 44(3), 187-210."
    ),
    in_text="Penfield, 2007",
    from_responses=step_functioning,
    tests=("steps",),
    weights=True,
    ordered=True,
)
