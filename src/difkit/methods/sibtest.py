"""SIBTEST (Shealy and Stout, 1993) and crossing SIBTEST (Li and Stout, 1996; Chalmers, 2018).

    beta = sum over strata of p (Y*_reference - Y*_focal),    Y* = Y + slope x (V - V_group)

Strata are rest scores, and p is a stratum's share of both groups. Y is a group's mean item score, V_group its
Kelley true score, and V the mean of the two, so Y* compares the groups at equal true score. A positive beta
counts against the focal group. The crossing form changes the sign above the score at which the curves cross.
"""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Bools, Floats, Ints
from difkit.columns import Columns, ColumnSpec, Kind, chi2_columns, number
from difkit.methods import classes
from difkit.methods.distributions import chi2_test
from difkit.methods.fitting.kelley import TrueScores
from difkit.methods.method import Method, PValues
from difkit.settings.methods import MethodSettings
from difkit.tables.sums import run_starts
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# A stratum counts only with this many of each group.
FEWEST_IN_STRATUM = 6
# For each form, when the matching score is an outside one.
MOST_STRATA = 30
# Only strata in which a group has more than this share of all examinees help to place the crossing.
LEAST_SHARE = 0.01
# Roussos and Stout's (1996) limits for a 0/1 item.
MODERATE, LARGE = 0.059, 0.088


class _Means(NamedTuple):
    """Each group's examinees and means in each stratum: (row, group, stratum)."""

    size: Floats
    item: Floats
    item_variance: Floats
    true_score: Floats


def sibtest(table: CountTable, _: MethodSettings) -> Columns:
    """Return both tests for every row of a table of rest scores."""
    order, starts = _strata(table)
    form, score = table.form[order[starts]], table.score[order[starts]]
    means = _means(table, order, starts)
    pooled = means.size.sum(1)
    used = ((means.size >= FEWEST_IN_STRATUM) & (means.item_variance > 1e-12)).all(1)
    for neighbour in _neighbours(pooled > 0, form):
        used &= neighbour != np.arange(len(form))

    below, above = (
        np.take_along_axis(np.array([means.item, means.true_score]), side[None], -1)
        for side in _neighbours(means.size > 0, form)
    )
    slope = np.divide(*(above - below))
    used &= np.isfinite(slope).all(1)
    corrected = means.item + slope * (means.true_score.mean(1, keepdims=True) - means.true_score)
    difference = np.where(used, corrected[:, REFERENCE] - corrected[:, FOCAL], 0)
    weight = pooled * used / np.vecdot(pooled, used)[:, None]
    terms, variances = weight * difference, weight**2 * (means.item_variance / means.size.clip(1)).sum(1)

    beta, se = terms.sum(1), np.sqrt(variances.sum(1))
    return {
        "sibtest_beta": beta,
        "sibtest_beta_se": se,
        **chi2_test("sibtest", (beta / se) ** 2, 1),
        **_crossing(terms, variances, _past_crossing(difference, means.size, score, table.length)),
        "sibtest_effect": beta / table.item_sd if len(table.counts) > 2 else np.full(len(table), np.nan),
    }


def _strata(table: CountTable) -> tuple[Ints, Ints]:
    """Return the order of the cells by stratum, and where each stratum starts in it.

    Mantel-Haenszel's strata are too thin with blanks or an outside score. Here a stratum is a form and a rounded
    prorated score, or a run of an outside score's strata.
    """
    if table.length.any():
        level = _rounded(table.score)
    else:
        level = table.stratum // (table.stratum[-1] // (MOST_STRATA * (table.form[-1] + 1)) + 1)
    key = table.form * (level.max() + 1) + level
    order = key.argsort(kind="stable")
    return order, run_starts(key[order])


def _rounded(score: Floats) -> Floats:
    """Round halves up, also where prorating has left one a hair short."""
    return np.floor(score + 0.5 + 1e-9)


