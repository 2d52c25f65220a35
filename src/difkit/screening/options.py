"""How often each raw answer was chosen, by low and by high scorers."""

from collections.abc import Iterator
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


def option_shares(responses: Responses) -> Iterator[dict[str, object]]:
    """Yield a row for each item and answer, with its share of the answers of all, low and high scorers."""
    heads, weight = _by_third(responses)
    for item, name in enumerate(responses.items):
        answered, in_third = heads[..., item].sum(axis=1), weight[..., item].sum(axis=1)
        if answered.sum() < FEWEST:
            continue
        # Any two thirds would give the other away.
        split = not ((answered > 0) & (answered < FEWEST)).any()
        by_option = heads[..., item].sum(axis=0)
        for option, keyed, places in shown_options(responses, item, by_option):
            chosen = weight[:, places, item].sum(axis=1)
            low, _, high = ratio(chosen, in_third * split)
            shares = {"share": chosen.sum() / in_third.sum(), "share_low": low, "share_high": high}
            yield {"item": name, "option": option, "keyed": keyed, "n": by_option[places].sum(), **shares}


def _by_third(responses: Responses) -> tuple[Array, Array]:
    """Return the answers (third, option, item) in heads and in weight, from the lowest scorers to the highest.

    Equal scores stay together, in the third that holds their middle rank.
    """
    counted = sums.add_up(in_threads(partial(_by_score, responses), slabs(responses)))
    assert counted is not None
    _, sizes, n, chosen = counted
    middle_rank = (sizes.cumsum() - sizes / 2) / sizes.sum()
    thirds = middle_rank < 1 / 3, (middle_rank >= 1 / 3) & (middle_rank <= 2 / 3), middle_rank > 2 / 3
    heads, weight = (np.array([by_score[third].sum(axis=0) for third in thirds]) for by_score in (n, chosen))
    return heads, weight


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
    scored = responses.operational
    share, points = np.nan_to_num(share_of_points(slab, responses.top, scored)), responses.top[scored].sum()
    total = np.rint(share * points).astype(np.min_scalar_type(points))
    order, starts = sums.runs(total)
    options = max(map(len, responses.options))
    n = sums.count_categories(slab.answers, order, starts, range(options))
    chosen: Array = n
    if slab.weight is not None:
        weighed = sums.weigh_categories(slab.answers, order, starts, range(options), slab.weight[:, None])
        chosen = weighed[..., 0]
    return total[order[starts]], np.add.reduceat(slab.weights_or_ones[order], starts), n, chosen
