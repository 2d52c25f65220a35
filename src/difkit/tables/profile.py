"""Each group's total scores in a few sums, from which reliability and the ability gap follow."""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.tables.counter import WEIGHTED, Counter
from difkit.tables.matching import counts_by_form


class Profile(NamedTuple):
    """Weighted sums over a group's examinees, shaped (comparison, group, form)."""

    weight: Floats
    # The total score, prorated to the items of the examinee's form, and its square.
    total: Floats
    squares: Floats
    # The share of the form's items answered, and its reciprocal.
    answered: Floats
    shortness: Floats
    # (comparison, group, form, category, item)
    item_counts: Floats


def profile(counter: Counter, pairs: Ints) -> Profile:
    """Return the sums for these pairs of labels."""
    grid, forms = counter.grid, counter.grid.shape[0]
    labels = {label: place for place, label in enumerate(dict.fromkeys(pairs.ravel().tolist()))}
    everything = np.ones(len(grid.responses.items), bool).tobytes()
    tallies = counter.tallies([(label, everything) for label in labels])
    item_counts = counts_by_form(tallies, grid)
    form, amount, level = grid.unpack(np.concatenate([tally.cells for tally in tallies]))
    answered = np.ones(len(level))
    if grid.shape[1] > 1:
        answered = np.maximum(amount, 1) / np.maximum(item_counts.any((0, 2)) @ grid.units, 1)[form]
    score, weight = level / answered, np.concatenate([tally.sizes[:, WEIGHTED] for tally in tallies])
    owner = np.arange(len(labels)).repeat([len(tally.cells) for tally in tallies]) * forms + form
    paired = np.array([[labels[label] for label in pair] for pair in pairs.tolist()])

    def add(values: Floats | int) -> Floats:
        return np.bincount(owner, weight * values, len(labels) * forms).reshape(-1, forms)[paired]

    return Profile(add(1), add(score), add(score**2), add(answered), add(1 / answered), item_counts[paired])
