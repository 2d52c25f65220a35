"""The two groups' item curves, compared at equal estimated true score: the model behind the default verdict.

    logit = b0 + b1 X + b2 X^2 + b3 G + b4 X G

X is the score on the anchor without the studied item. The square takes up the bend that guessing gives a curve,
which would otherwise pass for DIF between groups at different levels. Each group's curve is then read at the X
that gives that group the same Kelley estimate of true score. The gap between the two logits is a straight line in
u, the true score in SDs from the mean; everything reported is a point on that line, or its slope.
"""

from typing import NamedTuple

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.columns import (
    Columns,
    estimate_columns,
    number,
    p_value,
)
from difkit.methods.classes import min_effect_p
from difkit.methods.distributions import estimate, two_sided
from difkit.methods.fitting.kelley import TrueScores
from difkit.methods.fitting.likelihood import CumulativeLogit, Design
from difkit.methods.fitting.regression import (
    Observed,
    RegressionFit,
    Standardized,
    Terms,
    by_observed_categories,
    first_guess,
    matching_terms,
)
from difkit.methods.method import Method
from difkit.methods.status import NOT_CONVERGED
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# Kelley's estimate is linear and the truth is not, so the correction is itself a little wrong. These shares of
# it are added to the standard errors of a point on the line and of its slope. They are about the size of the
# error that remained in simulated short tests with guessing and a 1 SD gap.
CORRECTION_ERROR = np.array([0.12, 0.35])
# Averaging a logistic curve over a normal of variance v divides its logit by sqrt(1 + 0.346 v).
FLATTENING = 0.346
MOST_FLATTENING = 0.5
# Groups are compared where their scores overlap. There a floor or a ceiling matters less than it does to either
# group as a whole, so each group's reliability is moved halfway to the mean of the two.
BLEND = np.array([[0.75, 0.25], [0.25, 0.75]])
_SIGN = np.array([[1.0], [-1.0]])


class _Path(NamedTuple):
    """Each group as u runs along the true score. Arrays are (row, 2, group, form): at u = 0, and for each unit."""

    # The standardized X at which the group has that true score.
    x: Floats
    # The derivative of the group's logit by X there.
    slope: Floats
    # (row, 1, group, form) Each form's share in the comparison; negative for the focal group.
    share: Floats
    # (row, group, form)
    reliability: Floats


def true_score_regression(table: CountTable, _: MethodSettings) -> Columns:
    """Return every row's uniform and crossing effect at equal true score."""
    return by_observed_categories(table, _effects)


def _effects(observed: Observed) -> Columns:
    table, scale = observed.table, Standardized.of(observed.table)
    x, reference = scale.in_both_groups(table)
    design = Design.of([*matching_terms(table, x), x * x, reference, reference * x])
    likelihood = CumulativeLogit.of(design, observed.close_up(table.counts))
    fit = RegressionFit.of(likelihood, first_guess(likelihood))
    if len(separated := fit.exploded(2).nonzero()[0]):
        fit = fit.with_firth(separated)
    scores = TrueScores.of(table, at_equal_blanks=True)
    path = _path(scores, scale, fit, Terms.of(observed))
    contrast = _contrast(path, fit, Terms.of(observed))
    line = np.vecdot(contrast, fit.coefficients[:, None])
    covariance, best_known = _covariance(observed, fit, separated, contrast, scores, scale, path)
    correction = np.vecdot((path.share * path.x)[:, 0].sum(1), path.slope[:, 0].sum(1) / 2)
    allowance = (CORRECTION_ERROR * correction[:, None]) ** 2

    def error_at(u: Floats) -> Floats:
        variance = covariance[:, 0, 0] + u * (2 * covariance[:, 0, 1] + u * covariance[:, 1, 1])
        return np.sqrt(variance + allowance[:, 0])

    # A curve over estimated scores is flatter than over true ones, and so is a gap between two curves.
    slope = path.slope[:, 0] + best_known[:, None, None] * path.slope[:, 1]
    blur = np.abs(path.share[:, 0]) / 2 * slope**2 * scores.variance * (1 / path.reliability - 1)
    sharpen = (1 - np.minimum(FLATTENING * blur.sum((1, 2)) / scale.spread**2, MOST_FLATTENING)) ** -0.5
    uniform = line[:, 0] + best_known * line[:, 1], error_at(best_known)
    crossing = line[:, 1], np.sqrt(covariance[:, 1, 1] + allowance[:, 1])
    columns: Columns = {"status": (~fit.converged | fit.exploded(2)) * np.int8(NOT_CONVERGED)}
    for name, stem, (effect, se) in (
        ("effect", "effect", uniform),
        ("crossing_effect", "crossing", crossing),
    ):
        columns |= estimate(name, sharpen * effect, sharpen * se, table.df)
        columns[f"{stem}_p"] = two_sided(effect / se, table.df)
        columns[f"{stem}_min_p"] = min_effect_p(columns[name], columns[f"{name}_se"], table.df)

    difference, rate, typical = _difference(observed, fit, path, line)
    steepness = (path.slope[:, 0] + typical[:, None, None] * path.slope[:, 1]) / path.reliability
    return columns | {
        "difference": difference,
        "difference_se": rate * error_at(typical),
        # The reference curve's mean slope, in item points for each point of true score.
        "slope": rate * np.vecdot(steepness[:, REFERENCE], path.share[:, 0, REFERENCE]) / scale.spread,
        "df": np.full(len(table), np.inf) if table.df is None else table.df,
    }


