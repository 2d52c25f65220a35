"""The verdict on each item: how severe its DIF is, of what kind, in whose favour, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from difkit.analysis.stage import SHARED_COLUMNS, p_column
from difkit.analysis.verdict.linking import Linked, link
from difkit.analysis.verdict.ties import agreeing_sets, anchors_agreeing, leaning_clusters
from difkit.arrays import Array, Bools, Floats
from difkit.columns import Columns
from difkit.methods import classes
from difkit.methods.classes import ETS_MODERATE, UNJUDGED, A, Classes
from difkit.methods.distributions import adjusted, critical_value, two_sided
from difkit.methods.log_odds import CROSSING_SHARE_OF_ALPHA, effect_columns, uniform_and_crossing
from difkit.methods.status import NOT_CONVERGED, judged
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import FOCAL, REFERENCE

# Coded as uniform + 2 x crossing.
DIF_TYPES = ("none", "uniform", "nonuniform", "mixed")
EVIDENCE = ("flagged", "ruled_out", "inconclusive", "not_flagged", "withheld")
FLAGGED, RULED_OUT, INCONCLUSIVE, NOT_FLAGGED, WITHHELD = range(len(EVIDENCE))
POWER = 0.8
# The two effects, and the stems of their tests.
EFFECTS = {"effect": "effect", "crossing_effect": "crossing"}


class PublishedRule(NamedTuple):
    # The stems of the tests on which its flags rest.
    tests: tuple[str, ...]
    # The log odds ratio that it classes, if it classes one.
    effect: str | None = None


# By the name of the rule, which is also that of its class column.
PUBLISHED = {
    "highest": PublishedRule(("wald_uniform", "mh_z", "mh", "lrt_uniform", "lrt_nonuniform")),
    "ets": PublishedRule(("mh",), "mh_log_or"),
    "ets_lr": PublishedRule(("wald_uniform",), "beta2"),
    "ets_mh": PublishedRule(("mh_z", "mh"), "mh_log_or"),
    "jodoin_gierl": PublishedRule(("lrt_uniform", "lrt_nonuniform")),
    "zumbo_thomas": PublishedRule(("lrt_joint",)),
    "mcfadden": PublishedRule(("lrt_joint",)),
    "crane": PublishedRule(("lrt_uniform",)),
}


class Ruling(NamedTuple):
    """What a rule makes of each item."""

    severity: Classes
    # Whether it is flagged for each kind of DIF.
    uniform: Bools
    crossing: Bools
    against_focal: Bools
    # Whether the reference group's curve is the steeper.
    steeper: Bools
    firm: Bools
    # The evidence, if it is not flagged.
    unflagged: Array
    detectable: Floats


def verdict_columns(columns: Columns, model: Columns, start: Matching, settings: MethodSettings) -> Columns:
    """Return the verdict, from the papers' `columns` and the regression on true scores, `model`."""
    linked = link(model, start.anchors & judged(columns["status"]), start.responses.matched_on.from_items)
    own = linked_effects(model, linked, settings) | {"highest": classes.highest(columns)}
    # The link moves a difference along a tangent, which an ill-determined effect can carry out of the item's range.
    impossible = np.abs(own["difference"]) > start.responses.top
    own |= {name: np.where(impossible, np.nan, own[name]) for name in ("difference", "difference_se")}
    if settings.verdict in PUBLISHED:
        ruling = published_ruling(columns | own, settings)
    else:
        ruling = corrected_ruling(own, settings)
    clusters = [np.isin(start.responses.items, names) for names in start.responses.item_clusters]
    verdict = judgement(ruling, linked, model["steepness"], columns["status"], settings, clusters)
    crossing_score = _crossing_score(columns, ruling.steeper)
    tilted = (verdict["severity"] >= A) & (ruling.crossing | (crossing_score > -np.inf))
    favors_high = _codes(np.where(ruling.steeper, REFERENCE, FOCAL), tilted)
    return own | verdict | {"crossing_score": crossing_score, "favors_high": favors_high}


