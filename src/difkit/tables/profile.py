"""Each group's matching scores in a few sums, from which reliability and the ability gap follow."""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Floats
from difkit.tables.counter import HEADS, WEIGHTED, Counter
from difkit.tables.matching import counts_by_form


class Profile(NamedTuple):
    """Weighted sums over each label's examinees, shaped (label, form)."""

    heads: Floats
    weight: Floats
    # The score X, prorated to the items of the examinee's form, and its square.
    total: Floats
    squares: Floats
    # The share of the form's items answered, and its reciprocal.
    answered: Floats
    shortness: Floats
    # (label, form, category, item)
    item_counts: Floats


def profile(counter: Counter, labels: list[int]) -> Profile:
    """Return the sums for these labels, on all items, or on the outside score if there is one."""
    grid = counter.grid
    responses, forms = grid.responses, grid.shape[0]
    everything = np.ones(len(responses.items), bool).tobytes()
    tallies = counter.tallies([(label, everything) for label in labels])
    item_counts = counts_by_form(tallies, grid)
    sizes = np.concatenate([tally.sizes for tally in tallies])
    form, amount, level = grid.unpack(np.concatenate([tally.cells for tally in tallies]))
    answered, score = np.ones(len(level)), grid.match_values[level] if responses.has_match else level
    if grid.shape[1] > 1:
        answered = np.maximum(amount, 1) / np.maximum(item_counts.any((0, 2)) @ grid.units, 1)[form]
    score = score / answered
    place = np.arange(len(labels)).repeat([len(tally.cells) for tally in tallies]) * forms + form
    weight = sizes[:, WEIGHTED]
    heads = sizes[:, HEADS] if responses.survey else weight
    sums = (heads, weight, weight * score, weight * score**2, weight * answered, weight / answered)
    return Profile(
        *(np.bincount(place, s, len(labels) * forms).reshape(-1, forms) for s in sums), item_counts
    )  # type: ignore[call-arg]
