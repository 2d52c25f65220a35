"""Angoff's delta plot (Angoff and Ford, 1973), with the threshold of Magis and Facon (2012).

    delta = 13 + 4 z(1 - p),    distance = (a + b delta_reference - delta_focal) / sqrt(b^2 + 1)

a and b give the major axis of the scored items' points. The distance keeps its published sign, which is that of
MH delta: a negative value counts against the focal group.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from difkit.arrays import Bools, Floats
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.methods.method import Method, PValues
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# A proportion of 0 or 1 has no delta.
_LEAST = 0.001
_FEWEST_ITEMS = 3


def delta_plot(matching: Matching, settings: MethodSettings) -> Columns:
    """Return each right-or-wrong item's deltas and distance, and each comparison's threshold."""

    def kernel(table: CountTable) -> Columns:
        right = table.margins[1] / table.margins.sum(0)
        usable = (table.heads.min(1) >= settings.min_group) & (table.margins.any(-1).sum(0) > 1)
        deltas = 13 - 4 * ndtri(right.clip(_LEAST, 1 - _LEAST))
        return {"deltas": np.where(usable[:, None] & (len(table.counts) == 2), deltas, np.nan)}

    deltas = replace(matching, studied=None).compute(kernel).get("deltas")
    if deltas is None:
        return {}
    on_axis = ~np.isnan(deltas[..., REFERENCE]) & matching.counter.operational
    distance = np.array([_distances(*each) for each in zip(deltas, on_axis, strict=True)])
    # The distances add up to 0, and their variance is the one in Magis and Facon's equation.
    variance = (np.where(on_axis, distance, 0) ** 2).sum(1) / np.maximum(on_axis.sum(1) - 1, 1)
    threshold = ndtri(1 - settings.alpha / 2) * np.sqrt(variance)
    return {
        "delta_reference": deltas[..., REFERENCE],
        "delta_focal": deltas[..., FOCAL],
        "delta_distance": distance,
        "delta_threshold": np.where(np.isnan(distance), np.nan, threshold[:, None]),
    }


def _distances(deltas: Floats, on_axis: Bools) -> Floats:
    """(item, group) in. The major axis is the first eigenvector, so the distance lies along the other."""
    points = deltas[on_axis]
    if len(points) < _FEWEST_ITEMS or (covariance := np.cov(points.T))[REFERENCE, FOCAL] <= 0:
        return np.full(len(deltas), np.nan)
    across = np.linalg.eigh(covariance)[1][:, 0]
    return (deltas - points.mean(0)) @ across * np.sign(across[REFERENCE])


def _classify(columns: Columns, _: PValues, __: MethodSettings) -> Columns:
    size = np.abs(columns["delta_distance"])
    # Points that lie on the axis differ from it only by rounding.
    beyond = size > columns["delta_threshold"] + 1e-9
    return {"delta_flag": np.where(np.isnan(size), -1, beyond).astype(np.int8)}


METHOD = Method(
    name="delta",
    title="Angoff's delta plot",
    citation=(
        "Magis, D., & Facon, B. (2012). Angoff's delta method revisited: Improving DIF detection under small "
        "samples. British Journal of Mathematical and Statistical Psychology, 65(2), 302-321."
    ),
    in_text="Magis & Facon, 2012",
    columns=(
        number("delta_reference", "Delta (reference)"),
        number("delta_focal", "Delta (focal)"),
        number("delta_distance", "Distance"),
        number("delta_threshold", "Threshold"),
        ColumnSpec("delta_flag", Kind.FLAG, "Beyond the threshold"),
    ),
    from_responses=delta_plot,
    classify=_classify,
    weights=True,
)
