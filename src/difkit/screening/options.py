"""How often each raw answer was chosen, by low and by high scorers."""

from functools import partial

import numpy as np

from difkit.arrays import Array, Floats
from difkit.data.responses import Chunk, Responses
from difkit.screening.classical import ratio
from difkit.screening.impact import share_of_points
from difkit.screening.passes import slabs, weights
from difkit.tables import sums
from difkit.threads import in_threads


def option_shares(responses: Responses) -> dict[str, Array]:
    """Return a row for each item and answer, with its share of the answers of all, low and high scorers.

    Low and high are the bottom and top thirds by share of points. Equal scores stay together, in the third
    that holds their middle rank.
    """
    lengths = np.array([len(options) for options in responses.options])
    counted = sums.add_up(in_threads(partial(_by_score, responses), slabs(responses)))
    assert counted is not None
    _, sizes, n, chosen = counted
    middle_rank = (sizes.cumsum() - sizes / 2) / sizes.sum()
    item, option = np.nonzero(np.arange(lengths.max()) < lengths[:, None])

    def shares(by_score: Floats) -> Floats:
        weight = by_score.sum(axis=0)
        return ratio(weight, weight.sum(axis=0))[option, item]

    return {
        "item": np.array(responses.items, object)[item],
        "option": np.array([option for options in responses.options for option in options], object),
        "keyed": np.array([right for keyed in responses.keyed for right in keyed], bool),
        "n": n.sum(axis=0)[option, item],
        "share": shares(chosen),
        "share_low": shares(chosen[middle_rank < 1 / 3]),
        "share_high": shares(chosen[middle_rank > 2 / 3]),
    }


def _by_score(responses: Responses, slab: Chunk) -> tuple[Array, ...]:
    """Return the rounded, prorated totals that occur, their weights, and the answers in heads and in weight.

    The answers are shaped (total, option, item).
    """
    assert slab.answers is not None
    share = np.nan_to_num(share_of_points(slab, responses.top))
    total = np.rint(share * responses.top.sum()).astype(np.min_scalar_type(responses.top.sum()))
    order, starts = sums.runs(total)
    options = max(map(len, responses.options))
    n = sums.count_categories(slab.answers, order, starts, range(options))
    chosen: Array = n
    if slab.weight is not None:
        chosen = sums.weigh_categories(slab.answers, order, starts, options, slab.weight[:, None])[..., 0]
    return total[order[starts]], np.add.reduceat(weights(slab)[order], starts), n, chosen
