"""How often each raw answer was chosen, by low and by high scorers."""

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.data.responses import BLANK, Chunk, Responses
from difkit.screening.classical import ratio
from difkit.screening.impact import share_of_points
from difkit.screening.passes import EVERYONE, Subgroup, Sums, add_up, weights

LOW, MIDDLE, HIGH = range(3)


def option_shares(responses: Responses) -> dict[str, Array]:
    """Return a row for each item and answer, with its share of the answers of all, low and high scorers.

    Low and high are the bottom and top thirds by share of points. Equal scores stay together, in the third
    that holds their middle rank.
    """
    thirds = _thirds(responses)
    lengths = np.array([len(options) for options in responses.options])
    # Each item has one slot for blanks, and then one for each answer.
    blank_slots, slots = (lengths + 1).cumsum() - lengths - 1, int((lengths + 1).sum())

    def work(_: Subgroup, block: Chunk) -> Sums:
        assert block.answers is not None
        third = thirds[_level(block, responses), None]
        cells = (block.answers + (blank_slots - BLANK) + slots * third).ravel()
        n = weight = np.bincount(cells, minlength=3 * slots)
        if block.weight is not None:
            weight = np.bincount(cells, block.weight.repeat(len(lengths)), 3 * slots)
        return {"n": n, "weight": weight}

    sums = add_up(responses, [EVERYONE], work, "Options")[EVERYONE]
    n, weight = (np.delete(sums[name].reshape(3, -1), blank_slots, axis=1) for name in ("n", "weight"))
    item = np.arange(len(lengths)).repeat(lengths)

    def shares(chosen: Floats) -> Floats:
        return ratio(chosen, np.bincount(item, chosen)[item])

    return {
        "item": np.array(responses.items, object)[item],
        "option": np.array([option for options in responses.options for option in options], object),
        "keyed": np.array([right for keyed in responses.keyed for right in keyed], bool),
        "n": n.sum(axis=0),
        "share": shares(weight.sum(axis=0)),
        "share_low": shares(weight[LOW]),
        "share_high": shares(weight[HIGH]),
    }


def _level(block: Chunk, responses: Responses) -> Ints:
    """Return the total score, prorated to the whole test and rounded."""
    share = np.nan_to_num(share_of_points(block, responses.top))
    return np.rint(share * responses.top.sum()).astype(np.intp)


def _thirds(responses: Responses) -> Ints:
    def work(_: Subgroup, block: Chunk) -> Sums:
        return {"weight": np.bincount(_level(block, responses), weights(block), responses.top.sum() + 1)}

    weight = add_up(responses, [EVERYONE], work, "Options")[EVERYONE]["weight"]
    middle_rank = (weight.cumsum() - weight / 2) / weight.sum()
    return MIDDLE - (middle_rank < 1 / 3) + (middle_rank > 2 / 3)
