"""Linking: let the items agree on the gap between the groups.

Only DIF relative to other items can be identified (Bechger and Maris, 2015). If the focal group's true score u is
misjudged by d0 + d1 u, every item's logit gap moves by its own steepness times that. So the items' uniform and
crossing effects are regressed on their steepness, robustly, and what is left is DIF (cf. Halpin, 2024). Each item is
set against the link that the other items make. Arrays are (comparison, item, ...); an axis of 2 is uniform, crossing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from difkit.arrays import Bools, Floats, row_starts
from difkit.columns import Columns
from difkit.methods.classes import ETS_MODERATE

# With fewer there is no majority to agree with.
FEWEST_LINKED = 3
# Tukey's bisquare gives no weight to an item this many standard errors from the link.
CUTOFF = 3.5
# Added to each standard error in the weights, so that no sample is large enough to shut out negligible DIF.
TOLERANCE = ETS_MODERATE / CUTOFF
# The cut-off widens to this many median residuals, so that a close-knit minority cannot outvote a loose majority.
MEDIAN_RESIDUALS = 2
# The scale is estimated this many times, each followed by this many reweightings.
SCALINGS, ITERATIONS = 2, 4
# The median of a squared standard normal.
_MEDIAN_SQUARE = 0.4549
# The link's terms. The gap is misjudged by a shift, a tilt and a curve in u. One group's curves may be flatter for
# being matched less precisely. Omitting what one would miss raises every item's log odds by about the share
# omitted over the share missed.
TERMS = SHIFT, TILT, CURVE, FLATTER, OMISSION = range(5)
# Their prior SDs. The first two only keep the equations solvable. The next two are for each SD of Kelley's
# correction, which they refine, and the last for each unit of difference in the share of blanks.
PRIOR_SDS = np.array([100, 100, 0.4, 0.4, 5])
_PRIOR = np.diag(PRIOR_SDS**-2)
# A flat item says nothing of the gap, and dividing by its steepness would give nonsense.
LEAST_STEEPNESS = 0.1
_PAIRS = (
    ("unlinked_effect", "unlinked_crossing_effect"),
    ("effect_variance", "crossing_variance"),
    ("effect_fit_variance", "crossing_fit_variance"),
)


class Linked(NamedTuple):
    # (comparison, item, 2) The effects, and the parts of their variance that come from the item and the link.
    effects: Floats
    own_variance: Floats
    link_variance: Floats
    # (comparison, item) Whether the item was offered to the link, and whether it has any weight there.
    members: Bools
    agrees: Bools
    # Whether the items also form the matching score.
    in_score: bool = False


def link(model: Columns, anchors: Bools, in_score: bool) -> Linked:
    """Link the effects of `model` through the `anchors`. `in_score` says that they also form the matching score."""
    paired = np.array([[model[name] for name in pair] for pair in _PAIRS])
    effects, variance, of_fit = paired.transpose(0, 2, 3, 1)
    known = np.isfinite(effects.sum(-1) + variance.sum(-1) + model["score_slope"])
    members = known & anchors
    members &= members.sum(1, keepdims=True) >= FEWEST_LINKED
    if not members.any():
        return Linked(effects, variance, np.zeros(variance.shape), members, members, in_score)
    linked = members.max(1)[:, None, None]
    design = np.where((known & linked[..., 0])[..., None, None], _design(model, members), 0)
    observed = np.where(known[..., None], effects, 0)
    noise, of_fit = np.where(known[..., None], [variance, of_fit], 1)
    weights = robust_weights(design, observed, of_fit, members)
    shared, link_variance = _from_the_others(design, observed, noise, weights)
    left = (effects - shared) * (1 - _share_of_score(model, members) * in_score)[..., None]
    return Linked(left, variance, link_variance, members, weights.min(-1) > 0, in_score)


def median_among(among: Bools) -> Callable[[Floats], Floats]:
    """Return a function for the median over the items `among`: (comparison, ..., item) in, (..., 1) out.

    It is 0 where there are none.
    """
    count, first = among.sum(-1, keepdims=True), row_starts(among)
    lower, upper, filler = first + (count - 1).clip(0) // 2, first + count // 2, np.where(count, np.inf, 0)

    def median(values: Floats) -> Floats:
        ordered = np.where(among, values, filler)
        ordered.sort()
        return (ordered.take(lower) + ordered.take(upper)) / 2

    return median


# An item without estimates, or a comparison without a link, gives numbers that are never used.
@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _design(model: Columns, members: Bools) -> Floats:
    """Return (comparison, item, 2, term): how far each term moves the two effects."""
    count = np.maximum(members.sum(1, keepdims=True), 1)
    centre, unit, correction = (
        model[name].sum(1, keepdims=True, where=members) / count
        for name in ("location", "unit", "correction")
    )
    steepness, design = model["steepness"], np.zeros((*members.shape, 2, len(TERMS)))
    u, own_unit = (model["location"] - centre) / unit, model["unit"] / unit
    design[..., 0, SHIFT] = steepness / own_unit
    # A crossing effect is the derivative by u of a uniform one. The curve's own bend is left out of that: its error
    # goes with the crossing effect's, and in small samples would push the link to one side.
    for term, rise in ((TILT, steepness), (CURVE, steepness * u)):
        design[..., term] = design[..., term - 1] * u[..., None]
        design[..., 1, term] += rise
    design[..., 1, FLATTER] = steepness
    design[..., CURVE : FLATTER + 1] *= correction[..., None, None]
    design[..., 0, OMISSION] = model["more_blanks"]
    return design


def robust_weights(design: Floats, effects: Floats, variance: Floats, members: Bools) -> Floats:
    """Return each effect's weight in the link. It starts from medians, so it stays with the majority.

    Only the ratios of the variances count, and the residuals give their scale. So the link does not depend on the
    sampling design, or on whether a row is repeated or weighted.
    """
    # Arrays are (comparison, 2, item) here, and `terms` is (comparison, term, 2 x item).
    observed, noise = effects.swapaxes(1, 2).copy(), variance.swapaxes(1, 2).copy()
    counted = members[:, None].repeat(2, 1)
    terms = design.transpose(0, 3, 2, 1).reshape(len(design), len(TERMS), -1)
    by_effect, column = terms.swapaxes(1, 2), observed.reshape(len(design), -1, 1)
    d, median = _median_link(design, effects, members), median_among(counted)
    squares = (column - by_effect @ d).reshape(observed.shape) ** 2
    for _ in range(SCALINGS):
        # DIF inflates the residuals of its own kind, so the quieter kind gives the scale.
        scale = median(squares / noise).min(1, keepdims=True) / _MEDIAN_SQUARE
        precision = counted / (scale * noise + TOLERANCE**2)
        strictness = precision / np.maximum(CUTOFF**2, MEDIAN_RESIDUALS**2 * median(squares * precision))
        for _ in range(ITERATIONS):
            weights = np.maximum(1 - squares * strictness, 0) ** 2 * precision
            weighed = weights.reshape(len(design), 1, -1) * terms
            d = np.linalg.solve(weighed @ by_effect + _PRIOR, weighed @ column)
            squares = (column - by_effect @ d).reshape(observed.shape) ** 2
    return weights.swapaxes(1, 2)


def _median_link(design: Floats, effects: Floats, members: Bools) -> Floats:
    """Return (comparison, term, 1): the median of the tilts that the items imply, and then of their shifts."""
    uniform, crossing = design[:, :, 0], design[:, :, 1]
    steep = members & (uniform[..., SHIFT] > LEAST_STEEPNESS)
    d, median = np.zeros((len(design), len(TERMS), 1)), median_among(steep)
    d[:, TILT] = median(effects[..., 1] / np.where(steep, crossing[..., TILT], 1))
    untilted = effects[..., 0] - uniform[..., TILT] * d[:, TILT]
    d[:, SHIFT] = median(untilted / np.where(steep, uniform[..., SHIFT], 1))
    return d


def _from_the_others(
    design: Floats, effects: Floats, variance: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the part of each item's effects that the other items' link accounts for, and its variance."""

    def others(values: Floats) -> Floats:
        return values.sum(1, keepdims=True) - values

    weighed = (weights[..., None] * design).swapaxes(2, 3)
    reading = np.linalg.solve(others(weighed @ design) + _PRIOR, design.swapaxes(2, 3)).swapaxes(2, 3)
    spread = others((weighed * variance[:, :, None]) @ weighed.swapaxes(2, 3)) + _PRIOR
    return (reading @ others(weighed @ effects[..., None]))[..., 0], np.vecdot(reading @ spread, reading)


def _share_of_score(model: Columns, members: Bools) -> Floats:
    """An item's DIF is in every other item's score, and makes them lean the other way by its share of the whole.

    Set against them it would look larger by that share.
    """
    slope = np.where(members, np.maximum(model["score_slope"], 0), 0)
    return np.minimum(slope / np.maximum(slope.sum(1, keepdims=True), 1e-100), 1 / 2)
