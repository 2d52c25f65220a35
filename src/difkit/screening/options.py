"""How often each raw answer was chosen, by low and by high scorers."""

from functools import partial

import numpy as np

from difkit.arrays import Array
from difkit.data.responses import Chunk, Responses
from difkit.disclosure.stragglers import FEWEST
from difkit.screening.classical import ratio
from difkit.screening.impact import share_of_points
from difkit.screening.passes import slabs
from difkit.tables import sums
from difkit.threads import in_threads

OTHER = "(other)"
_SHARES = ("share", "share_low", "share_high")


def option_shares(responses: Responses) -> dict[str, Array]:
    """Return a row for each item and answer, with its share of the answers of all, low and high scorers.

    Low and high are the bottom and top thirds by share of points. Equal scores stay together, in the third
    that holds their middle rank.
    """
    counted = sums.add_up(in_threads(partial(_by_score, responses), slabs(responses)))
    assert counted is not None
    _, sizes, n, chosen = counted
    middle_rank = (sizes.cumsum() - sizes / 2) / sizes.sum()
    thirds = middle_rank < 1 / 3, (middle_rank >= 1 / 3) & (middle_rank <= 2 / 3), middle_rank > 2 / 3
    # (third, option, item)
    heads, weight = (np.array([by_score[third].sum(axis=0) for third in thirds]) for by_score in (n, chosen))
    answered = heads.sum(axis=1)
    # Any two thirds would give the other away.
    split = ~((answered > 0) & (answered < FEWEST)).any(axis=0)
    whole = answered.sum(axis=0) >= FEWEST
    bases = np.array([weight.sum(axis=(0, 1)) * whole, *(weight[::2].sum(axis=1) * split)])
    rows = [
        (name, option, keyed, heads[:, places, item].sum(), item, weight[:, places, item].sum(axis=1))
        for item, name in enumerate(responses.items)
        if whole[item]
        for option, keyed, places in shown_options(responses, item, heads[..., item].sum(axis=0))
    ]
    if not rows:
        return {name: np.empty(0) for name in ("item", "option", "keyed", "n", *_SHARES)}
    names, options, keys, counts, items, by_third = (np.array(column) for column in zip(*rows, strict=True))
    shares = ratio(np.array([by_third.sum(axis=1), *by_third.T[::2]]), bases[:, items])
    return {"item": names, "option": options, "keyed": keys, "n": counts} | dict(
        zip(_SHARES, shares, strict=True)
    )


def shown_options(responses: Responses, item: int, heads: Array) -> list[tuple[str, bool, list[int]]]:
    """Return each option's text, whether it is right, and its places in `Responses.options`.

    Wrong answers that fewer than 5 gave count as one, since an answer of one's own says who one is.
    """
    shown, others = [], []
    for place, (option, keyed) in enumerate(zip(responses.options[item], responses.keyed[item], strict=True)):
        if keyed or (heads[place] >= FEWEST and option != OTHER):
            shown.append((option, keyed, [place]))
        elif heads[place]:
            others.append(place)
    return [*shown, (OTHER, False, others)] if others else shown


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
        weighed = sums.weigh_categories(slab.answers, order, starts, range(options), slab.weight[:, None])
        chosen = weighed[..., 0]
    return total[order[starts]], np.add.reduceat(slab.weights_or_ones[order], starts), n, chosen
