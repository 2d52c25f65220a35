"""Differential step functioning (Penfield, 2007): DIF at each step of an ordered item's scale.

Step k sets the scores of k or more against the lower ones, and has its own Mantel-Haenszel log odds ratio; a
positive one counts against the focal group. The test that all steps share one ratio R is a score test of

    U_k = sum over strata of (A D - R B C) / N,

with the covariances of Liu and Agresti (1996). Unlike a Wald test, it holds when a step has an empty cell.
"""

from dataclasses import replace

import numpy as np

from difkit.arrays import Array
from difkit.columns import (
    Columns,
    ColumnSpec,
    Kind,
    TableSpec,
    empty,
    number,
    p_value,
)
from difkit.methods.distributions import chi2_tail, chi2_test
from difkit.methods.method import Method
from difkit.methods.splits import Splits, continuity_corrected
from difkit.methods.strata import Strata
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

STEPS = TableSpec(
    "steps",
    "Each step",
    (number("log_or", "Log OR"), number("log_or_se", "SE"), ColumnSpec("p", Kind.P_VALUE, "p")),
    by_step=True,
)
# A contrast of steps is tested only with this much variance: that of about six examinees in a category.
LEAST_VARIANCE = 1.0


def step_functioning(matching: Matching, _: MethodSettings) -> Columns:
    """Return the test of every ordered item, and its steps. A test of 0/1 items is not tabulated at all."""
    top = matching.responses.top

    def kernel(table: CountTable) -> Columns:
        steps = Splits.of(Strata(table))
        padded = empty((len(table), top.max()), STEPS.dtype)
        padded[:, : len(table.counts) - 1] = _each_step(steps).T
        return _same_at_every_step(steps) | {"steps": padded}

    ordered = (top > 1).nonzero()[0]
    studied = ordered if matching.studied is None else np.intersect1d(ordered, matching.studied)
    return replace(matching, studied=studied).compute(kernel, own_cells=True) if len(studied) else {}


def _each_step(steps: Splits) -> Array:
    """Return STEPS: (step, row). They are Mantel-Haenszel's for the item cut in two at that step."""
    (a, b, c, d), (ad, bc), strata = steps.cells, steps.products, steps.strata
    top, bottom = ad.sum(-1), bc.sum(-1)
    ratio, each = top / bottom, np.broadcast_to(np.eye(len(a))[..., None], (len(a), *top.shape))
    se = np.sqrt(steps.variances(ratio) * steps.design_effects(ratio, each)) / top
    log_or, se = np.where((top > 0) & (bottom > 0), [np.log(ratio), se], np.nan)

    effect = steps.design_effects(np.ones(1), each)
    null_variance = np.vecdot((a + c) * (b + d), strata.balance * strata.inverse)
    chi2 = continuity_corrected(np.abs(top - bottom), effect) ** 2 / (null_variance * effect)
    p = chi2_tail(np.where(null_variance > 1e-12, chi2, np.nan), 1, strata.table.df)
    return STEPS.of(log_or=log_or, log_or_se=se, p=p)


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


COLUMNS = (
    ColumnSpec("steps_chi2", Kind.STATISTIC, "Steps χ²"),
    ColumnSpec("steps_df", Kind.DEGREES, "Steps df"),
    p_value("steps", "Steps"),
)
METHOD = Method(
    name="steps",
    title="differential step functioning",
    citation=(
        "Penfield, R. D. (2007). Assessing differential step functioning in polytomous items using a common "
        "odds ratio estimator. Journal of Educational Measurement, 44(3), 187-210."
    ),
    in_text="Penfield, 2007",
    columns=COLUMNS,
    tables=(STEPS,),
    from_responses=step_functioning,
    tests=("steps",),
    weights=True,
    ordered=True,
)
