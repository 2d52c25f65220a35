"""The verdict on each item: how severe its DIF is, of what kind, in whose favour, and how sure an A is."""

import numpy as np

from difkit.analysis.purification import Purified
from difkit.analysis.stage import p_column
from difkit.arrays import Array, Bools, Floats
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.methods import classes
from difkit.methods.classes import ETS_MODERATE, UNJUDGED, A, Classes
from difkit.methods.distributions import critical_value, two_sided
from difkit.methods.status import NOT_CONVERGED, judged
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE

# Coded as uniform + 2 x crossing.
DIF_TYPES = ("none", "uniform", "nonuniform", "mixed")
EVIDENCE = ("flagged", "ruled_out", "inconclusive")
FLAGGED, RULED_OUT, INCONCLUSIVE = range(len(EVIDENCE))
# Crossing is tested at this share of alpha, so that the second chance adds little to the false flags.
CROSSING_SHARE_OF_ALPHA = 0.1
POWER = 0.8
# An item's own anchor then still has the two items that a reliability needs.
FEWEST_TYPICAL = 3

LEADING_COLUMNS = (
    ColumnSpec("severity", Kind.CLASS, "Verdict", "A, B or C. B and C are flagged"),
    ColumnSpec(
        "dif_type", Kind.WORD, "Type", "`uniform`, `nonuniform` or `mixed`; `none` unless flagged", DIF_TYPES
    ),
    ColumnSpec(
        "favors", Kind.SIDE, "Favours", "The group that a flagged item favours overall; null for `nonuniform`"
    ),
    ColumnSpec(
        "evidence",
        Kind.WORD,
        "Evidence",
        "`flagged`; `ruled_out` if moderate DIF is ruled out; otherwise `inconclusive`",
        EVIDENCE,
    ),
)
OTHER_COLUMNS = (
    number(
        "detectable_effect", "Detectable", "The smallest `effect` that this sample would flag 80% of the time"
    ),
    number(
        "crossing_score",
        "Crossing score",
        "The matching score at which Model 3's curves cross, if that is among the examinees' scores",
    ),
    ColumnSpec("favors_high", Kind.SIDE, "Favours above", "The group favoured above that score"),
    ColumnSpec("highest", Kind.CLASS, "Highest", "The highest of `ets_lr`, `ets_mh` and `jodoin_gierl`"),
)


def verdict_anchors(logistic: Purified) -> Bools:
    """Return logistic regression's anchors, or where its purification left too few, the most typical half.

    A few very unfair items make all the others lean the opposite way, so that every item is flagged. The fair
    items are then still the majority that lean alike.
    """
    stuck = (logistic.outcome == "too_few_left").nonzero()[0]
    anchors = logistic.anchors.copy()
    for comparison in stuck:
        lean = logistic.columns["beta2"][comparison]
        known = np.isfinite(lean).nonzero()[0]
        if len(known) > FEWEST_TYPICAL:
            nearest = known[np.abs(lean[known] - np.median(lean[known])).argsort(kind="stable")]
            anchors[comparison] = np.isin(
                np.arange(len(lean)), nearest[: max(FEWEST_TYPICAL, (len(known) + 1) // 2)]
            )
    return anchors


def verdict_columns(columns: Columns, corrected: Columns, settings: MethodSettings) -> Columns:
    """Return the verdict, from the papers' `columns` and the regression on true scores, `corrected`."""
    highest = classes.highest(columns)
    if settings.verdict == "corrected":
        severity, uniform, crossing = _corrected_rule(corrected, settings)
        against_focal, steeper = corrected["effect"] > 0, corrected["crossing_effect"] > 0
    else:
        severity = highest if settings.verdict == "highest" else columns[settings.verdict]
        uniform, crossing = _papers_types(columns, severity > A, settings)
        against_focal = columns["mh_log_or" if settings.verdict == "ets_mh" else "beta2"] > 0
        steeper = columns["beta3"] > 0
    status = columns["status"]
    # An item that has estimates but no class was not estimated after all.
    status = np.where(judged(status) & (severity == UNJUDGED), np.int8(NOT_CONVERGED), status)
    known = judged(status)
    crossing_score = _crossing_score(columns, steeper)
    df = None if np.isinf(np.fmin.reduce(corrected["df"], axis=None)) else corrected["df"]
    unflagged = np.where(_moderate_dif_ruled_out(corrected, settings.alpha, df), RULED_OUT, INCONCLUSIVE)
    tilted = crossing | (crossing_score > -np.inf)
    return {
        **{name: values for name, values in corrected.items() if name not in columns},
        "status": status,
        "severity": _codes(severity, known),
        "dif_type": _codes(uniform + 2 * crossing, known),
        "favors": _codes(np.where(against_focal, REFERENCE, FOCAL), known & uniform),
        "evidence": _codes(np.where(severity > A, FLAGGED, unflagged), known),
        "detectable_effect": _detectable(corrected["effect_se"], settings.alpha, df),
        "crossing_score": crossing_score,
        "favors_high": _codes(np.where(steeper, REFERENCE, FOCAL), known & tilted),
        "highest": highest,
    }


def chance_flags(final: Columns, settings: MethodSettings) -> Floats:
    """Return how many items each comparison would flag on average if all were fair; NaN under other rules."""
    if settings.verdict != "corrected" or settings.adjust:
        return np.full(len(final["severity"]), np.nan)
    errors = np.array([final["effect_se"], final["crossing_effect_se"]])
    levels = settings.alpha * np.array([1, CROSSING_SHARE_OF_ALPHA])[:, None, None]
    return np.nansum(np.minimum(two_sided(ETS_MODERATE / errors), levels), axis=(0, 2))


def _corrected_rule(corrected: Columns, settings: MethodSettings) -> tuple[Classes, Bools, Bools]:
    """Return the higher of the ETS classes of the uniform and the crossing effect, and which of them flags."""

    def p(stem: str) -> Floats:
        return corrected[p_column(stem, settings)]

    uniform = classes.ets(corrected["effect"], p("effect"), p("effect_min"), settings.alpha)
    stricter = p("crossing") / CROSSING_SHARE_OF_ALPHA
    crossing = classes.ets(corrected["crossing_effect"], stricter, p("crossing_min"), settings.alpha)
    return np.maximum(uniform, crossing), uniform > A, crossing > A


def _papers_types(columns: Columns, flagged: Bools, settings: MethodSettings) -> tuple[Bools, Bools]:
    """Return the kind of DIF by T2 and T5. A flag that neither supports came from a measure of uniform DIF."""
    t2, t5 = (
        columns[p_column(stem, settings)] < settings.alpha for stem in ("lrt_uniform", "lrt_nonuniform")
    )
    return flagged & (t2 | ~t5), flagged & t5


def _moderate_dif_ruled_out(corrected: Columns, alpha: float, df: Floats | None) -> Bools:
    """Return where two one-sided tests (Schuirmann, 1987) put both effects inside ETS's class A."""
    z = critical_value(alpha, df)
    reach = [np.abs(corrected[name]) + z * corrected[f"{name}_se"] for name in ("effect", "crossing_effect")]
    return np.maximum(*reach) < ETS_MODERATE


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
