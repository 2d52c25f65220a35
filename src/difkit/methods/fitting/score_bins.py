"""Observed and fitted item scores in a few bins of the matching score: all that a plot needs."""

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import ColumnSpec, Kind, TableSpec, number
from difkit.disclosure.stragglers import FEWEST
from difkit.tables.sums import into_bins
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
    score = table.score.reshape(-1, len(table.form))
    heads = table.totals if table.sampling is None else table.sampling.cell_heads
    points = sum((k * table.counts[k] for k in range(2, len(table.counts))), table.counts[1])
    cells = [values.swapaxes(0, 1) for values in (heads, table.totals, points, fitted * pooled[:, None])]
    sums = into_bins(np.concatenate([*cells, [pooled * score]]), _bins(score, pooled), BINS)
    if _too_few(sums[:2]).any():
        sums = into_bins(sums, _merged(sums[:2]), BINS)
    (heads, sizes, points, expected), both = sums[:-1].reshape(4, 2, -1, BINS), sums[2] + sums[3]
    by_group = {"n": heads, "observed": points / sizes, "fitted": expected / both}
    return CURVES.of(
        score=sums[-1] / both,
        **{f"{name}_{side}": by_group[name][g] for name in by_group for g, side in enumerate(_SIDES)},
    )


def _too_few(heads: Floats) -> Bools:
    """(group, ...) in, (...) out."""
    few = (heads > 0) & (heads < FEWEST)
    return few[REFERENCE] | few[FOCAL]


def _merged(heads: Floats) -> Ints:
    """Return each bin's new number (row, bin). A bin ends where neither it nor all above it holds too few."""
    # Only whether there are none, a few or enough matters, so a byte holds any sum.
    heads = np.minimum(heads, FEWEST).swapaxes(1, 2).astype(np.int8, order="C")
    below = heads.cumsum(1, dtype=np.int8)
    first = below - heads
    # (bin, bin, row) Whether a run that starts at the one bin may end with the other.
    may_end = ~(_too_few(below[:, None] - first[:, :, None]) | _too_few(below[:, -1:] - below))
    rows, start = np.arange(heads.shape[2]), np.zeros(heads.shape[2], np.intp)
    ended = np.zeros((BINS, len(rows)), bool)
    for place in range(1, BINS):
        ended[place] = ends = may_end[start, place - 1, rows]
        start[ends] = place
    return ended.cumsum(0).T


def _bins(scores: Floats, sizes: Floats) -> Ints:
    """Return each cell's bin in each row, from scores (1 or row, cell). No row's bins depend on another row.

    A cell's place is half its rank and half its score. By rank alone, a long thin tail would be one bin, and on a
    symptom scale that tail is the clinical range.
    """
    below = np.zeros((len(sizes), scores.shape[1] + 1))
    if len(scores) > 1:
        # Own cells are distinct and in order.
        sizes.cumsum(1, out=below[:, 1:])
        rank = below[:, :-1] + below[:, 1:]
    else:
        order = scores[0].argsort()
        sizes.take(order, 1).cumsum(1, out=below[:, 1:])
        # The margins absorb rounding in prorated scores and in weights.
        lower, upper = (scores[0, order].searchsorted(scores[0] + margin) for margin in (-1e-9, 1e-9))
        rank = below.take(lower, 1) + below.take(upper, 1)
    filled = np.where(sizes > 0, scores, np.nan)
    lowest, highest = (end.reduce(filled, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    reach = (scores - lowest) * (BINS / 2 / np.maximum(highest - lowest, 1e-9))
    return (rank * (BINS / 4 / below[:, -1:]) + reach + 1e-9).clip(0, BINS - 1).astype(int)
