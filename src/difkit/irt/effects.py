"""The gap between two groups' curves as a line in ability: a log odds ratio, and its growth for each SD.

The line is fitted by least squares to the gaps in the cumulative logits, each weighted by how well data can show
it. That is what a logistic regression on true ability would estimate, so the effects are on the verdict's scale.
"""

import numpy as np
from scipy.special import expit, logit

from difkit.arrays import Floats
from difkit.irt.fit import Point

_LEAST_CHANCE = 1e-12


def line_weights(point: Point, rate: Floats) -> Floats:
    """Return the weights (2, item, focal node) that turn `rate` times the gap into the line's height and slope.

    `rate` (item, focal node) is how fast an item's expected score moves with its logits.
    """
    at, focal = point.parameters, point.focal.group
    share = focal.sample.size / sum(group.sample.size for group in point.groups)
    ability = at.mean + at.sd * focal.nodes
    odds_on_reference = np.log((1 - share) / share * at.sd) + (focal.nodes**2 - ability**2) / 2
    overlap = focal.density * expit(odds_on_reference)
    spread = np.sqrt(1 - share + share * at.sd**2 + share * (1 - share) * at.mean**2)
    known = np.maximum(rate @ overlap, 1e-300)[:, None]
    u = (ability - (rate @ (overlap * ability))[:, None] / known) / spread
    return np.array([overlap / known, overlap * u / np.maximum((rate * u**2) @ overlap, 1e-300)[:, None]])


def separate_effects(point: Point) -> dict[str, Floats]:
    """Return, for each item: the two effects, and the focal group's mean loss of score and the mean of its size."""
    layout, at, focal = point.constraints.layout, point.parameters, point.focal.group
    ability = at.mean + at.sd * focal.nodes
    reached = np.array([layout.reached(parameters, ability) for parameters in (at.reference, at.focal)])
    logits = logit(reached.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    middle = expit(logits.mean(axis=0))
    rate, lost = middle * (1 - middle), layout.over_steps(reached[0] - reached[1])
    weights = line_weights(point, layout.over_steps(rate))
    effect, crossing_effect = np.vecdot(weights, layout.over_steps(rate * (logits[0] - logits[1])))
    return {
        "effect": effect,
        "crossing_effect": crossing_effect,
        "difference": lost @ focal.density,
        "unsigned_difference": np.abs(lost) @ focal.density,
    }
