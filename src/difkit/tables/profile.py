"""Each group's total scores: by cell, and in the few sums from which reliability and the ability gap follow."""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.tables.counter import WEIGHTED, Counter


class TotalScores(NamedTuple):
    """Some groups' examinees by their score on the whole test. Arrays are (cell,), group after group."""

    # An index into the groups.
    group: Ints
    form: Ints
    weight: Floats
    # Points from 0 on the items answered, and the share of the form that those are.
    points: Ints
    answered: Floats
    # (group, form, category, item)
    item_counts: Floats
    # (comparison, 2) The reference and the focal group's index.
    pairs: Ints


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


def total_scores(counter: Counter) -> TotalScores:
    """Return the groups of the counter's comparisons, which must be matched on the test's own score."""
    grid, pairs = counter.grid, counter.comparisons.pairs
    labels = {label: place for place, label in enumerate(dict.fromkeys(pairs.ravel().tolist()))}
    everything = np.ones(len(grid.responses.items), bool).tobytes()
    tallies = counter.tallies([(label, everything) for label in labels])
    item_counts = counter.by_form(tallies)
    form, amount, points = grid.unpack(np.concatenate([tally.cells for tally in tallies]))
    answered = np.ones(len(points))
    if grid.responses.has_blanks:
        answered = np.maximum(amount, 1) / np.maximum(item_counts.any((0, 2)) @ grid.units, 1)[form]
    group = np.arange(len(labels)).repeat([len(tally.cells) for tally in tallies])
    weight = np.concatenate([tally.sizes[:, WEIGHTED] for tally in tallies])
    paired = np.array([[labels[label] for label in pair] for pair in pairs.tolist()])
    return TotalScores(group, form, weight, points, answered, item_counts, paired)


def profile(counter: Counter) -> Profile:
    """Return the sums for the counter's comparisons."""
    group, form, weight, points, answered, item_counts, pairs = total_scores(counter)
    groups, forms = item_counts.shape[:2]
    score, slot = points / answered, group * forms + form

    def add(values: Floats | int) -> Floats:
        sums: Array = np.bincount(slot, weight * values, groups * forms)
        return sums.reshape(-1, forms)[pairs]

    return Profile(add(1), add(score), add(score**2), add(answered), add(1 / answered), item_counts[pairs])
