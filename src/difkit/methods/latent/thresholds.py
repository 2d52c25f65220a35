"""The table of every item's slope and thresholds, with standard errors by the delta method."""

import numpy as np

from difkit.arrays import Array
from difkit.columns import SIDES, ColumnSpec, Kind, TableSpec, empty, number
from difkit.irt.constraints import TIED
from difkit.irt.curves import D
from difkit.irt.fit import LatentFit

THRESHOLDS = TableSpec(
    "irt_thresholds",
    "IRT thresholds",
    (
        ColumnSpec("step", Kind.INTEGER, "Step"),
        ColumnSpec("separate", Kind.BOOLEAN, "Separate"),
        *(
            spec
            for name in "ab"
            for side in SIDES
            for spec in (number(f"{name}_{side}", f"{name} ({side})"), number(f"{name}_{side}_se", "SE"))
        ),
    ),
)


def threshold_table(fit: LatentFit) -> Array:
    """Return THRESHOLDS, shaped (item, step). A step is named for the score that it leads up to."""
    constraints, at = fit.point.constraints, fit.point.parameters
    layout, cells = constraints.layout, constraints.layout.step_cell
    separate = (constraints.freedom != TIED)[layout.step_item]
    columns: dict[str, Array] = {"step": layout.cell_code[cells], "separate": separate}
    sides = zip(SIDES, (at.reference, at.focal), constraints.selections(), fit.point.groups, strict=True)
    for side, parameters, selection, group in sides:
        covariance = selection @ fit.sampling_covariance @ selection.T
        slope, intercept = layout.step_item, np.arange(layout.size)[layout.intercepts]
        b = -parameters[intercept] / parameters[slope]
        of_intercept, of_slope = covariance[intercept, intercept], covariance[slope, slope]
        variance = of_intercept + 2 * b * covariance[slope, intercept] + b**2 * of_slope
        # A group's own threshold rests on the priors alone if it never gave a score on one side of it.
        chosen = group.sample.moments.counts[layout.cell_column, layout.cell_code] > 0
        known = np.where(~separate | (chosen[cells] & chosen[cells - 1]), 1, np.nan)
        columns |= {
            f"a_{side}": parameters[slope] / D,
            f"a_{side}_se": np.sqrt(of_slope) / D,
            f"b_{side}": known * b,
            f"b_{side}_se": known * np.sqrt(variance) / np.abs(parameters[slope]),
        }
    table = empty((layout.n_items, layout.cell_rank.max()), THRESHOLDS.dtype)
    table[layout.step_item, layout.cell_rank[cells] - 1] = THRESHOLDS.of(**columns)
    return table
