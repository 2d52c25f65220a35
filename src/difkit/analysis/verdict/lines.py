"""The gap between two groups' logits as a straight line in u, and the columns that the link reads from it.

The model on tables and the model on persons both end here. u is the estimated true score, in SDs from its mean.
"""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Floats
from difkit.columns import Columns

# Averaging a logistic curve over a normal of variance v divides its logit by sqrt(1 + 0.346 v) (Zeger, Liang and
# Albert, 1988).
FLATTENING = 0.346
MOST_FLATTENING = 0.5


class Lines(NamedTuple):
    """Each line's height at u = 0 and its slope."""

    height: Floats
    tilt: Floats
    # (..., 2, 2) Their covariance by the fit alone, and under the sampling design.
    of_fit: Floats
    of_design: Floats

    @property
    def best_known(self) -> Floats:
        """The u at which the fit knows the height best. There its error is independent of the slope's."""
        return -self.of_fit[..., 0, 1] / self.of_fit[..., 1, 1]


class FocalSums(NamedTuple):
    """Sums over the focal group, were it given the reference group's curve."""

    size: Floats
    # The points that it would gain, their derivative by the line's height, and that derivative times u.
    gain: Floats
    rate: Floats
    rate_times_u: Floats


def step_gains(above: Floats, gap: Floats) -> tuple[Floats, Floats]:
    """Return how much the chances `above` each step rise if their logits rise by `gap`, and that rise's derivative."""
    raised = above * np.exp(gap.clip(-50, 50))
    raised /= raised + (1 - above)
    # At the curves' midpoint, so that the derivative does not vanish where one curve is at its ceiling.
    middle = (raised + above) / 2
    return raised - above, middle * (1 - middle)


def line_columns(
    lines: Lines,
    focal: FocalSums,
    *,
    slope: Floats,
    blur: Floats,
    points_per_logit: Floats,
    origin: Floats | float,
    unit: Floats,
    more_blanks: Floats,
) -> Columns:
    """Return the effects where they are best known, and what the link needs to know of each.

    There the item's logit has this `slope` in u, and error in the score gives it a variance of `blur`.
    `points_per_logit` is the mean of both groups. `origin` and `unit` put u on the scale that the items share.
    """
    u = lines.best_known
    # A curve over estimated scores is flatter than over true ones, and so is a gap between two curves.
    sharpen = (1 - np.minimum(FLATTENING * blur, MOST_FLATTENING)) ** -0.5
    squared, steepness, rate = sharpen**2, sharpen * slope, np.maximum(focal.rate, 1e-100)

    def variance_at_u(covariance: Floats) -> Floats:
        return covariance[..., 0, 0] + u * (2 * covariance[..., 0, 1] + u * covariance[..., 1, 1])

    return {
        "unlinked_effect": sharpen * (lines.height + u * lines.tilt),
        "unlinked_crossing_effect": sharpen * lines.tilt,
        "effect_variance": squared * variance_at_u(lines.of_design),
        "crossing_variance": squared * lines.of_design[..., 1, 1],
        "effect_fit_variance": squared * variance_at_u(lines.of_fit),
        "crossing_fit_variance": squared * lines.of_fit[..., 1, 1],
        "steepness": steepness,
        "score_slope": steepness * points_per_logit,
        "location": origin + unit * u,
        "unit": unit,
        "more_blanks": sharpen * more_blanks,
        "unlinked_difference": focal.gain / focal.size,
        "points_per_logit": rate / focal.size / sharpen,
        "focal_offset": focal.rate_times_u / rate - u,
    }
