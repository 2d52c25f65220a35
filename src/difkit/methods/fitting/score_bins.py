"""Observed and fitted item scores in a few bins of the matching score: all that a plot needs."""

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import ColumnSpec, Kind, TableSpec, number
from difkit.disclosure.stragglers import FEWEST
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
    score = table.score.reshape(-1, len(table.form))
    order = slice(None) if (score[:, 1:] >= score[:, :-1]).all() else score[0].argsort()

    def below(values: Floats) -> Floats:
        """(..., cell) in, the running sums in order of score out, from 0."""
        sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        values[..., order].cumsum(-1, out=sums[..., 1:])
        return sums

    sizes, pooled = below(table.totals), table.totals[:, REFERENCE, None] + table.totals[:, FOCAL, None]
    heads = sizes if table.sampling is None else below(table.sampling.cell_heads)
    edges = _edges(score[:, order], pooled[:, 0, order] > 0, sizes[:, REFERENCE] + sizes[:, FOCAL])
    edges = _merged(edges, _in_bins(heads, edges))
    points = sum((k * table.counts[k] for k in range(2, len(table.counts))), table.counts[1])
    heads, sizes = _in_bins(heads, edges), _in_bins(sizes, edges)
    points, expected, scores = (
        _in_bins(below(values), edges) for values in (points, fitted * pooled, pooled * score[:, None])
    )
    both = sizes[REFERENCE] + sizes[FOCAL]
    by_group = {"n": heads, "observed": points / sizes, "fitted": expected / both}
    return CURVES.of(
        score=(scores[0] / both).T,
        **{f"{name}_{side}": by_group[name][g].T for name in by_group for g, side in enumerate(_SIDES)},
    )


def _in_bins(below: Floats, edges: Ints) -> Floats:
    """Running sums (row, group, cell) in, the sums between `edges` (edge, row) out: (group, bin, row)."""
    rows, groups, cells = below.shape
    at_edges = below.take(np.arange(0, below.size, cells).reshape(rows, groups).T[:, None] + edges)
    return at_edges[:, 1:] - at_edges[:, :-1]


def _too_few(heads: Floats) -> Bools:
    """(group, ...) in, (...) out."""
    few = (heads > 0) & (heads < FEWEST)
    return few[REFERENCE] | few[FOCAL]


def _merged(edges: Ints, heads: Floats) -> Ints:
    """Empty some bins into the next. A bin ends where neither it nor all that lies above holds too few."""
    # Only whether there are none, a few or enough matters, so a byte holds any sum.
    heads = np.minimum(heads, FEWEST).astype(np.int8)
    if not _too_few(heads).any():
        return edges
    below = heads.cumsum(1, dtype=np.int8)
    # (bin, bin, row) Whether a run that starts at the one bin may end with the other.
    may_end = ~(_too_few(below[:, None] - (below - heads)[:, :, None]) | _too_few(below[:, -1:] - below))
    rows, start = np.arange(edges.shape[1]), np.zeros(edges.shape, np.intp)
    for place in range(1, BINS):
        start[place] = np.where(may_end[start[place - 1], place - 1, rows], place, start[place - 1])
    start[BINS] = BINS
    return edges[start, rows]


def _edges(scores: Floats, filled: Bools, below: Floats) -> Ints:
    """Return the cell at which each bin starts, and the last ends: (edge, row). No row's depend on another row.

    `scores` (1 or row, cell) ascend. A cell's place is half its rank and half its score. By rank alone, a long
    thin tail would be one bin, and on a symptom scale that tail is the clinical range.
    """
    rows, cells = np.arange(len(filled)), filled.shape[1]
    if len(scores) > 1:
        # Own cells have no ties.
        rank = below[:, :-1] + below[:, 1:]
    else:
        # The margins absorb rounding in prorated scores and in weights.
        lower, upper = (scores[0].searchsorted(scores[0] + margin) for margin in (-1e-9, 1e-9))
        rank = below.take(lower, 1) + below.take(upper, 1)
    ends = np.array([filled.argmax(1), cells - 1 - filled[:, ::-1].argmax(1)])
    lowest, highest = scores[rows % len(scores), ends, None]
    reach = (scores - lowest) * (BINS / 2 / np.maximum(highest - lowest, 1e-9))
    bins = (rank * (BINS / 4 / below[:, -1:]) + reach + 1e-9).clip(0, BINS - 1).astype(int)
    lengths = np.bincount(((bins + 1) * len(rows) + rows[:, None]).ravel(), minlength=(BINS + 1) * len(rows))
    return lengths.reshape(BINS + 1, -1).cumsum(0)
