"""Wider strata for totals that are too fine to tie, as those of sliders are."""

from collections.abc import Sequence

import numpy as np

from difkit.arrays import Ints
from difkit.tables.grid import Grid

# Only a test with an item of this many points is banded. Any other keeps the published, exact strata.
SLIDER_POINTS = 10
# Exact totals do if this share of some group has someone of another group at their own total.
MATCHED_SHARE = 0.75
# A band is this many SDs over the number of examinees wide, which puts about eight in the middle one.
BAND_SDS = 20
# The ability gap that is left within a wider band would start to look like DIF.
MOST_SDS = 0.5


def band_width(grid: Grid, cells: Sequence[Ints], heads: Sequence[Ints]) -> int:
    """Return the points in a stratum, from each group's occupied cells and the examinees in them."""
    every, everyone = np.concatenate(cells), np.concatenate(heads)
    distinct, groups = np.unique(every, return_counts=True)
    matched = (
        n[groups[distinct.searchsorted(own)] > 1].sum() / max(n.sum(), 1)
        for own, n in zip(cells, heads, strict=True)
    )
    if not len(every) or max(matched) >= MATCHED_SHARE:
        return 1
    # The commonest form and amount answered decides.
    block, level = np.divmod(every, grid.shape[2])
    block = np.unique(block, return_inverse=True)[1]
    weights = everyone * (block == np.bincount(block, everyone).argmax())
    sd = np.sqrt(np.cov(level, aweights=weights, ddof=0))
    return max(1, int(sd * min(BAND_SDS / weights.sum(), MOST_SDS) + 0.5))


def banded(grid: Grid, cells: Ints, width: int) -> Ints:
    """Number the strata of sorted cells. A band stays within one form and amount answered."""
    return np.unique(cells - cells % grid.shape[2] % width, return_inverse=True)[1]
