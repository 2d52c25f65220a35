"""The Mantel-Haenszel procedure (Holland and Thayer, 1988), and its forms for ordered items.

A positive log odds ratio or mean difference counts against the focal group; delta has the opposite sign.
"""

import numpy as np

from difkit.arrays import Floats
from difkit.columns import (
    Columns,
    ColumnSpec,
    Kind,
    chi2_columns,
    estimate_columns,
    in_detail,
    number,
    p_value,
)
from difkit.methods import classes
from difkit.methods.distributions import chi2_test, estimate, two_sided, upper_tail
from difkit.methods.method import Method, PValues
from difkit.methods.splits import Splits, continuity_corrected
from difkit.methods.strata import Strata
from difkit.settings.methods import MethodSettings
from difkit.tables.table import REFERENCE, CountTable


def mantel_haenszel(table: CountTable, _: MethodSettings) -> Columns:
    """Return the chi-square test and the common odds ratio of every row."""
    strata, df = Strata(table), table.df
    log_or, se = _log_odds_ratio(strata)
    columns = {
        **chi2_test("mh", _mantel(strata), 1, df),
        **estimate("mh_log_or", log_or, se, df),
        "mh_delta": classes.DELTA_PER_LOG_ODDS * log_or,
        "mh_z": log_or / se,
        "mh_z_p": two_sided(log_or / se, df),
        "mh_min_effect_p": classes.min_effect_p(log_or, se, df),
        "mh_above_one_p": upper_tail((np.abs(log_or) + 1 / classes.DELTA_PER_LOG_ODDS) / se, df),
    }
    return columns | _ordered_only(strata)


def _ordered_only(strata: Strata) -> Columns:
    table = strata.table
    if len(table.counts) == 2:
        return {}
    smd = strata.mean_difference()
    general = chi2_test("gmh", *_general_association(strata), table.df)
    return general | {"smd": smd, "smd_effect": smd / table.item_sd}


def _mantel(strata: Strata) -> Floats:
    """Return Mantel's (1963) chi-square. For a 0/1 item it is Mantel and Haenszel's, with their correction."""
    scores, pooled = strata.scores, strata.pooled
    if len(scores) == 2:
        total, observed = pooled[1], strata.table.margins[1, :, REFERENCE]
        mean = total * strata.inverse
        squares = mean * pooled[0]
    else:
        total, observed = np.tensordot(scores, pooled, 1), scores @ strata.table.margins[..., REFERENCE]
        mean = total * strata.inverse
        squares = np.tensordot(scores**2, pooled, 1) - mean * total
    excess = np.abs(observed - np.vecdot(strata.sizes[:, REFERENCE], mean))
    effect = np.ones(1)
    if strata.table.sampling is not None:
        residual = scores[:, None, None] - mean
        effect = strata.design_effect(residual[:, :, None] * strata.group_residual)
    if len(scores) == 2:
        excess = continuity_corrected(excess, effect)
    variance = np.vecdot(strata.balance, squares) * effect
    return np.where(variance > 1e-12, excess**2 / variance, np.nan)


def _general_association(strata: Strata) -> tuple[Floats, Floats]:
    """Return the generalized Mantel-Haenszel chi-square (Somes, 1986) and its degrees of freedom."""
    shares = strata.pooled * strata.inverse
    excess = (strata.table.margins[..., REFERENCE] - np.vecdot(shares, strata.sizes[:, REFERENCE])).T
    weighted = (strata.pooled * strata.balance).swapaxes(0, 1)
    covariance = weighted.sum(-1)[..., None] * np.eye(len(shares)) - weighted @ shares.transpose(1, 2, 0)
    # One category is redundant, and so is any that no stratum with both groups holds.
    spread, axes = np.linalg.eigh(covariance)
    kept = spread > 1e-10 * spread[:, -1:] + 1e-12
    whiten = axes * np.where(kept, np.abs(spread) ** -0.5, 0)[:, None]
    chi2, degrees = ((excess[:, None] @ whiten) ** 2).sum((1, 2)), kept.sum(1)
    if strata.table.sampling is not None:
        category, group, stratum = strata.entries
        residual = whiten[:, category] - (shares.transpose(1, 2, 0) @ whiten)[:, stratum]
        influence = residual * strata.group_residual[:, group, stratum, None]
        chi2 /= strata.design_effects(influence, together=True)[:, 0]
    return np.where(degrees > 0, chi2, np.nan), degrees


