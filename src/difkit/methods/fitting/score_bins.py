"""Observed and fitted item scores in a few bins of the matching score: all that a plot needs."""

import numpy as np

from difkit.arrays import Array, Floats
from difkit.columns import ColumnSpec, Kind, TableSpec, number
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
# A mean of fewer examinees would come close to showing their answers.
FEWEST_SHOWN = 5


def binned_curves(table: CountTable, fitted: Floats) -> Array:
    """Return CURVES, (row, bin), from each group's expected item score in each cell.

    Bins hold about equal numbers of examinees. Both groups' fitted scores are averaged over the bin's examinees
    of both groups, so that the curves differ by DIF alone.
    """
    pooled = table.totals[:, REFERENCE] + table.totals[:, FOCAL]
    order = table.score.argsort()
    scores, below = table.score[order], np.concatenate([[0], table.in_cell[order].cumsum()])
    rank = (below[scores.searchsorted(table.score)] + below[scores.searchsorted(table.score, "right")]) / 2
    member = (np.minimum(rank * BINS // below[-1], BINS - 1)[:, None] == np.arange(BINS)).astype(float)

    def add(cells: Floats) -> Floats:
        return (cells.reshape(-1, len(member)) @ member).reshape(*cells.shape[:-1], BINS)

    counts = add(table.counts)
    sizes = counts.sum(0)
    both = sizes.sum(1, keepdims=True)
    heads = sizes if table.sampling is None else add(table.sampling.cell_heads)
    observed = (np.arange(len(counts))[:, None, None, None] * counts).sum(0) / sizes
    observed[heads < FEWEST_SHOWN] = np.nan
    heads, expected = heads.round(), add(fitted * pooled[:, None]) / both
    return CURVES.of(
        score=pooled @ (member * table.score[:, None]) / both[:, 0],
        n_reference=heads[:, REFERENCE],
        n_focal=heads[:, FOCAL],
        observed_reference=observed[:, REFERENCE],
        observed_focal=observed[:, FOCAL],
        fitted_reference=expected[:, REFERENCE],
        fitted_focal=expected[:, FOCAL],
    )
