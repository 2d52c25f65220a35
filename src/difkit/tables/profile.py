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
    # The items that the form has in the total.
    length: Ints
    # (group,) The examinees who have a total, unweighted.
    heads: Array
    # (group, form, category, item) Zero for the items outside the total.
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
    # (comparison, group) Examinees, unweighted.
    heads: Ints


def total_scores(counter: Counter) -> TotalScores:
    """Return the groups of the counter's comparisons, which must be matched on the test's own score.

    A group is listed once for each set of items that it is scored on.
    """
    grid, each = counter.grid, zip(counter.comparisons.pairs.tolist(), counter.scored, strict=True)
    requests = [(label, scored.tobytes()) for pair, scored in each for label in pair]
    places = {request: place for place, request in enumerate(dict.fromkeys(requests))}
    tallies = counter.tallies(list(places))
    scored = np.array([np.frombuffer(items, bool) for _, items in places])
    item_counts = counter.by_form(tallies)
    on_form = item_counts.any((0, 2)) & scored[:, None]
    item_counts *= scored[:, None, None]

    group = np.arange(len(places)).repeat([len(tally.cells) for tally in tallies])
    form, amount, points = grid.unpack(np.concatenate([tally.cells for tally in tallies]))
    sizes, answered = np.concatenate([tally.sizes for tally in tallies]), np.ones(len(points))
    if grid.responses.has_blanks:
        answered = np.maximum(amount, 1) / np.maximum(on_form @ grid.units, 1)[group, form]
        # Whoever answered only items outside the total has none.
        sizes = sizes * (amount > 0)[:, None]
    paired = np.array([places[request] for request in requests]).reshape(-1, 2)
    heads, length = np.bincount(group, sizes[:, counter.heads], len(places)), on_form.sum(-1)[group, form]
    return TotalScores(group, form, sizes[:, WEIGHTED], points, answered, length, heads, item_counts, paired)


def profile(counter: Counter) -> Profile:
    """Return the sums for the counter's comparisons."""
    group, form, weight, points, answered, _, heads, item_counts, pairs = total_scores(counter)
    groups, forms = item_counts.shape[:2]
    score, slot = points / answered, group * forms + form

    def add(values: Floats | int) -> Floats:
        sums: Array = np.bincount(slot, weight * values, groups * forms)
        return sums.reshape(-1, forms)[pairs]

    sums = add(1), add(score), add(score**2), add(answered), add(1 / answered)
    return Profile(*sums, item_counts[pairs], heads[pairs].round().astype(int))
