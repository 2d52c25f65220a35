"""Logistic regression on estimated true scores: the model behind the default verdict.

    logit = b0 + b1 T + b2 T^2 + b3 G + b4 T G

T is Kelley's estimate of true score from the anchor without the studied item. The square takes up the bend that
guessing gives an item's curve, which would otherwise pass for DIF between groups at different levels.
"""

from dataclasses import dataclass

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.methods.classes import min_effect_p
from difkit.methods.distributions import estimate, upper_tail
from difkit.methods.kelley import TrueScores
from difkit.methods.likelihood import CumulativeLogit, Design
from difkit.methods.method import Columns, Method
from difkit.methods.regression import Fit, Observed, by_observed_categories, first_guess, matching_terms
from difkit.methods.status import NOT_CONVERGED
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, CountTable

# Kelley's estimate is linear and the truth is not, so the correction is itself a little wrong. These shares of
# it are added to the standard errors of the uniform effect, the crossing effect and the difference. They are about the size of the
# error that remained in simulated short tests with guessing and a 1 SD gap.
CORRECTION_ERROR = np.array([0.12, 0.3, 0.12])
# Averaging a logistic curve over a normal of variance v divides its logit by sqrt(1 + 0.346 v).
FLATTENING = 0.346
MOST_FLATTENING = 0.5


@dataclass(frozen=True)
class _Model:
    """The fitted model. Cell arrays are (row, group x cell)."""

    observed: Observed
    scores: TrueScores
    fit: Fit
    separated: Ints
    # The true score, standardized, and the SD that it was divided by.
    t: Floats
    spread: Floats

    def slope(self) -> Floats:
        """Return the logit's derivative by the true score, in each cell."""
        table, b = self.observed.table, self.fit.coefficients[:, self.fit.likelihood.steps :]
        by_form = np.concatenate([b[:, :1], b[:, :1] + b[:, 2 : 2 * table.form[-1] + 1 : 2]], axis=1)
        slope = 2 * b[:, -3, None] * self.t + (
            by_form[:, np.tile(table.form, 2)] if table.form[-1] else by_form
        )
        slope[:, : len(table.score)] += b[:, -1, None]
        return slope / self.spread


def true_score_regression(table: CountTable, _: MethodSettings) -> Columns:
    """Return every row's uniform and crossing effect at equal true score."""
    return by_observed_categories(table, _effects)


def _fit(observed: Observed) -> _Model:
    table = observed.table
    scores = TrueScores.of(table)
    totals, value = table.totals.reshape(len(table), -1), scores.value.reshape(len(table), -1)
    examinees = totals.sum(1)
    t = value - (np.vecdot(totals, value) / examinees)[:, None]
    spread = np.sqrt(np.vecdot(totals, t * t) / examinees)[:, None] + 1e-12
    t /= spread
    reference = np.repeat([1.0, 0.0], len(table.score))
    design = Design.of([*matching_terms(table, t), t * t, reference, reference * t])
    likelihood = CumulativeLogit.of(design, observed.close_up(table.counts))
    fit = Fit.of(likelihood, first_guess(likelihood))
    separated = fit.exploded(2).nonzero()[0]
    return _Model(
        observed, scores, fit.with_firth(separated) if len(separated) else fit, separated, t, spread
    )


