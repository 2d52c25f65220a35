"""Whether the data can say which items are fair. The link follows the majority, so there must be one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from difkit.analysis.verdict.linking import FEWEST_LINKED, LEAST_STEEPNESS, TOLERANCE, Linked
from difkit.arrays import Bools, Floats, Ints, row_starts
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
    effects, variance = (values[doubtful].swapaxes(1, 2) for values in (linked.effects, linked.own_variance))
    uppers, ties = _two_sets(effects, variance, slope[:, None], inside[:, None])
    upper = np.where(ties[:, 1] & ~ties[:, 0], uppers[:, 1], uppers[:, 0])
    # Set 1 is the one with the first item, so that swapping the groups changes nothing.
    first = upper[np.arange(len(upper)), inside.argmax(1), None]
    withheld = ties[:, 0] | ties[:, 1] | outvoted[doubtful, None]
    sets[doubtful] = np.where(withheld & inside, 1 + (upper != first), -1)
    return sets


def leaning_clusters(linked: Linked, flagged: Bools, clusters: Sequence[Bools]) -> Ints:
    """Return each item's set where a flag is owed to the lean of a whole cluster of items; otherwise -1.

    A cluster measures something of its own, on which the groups may really differ. Its items then all lean one way,
    and being fewer than the rest does not make them unfair. `flagged` are the flags for uniform DIF.
    """
    sets = np.full(flagged.shape, -1)
    for row in np.flatnonzero(flagged.any(1)):
        members, effects = linked.members[row], linked.effects[row, :, 0]
        variance = linked.own_variance[row, :, 0] + linked.link_variance[row, :, 0]
        parts = [c & members for c in clusters if FEWEST_LINKED <= (c & members).sum() < members.sum()]
        owed = [_owed_to_lean(effects[part], variance[part], flagged[row, part]) for part in parts]
        if any(owed):
            apart = parts[np.argmax(owed)]
            sets[row, members] = 1 + (apart != apart[members.argmax()])[members]
    return sets


def _owed_to_lean(effects: Floats, variance: Floats, flagged: Bools) -> int:
    """Count the flags that would go with the cluster's median effect, provided that its other half leans too."""
    centre = float(np.median(effects))
    leaning = effects * np.sign(centre)
    lesser = np.sort(leaning)[: (len(effects) + 1) // 2]
    if lesser.mean() < np.sqrt(variance.mean() / len(lesser)):
        return 0
    return int((flagged & (leaning - abs(centre) < ETS_MODERATE)).sum())


def anchors_agreeing(linked: Linked, steepness: Floats, flags: Bools) -> tuple[Ints, Ints]:
    """Return how many other items were each taken alone as a flagged item's anchor, and how many uphold the flag.

    One upholds it if the effect that was flagged, `flags` (comparison, item, 2), stays moderate and keeps its sign.
    """
    tried, agreeing = np.full((2, *steepness.shape), -1)
    members = linked.members & (steepness > LEAST_STEEPNESS)
    short = members.any(1) & (linked.members.sum(1) <= SHORT_SCALE)
    if short.any():
        comparison, item = (flags.any(-1) & short[:, None]).nonzero()
        others = members[comparison] & (np.arange(members.shape[1]) != item[:, None])
        ratio = steepness[comparison, item, None] / np.where(others, steepness[comparison], 1)
        own = linked.effects[comparison, item][:, None]
        holds = (own - ratio[..., None] * linked.effects[comparison]) * np.sign(own) >= ETS_MODERATE
        upheld = (holds & flags[comparison, item][:, None]).any(-1) & others
        tried[comparison, item], agreeing[comparison, item] = others.sum(1), upheld.sum(1)
    return tried, agreeing


def _two_sets(effects: Floats, variance: Floats, steepness: Floats, members: Bools) -> tuple[Bools, Bools]:
    """Cut the items in two by the gap that each implies. Return the upper set, and whether the two tie.

    Arrays are (comparison, 2, item), and whether they tie is (comparison, 2, 1).
    """

    def total(one: Floats, other: Floats | Bools) -> Floats:
        return np.vecdot(one, other)[..., None]

    gap, noise = np.where(members, effects / steepness, 0), np.where(members, variance, 1) / steepness**2
    weight, count = members / (noise + (TOLERANCE / steepness) ** 2), members.sum(-1, keepdims=True)
    weight /= weight.sum(-1, keepdims=True)
    gap -= total(weight, gap)

    # The cut that leaves the least variance within the sets.
    first = row_starts(gap)
    order = first + gap.argsort()
    below, summed = weight.take(order).cumsum(-1), (weight * gap).take(order).cumsum(-1)
    between = summed**2 / np.maximum(below * (1 - below), 1e-9)
    best = first + between.argmax(-1, keepdims=True)
    share, summed = below.take(best), summed.take(best)
    low, high = summed / np.maximum(share, 1e-9), -summed / np.maximum(1 - share, 1e-9)

    within = (total(weight, gap**2) - between.take(best)) * count / (count - 2)
    sd, apart = np.sqrt(np.maximum(within, total(weight, noise))), high - low
    # An item that fits both sets counts for each in part.
    upper = expit(((gap - low) ** 2 - (gap - high) ** 2) / noise / 2)
    even = np.abs(total(upper, members) / count - 1 / 2) <= 1 / 2 - EVEN_SHARE
    moderate = apart * total(steepness, members) / count >= ETS_MODERATE
    return upper > 1 / 2, even & moderate & (apart > SEPARATION * sd)