def linked_effects(model: Columns, linked: Linked, settings: MethodSettings) -> Columns:
    """Return the model's columns, and the linked effects with their tests."""
    df, own = _degrees(model), {name: values for name, values in model.items() if name not in SHARED_COLUMNS}
    errors = np.sqrt(linked.own_variance + linked.link_variance)
    for kind, (name, stem) in enumerate(EFFECTS.items()):
        effect, se = linked.effects[..., kind], errors[..., kind]
        own |= effect_columns(name, stem, effect, se, df)
        if settings.adjust:
            own |= {
                f"{t}_p_adjusted": adjusted(own[f"{t}_p"], settings.adjust) for t in (stem, f"{stem}_min")
            }
    rate, offset = model["points_per_logit"], model["focal_offset"]
    moved = own["effect"] - own["unlinked_effect"]
    moved += offset * (own["crossing_effect"] - own["unlinked_crossing_effect"])
    return own | {
        "difference": model["unlinked_difference"] + rate * moved,
        "difference_se": rate * np.hypot(own["effect_se"], offset * own["crossing_effect_se"]),
    }


def corrected_ruling(own: Columns, settings: MethodSettings) -> Ruling:
    """Return the higher of the ETS classes of the uniform and the crossing effect."""
    alpha, df = settings.alpha, _degrees(own)
    uniform, crossing = uniform_and_crossing(own, lambda stem: own[p_column(stem, settings)], alpha)
    firm = (uniform > A) & _survives(own, "effect", alpha, uniform)
    firm |= (crossing > A) & _survives(own, "crossing", alpha * CROSSING_SHARE_OF_ALPHA, crossing)
    cleared = _cleared(own, "effect", alpha, df) & _cleared(own, "crossing_effect", alpha, df)
    return Ruling(
        severity=np.maximum(uniform, crossing),
        uniform=uniform > A,
        crossing=crossing > A,
        against_focal=own["effect"] > 0,
        steeper=own["crossing_effect"] > 0,
        firm=firm,
        unflagged=np.where(cleared, RULED_OUT, INCONCLUSIVE),
        detectable=_detectable(own["effect_se"], alpha, df),
    )


def published_ruling(columns: Columns, settings: MethodSettings) -> Ruling:
    """Return a published rule's classes, with a kind, a direction and evidence that are its own."""
    rule, severity = PUBLISHED[settings.verdict], columns[settings.verdict]
    alpha, df = settings.alpha, _degrees(columns)
    t2, t5 = (columns[p_column(stem, settings)] < alpha for stem in ("lrt_uniform", "lrt_nonuniform"))
    unflagged, detectable = np.full(severity.shape, NOT_FLAGGED), np.full(severity.shape, np.nan)
    direction = columns[rule.effect or "beta2"]
    if rule.effect:
        # Mantel-Haenszel classes an ordered item by its mean difference, which has no interval.
        classed = np.isnan(columns["smd"]) | (rule.effect == "beta2")
        direction = np.where(classed, direction, columns["smd"])
        unflagged[classed] = np.where(_cleared(columns, rule.effect, alpha, df), RULED_OUT, INCONCLUSIVE)[
            classed
        ]
        detectable[classed] = _detectable(columns[f"{rule.effect}_se"], alpha, df)[classed]
    # A rule on a log odds ratio flags uniform DIF. So does any other, unless T5 alone is significant.
    return Ruling(
        severity=severity,
        uniform=(severity > A) & (t2 | ~t5 | bool(rule.effect)),
        crossing=(severity > A) & t5,
        against_focal=direction > 0,
        steeper=columns["beta3"] > 0,
        firm=np.any([_survives(columns, stem, alpha, severity) for stem in rule.tests], axis=0),
        unflagged=unflagged,
        detectable=detectable,
    )