def _effects(observed: Observed) -> Columns:
    model = _fit(observed)
    table, fit, scores = observed.table, model.fit, model.scores
    above, slope = fit.likelihood.probabilities(fit.coefficients), model.slope()
    weights = fit.likelihood.trials * above * (1 - above)
    difference, by_coefficient, by_score = _difference(model, above, slope)

    # Three statistics: the gap between the groups at the score where it is known best, its change for each SD
    # of true score, and the difference in expected score.
    contrast = np.zeros((len(table), 3, fit.coefficients.shape[1]))
    contrast[:, 0, -2] = contrast[:, 1, -1] = 1
    contrast[:, 0, -1] = -fit.covariance[:, -2, -1] / fit.covariance[:, -1, -1]
    contrast[:, 2, -2:] = by_coefficient
    errors = _errors(model, contrast, weights * slope)

    # An item's curve over estimated scores is flatter than over true ones, and so is a gap between two curves.
    weight = weights.sum(0)
    blur = np.vecdot(weight * slope, slope * scores.uncertainty.reshape(len(table), -1)) / weight.sum(1)
    sharpen = (1 - np.minimum(FLATTENING * blur, MOST_FLATTENING)) ** -0.5
    columns = {"status": (~fit.converged | fit.exploded(2)) * np.int8(NOT_CONVERGED)}
    for k, (name, stem) in enumerate((("effect", "effect"), ("crossing_effect", "crossing"))):
        effect, se = sharpen * np.vecdot(contrast[:, k], fit.coefficients), sharpen * errors[:, k]
        columns |= estimate(name, effect, se, table.df)
        columns[f"{stem}_p"] = 2 * upper_tail(np.abs(effect / se), table.df)
        columns[f"_{stem}_min_p"] = min_effect_p(effect, se, table.df)
    df = np.full(len(table), np.inf) if table.df is None else table.df
    return columns | {"difference": difference, "difference_se": errors[:, 2], "_slope": by_score, "_df": df}


def _errors(model: _Model, contrast: Floats, response: Floats) -> Floats:
    """Return the contrasts' standard errors: from the fit, the means and reliabilities behind T, and T's own error.

    `response` (step, row, cell) is how fast the expected counts change with the true score.
    """
    table, fit, scores = model.observed.table, model.fit, model.scores
    directions = contrast @ fit.covariance
    # The derivative of each contrast by each cell's true score: (row, contrast, group x cell).
    pull = -(fit.likelihood.along(directions) * response[:, :, None]).sum(0)
    through_moments = scores.influence(pull.reshape(*pull.shape[:2], 2, -1))
    flat = through_moments.reshape(pull.shape)
    variance = np.vecdot(directions, contrast) + np.vecdot(
        flat * flat, table.totals.reshape(len(table), 1, -1)
    )
    if table.sampling is not None:
        influence = model.observed.open_up(fit.likelihood.influence(fit.coefficients, directions))
        covariance = table.sampling.covariance(influence + np.moveaxis(through_moments, 1, -1))
        variance *= table.sampling.kish[:, None]
        finite = np.setdiff1d(np.arange(len(table)), model.separated)
        variance[finite] = covariance.diagonal(axis1=1, axis2=2)[finite]
    correction = np.vecdot(pull, (scores.value - table.score).reshape(len(table), 1, -1))[:, [0, 0, 2]]
    return np.sqrt(variance + (CORRECTION_ERROR * correction) ** 2)


def _difference(model: _Model, above: Floats, slope: Floats) -> tuple[Floats, Floats, Floats]:
    """Return how much more the focal group would score on the item if it had the reference group's curve.

    Also its derivative by the two group coefficients (row, 2), and that curve's mean slope by the true score.
    """
    observed, b = model.observed, model.fit.coefficients
    table = observed.table
    focal = slice(len(table.score), None)
    own, t = above[..., focal], model.t[:, focal]
    share = table.totals[:, FOCAL] / table.totals[:, FOCAL].sum(1, keepdims=True)
    raised = own * np.exp((b[:, -2, None] + b[:, -1, None] * t).clip(-50, 50))
    raised /= raised + (1 - own)
    rate = share * observed.over_steps(raised * (1 - raised))
    return (
        np.vecdot(share, observed.over_steps(raised - own)),
        np.stack([rate.sum(1), np.vecdot(rate, t)], axis=1),
        np.vecdot(rate, slope[:, focal] + b[:, -1, None] / model.spread),
    )


METHOD = Method(
    name="verdict",
    title="logistic regression on estimated true scores",
    from_tables=true_score_regression,
    rest=True,
    tests=("effect", "crossing"),
    other_tests=("_effect_min", "_crossing_min"),
    weights=True,
    ordered=True,
)
