"""Score and Wald tests of single items, from a two-group fit."""

import numpy as np

from difkit.arrays import Bools, Floats, Ints
from difkit.irt.constraints import ABILITY, FREE, Constraints
from difkit.irt.fit import LatentFit

# A departure that keeps less of its information than this, once the rest is estimated, is not identified.
_IDENTIFIED = 1e-6


def testable(constraints: Constraints) -> Bools:
    """Return which item parameters may differ between the groups."""
    layout = constraints.layout
    return Constraints(layout, np.full(layout.n_items, FREE), constraints.rasch).departs


def score_tests(fit: LatentFit, items: Ints) -> Floats:
    """Return Rao's score tests (Glas, 1998) of freeing each of these tied items.

    The statistic is u' V^-1 u, where u is the gradient by the item's departures and V its information, both
    less what estimating every other parameter explains. The uniform test shifts all intercepts alike.

    The four rows, NaN where a test cannot be made, are the uniform and the joint chi-square, and two one-step
    estimates: the reference's expected score less the focal group's, and the size of that difference, each
    averaged over the focal group's abilities.
    """
    point, constraints = fit.point, fit.point.constraints
    layout, may_depart = constraints.layout, testable(constraints)
    rows = np.flatnonzero(may_depart & np.isin(layout.owner, items))
    directions = constraints.standardized(np.eye(layout.size)[:, rows], point.parameters)
    weighted = directions.T @ point.focal.information(fit.kept[1])
    raw, shared = weighted @ directions, weighted @ point.jacobians[1]
    explained = shared @ fit.covariance
    gradient = point.focal.gradient @ directions - explained @ point.gradient
    information = raw - explained @ shared.T
    response = directions.T @ _score_response(fit)

    uniform, joint, signed, unsigned = results = np.full((4, layout.n_items), np.nan)
    for item in items:
        own = np.flatnonzero(layout.owner[rows] == item)
        block, alike = np.ix_(own, own), (rows[own] >= layout.n_items).astype(float)
        if (variance := alike @ information[block] @ alike) > _IDENTIFIED * (alike @ raw[block] @ alike):
            uniform[item] = (alike @ gradient[own]) ** 2 / variance
        if (change := _solve(information[block], gradient[own], raw[block])) is not None:
            joint[item] = change @ gradient[own]
            lost = -(change @ response[own]) * point.focal.group.density
            # A straight line overshoots where the DIF is huge.
            top = layout.highest[item] - layout.lowest[item]
            signed[item], unsigned[item] = np.clip([lost.sum(), np.abs(lost).sum()], -top, top)
    return results


def wald_tests(fit: LatentFit, items: Ints, linking: bool = False) -> Floats:
    """Return Lord's (1980) chi-square d' V^-1 d for the departures d of each of these free items.

    With `linking`, the focal mean and SD were held at values estimated from these same items. V then loses
    what that estimation explains, as it would under generalised least squares.
    """
    constraints = fit.point.constraints
    layout = constraints.layout
    rows = np.flatnonzero(constraints.departs & np.isin(layout.owner, items))
    places = constraints.departure[rows]
    departure, raw = fit.point.estimates[places], fit.covariance[np.ix_(places, places)]
    covariance = raw
    if linking and len(rows):
        slope, is_slope = fit.point.parameters.focal[layout.owner[rows]], rows < layout.n_items
        rescaling = np.stack([slope * ~is_slope, slope * is_slope], axis=1)[
            :, ~constraints.estimated[ABILITY]
        ]
        linked = np.linalg.pinv(rescaling.T @ np.linalg.solve(raw, rescaling))
        covariance = raw - rescaling @ linked @ rescaling.T
    chi2 = np.full(layout.n_items, np.nan)
    for item in items:
        own = np.flatnonzero(layout.owner[rows] == item)
        block = np.ix_(own, own)
        if (scaled := _solve(covariance[block], departure[own], raw[block])) is not None:
            chi2[item] = scaled @ departure[own]
    return chi2


def _solve(matrix: Floats, vector: Floats, raw: Floats) -> Floats | None:
    """Return matrix^-1 vector, or None if the matrix is singular on the scale of `raw`."""
    if not (raw.diagonal() > 0).all():
        return None
    scale = np.sqrt(raw.diagonal())
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    return vectors @ ((vector / scale) @ vectors / values) / scale if values[0] > _IDENTIFIED else None


def _score_response(fit: LatentFit) -> Floats:
    """Return the derivative of the focal group's expected scores, shaped (parameter, node)."""
    layout, curves = fit.point.constraints.layout, fit.point.focal.curves
    response = np.zeros((layout.size, curves.probability.shape[1]))
    by_link = (layout.cell_code[:, None] * curves.probability)[layout.link_cell] * curves.derivative
    np.add.at(response, layout.link_parameter, by_link)
    return response