def judgement(
    ruling: Ruling,
    linked: Linked,
    steepness: Floats,
    status: Array,
    settings: MethodSettings,
    clusters: Sequence[Bools] = (),
) -> Columns:
    """Return the verdict's columns. Where the data cannot say which items are fair, no item has a class."""
    # An item that has estimates but no class was not estimated after all.
    status = np.where(judged(status) & (ruling.severity == UNJUDGED), np.int8(NOT_CONVERGED), status)
    flagged, known = ruling.severity > A, judged(status)
    sets, tried, agreeing = np.full((3, *status.shape), -1)
    corrected = settings.verdict not in PUBLISHED
    if corrected and not settings.anchor:
        sets = agreeing_sets(linked, steepness, flagged)
        if clusters:
            leaning = leaning_clusters(linked, ruling.uniform, clusters)
            sets = np.where((leaning > 0).any(1, keepdims=True), leaning, sets)
    if corrected and linked.in_score and not linked.members.any(1).all():
        # Two items that are matched on each other show only that they differ: each is a set of its own.
        sets = np.where(known & ~linked.members.any(1, keepdims=True), known.cumsum(1).clip(1, 2), sets)
    withheld = (sets > 0).any(1, keepdims=True)
    classed = known & ~withheld
    if corrected:
        flags = np.stack([ruling.uniform, ruling.crossing], -1) & classed[..., None]
        tried, agreeing = anchors_agreeing(linked, steepness, flags)
    return {
        "status": status,
        "severity": _codes(ruling.severity, classed),
        "dif_type": _codes(ruling.uniform + 2 * ruling.crossing, classed),
        "favors": _codes(np.where(ruling.against_focal, REFERENCE, FOCAL), classed & ruling.uniform),
        "evidence": _codes(np.where(withheld, WITHHELD, np.where(flagged, FLAGGED, ruling.unflagged)), known),
        "firm": _codes(ruling.firm, classed & flagged),
        "detectable_effect": ruling.detectable,
        "agreeing_set": sets,
        "linked": linked.members,
        "anchors_tried": tried,
        "anchors_agreeing": agreeing,
        "anchor_verdict": linked.members & (withheld | linked.agrees & ~flagged),
    }


def chance_flags(final: Columns, settings: MethodSettings) -> Floats:
    """Return how many items each comparison would flag on average if all were fair; NaN under other rules."""
    if settings.verdict in PUBLISHED or settings.adjust:
        return np.full(len(final["severity"]), np.nan)
    errors, df = np.array([final["effect_se"], final["crossing_effect_se"]]), _degrees(final)
    z = critical_value(settings.alpha / 2 * np.array([1, CROSSING_SHARE_OF_ALPHA])[:, None, None], df)
    # The Wald statistic of a log odds ratio falls short of the score statistic z by z^3 se^2 / 24 (cf. Hauck and
    # Donner, 1977), so in thin data it is significant less often than its level says.
    bar = np.maximum(ETS_MODERATE / errors, z * (1 + (z * errors) ** 2 / 24))
    return np.nansum(two_sided(bar, df), axis=(0, 2))


def _degrees(columns: Columns) -> Floats | None:
    return None if np.isinf(np.fmin.reduce(columns["df"], axis=None)) else columns["df"]


def _survives(columns: Columns, stem: str, level: float, severity: Classes) -> Bools:
    """Return where a test is significant after Benjamini and Hochberg's adjustment. Only flags need it."""
    return adjusted(columns[f"{stem}_p"], "bh") < level if (severity > A).any() else severity > A


def _cleared(columns: Columns, effect: str, alpha: float, df: Floats | None) -> Bools:
    """Return where two one-sided tests (Schuirmann, 1987) put the effect inside ETS's class A."""
    return np.abs(columns[effect]) + critical_value(alpha, df) * columns[f"{effect}_se"] < ETS_MODERATE


def _detectable(se: Floats, alpha: float, df: Floats | None) -> Floats:
    """Return the smallest true effect whose estimate is both significant and moderate with POWER."""
    return np.maximum(critical_value(alpha / 2, df) * se, ETS_MODERATE) + critical_value(1 - POWER, df) * se


def _crossing_score(columns: Columns, steeper: Bools) -> Floats:
    """Return the score at which Model 3's curves cross, if that is among the examinees' scores."""
    with np.errstate(divide="ignore", invalid="ignore"):
        score = -columns["m3_beta2"] / columns["m3_beta3"]
    bins = columns["curves"]["score"]
    inside = (score > np.fmin.reduce(bins, -1, initial=np.nan)) & (
        score < np.fmax.reduce(bins, -1, initial=np.nan)
    )
    return np.where(inside & (steeper == (columns["m3_beta3"] > 0)), score, np.nan)


def _codes(values: Array, known: Bools) -> Array:
    return np.where(known, values, -1).astype(np.int8)
