"""Which parameters two groups share, and how the estimated ones map onto each group's own.

The estimates are the reference's item parameters, then the focal group's departures from them, then its mean
and log SD. Each group's likelihood takes its own ability as standard normal, so there the focal group's slope
is SD x slope, and its intercept is intercept + mean x slope.
"""

from dataclasses import dataclass

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.irt.layout import Layout

# What an item may do in the focal group: nothing, shift all its intercepts alike, or change slope and intercepts.
TIED, SHIFTED, FREE = 0, 1, 2
# The places of the focal group's ability among the estimates.
MEAN, LOG_SD = -2, -1
ABILITY = [MEAN, LOG_SD]


@dataclass(frozen=True)
class Parameters:
    """Both groups' item parameters on the reference's scale, and the focal group's ability."""

    reference: Floats
    focal: Floats
    mean: float
    sd: float


class Constraints:
    """The map for items with this `freedom`. Guessing is always shared, and in the Rasch model the one slope."""

    def __init__(self, layout: Layout, freedom: Ints, rasch: bool) -> None:
        self.layout, self.freedom, self.rasch = layout, freedom, rasch
        rows = np.arange(layout.size)
        # For each item parameter, the estimate that it is, and the one that is its departure (or -1).
        self.base = np.maximum(rows - (layout.n_items - 1), 0) if rasch else rows
        self._free = freedom[layout.owner] == FREE
        key = np.where(self._free, rows, -1)
        key[layout.guesses] = -1
        if rasch:
            key[layout.slopes] = -1
        shifted = freedom[layout.step_item] == SHIFTED
        key[layout.intercepts][shifted] = layout.step_item[shifted]
        self.departs = key >= 0
        distinct, number = np.unique(key[self.departs], return_inverse=True)
        shared = int(self.base.max()) + 1
        self.departure = np.full(layout.size, -1)
        self.departure[self.departs] = shared + number
        self.size = shared + len(distinct) + len(ABILITY)
        # Without a tied item the focal mean is arbitrary, and so is the SD unless slopes are shared. They are held.
        linked = bool((freedom == TIED).any())
        self.estimated = np.ones(self.size, bool)
        self.estimated[ABILITY] = linked, linked or rasch

    def parameters(self, estimates: Floats) -> Parameters:
        reference = estimates[self.base]
        focal = reference + np.where(self.departs, estimates[self.departure], 0)
        return Parameters(reference, focal, estimates[MEAN], np.exp(estimates[LOG_SD]))

    def estimates(self, near: Parameters, focal_share: float) -> Floats:
        """Return estimates near these parameters. What must be shared is averaged, by the groups' sizes."""
        gap = near.focal - near.reference
        base = near.reference + np.where(self._free, 0, focal_share * gap)
        estimates = np.zeros(self.size)
        estimates[self.base] = base
        free = self.departs & self._free
        estimates[self.departure[free]] = gap[free]
        estimates[ABILITY] = near.mean, np.log(near.sd)
        return estimates

    def standardized(self, focal: Floats, at: Parameters) -> Floats:
        """Return focal item parameters, or columns of changes to them, on the focal group's own scale."""
        layout, own = self.layout, focal.copy()
        own[layout.intercepts] += at.mean * focal[layout.step_item]
        own[layout.slopes] *= at.sd
        return own

    def selections(self) -> tuple[Floats, Floats]:
        """Return the matrices (parameter, estimate) that give each group's parameters on the reference's scale."""
        rows = np.arange(self.layout.size)
        reference = np.zeros((self.layout.size, self.size))
        reference[rows, self.base] = 1
        focal = reference.copy()
        focal[rows[self.departs], self.departure[self.departs]] = 1
        return reference, focal

    def jacobians(self, at: Parameters) -> tuple[Floats, Floats]:
        """Return the derivatives of each group's own parameters by the estimates, shaped (parameter, estimate)."""
        layout, (reference, focal) = self.layout, self.selections()
        focal = self.standardized(focal, at)
        focal[layout.intercepts, MEAN] = at.focal[layout.step_item] * self.estimated[MEAN]
        focal[layout.slopes, LOG_SD] = at.sd * at.focal[layout.slopes] * self.estimated[LOG_SD]
        return reference, focal
