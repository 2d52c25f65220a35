"""Score and Wald tests of single items, from a two-group fit."""

from typing import NamedTuple, Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import empty
from difkit.irt.constraints import ABILITY, FREE, Constraints
from difkit.irt.effects import line_weights
from difkit.irt.fit import LatentFit

# A departure that keeps less of its information than this, once the rest is estimated, is not identified.
_IDENTIFIED = 1e-6


def testable(constraints: Constraints) -> Bools:
    """Return which item parameters may differ between the groups."""
    layout = constraints.layout
    return Constraints(layout, np.full(layout.n_items, FREE), constraints.rasch).departs


# What `score_tests` gives for each item. The last two are 1 without a sampling design.
SCORE_FIELDS = np.dtype(
    [
        (name, float)
        for name in (
            *("uniform_chi2", "joint_chi2", "difference", "unsigned_difference"),
            *("effect", "effect_se", "crossing_effect", "crossing_effect_se", "uniform_deff", "joint_deff"),
        )
    ]
)


class _Departures(NamedTuple):
    """Parameters that are tied, as if they were not. Each is taken less what estimating the others explains."""

    # (departure,) Their places in the layout.
    rows: Ints
    gradient: Floats
    # (departure, departure) The information, the same with nothing else estimated, and the gradient's covariance.
    information: Floats
    raw: Floats
    covariance: Floats
    # (departure, node) What each does to the focal group's expected score.
    response: Floats

    @classmethod
    def of(cls, fit: LatentFit, items: Ints) -> Self:
        point, constraints = fit.point, fit.point.constraints
        rows = np.flatnonzero(testable(constraints) & np.isin(constraints.layout.owner, items))
        directions = constraints.standardized(np.eye(constraints.layout.size)[:, rows], point.parameters)
        weighted = directions.T @ point.focal.information(fit.kept[1])
        raw, shared = weighted @ directions, weighted @ point.jacobians[1]
        explained = shared @ fit.covariance
        gradient = point.focal.gradient @ directions - explained @ point.gradient
        covariance = information = raw - explained @ shared.T
        if fit.gradient_covariance is not None:
            efficient = np.vstack([0 * directions, directions]) - np.vstack(point.jacobians) @ explained.T
            covariance = efficient.T @ fit.gradient_covariance @ efficient
        return cls(rows, gradient, information, raw, covariance, directions.T @ _score_response(fit))

    def some(self, own: Ints) -> Self:
        block = np.ix_(own, own)
        squares = self.information[block], self.raw[block], self.covariance[block]
        return type(self)(self.rows[own], self.gradient[own], *squares, self.response[own])


def score_tests(fit: LatentFit, items: Ints) -> Array:
    """Return Rao's score tests (Glas, 1998) of freeing each of these tied items, as SCORE_FIELDS.

    The statistic is u' V^-1 u, where u is the gradient by the item's departures and V its information. The uniform
    test shifts all intercepts alike. The differences and effects are estimated in one step. A design effect is the
    mean factor by which the sampling design inflates a chi-square (Rao and Scott, 1984).
    """
    point, layout = fit.point, fit.point.constraints.layout
    every, found = _Departures.of(fit, items), empty((layout.n_items,), SCORE_FIELDS)
    reached = layout.at_least(point.focal.curves.probability)[layout.step_cell]
    line = line_weights(point, layout.over_steps(reached * (1 - reached)))
    for item in items:
        own, row = every.some(np.flatnonzero(layout.owner[every.rows] == item)), found[item]
        alike = (own.rows >= layout.n_items).astype(float)
        if (variance := alike @ own.information @ alike) > _IDENTIFIED * (alike @ own.raw @ alike):
            row["uniform_chi2"] = (alike @ own.gradient) ** 2 / variance
            row["uniform_deff"] = alike @ own.covariance @ alike / variance
        if (inverse := _inverse(own.information, own.raw)) is None:
            continue
        row["joint_chi2"] = own.gradient @ inverse @ own.gradient
        row["joint_deff"] = np.trace(inverse @ own.covariance) / len(inverse)
        by_gradient = -inverse @ own.response
        lost = own.gradient @ by_gradient * point.focal.group.density
        # A straight line overshoots where the DIF is huge.
        top = layout.highest[item] - layout.lowest[item]
        row["difference"], row["unsigned_difference"] = np.clip([lost.sum(), np.abs(lost).sum()], -top, top)
        for name, contrast in zip(("effect", "crossing_effect"), line[:, item] @ by_gradient.T, strict=True):
            row[name] = contrast @ own.gradient
            row[f"{name}_se"] = abs(contrast @ own.covariance @ contrast) ** 0.5
    return found


def wald_tests(fit: LatentFit, items: Ints, linking: bool) -> Floats:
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
        # What the focal mean and SD do to each departure.
        rescaling = np.stack([slope * ~is_slope, slope * is_slope], axis=1)
        rescaling = rescaling[:, ~constraints.estimated[ABILITY]]
        linked = np.linalg.pinv(rescaling.T @ np.linalg.solve(raw, rescaling))
        covariance = raw - rescaling @ linked @ rescaling.T
    chi2 = np.full(layout.n_items, np.nan)
    for item in items:
        own = np.flatnonzero(layout.owner[rows] == item)
        block = np.ix_(own, own)
        if (inverse := _inverse(covariance[block], raw[block])) is not None:
            chi2[item] = departure[own] @ inverse @ departure[own]
    return chi2


def _inverse(matrix: Floats, raw: Floats) -> Floats | None:
    """Return the inverse, or None if the matrix is singular on the scale of `raw`."""
    if not (raw.diagonal() > 0).all():
        return None
    scale = np.sqrt(raw.diagonal())
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    vectors /= scale[:, None]
    return (vectors / values) @ vectors.T if values[0] > _IDENTIFIED else None


def _score_response(fit: LatentFit) -> Floats:
    """Return the derivative of the focal group's expected scores, shaped (parameter, node)."""
    layout, curves = fit.point.constraints.layout, fit.point.focal.curves
    response = np.zeros((layout.size, curves.probability.shape[1]))
    by_link = (layout.cell_code[:, None] * curves.probability)[layout.link_cell] * curves.derivative
    np.add.at(response, layout.link_parameter, by_link)
    return response
