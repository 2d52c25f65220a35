"""Sum the rows of a matrix by a key. This is the only work that grows with examinees times items."""

from collections.abc import Sequence

import numpy as np

from difkit.arrays import Array, Floats, Ints

_BYTES_IN_WORD = 8
_MOST_IN_BYTE = 255


def row_sums(values: Array, weights: Array | None, most: int) -> Ints:
    """Sum each row of uint8 `values`, times `weights` (a row, or a matrix), given that no sum exceeds `most`.

    einsum in the narrowest type that holds the sum is four times faster than `sum(axis=1)`.
    """
    kind = np.min_scalar_type(most)
    if weights is None:
        return np.einsum("ij->i", values, dtype=kind)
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


def count_categories(scores: Array, order: Ints, starts: Ints, categories: int, has_blanks: bool) -> Ints:
    """Return how often each item got each score in each run: (run, category, item).

    Eight items are added at once, as the bytes of one 64-bit word. Long runs are cut into pieces of 255 rows,
    so that no byte carries into the next.
    """
    examinees, items = scores.shape
    cuts = np.zeros(examinees, bool)
    cuts[starts] = cuts[::_MOST_IN_BYTE] = True
    pieces = cuts.nonzero()[0]
    first = pieces.searchsorted(starts)
    later = np.delete(np.arange(len(pieces)), first)
    owner = first.searchsorted(later) - 1
    owner_starts = run_starts(owner)

    padded = np.empty((examinees, -(-items // _BYTES_IN_WORD) * _BYTES_IN_WORD), np.uint8)
    padded[:, items:] = 0
    padded[:, :items] = scores.view(np.uint8).take(order, axis=0)
    counts = np.empty((len(starts), categories, items), np.int32)
    for category in range(0 if has_blanks else 1, categories):
        marks = padded if categories == 2 and not has_blanks else padded == category
        sums = np.add.reduceat(marks.view(np.uint64), pieces).view(np.uint8)[:, :items]
        counts[:, category] = sums[first]
        if len(later):
            counts[owner[owner_starts], category] += np.add.reduceat(
                sums[later], owner_starts, dtype=np.int32
            )
    if not has_blanks:
        sizes = run_lengths(starts, examinees).astype(np.int32)
        counts[:, 0] = sizes[:, None] - (counts[:, 1] if categories == 2 else counts[:, 1:].sum(1))
    return counts


def weigh_categories(scores: Array, order: Ints, starts: Ints, categories: int, weights: Floats) -> Floats:
    """Return the same counts under each column of `weights`: (run, category, item, weight)."""
    lengths = run_lengths(starts, len(scores))
    sums = np.empty((len(starts), categories, scores.shape[1], weights.shape[1]))
    # Runs of one length make one stack of matrix products.
    for length in np.unique(lengths):
        which = (lengths == length).nonzero()[0]
        members = order[starts[which, None] + np.arange(length)]
        answers, weighed = scores[members].swapaxes(1, 2), weights[members]
        for category in range(categories):
            sums[which, category] = (answers == category).astype(float) @ weighed
    return sums


def run_lengths(starts: Ints, total: int) -> Ints:
    """Return the length of each run."""
    return np.concatenate([starts[1:], [total]]) - starts


def add_by_key(parts: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Add up parts that are each (sorted distinct keys, arrays with a row for each key)."""
    if len(parts) == 1:
        return parts[0]
    keys = np.sort(np.concatenate([part[0] for part in parts]))
    keys = keys[run_starts(keys)]
    totals = [np.zeros((len(keys), *values.shape[1:]), values.dtype) for values in parts[0][1:]]
    for part_keys, *arrays in parts:
        where = keys.searchsorted(part_keys)
        for total, values in zip(totals, arrays, strict=True):
            total[where] += values
    return keys, *totals
