"""What the flagged items together do to the total score.

Each item's `difference` is what the focal group would gain on it with the reference group's curve. The items'
errors share a part, from misjudging the gap in ability. The unflagged items show that part, and it is taken out of
the sum. A flagged item was also picked for its size, so the interval reaches further on the side of no DIF.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from difkit.analysis.engine import Outcome
from difkit.analysis.followups.selection import reach_below
from difkit.analysis.stage import p_column
from difkit.arrays import Bools, Floats
from difkit.columns import Columns
from difkit.methods.classes import ETS_MODERATE, A
from difkit.methods.distributions import Z

# With a gap in ability, the reference curve is carried to scores that few of that group have. This is the error
# that it left in very large simulated samples with guessing, as a share of an item's loss for each SD of gap.
EXTRAPOLATION_ERROR = 0.1


class ScoreEffect(NamedTuple):
    # A value for each comparison.
    columns: Columns
    # (comparison, item) The flagged items, in the comparisons that have an estimate.
    flagged: Bools
    # (comparison, item) How much each item counts in the focal group's mean total.
    exposure: Floats


def score_effect(outcome: Outcome, groups: Columns) -> ScoreEffect:
    """Return the points that flagged items cost the focal group. `groups` is from `describe_groups`."""
    final = outcome.columns
    flagged, known = final["severity"] > A, np.isfinite(final["difference_se"] + final["slope"])
    n_flagged = flagged.sum(1)
    # Without an estimate for every flagged item, or with no item judged, a total would mislead.
    complete = (known | ~flagged).all(1) & known.any(1)
    flagged &= complete[:, None]
    # Totals are prorated over blanks, and an item counts only for those whose form had it.
    answered = groups["n_focal"] * np.fmin(1 - groups["blank_rate_focal"], 1)
    exposure = final["n_focal"] / np.maximum(answered, 1)[:, None]
    points, (low, high) = np.zeros(len(flagged)), np.full((2, len(flagged)), np.nan)
    if flagged.any():
        fair = known & ~flagged & outcome.job.start.anchors
        points, low, high = _estimate(outcome, flagged, fair, exposure, np.fmax(np.abs(groups["gap"]), 0))
    columns = {"points": np.where(complete, points, np.nan), "points_low": low, "points_high": high}
    return ScoreEffect({"n_flagged": n_flagged, **columns}, flagged, exposure)


def _estimate(outcome: Outcome, flagged: Bools, fair: Bools, exposure: Floats, gap: Floats) -> Floats:
    """Return the points and their two limits: (3, comparison)."""
    final = outcome.columns
    estimates = [final[name] for name in ("difference", "difference_se", "slope")]
    difference, se, slope = np.where(flagged | fair, estimates, 0)
    # An error in the ability gap moves every item in proportion to its slope.
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.vecdot(flagged * exposure, slope) / np.vecdot(fair, slope)
        shared_variance = scale**2 * np.vecdot(fair, se**2)
    # Fair items that are too few or too flat would add more error than they could take out.
    shown = shared_variance < np.vecdot(flagged * exposure, se) ** 2
    loss = flagged * exposure * difference
    points = loss.sum(1) - np.where(shown, scale, 0) * np.vecdot(fair, difference)
    other_variance = np.where(shown, shared_variance, 0) + (EXTRAPOLATION_ERROR * gap) ** 2 * (loss**2).sum(1)

    # The item's own interval is wider than Z errors under a design with few degrees of freedom.
    errors = np.where(flagged, (final["effect_high"] - final["effect"]) / final["effect_se"], 0)
    margin = errors * se * exposure
    further = np.zeros((2, *flagged.shape))
    further[:, flagged] = _further(outcome, flagged)
    # Errors add up in squares. Those of barely flagged items all lean one way, and add up in full; so do all,
    # if the fair items do not show what they share.
    leaning = np.where(shown[:, None], further, 1)
    reach = np.vecdot(further + leaning, margin)
    reach += np.sqrt(np.vecdot((1 - leaning) ** 2, margin**2) + Z**2 * other_variance)
    below, above = np.where(flagged.any(1), reach, np.nan)
    most = (flagged * exposure) @ outcome.job.start.responses.top
    return np.clip([points, points - below, points + above], -most, most)


def _further(outcome: Outcome, flagged: Bools) -> Floats:
    """Return by what share the picking lengthens each flagged item's interval below and above: (2, item)."""
    final, settings = outcome.columns, outcome.job.settings
    effect, se = final["effect"][flagged], final["effect_se"][flagged]
    p, deciding = (final[name][flagged] + 1e-300 for name in ("effect_p", p_column("effect", settings)))
    # An adjusted p-value raises the bar.
    threshold = np.maximum(-ndtri(settings.alpha / 2 * p / deciding), ETS_MODERATE / se)
    return (reach_below(np.abs(effect / se), threshold) / Z - 1) * [effect > 0, effect < 0]
