"""What the flagged items together do to the total score.

Each item's `difference` is what the focal group would gain on it with the reference group's curve. Its error has
two independent parts, from the uniform and from the crossing effect. An item was flagged for the size of one of
them, so that part's interval reaches further on the side of no DIF.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from difkit.analysis.engine import Outcome
from difkit.analysis.followups.selection import reach_below
from difkit.analysis.stage import p_column
from difkit.analysis.verdict.rule import EFFECTS
from difkit.arrays import Bools, Floats
from difkit.columns import Columns
from difkit.methods.classes import ETS_MODERATE, A
from difkit.methods.distributions import Z
from difkit.methods.log_odds import CROSSING_SHARE_OF_ALPHA

# With a gap in ability, the reference curve is carried to scores that few of that group have. This is the error
# that it left in very large simulated samples with guessing, as a share of an item's loss for each SD of gap.
EXTRAPOLATION_ERROR = 0.1
# Without forms, examinees who answer less than this share of the items took different tests, and have no total.
LEAST_ANSWERED = 0.5


class ScoreEffect(NamedTuple):
    # A value for each comparison.
    columns: Columns
    # (comparison, item) The flagged items, in the comparisons that have an estimate.
    flagged: Bools
    # (comparison, item) How much each item counts in the focal group's mean total.
    exposure: Floats


def score_effect(outcome: Outcome, groups: Columns) -> ScoreEffect:
    """Return the points that flagged items cost the focal group. `groups` is from `describe_groups`."""
    final, responses = outcome.columns, outcome.job.start.responses
    scored = outcome.job.start.counter.scored
    flagged, known = (
        scored & (final["severity"] > A),
        (final["severity"] >= A) & np.isfinite(final["difference_se"]),
    )
    n_flagged = flagged.sum(1)
    answered = 1 - groups["blank_rate_focal"]
    # Without an estimate for every flagged item, with no item judged, or with no total, a sum would mislead.
    complete = (known | ~flagged).all(1) & known.any(1) & (answered >= LEAST_ANSWERED)
    flagged &= complete[:, None]
    # An item counts only for those whose form had it. Totals are prorated over blanks, unless the blanks may be
    # items that were not given, as they may when an outside score stands in for the forms.
    prorated = responses.matched_on.from_items or responses.forms
    takers = groups["n_focal"] * (np.fmin(answered, 1) if prorated else 1)
    exposure = scored * final["n_focal"] / np.maximum(takers, 1)[:, None]
    points, (low, high) = np.zeros(len(flagged)), np.full((2, len(flagged)), np.nan)
    if flagged.any():
        points, low, high = _estimate(outcome, flagged, exposure, np.fmax(np.abs(groups["gap"]), 0))
    columns = {"points": np.where(complete, points, np.nan), "points_low": low, "points_high": high}
    return ScoreEffect({"n_flagged": n_flagged, **columns}, flagged, exposure)


def _estimate(outcome: Outcome, flagged: Bools, exposure: Floats, gap: Floats) -> Floats:
    """Return the points and their two limits: (3, comparison)."""
    final = outcome.columns
    loss = np.where(flagged, exposure * final["difference"], 0)
    rate = (exposure * final["points_per_logit"])[flagged]
    # (side, comparison) What adds up in full, and what adds up in squares.
    full, squares = np.zeros((2, len(loss))), (Z * EXTRAPOLATION_ERROR * gap) ** 2 * (loss**2).sum(1)

    def total(values: Floats) -> Floats:
        return values @ (flagged.nonzero()[0][:, None] == np.arange(len(loss)))

    for name, leverage in zip(EFFECTS, (rate, rate * final["focal_offset"][flagged]), strict=True):
        effect, se = final[name][flagged], final[f"{name}_se"][flagged]
        # The item's own interval is wider than Z errors under a design with few degrees of freedom.
        margin = leverage * (final[f"{name}_high"][flagged] - effect)
        own = np.minimum(final[f"{EFFECTS[name]}_variance"][flagged] / se**2, 1)
        further = _further(outcome, name, flagged) * [leverage * effect > 0, leverage * effect < 0]
        # The errors of barely flagged items all lean one way, and the link's error is the same for every item.
        full += total(2 * further * np.abs(margin))
        squares = squares + total(((1 - further) * margin) ** 2 * own) + total(margin * np.sqrt(1 - own)) ** 2
    below, above = np.where(flagged.any(1), full + np.sqrt(squares), np.nan)
    points, most = loss.sum(1), (flagged * exposure) @ outcome.job.start.responses.top
    return np.clip([points, points - below, points + above], -most, most)


def _further(outcome: Outcome, name: str, flagged: Bools) -> Floats:
    """Return by what share the picking lengthens each flagged item's interval for this effect, towards zero."""
    final, settings, stem = outcome.columns, outcome.job.settings, EFFECTS[name]
    effect, se = final[name][flagged], final[f"{name}_se"][flagged]
    p, deciding = (final[column][flagged] + 1e-300 for column in (f"{stem}_p", p_column(stem, settings)))
    # An adjusted p-value raises the bar.
    level = settings.alpha * (1 if name == "effect" else CROSSING_SHARE_OF_ALPHA) * p / deciding
    return reach_below(np.abs(effect / se), np.maximum(-ndtri(level / 2), ETS_MODERATE / se)) / Z - 1
