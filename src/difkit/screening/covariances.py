"""Covariances of item pairs among examinees of equal score, on which DETECT and DIMTEST both rest."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from difkit.arrays import Array, Floats


def conditional_covariances(scores: Array, min_cell: int = 2) -> Floats:
    """Return the (item, item) conditional covariances of complete 0/1 `scores`, with 0 on the diagonal.

    Each is the mean of two estimates (Zhang & Stout 1999): within groups of equal total score, which is
    biased down, and within groups of equal total without the pair, which is biased up. A group counts by
    its size, and not at all if it has fewer than `min_cell` examinees.
    """
    n_items = scores.shape[1]
    given_total, given_rest, kept_rest = np.zeros((3, n_items, n_items))
    kept_total = 0
    # Examinees with a rest score of r have a total of r (neither item right), r + 1 (one) or r + 2 (both).
    neither = next_neither = only_first = np.zeros((n_items, n_items))
    for size, both in chain(_tables_by_total(scores), [(0, np.zeros((n_items, n_items)))] * 2):
        right = both.diagonal()
        if size >= min_cell:
            given_total += both - np.outer(right, right / size)
            kept_total += size
        first_right = both + only_first
        rest_size = first_right + only_first.T + neither
        kept = rest_size >= min_cell
        given_rest += kept * (both - first_right * first_right.T / np.maximum(rest_size, 1))
        kept_rest += kept * rest_size
        only_first = right[:, None] - both
        neither, next_neither = next_neither, (size - right) - only_first
    covariances = (given_total / max(kept_total, 1) + given_rest / np.maximum(kept_rest, 1)) / 2
    np.fill_diagonal(covariances, 0)
    return (covariances + covariances.T) / 2


def _tables_by_total(scores: Array) -> Iterator[tuple[int, Floats]]:
    """Yield, for each total score in turn, how many have it and how many of them got each pair right."""
    totals = scores.sum(axis=1, dtype=np.int16)
    sizes = np.bincount(totals - totals.min())
    for members in np.split(np.argsort(totals, kind="stable"), sizes.cumsum()[:-1]):
        # Single precision counts exactly up to 16 million.
        group = scores[members].astype(np.float32)
        yield len(members), (group.T @ group).astype(np.float64)