def _log_odds_ratio(strata: Strata) -> tuple[Floats, Floats]:
    """Return the common cumulative log odds ratio (Liu and Agresti, 1996) and its standard error.

    For a 0/1 item it is Mantel and Haenszel's, with the error of Phillips and Holland (1987).
    """
    splits = Splits.of(strata, distinct=True)
    top, bottom = (products.sum((0, 2)) for products in splits.products)
    ratio, steps = top / bottom, len(strata.counts) - 1
    spread = splits.variances(ratio)[0] if steps == 1 else _liu_agresti_spread(splits, ratio[:, None])
    variance = spread / top**2
    if strata.table.sampling is not None:
        variance *= splits.design_effects(ratio, np.ones((1, steps, len(ratio))))[0]
    return np.log(ratio), np.where((top > 0) & (bottom > 0), np.sqrt(variance), np.nan)


def _liu_agresti_spread(splits: Splits, ratio: Floats) -> Floats:
    """Return the variance of the sum of (AD - ratio x BC) / N over strata and steps (their equation 3)."""

    def over_pairs(higher: Floats, lower: Floats) -> Floats:
        return (higher * (2 * lower.cumsum(0) - lower)).sum(0)

    a, b, c, d = splits.cells
    pairs = ratio * over_pairs(c * (a + ratio * b), b) + over_pairs(a * (d + ratio * c), d)
    return np.vecdot(pairs, splits.strata.inverse**2)


def _classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    log_or, alpha = columns["mh_log_or"], settings.alpha
    ets = classes.ets(log_or, p("mh_z"), p("mh_min_effect"), alpha)
    # An odds ratio of zero or infinity has no standard error, so the chi-square decides.
    infinite = np.isinf(log_or)
    ets[infinite] = np.where(p("mh")[infinite] < alpha, classes.C, classes.A)
    reported = classes.ets_operational(columns["mh_delta"], p("mh"), p("mh_above_one"), alpha)
    if (ordered := ~np.isnan(columns["smd"])).any():
        ets[ordered] = reported[ordered] = classes.ets_polytomous(columns["smd_effect"], p("mh"), alpha)[
            ordered
        ]
    favors_focal = np.where(ordered, columns["smd"], log_or) < 0
    return {"ets_label": classes.signed(reported, favors_focal, ordered), "ets_mh": ets, "ets": reported}


COLUMNS = (
    *chi2_columns(
        "mh",
        "MH",
        "(|sum(A - E)| - 0.5)^2 / sum(V), with hypergeometric E and V. As in R, the 0.5 applies only if the sum "
        "is at least that",
    ),
    *estimate_columns(
        "mh_log_or",
        "MH log odds ratio",
        "ln(sum(AD / N) / sum(BC / N)), with the standard error of Phillips and Holland (1987). It can be infinite",
    ),
    number("mh_delta", "MH delta", "-2.35 `mh_log_or`: negative counts against the focal group"),
    number("mh_z", "MH z", "The log odds ratio over its standard error, and its two-sided p"),
    p_value("mh_z", "MH z"),
    p_value("mh_min_effect", "MH minimum effect", "As `beta2_min_effect_p`"),
    *in_detail(chi2_columns("gmh", "GMH", "For [ordered items](ordered.md); null for 0/1 items"), "_p"),
    number("smd", "SMD"),
    number("smd_effect", "SMD / SD"),
    p_value("mh_above_one", "MH delta above 1", internal=True),
    ColumnSpec(
        "ets_label",
        Kind.WORD,
        "ETS label",
        "`ets` with its sign, as in `B+` or `C-`. A plus favours the focal group. Doubled for an ordered item",
        classes.SIGNED_LETTERS,
    ),
    ColumnSpec("ets_mh", Kind.CLASS, "ETS (MH)"),
    ColumnSpec("ets", Kind.CLASS, "ETS (operational)", detail=True),
)
METHOD = Method(
    name="mh",
    title="Mantel-Haenszel",
    columns=COLUMNS,
    from_tables=mantel_haenszel,
    tests=("mh", "gmh"),
    classify=_classify,
    significance="mh",
    effect=("ets_mh",),
    own_cells=True,
    weights=True,
    ordered=True,
)
