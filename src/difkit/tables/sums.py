"""Sum the rows of a matrix by a key. This is the only work that grows with examinees times items."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from difkit.arrays import Array, Floats, Ints

_BYTES_IN_WORD = 8
_MOST_IN_BYTE = 255
# Sorted rows summed at a time: few enough to stay in the processor's cache.
_TILE_BYTES = 450_000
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
    cuts = np.zeros(examinees, bool)
    cuts[starts] = cuts[::_MOST_IN_BYTE] = True
    pieces = cuts.nonzero()[0]
    sums = _count_pieces(scores, order, pieces, counted)

    first = pieces.searchsorted(starts)
    counts = sums.take(first, axis=0)[..., :items].astype(np.int32)
    if len(pieces) > len(starts):
        cuts[starts] = False
        later = cuts[pieces].nonzero()[0]
        owner = first.searchsorted(later) - 1
        owners = run_starts(owner)
        counts[owner[owners]] += np.add.reduceat(sums[later, :, :items], owners, dtype=np.int32)
    return counts


def _count_pieces(scores: Array, order: Ints, pieces: Ints, categories: range) -> Array:
    """Return (piece, category, padded item) as bytes. Eight items are added at once, as one 64-bit word."""
    examinees, items = scores.shape
    words = -(-items // _BYTES_IN_WORD)
    rows = _MOST_IN_BYTE * max(1, _TILE_BYTES // (_MOST_IN_BYTE * words * _BYTES_IN_WORD))
    padded = np.zeros((min(rows, examinees), words * _BYTES_IN_WORD), np.int8)
    sums = np.empty((len(pieces), len(categories), words), np.uint64)
    edges = pieces.searchsorted(np.arange(0, examinees + rows, rows)).tolist()
    for start, (first, last) in zip(range(0, examinees, rows), pairwise(edges), strict=True):
        tile = padded[: examinees - start]
        tile[:, :items] = scores.take(order[start : start + rows], axis=0)
        for place, category in enumerate(categories):
            marks = tile if categories == range(1, 2) else tile == category
            sums[first:last, place] = np.add.reduceat(marks.view(np.uint64), pieces[first:last] - start)
    return sums.view(np.uint8)


def weigh_categories(scores: Array, order: Ints, starts: Ints, counted: range, weights: Floats) -> Floats:
    """Return the same counts under each column of `weights`: (run, category, item, weight)."""
    lengths, width = run_lengths(starts, len(scores)), len(counted) * scores.shape[1]
    sums = np.empty((len(starts), width, weights.shape[1]))
    categories = np.array(counted, scores.dtype)[:, None]
    # Runs of one length make one stack of matrix products.
    by_length, firsts = runs(lengths)
    for which in np.split(by_length, firsts[1:]):
        members = order.take(starts[which, None] + np.arange(lengths[which[0]]))
        answers = scores.take(members, axis=0)
        marks = answers if counted == range(1, 2) else answers[:, :, None] == categories
        marks = marks.reshape(*members.shape, width).astype(float)
        weighed = weights.take(members, axis=0)
        if weights.shape[1] > FEW_LAYERS:
            sums[which] = marks.swapaxes(1, 2) @ weighed
        else:
            # A product for each is then twice as quick as one for all.
            sums[which] = (weighed.swapaxes(1, 2)[:, :, None] @ marks[:, None])[:, :, 0].swapaxes(1, 2)
    return sums.reshape(len(starts), len(counted), scores.shape[1], -1)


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
