"""The two groups' item curves, compared at equal estimated true score: the model behind the default verdict.

    logit = b0 + b1 X + b2 X^2 + b3 G + b4 X G

X is the score on the other items. The square takes up the bend that guessing gives a curve, which would otherwise
pass for DIF between groups at different levels. Each group's curve is then read at the X that gives that group the
same Kelley estimate of true score. The gap between the two logits is a straight line in u, the true score in SDs
from the mean. `linking` takes out of that line what all items share.
"""

from typing import NamedTuple

import numpy as np

from difkit.analysis.verdict.lines import FocalSums, Lines, line_columns, step_gains
from difkit.arrays import Floats, Ints
from difkit.columns import Columns, number
from difkit.methods.fitting.kelley import TrueScores
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.regression import (
    Observed,
    RegressionFit,
    Standardized,
    Terms,
    by_observed_categories,
    first_guess,
    matching_design,
)
from difkit.methods.method import Method
from difkit.methods.status import NOT_CONVERGED
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE, CountTable

_SIGN = np.array([[1.0], [-1.0]])


class _Path(NamedTuple):
    """Each group as u runs along the true score. Arrays are (row, group, form)."""

    # The standardized X at which the group has u = 0, and its change for each unit of u.
    origin: Floats
    unit: Floats
    # The derivative of the group's logit by X at u = 0, and its change for each unit of u.
    slope: Floats
    bend: Floats
    # Each form's share in the comparison; negative for the focal group.
    share: Floats

    def slope_at(self, u: Floats) -> Floats:
        return self.slope + u[:, None, None] * self.bend

    def mean(self, values: Floats) -> Floats:
        """Return the mean over both groups and all forms."""
        return (np.abs(self.share) * values).sum((1, 2)) / 2


def true_score_regression(table: CountTable, _: MethodSettings) -> Columns:
    """Return every row's uniform and crossing effect at equal true score, before linking."""
    return by_observed_categories(table, _effects)


def _effects(observed: Observed) -> Columns:
    table, scale, at = observed.table, Standardized.of(observed.table), Terms.of(observed)
    x, reference = scale.in_both_groups(table)
    # Two scores cannot show a bend.
    bends = table.own_cells or len(set(table.score.tolist())) > 2
    design = matching_design(table, x, x * x * bends, reference, reference * x)
    likelihood = CumulativeLogit.of(design, observed.close_up(table.counts))
    fit = RegressionFit.of(likelihood, first_guess(likelihood))
    if len(separated := fit.exploded(2).nonzero()[0]):
        fit = fit.with_firth(separated)
    scores = TrueScores.of(table, at_equal_blanks=True)
    path = _path(scores, scale, fit, at)
    contrast = _contrast(path, fit, at)
    contrast[..., at.square] *= bends
    lines = _lines(observed, fit, separated, contrast)

    slope, path_unit = path.slope_at(lines.best_known), path.mean(path.unit)
    centre, sd = scale.centre.ravel(), scale.spread.ravel()
    above = likelihood.probabilities(fit.coefficients)
    spread = np.vecdot(observed.over_steps(above * (1 - above)), table.totals.reshape(len(table), -1))
    blanks = table.totals @ table.blank / table.margins.sum(0)
    # Each item's rest score has its own mean and SD, but an outside score is the same for all.
    from_items = table.length.any()
    columns = line_columns(
        lines,
        _focal_sums(observed, above, x, path, lines),
        slope=path.mean(slope * path.unit),
        blur=path.mean(slope**2 * scores.variance * (1 / scores.reliability - 1)) / sd**2,
        points_per_logit=spread / table.margins.sum((0, 2)),
        origin=0 if from_items else centre + sd * path.mean(path.origin),
        unit=np.ones(len(table)) if from_items else sd * path_unit,
        more_blanks=blanks[:, FOCAL] - blanks[:, REFERENCE],
    )
    apart = [(path.share * values).sum((1, 2)) for values in (path.origin, path.unit)]
    return columns | {
        "status": (~fit.converged | fit.exploded(2)) * np.int8(NOT_CONVERGED),
        "correction": np.hypot(*apart) / path_unit,
        "df": np.full(len(table), np.inf) if table.df is None else table.df,
    }


