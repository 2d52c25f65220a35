"""Observed and fitted item scores in a few bins of the matching score: all that a plot needs."""

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import SIDES, ColumnSpec, Kind, TableSpec, number
from difkit.disclosure.stragglers import FEWEST
from difkit.tables.table import FOCAL, REFERENCE, CountTable

BINS = 12
CURVES = TableSpec(
    "curves",
    "Item curves",
    (
        number("score", "Matching score"),
        *(ColumnSpec(f"n_{side}", Kind.INTEGER, f"n ({side})") for side in SIDES),
        *(
            number(f"{mean}_{side}", f"{mean.title()} ({side})")
            for mean in ("observed", "fitted")
            for side in SIDES
        ),
    ),
)


def binned_curves(table: CountTable, fitted: Floats) -> Array:
    """Return CURVES, (row, bin), from each group's expected item score in each cell.

    Bins are merged until each has none of a group or at least five. Both groups' fitted scores are averaged over
    the bin's examinees of both groups, so that the curves differ by DIF alone.
    """
    score, totals = table.score.reshape(-1, len(table.form)), table.totals
    pooled = totals[:, REFERENCE] + totals[:, FOCAL]
    places: Ints = _bins(score, pooled) + np.arange(0, BINS * len(table), BINS)[:, None]

    def in_bins(values: Floats) -> Floats:
        """(row, cell) in, (row, bin) out."""
        sums: Array = np.bincount(places.ravel(), values.ravel(), BINS * len(table))
        return sums.reshape(-1, BINS)

    heads = totals if table.sampling is None else table.sampling.cell_heads
    places = _merged(np.array([in_bins(heads[:, REFERENCE]), in_bins(heads[:, FOCAL])])).take(places)
    points = sum((k * table.counts[k] for k in range(2, len(table.counts))), table.counts[1])
    sizes = [in_bins(totals[:, group]) for group in (REFERENCE, FOCAL)]
    both = sizes[REFERENCE] + sizes[FOCAL]
    columns = {"score": in_bins(pooled * score) / both}
    for group, side in enumerate(SIDES):
        columns[f"n_{side}"] = sizes[group] if table.sampling is None else in_bins(heads[:, group])
        columns[f"observed_{side}"] = in_bins(points[:, group]) / sizes[group]
        columns[f"fitted_{side}"] = in_bins(fitted[:, group] * pooled) / both
    return CURVES.of(**columns)


def _too_few(heads: Array) -> Bools:
    """(group, ...) in, (...) out."""
    few = (heads > 0) & (heads < FEWEST)
    return few[REFERENCE] | few[FOCAL]


def _merged(heads: Floats) -> Ints:
    """(group, row, bin) in; out, for each row's bins in turn, the first bin of the run that it is merged into.

    A run ends where neither it nor all that lies above holds too few.
    """
    # Only whether there are none, a few or enough matters, so a byte holds any sum.
    counted = np.minimum(heads.swapaxes(1, 2), FEWEST, order="C").astype(np.int8)
    places = np.arange(counted[0].size)
    if not _too_few(counted).any():
        return places
    below = counted.cumsum(1, dtype=np.int8)
    # (bin, bin, row) Whether a run that starts at the one bin may end with the other.
    may_end = ~(_too_few(below[:, None] - (below - counted)[:, :, None]) | _too_few(below[:, -1:] - below))
    rows, start = np.arange(heads.shape[1]), np.zeros(counted.shape[1:], np.intp)
    for place in range(1, BINS):
        start[place] = np.where(may_end[start[place - 1], place - 1, rows], place, start[place - 1])
    return (start + places[::BINS]).T.ravel()


def _bins(scores: Floats, sizes: Floats) -> Ints:
    """Return each cell's bin, (row, cell), from `scores` (1 or row, cell). No row's depend on another row.

    A cell's place is half its rank and half its score. By rank alone, a long thin tail would be one bin, and on
    a symptom scale that tail is the clinical range.
    """
    below = np.zeros((len(sizes), sizes.shape[1] + 1))
    if len(scores) > 1:
        # Own cells ascend, and have no ties.
        sizes.cumsum(1, out=below[:, 1:])
        rank = below[:, :-1] + below[:, 1:]
    else:
        order = scores[0].argsort()
        sizes.take(order, 1).cumsum(1, out=below[:, 1:])
        # The margins absorb rounding in prorated scores and in weights.
        lower, upper = (scores[0].searchsorted(scores[0] + margin, sorter=order) for margin in (-1e-9, 1e-9))
        rank = below.take(lower, 1) + below.take(upper, 1)
    filled = np.where(sizes > 0, scores, np.nan)
    lowest, highest = np.fmin.reduce(filled, 1, keepdims=True), np.fmax.reduce(filled, 1, keepdims=True)
    reach = (scores - lowest) * (BINS / 2 / np.maximum(highest - lowest, 1e-9))
    return (rank * (BINS / 4 / below[:, -1:]) + reach + 1e-9).clip(0, BINS - 1).astype(np.intp)
