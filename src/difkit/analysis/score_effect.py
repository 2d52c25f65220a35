"""What the flagged items together do to the total score.

Each item's `difference` is what the focal group would gain on it with the reference group's curve. The items'
errors share a part, from misjudging the gap in ability. The unflagged items show that part, and it is taken out of
the sum. A flagged item was also picked for its size, which overstates it, so the interval is widened to hold the one
that allows for the picking. That one's own centre is no use: it drops to zero for any item that is barely flagged.
"""

from typing import NamedTuple

import numpy as np

from difkit.analysis.engine import Outcome
from difkit.analysis.stage import p_column
from difkit.arrays import Bools, Floats
from difkit.methods.classes import ETS_MODERATE, A
from difkit.methods.distributions import CONFIDENCE, critical_value
from difkit.methods.method import Columns
from difkit.methods.selection import selected_limits

_Z = critical_value((1 - CONFIDENCE) / 2)


class ScoreEffect(NamedTuple):
    # A value for each comparison.
    columns: Columns
    # (comparison, item) The flagged items that have an estimate, and the focal group's loss on each of them.
    flagged: Bools
    loss: Floats
    # (comparison, item) How much each item counts in the focal group's mean total.
    exposure: Floats


def score_effect(outcome: Outcome, groups: Columns) -> ScoreEffect:
    """Return the points that flagged items cost the focal group. `groups` is from `describe_groups`."""
    final = outcome.final
    n_flagged, known = (final["severity"] > A).sum(1), np.isfinite(final["difference_se"] + final["_slope"])
    flagged = (final["severity"] > A) & known
    # Totals are prorated over blanks, and an item counts only for those whose form had it.
    answered = groups["n_focal"] * (1 - np.nan_to_num(groups["blank_rate_focal"]))
    exposure = final["n_focal"] / np.maximum(answered, 1)[:, None]
    loss, (low, high) = np.zeros(flagged.shape), np.full((2, len(flagged)), np.nan)
    if flagged.any():
        loss, low, high = _estimate(outcome, flagged, known & ~flagged & outcome.start.anchors, exposure)
    # Without an estimate for every flagged item, or with no item judged, a total would mislead.
    complete = (flagged.sum(1) == n_flagged) & known.any(1)
    points = np.where(complete, np.vecdot(exposure, loss), np.nan)
    columns = {
        "n_flagged": n_flagged,
        "points": points,
        "points_low": points - low,
        "points_high": points + high,
    }
    return ScoreEffect(columns, flagged & complete[:, None], loss, exposure)


def _estimate(
    outcome: Outcome, flagged: Bools, fair: Bools, exposure: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each item's loss, and how far the interval of their total reaches below and above it."""
    final = outcome.final
    difference, se, slope = np.where(
        flagged | fair, [final[n] for n in ("difference", "difference_se", "_slope")], 0
    )
    # An error in the ability gap moves every item in proportion to its slope.
    fair_slope = np.vecdot(fair, slope)
    scale = np.divide(1, fair_slope, out=np.zeros(len(fair)), where=fair_slope > 0)
    gap_error, gap_variance = np.vecdot(fair, difference) * scale, np.vecdot(fair, se**2) * scale**2

    loss = (difference - slope * gap_error[:, None]) * flagged
    # The usual limits and those that allow for picking, as points from the estimate: (2, 3, comparison, item).
    limits = np.zeros((2, 3, *flagged.shape))
    limits[..., flagged] = _limits(outcome, flagged) * (se * exposure)[flagged]
    # Unequal arms are combined side by side, as in Zou and Donner (2008).
    centre, arms = limits[:, 1].sum(-1), np.abs(limits[:, ::2] - limits[:, 1:2])
    shared = _Z**2 * np.vecdot(flagged * exposure, slope) ** 2 * gap_variance
    # With no fair item to show the shared error, the items' errors are taken as all one.
    reach = np.where(fair_slope > 0, np.sqrt(np.vecdot(arms, arms) + shared), arms.sum(-1))
    below, above = np.where(flagged.any(1), [reach[:, 0] - centre, reach[:, 1] + centre], np.nan).max(1)
    return loss, below, above


def _limits(outcome: Outcome, flagged: Bools) -> Floats:
    """Return the flagged items' lower limits, centres and upper limits in standard errors: (2, 3, item)."""
    final, settings = outcome.final, outcome.settings
    effect, se = final["effect"][flagged], final["effect_se"][flagged]
    p, deciding = (
        np.maximum(final[name][flagged], 1e-300) for name in ("effect_p", p_column("effect", settings))
    )
    threshold = np.maximum(critical_value(settings.alpha / 2 * p / deciding), ETS_MODERATE / se)
    limits = selected_limits(np.abs(effect / se), threshold)
    # The item's own interval is wider than _Z under a design with few degrees of freedom.
    margin = (final["effect_high"][flagged] - effect) / se
    return np.array([np.outer([-1, 0, 1], margin), np.where(effect > 0, limits, -limits[::-1]) * margin / _Z])
