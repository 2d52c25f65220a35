"""Observed and fitted item scores in a few bins of the matching score: all that a plot needs."""

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import ColumnSpec, Kind, TableSpec, number
from difkit.disclosure.stragglers import FEWEST
from difkit.tables.sums import run_starts
from difkit.tables.table import FOCAL, REFERENCE, CountTable

BINS = 12
_SIDES = ("reference", "focal")
CURVES = TableSpec(
    "curves",
    "Item curves",
    (
        number("score", "Matching score"),
        *(ColumnSpec(f"n_{side}", Kind.INTEGER, f"n ({side})") for side in _SIDES),
        *(
            number(f"{mean}_{side}", f"{mean.title()} ({side})")
            for mean in ("observed", "fitted")
            for side in _SIDES
        ),
    ),
)


def binned_curves(table: CountTable, fitted: Floats) -> Array:
    """Return CURVES, (row, bin), from each group's expected item score in each cell.

    Bins are merged until each has none of a group or at least five. Both groups' fitted scores are averaged over
    the bin's examinees of both groups, so that the curves differ by DIF alone.
    """
    pooled = table.totals[:, REFERENCE] + table.totals[:, FOCAL]
    order = table.score.argsort()
    # Cells in order of score fill a row's bins in order, so each bin is one run of them.
    keys = (_bins(table.score[order], pooled[:, order]) + BINS * np.arange(len(table))[:, None]).ravel()
    starts = run_starts(keys)

    def add(cells: Floats) -> Floats:
        """(..., row, group, cell) in, (..., row, group, bin) out."""
        flat = cells.take(order, -1).swapaxes(-2, -3).reshape(-1, len(keys))
        sums = np.zeros((len(flat), len(table) * BINS))
        sums[:, keys[starts]] = np.add.reduceat(flat, starts, axis=1)
        return sums.reshape(*cells.shape[:-3], -1, len(table), BINS).swapaxes(-2, -3)

    counts, expected, score = (
        add(table.counts),
        add(fitted * pooled[:, None]),
        add((pooled * table.score)[:, None]),
    )
    heads = (counts.sum(0) if table.sampling is None else add(table.sampling.cell_heads)).round()
    if _too_few(heads).any():
        merging = _merging(heads)
        counts, expected, score, heads = (sums @ merging for sums in (counts, expected, score, heads))
    sizes = counts.sum(0)
    both = sizes.sum(1, keepdims=True)
    observed = (np.arange(len(counts))[:, None, None, None] * counts).sum(0) / sizes
    expected /= both
    return CURVES.of(
        score=(score / both)[:, 0],
        n_reference=heads[:, REFERENCE],
        n_focal=heads[:, FOCAL],
        observed_reference=observed[:, REFERENCE],
        observed_focal=observed[:, FOCAL],
        fitted_reference=expected[:, REFERENCE],
        fitted_focal=expected[:, FOCAL],
    )


def _too_few(heads: Floats) -> Bools:
    """(row, group, ...) in, (row, ...) out."""
    few = (heads > 0) & (heads < FEWEST)
    return few[:, REFERENCE] | few[:, FOCAL]


def _merging(heads: Floats) -> Floats:
    """Return (row, bin, merged bin). A bin ends where neither it nor all that lies above holds too few."""
    below = heads.cumsum(2)
    may_end = ~_too_few(below[..., -1:] - below)
    start, ended = np.zeros(heads.shape[:2]), np.zeros((len(heads), BINS), bool)
    for place in range(BINS - 1):
        ends = ended[:, place + 1] = may_end[:, place] & ~_too_few(below[..., place] - start)
        start[ends] = below[ends, :, place]
    return np.eye(BINS)[ended.cumsum(1)]


def _bins(scores: Floats, sizes: Floats) -> Ints:
    """Return each cell's bin in each row, from sorted scores. A row's bins do not depend on the other rows.

    A cell's place is half its rank and half its score. By rank alone, a long thin tail would be one bin, and on a
    symptom scale that tail is the clinical range.
    """
    below = np.zeros((len(sizes), len(scores) + 1))
    sizes.cumsum(1, out=below[:, 1:])
    # The margins absorb rounding in prorated scores and in weights.
    rank = below[:, scores.searchsorted(scores - 1e-9)] + below[:, scores.searchsorted(scores + 1e-9)]
    filled = sizes > 0
    lowest, highest = scores[filled.argmax(1), None], scores[::-1][filled[:, ::-1].argmax(1), None]
    reach = (scores - lowest) * (BINS / 2 / np.maximum(highest - lowest, 1e-9))
    return (rank * (BINS / 4 / below[:, -1:]) + reach + 1e-9).clip(0, BINS - 1).astype(int)
