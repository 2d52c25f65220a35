"""Whether the data can say which items are fair. The link follows the majority, so there must be one."""

import numpy as np
from scipy.special import expit

from difkit.analysis.verdict.linking import LEAST_STEEPNESS, TOLERANCE, Linked
from difkit.arrays import Bools, Floats, Ints
from difkit.methods.classes import ETS_MODERATE

# Two sets tie if the smaller has this share of the items, and their centres are this many SDs apart. Cutting one
# normal spread of effects in half leaves the halves 2.7 SDs apart.
EVEN_SHARE = 0.45
SEPARATION = 3.5
FEWEST_IN_TIE = 4
# Between countries half the items can differ, all round one centre. From this share on there is no centre to trust.
MOST_FLAGGED = 0.66
# A scale of up to this many items is short enough for single items to sway the link.
SHORT_SCALE = 12


def agreeing_sets(linked: Linked, steepness: Floats, flagged: Bools) -> Ints:
    """Return each item's set, 1 or 2, in the comparisons that have no fair majority; otherwise -1.

    Either the items fall into two sets of about equal size that each agree among themselves, or few agree at all.
    """
    members = linked.members & (steepness > LEAST_STEEPNESS)
    sets = np.full(members.shape, -1)
    outvoted = (flagged & linked.members).sum(1) >= MOST_FLAGGED * linked.members.sum(1)
    # In a tie a good part of the items lie far from the link, wherever it has settled.
    far = ((np.abs(linked.effects) > ETS_MODERATE / 3) & members[..., None]).sum(1)
    doubtful = (4 * far >= members.sum(1, keepdims=True)).any(1) | outvoted
    doubtful &= members.sum(1) >= FEWEST_IN_TIE
    if not doubtful.any():
        return sets
    inside, slope = members[doubtful], np.where(members, steepness, 1)[doubtful]
    (upper, tied), (crossing_upper, crossing_tied) = (
        _two_sets(linked.effects[doubtful, :, kind], linked.own_variance[doubtful, :, kind], slope, inside)
        for kind in range(2)
    )
    upper = np.where((crossing_tied & ~tied)[:, None], crossing_upper, upper)
    # Set 1 is the one with the first item, so that swapping the groups changes nothing.
    first = np.take_along_axis(upper, inside.argmax(1)[:, None], 1)
    withheld = (tied | crossing_tied | outvoted[doubtful])[:, None]
    sets[doubtful] = np.where(withheld & inside, 1 + (upper != first), -1)
    return sets


def anchors_agreeing(linked: Linked, steepness: Floats, flags: Bools) -> tuple[Ints, Ints]:
    """Return how many other items were each taken alone as a flagged item's anchor, and how many uphold the flag.

    One upholds it if the effect that was flagged, `flags` (comparison, item, 2), stays moderate and keeps its sign.
    """
    tried, agreeing = np.full((2, *steepness.shape), -1)
    members = linked.members & (steepness > LEAST_STEEPNESS)
    short = members.any(1) & (linked.members.sum(1) <= SHORT_SCALE)
    comparison, item = (flags.any(-1) & short[:, None]).nonzero()
    if len(item):
        others = members[comparison] & (np.arange(members.shape[1]) != item[:, None])
        ratio = steepness[comparison, item, None] / np.where(others, steepness[comparison], 1)
        own = linked.effects[comparison, item][:, None]
        holds = (own - ratio[..., None] * linked.effects[comparison]) * np.sign(own) >= ETS_MODERATE
        upheld = (holds & flags[comparison, item][:, None]).any(-1) & others
        tried[comparison, item], agreeing[comparison, item] = others.sum(1), upheld.sum(1)
    return tried, agreeing


def _two_sets(effects: Floats, variance: Floats, steepness: Floats, members: Bools) -> tuple[Bools, Bools]:
    """Cut the items in two by the gap that each implies. Return the upper set, and whether the two tie."""
    gap, noise = np.where(members, effects / steepness, 0), np.where(members, variance, 1) / steepness**2
    weight, count = members / (noise + (TOLERANCE / steepness) ** 2), members.sum(1)
    weight /= weight.sum(1, keepdims=True)
    gap -= np.vecdot(weight, gap)[:, None]

    # The cut that leaves the least variance within the sets.
    order = gap.argsort(1)
    below, total = (np.take_along_axis(values, order, 1).cumsum(1) for values in (weight, weight * gap))
    between = total**2 / np.maximum(below * (1 - below), 1e-9)
    best = between.argmax(1)[:, None]
    share, total = (np.take_along_axis(values, best, 1) for values in (below, total))
    low, high = total / np.maximum(share, 1e-9), -total / np.maximum(1 - share, 1e-9)

    within = (np.vecdot(weight, gap**2) - between.max(1)) * count / (count - 2)
    sd, apart = np.sqrt(np.maximum(within, np.vecdot(weight, noise))), (high - low)[:, 0]
    # An item that fits both sets counts for each in part.
    upper = expit(((gap - low) ** 2 - (gap - high) ** 2) / noise / 2)
    even = np.abs(np.vecdot(upper, members) / count - 1 / 2) <= 1 / 2 - EVEN_SHARE
    moderate = apart * np.vecdot(steepness, members) / count >= ETS_MODERATE
    return upper > 1 / 2, even & moderate & (apart > SEPARATION * sd)