def _path(scores: TrueScores, scale: Standardized, fit: RegressionFit, at: Terms) -> _Path:
    size, reliability = scores.size, BLEND @ scores.reliability
    mean = (scores.mean - scale.centre) / scale.spread
    on_form = size.sum(1, keepdims=True)
    towards_middle = (size * mean).sum(1, keepdims=True) / on_form - mean
    spread = size * (reliability**2 * scores.variance / scale.spread**2 + towards_middle**2)
    sd = np.sqrt(spread.sum((1, 2), keepdims=True) / on_form.sum(2, keepdims=True))
    x = np.empty((len(size), 2, *size.shape[1:]))
    x[:, 0], x[:, 1] = mean + towards_middle / reliability, sd / reliability

    b = fit.coefficients
    slope = 2 * b[:, at.square, None, None, None] * x
    slope[:, 0] += b[:, at.score, None, None]
    slope[:, 0, REFERENCE] += b[:, at.interaction, None]
    slope[:, 0, :, 1:] += b[:, None, at.form_slopes]
    overlap = size[:, :1] * size[:, 1:] / on_form
    return _Path(x, slope, (_SIGN * overlap / overlap.sum(2, keepdims=True))[:, None], reliability)


def _contrast(path: _Path, fit: RegressionFit, at: Terms) -> Floats:
    """Return the matrices (row, 2, p) that turn the coefficients into the line's height at u = 0 and its slope."""
    weighed = path.share * path.x
    apart = weighed.sum(2)
    contrast = np.zeros((len(weighed), 2, fit.coefficients.shape[1]))
    contrast[..., at.score] = apart.sum(2)
    contrast[..., at.form_slopes] = apart[..., 1:]
    contrast[..., at.square] = (weighed * path.x[:, :1]).sum((2, 3)) * (1, 2)
    contrast[:, 0, at.group] = 1
    contrast[..., at.interaction] = weighed[:, :, REFERENCE].sum(2)
    return contrast


def _covariance(
    observed: Observed,
    fit: RegressionFit,
    separated: Ints,
    contrast: Floats,
    scores: TrueScores,
    scale: Standardized,
    path: _Path,
) -> tuple[Floats, Floats]:
    """Return the covariance of the line's height and slope, and the u at which the fit knows its height best.

    It includes the sampling error of the means and reliabilities, which matters in a short test.
    """
    directions = contrast @ fit.covariance
    of_fit = directions @ contrast.swapaxes(1, 2)
    reliability, pull = path.reliability[:, None], path.share * path.slope
    from_mean = path.x[:, 0] - (scores.mean - scale.centre) / scale.spread
    by_mean, by_reliability = pull * (1 - 1 / reliability) / scale.spread, -pull * from_mean[:, None]
    by_reliability[:, 1] -= pull[:, 0] * path.x[:, 1]
    by_reliability = BLEND @ (by_reliability / reliability)
    covariance = of_fit + scores.covariance(by_mean, by_reliability)
    if (sampling := observed.table.sampling) is not None:
        influence = observed.open_up(fit.likelihood.influence(fit.coefficients, directions))
        under_design = sampling.covariance(influence + scores.influence(by_mean, by_reliability))
        under_design[separated] = covariance[separated] * sampling.kish[separated, None, None]
        covariance = under_design
    return covariance, -of_fit[:, 0, 1] / of_fit[:, 1, 1]


def _difference(
    observed: Observed, fit: RegressionFit, path: _Path, line: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return how much more the focal group would score on the item if it had the reference group's curve.

    Also that difference's derivative by the line's height, and the u on which the derivative centres.
    """
    table = observed.table
    cells, focal = len(table.score), path.x[:, :, FOCAL]
    origin, unit = (focal[..., table.form] if table.form[-1] else focal).swapaxes(0, 1)
    u = (fit.likelihood.design.terms[1, cells:] - origin) / unit
    own = fit.likelihood.probabilities(fit.coefficients)[..., cells:]
    raised = own * np.exp((line[:, :1] + line[:, 1:] * u).clip(-50, 50))
    raised /= raised + (1 - own)
    counts, size = table.totals[:, FOCAL], table.margins[..., FOCAL].sum(0)
    # At the curves' midpoint, so that the derivative does not vanish where one curve is at its ceiling.
    middle = (raised + own) / 2
    rates = counts * observed.over_steps(middle * (1 - middle))
    rate = np.maximum(rates.sum(1), 1e-100)
    return (
        np.vecdot(counts, observed.over_steps(raised - own)) / size,
        rate / size,
        np.vecdot(rates, u) / rate,
    )


COLUMNS = (
    *estimate_columns("effect", "Effect", "The log odds ratio at equal true score, and its test"),
    p_value("effect", "Effect"),
    p_value("effect_min", "Minimum effect", internal=True),
    *estimate_columns(
        "crossing_effect",
        "Crossing effect",
        "How much that log odds ratio grows for each SD of true score, and its test",
    ),
    p_value("crossing", "Crossing"),
    p_value("crossing_min", "Minimum crossing", internal=True),
    number(
        "difference",
        "Difference",
        "What the focal group would gain on the item, on average, with the reference group's curve. Times 100, "
        "percentage points on a 0/1 item",
    ),
    number("difference_se", "Difference SE"),
    number("slope", "Item points for each point of true score", internal=True),
    number("df", "Design df", internal=True),
)
MODEL = Method(
    name="verdict",
    title="logistic regression on estimated true scores",
    columns=COLUMNS,
    from_tables=true_score_regression,
    rest=True,
    tests=("effect", "crossing"),
    weights=True,
    ordered=True,
)
