"""Sum the rows of a matrix by a key. This is the only work that grows with examinees times items."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.data.responses import BLANK

_MOST_IN_BYTE = 255
# Responses counted, or weighed, at a time: enough that threads seldom wait for Python, few enough for the cache.
_COUNTED_CELLS, _WEIGHED_CELLS = 600_000, 250_000
# Up to this many items, it is quicker to take them off the whole sum than to weigh every item.
_FEW_LEFT_OUT = 8
# More columns of weights than these are replicate weights.
FEW_LAYERS = 3
# Numbers in finished parts that may wait to be added up.
MOST_WAITING = 8_000_000


def row_sums(values: Array, weights: Array | None, most: int) -> Ints:
    """Sum each row of uint8 `values`, times `weights` (a row, or a matrix), given that no sum exceeds `most`.

    einsum in the narrowest type that holds the sum is four times faster than `sum(axis=1)`.
    """
    kind = np.min_scalar_type(most)
    if weights is None:
        return np.einsum("ij->i", values, dtype=kind)
    if weights.ndim == 1 and np.count_nonzero(weights != 1) <= _FEW_LEFT_OUT and weights.max() == 1:
        # Any overflow in the whole sum is undone here.
        total = row_sums(values, None, most)
        for column in (weights == 0).nonzero()[0].tolist():
            total -= values[:, column]
        return total
    return np.einsum("ij,j->i" if weights.ndim == 1 else "ij,ij->i", values, weights, dtype=kind)


def runs(keys: Ints) -> tuple[Ints, Ints]:
    """Return the order that sorts `keys`, and where each run of equal keys starts in that order."""
    # NumPy's stable sort is a radix sort for keys of up to 16 bits.
    order = keys.argsort(kind="stable" if keys.itemsize <= 2 else None)
    return order, run_starts(keys.take(order))


def run_starts(ordered: Array) -> Ints:
    """Return where each run of equal values starts."""
    first = np.empty(len(ordered), bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first.nonzero()[0]


def count_categories(scores: Array, order: Ints, starts: Ints, counted: range) -> Ints:
    """Return how often each item got each of these scores in each run: (run, category, item).

    Long runs are cut into pieces of 255 rows, whose counts fit in a byte.
    """
    examinees, items = scores.shape
    cuts = (run_lengths(starts, examinees) - 1) // _MOST_IN_BYTE
    # Each run's first piece, and then the later pieces of the long ones.
    long = cuts.nonzero()[0]
    owner = long.repeat(cuts[long])
    later = starts[owner] + _MOST_IN_BYTE * (1 + np.arange(len(owner)) - owner.searchsorted(owner))
    ends = np.append(starts[1:], examinees)
    pieces = np.concatenate([starts, later])
    lengths = np.minimum(np.concatenate([ends, ends[owner]]) - pieces, _MOST_IN_BYTE)

    sums = np.empty((len(pieces), len(counted), items), np.uint8)
    for which, members, padding in _stacks(order, pieces, lengths, _COUNTED_CELLS // items):
        tile = scores.take(members.T, axis=0)
        tile[padding[::-1]] = 0 if counted.start else BLANK
        for place, category in enumerate(counted):
            marks = tile if counted == range(1, 2) else tile == category
            sums[which, place] = np.add.reduce(marks.view(np.uint8), axis=0, dtype=np.uint8)
    counts = sums[: len(starts)].astype(np.int32)
    if len(long):
        counts[long] += np.add.reduceat(sums[len(starts) :], owner.searchsorted(long), dtype=np.int32)
    return counts


def weigh_categories(scores: Array, order: Ints, starts: Ints, counted: range, weights: Floats) -> Floats:
    """Return the same counts under each column of `weights`: (run, category, item, weight)."""
    lengths, width = run_lengths(starts, len(scores)), len(counted) * scores.shape[1]
    sums = np.empty((len(starts), width, weights.shape[1]))
    categories = np.array(counted, scores.dtype)[:, None]
    for which, members, padding in _stacks(
        order, starts, lengths, _WEIGHED_CELLS // (width + weights.shape[1])
    ):
        answers, weighed = scores.take(members, axis=0), weights.take(members, axis=0)
        weighed[padding] = 0
        marks = answers if counted == range(1, 2) else answers[:, :, None] == categories
        marks = marks.reshape(*members.shape, width).astype(float)
        if weights.shape[1] > FEW_LAYERS:
            sums[which] = marks.swapaxes(1, 2) @ weighed
        else:
            # A product for each is then twice as quick as one for all.
            sums[which] = (weighed.swapaxes(1, 2)[:, :, None] @ marks[:, None])[:, :, 0].swapaxes(1, 2)
    return sums.reshape(len(starts), len(counted), scores.shape[1], -1)


def _stacks(
    order: Ints, starts: Ints, lengths: Ints, rows: int
) -> Iterator[tuple[Ints, Ints, tuple[Ints, Ints]]]:
    """Yield runs of like length, about so many `rows` at a time, so that one call can add up all of them.

    Each stack is (its runs; their members (run, place), padded to the longest; the indices of the padding).
    """
    by_length, done = (-lengths).argsort(), 0
    starts, lengths = starts[by_length, None], lengths[by_length, None]
    while done < len(starts):
        places = np.arange(lengths[done, 0])
        some = slice(done, done + max(1, rows // len(places)))
        members = order.take(starts[some] + places, mode="clip")
        yield by_length[some], members, np.divmod(np.flatnonzero(places >= lengths[some]), len(places))
        done = some.stop


def run_lengths(starts: Ints, total: int) -> Ints:
    """Return the length of each run."""
    return np.concatenate([starts[1:], [total]]) - starts


def add_up(parts: Iterable[tuple[Array, ...]]) -> tuple[Array, ...] | None:
    """Add up a stream of parts that are each (sorted distinct keys, arrays with a row for each key)."""
    waiting, room = [], MOST_WAITING
    for part in parts:
        waiting.append(part)
        room -= part[-1].size
        if room < 0:
            waiting = [_add_by_key(waiting)]
            room = max(MOST_WAITING, waiting[0][-1].size)
    return _add_by_key(waiting) if waiting else None


def _add_by_key(parts: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    if len(parts) == 1:
        return parts[0]
    keys = np.sort(np.concatenate([part[0] for part in parts]))
    keys = keys[run_starts(keys)]
    totals = [np.zeros((len(keys), *values.shape[1:]), values.dtype) for values in parts[0][1:]]
    seen = np.zeros(len(keys), bool)
    for part_keys, *arrays in parts:
        where = keys.searchsorted(part_keys)
        again = seen[where].nonzero()[0]
        seen[where] = True
        for total, values in zip(totals, arrays, strict=True):
            if 2 * len(again) > len(where):
                total[where] += values
            else:
                # In a file that is sorted by group, most keys are new.
                before = total[where[again]]
                total[where] = values
                total[where[again]] += before
    return keys, *totals


def item_moments(counts: Floats) -> tuple[Floats, Floats]:
    """Return each item's (examinees, sum of squared deviations) from counts (..., category, item)."""
    scores = np.arange(counts.shape[-2], dtype=float)
    examinees = counts.sum(-2)
    return examinees, scores**2 @ counts - (scores @ counts) ** 2 / np.where(examinees > 0, examinees, 1)