def _means(table: CountTable, order: Ints, starts: Ints) -> _Means:
    values = np.arange(len(table.counts))
    total, squares = (np.tensordot(values**power, table.counts, 1) for power in (1, 2))
    cells = np.array([table.totals, total, squares, table.totals * TrueScores.of(table).value])
    size, total, squares, true_total = np.add.reduceat(cells[..., order], starts, axis=-1)
    item = total / size.clip(1)
    return _Means(size, item, (squares - total * item) / (size - 1).clip(1), true_total / size.clip(1))


def _neighbours(occupied: Bools, form: Ints) -> tuple[Ints, Ints]:
    """Return the nearest occupied stratum of the same form below and above each; or itself, if there is none."""
    own = np.arange(len(form))
    below, above = np.full(occupied.shape, -1), np.full(occupied.shape, len(form))
    below[..., 1:] = np.maximum.accumulate(np.where(occupied, own, -1), axis=-1)[..., :-1]
    above[..., -2::-1] = np.minimum.accumulate(np.where(occupied, own, len(form))[..., :0:-1], axis=-1)
    forms = np.append(form, -1)
    return np.where(forms[below] == form, below, own), np.where(forms[above] == form, above, own)


def _past_crossing(difference: Floats, size: Floats, score: Floats, length: Ints) -> Bools:
    """Return the strata above the score at which a line through the differences is zero."""
    if length.any():
        score = _rounded(score)
    larger = size.max(1)
    # On a long test, or with many forms, no stratum reaches the fixed share.
    least = np.minimum(LEAST_SHARE * size.sum((1, 2)), larger.max(1) / 4)
    weight = larger * (larger > least[:, None])
    weight /= weight.sum(1, keepdims=True)
    centre = weight @ score
    deviation = score - centre[:, None]
    slope = np.vecdot(weight * deviation, difference) / np.vecdot(weight * deviation, deviation)
    crossing = centre - np.vecdot(weight, difference) / slope
    # The stratum nearest the crossing counts as below it, as in R's mirt.
    return score > np.where((length > 0) & (crossing > 1), crossing.round(), crossing)[:, None]


def _crossing(terms: Floats, variances: Floats, past: Bools) -> Columns:
    """Return Chalmers's test: the sum of SIBTEST's chi-squares on the two sides of the crossing."""
    sides = np.array([~past, past])
    beta, variance = np.vecdot(sides, terms), np.vecdot(sides, variances)
    degrees = np.where(np.isnan(beta[0]), np.nan, (variance > 0).sum(0))
    chi2 = (beta**2 / np.where(variance > 0, variance, 1)).sum(0)
    return {
        "sibtest_crossing_beta": np.abs(beta[0] - beta[1]),
        **chi2_test("sibtest_crossing", chi2, degrees),
        "sibtest_crossing_df": degrees,
    }


def _classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    size, effect = np.abs(columns["sibtest_beta"]), columns["sibtest_effect"]
    binary = classes.graded((p("sibtest") < settings.alpha) & (size >= MODERATE), size >= LARGE, size)
    ordered = classes.ets_polytomous(effect, p("sibtest"), settings.alpha)
    return {"sibtest_class": np.where(np.isnan(effect), binary, ordered)}


COLUMNS = (
    number("sibtest_beta", "SIBTEST β"),
    number("sibtest_beta_se", "SIBTEST β SE"),
    *chi2_columns("sibtest", "SIBTEST"),
    number("sibtest_crossing_beta", "Crossing β"),
    *chi2_columns("sibtest_crossing", "Crossing", df=True),
    number("sibtest_effect", "β / SD", internal=True),
    ColumnSpec("sibtest_class", Kind.CLASS, "SIBTEST class"),
)
METHOD = Method(
    name="sibtest",
    title="SIBTEST and crossing SIBTEST",
    citation=(
        "Chalmers, R. P. (2018). Improving the Crossing-SIBTEST statistic for detecting non-uniform DIF. "
        "Psychometrika, 83(2), 376-386."
    ),
    in_text="Chalmers, 2018",
    columns=COLUMNS,
    from_tables=sibtest,
    rest=True,
    tests=("sibtest", "sibtest_crossing"),
    classify=_classify,
    significance="sibtest",
    effect=("sibtest_class",),
    ordered=True,
)