def _path(scores: TrueScores, scale: Standardized, fit: RegressionFit, at: Terms) -> _Path:
    size, reliability = scores.size, scores.reliability
    mean = (scores.mean - scale.centre) / scale.spread
    on_form = size.sum(1, keepdims=True)
    towards_middle = (size * mean).sum(1, keepdims=True) / on_form - mean
    spread = size * (reliability**2 * scores.variance / scale.spread**2 + towards_middle**2)
    sd = np.sqrt(spread.sum((1, 2), keepdims=True) / on_form.sum(2, keepdims=True))
    origin, unit = mean + towards_middle / reliability, sd / reliability

    b = fit.coefficients
    curvature = 2 * b[:, at.square, None, None]
    slope = b[:, at.score, None, None] + curvature * origin
    slope[:, REFERENCE] += b[:, at.interaction, None]
    slope[:, :, 1:] += b[:, None, at.form_slopes]
    overlap = size[:, :1] * size[:, 1:] / on_form
    if len(at.form_slopes):
        overlap = overlap * fit.has_slope(at)[:, None]
    return _Path(origin, unit, slope, curvature * unit, _SIGN * overlap / overlap.sum(2, keepdims=True))


def _contrast(path: _Path, fit: RegressionFit, at: Terms) -> Floats:
    """Return the matrices (row, 2, p) that turn the coefficients into the line's height at u = 0 and its slope."""
    weighed = path.share[:, None] * np.stack([path.origin, path.unit], 1)
    apart = weighed.sum(2)
    contrast = np.zeros((len(weighed), 2, fit.coefficients.shape[1]))
    contrast[..., at.score] = apart.sum(2)
    contrast[..., at.form_slopes] = apart[..., 1:]
    contrast[..., at.square] = (weighed * path.origin[:, None]).sum((2, 3)) * (1, 2)
    contrast[:, 0, at.group] = 1
    contrast[..., at.interaction] = weighed[:, :, REFERENCE].sum(2)
    return contrast


def _lines(observed: Observed, fit: RegressionFit, separated: Ints, contrast: Floats) -> Lines:
    """The sampling error of the groups' means and reliabilities is shared by all items, and so cancels in linking."""
    height, tilt = np.vecdot(contrast, fit.coefficients[:, None]).T
    of_fit = contrast @ fit.covariance @ contrast.swapaxes(1, 2)
    of_design = fit.design_covariance(observed, contrast, separated) if observed.table.sampling else of_fit
    return Lines(height, tilt, of_fit, of_design)


def _focal_sums(observed: Observed, above: Floats, x: Floats, path: _Path, lines: Lines) -> FocalSums:
    table = observed.table
    cells, forms = len(table.form), table.form if table.form[-1] else slice(None)
    u = (x[..., cells:] - path.origin[:, FOCAL, forms]) / path.unit[:, FOCAL, forms]
    gain, rate = step_gains(above[..., cells:], lines.height[:, None] + lines.tilt[:, None] * u)
    counts, size = table.totals[:, FOCAL], table.margins[..., FOCAL].sum(0)
    rates = counts * observed.over_steps(rate)
    return FocalSums(size, np.vecdot(counts, observed.over_steps(gain)), rates.sum(1), np.vecdot(rates, u))


MODEL = Method(
    name="verdict",
    title="logistic regression on estimated true scores",
    columns=(
        number("unlinked_effect", "Effect before linking", "The two effects before linking"),
        number("unlinked_crossing_effect", "Crossing effect before linking"),
        number("effect_variance", "The variance of the unlinked effect", internal=True),
        number("crossing_variance", "The variance of the unlinked crossing effect", internal=True),
        number("effect_fit_variance", "The first, whatever the sampling design", internal=True),
        number("crossing_fit_variance", "The second, whatever the sampling design", internal=True),
        number("steepness", "Logits for each SD of true score, where the effect is read", internal=True),
        number("score_slope", "Item points for each SD of true score", internal=True),
        number("location", "Where the effect is read, on a scale that the items share", internal=True),
        number("unit", "One SD on that scale", internal=True),
        number("correction", "The size of Kelley's correction, in SDs of true score", internal=True),
        number("more_blanks", "The focal group's share of blanks less the reference's", internal=True),
        number("unlinked_difference", "The difference before linking", internal=True),
        number("points_per_logit", "Its derivative by the effect", internal=True),
        number("focal_offset", "SDs from the location to where that derivative centres", internal=True),
        number("df", "The design's degrees of freedom", internal=True),
    ),
    from_tables=true_score_regression,
    rest=True,
    own_cells=True,
    weights=True,
    ordered=True,
)
