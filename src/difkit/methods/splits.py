"""An item cut in two at each step of its scale: the 2 x 2 tables behind Mantel-Haenszel's odds ratios."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Floats
from difkit.methods.strata import Strata
from difkit.tables.table import FOCAL, REFERENCE


@dataclass(frozen=True)
class Splits:
    """A 0/1 item has one step. A ratio R is estimated by making U = sum of (AD - R BC) / N zero."""

    strata: Strata
    # A, B, C and D, each (step, row, stratum): the reference group above and below, then the focal.
    cells: tuple[Floats, Floats, Floats, Floats]

    @classmethod
    def of(cls, strata: Strata, *, distinct: bool = False) -> Self:
        """The step up to an empty category splits the examinees as the next does. `distinct` empties it."""
        counts = strata.counts
        if len(counts) == 2:
            above, below = counts[1:], counts[:1]
        else:
            above, below = counts[:0:-1].cumsum(0)[::-1], counts[:-1].cumsum(0)
            if distinct:
                occurs = strata.table.margins[1:].sum(-1)[..., None, None] > 0
                above, below = above * occurs, below * occurs
        cells = above[:, :, REFERENCE], below[:, :, REFERENCE], above[:, :, FOCAL], below[:, :, FOCAL]
        return cls(strata, cells)

    @cached_property
    def products(self) -> tuple[Floats, Floats]:
        """AD / N and BC / N."""
        a, b, c, d = self.cells
        return a * d * self.strata.inverse, b * c * self.strata.inverse

    def variances(self, ratio: Floats) -> Floats:
        """Return the variance of each step's U, (step, row), by Phillips and Holland (1987)."""
        (a, _, _, d), (ad, bc), ratio = self.cells, self.products, ratio[..., None]
        agree = (a + d) * self.strata.inverse
        return np.vecdot(ad + ratio * bc, ratio + agree * (1 - ratio)) / 2

    def design_effects(self, ratio: Floats, contrasts: Floats) -> Floats:
        """Return how much the design multiplies the variance of `contrasts` (q, step, row) of U: (q, row)."""
        if self.strata.table.sampling is None:
            return np.ones((len(contrasts), contrasts.shape[-1]))
        (a, b, c, d), (ad, bc), ratio = self.cells, self.products, ratio[..., None]
        # One more examinee's effect on each step's U, if above that step and if below it.
        moves = np.stack([[d, -ratio * c], [-ratio * b, a]], axis=3) - (ad - ratio * bc)[:, :, None]
        moves = np.nan_to_num(moves * self.strata.inverse[:, None], copy=False)
        category, group, stratum = self.strata.entries
        above, below = moves[..., group, stratum]
        influence = np.where(np.arange(len(a))[:, None, None] < category, above, below).transpose(1, 2, 0)
        return self.strata.design_effects(influence @ contrasts.T).T


def continuity_corrected(excess: Floats, design_effect: Floats) -> Floats:
    """Take half an examinee, who weighs less than 1 in an oversampled group, off |observed - expected|."""
    half = np.minimum(design_effect, 1) / 2
    # As in R, it never carries the difference past zero. The margin absorbs rounding.
    return np.where(excess >= half - 1e-9, excess - half, excess)
