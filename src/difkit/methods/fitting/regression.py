"""What the regressions on a count table share: their terms, starting values, and the remedy for separation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import Columns, place
from difkit.methods.fitting.design import Design, RowDesign
from difkit.methods.fitting.forms import FormDesign, FormInverse
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.newton import maximize
from difkit.tables.table import REFERENCE, CountTable

# A coefficient with a standard error above 100, in logits per SD, has no finite estimate worth the name.
EXPLODED_VARIANCE = 1e4
FIRTH_ITERATIONS = 200
# Beyond this many forms, it is quicker to keep their terms out of the matrices.
MANY_FORMS = 20
# The change in any fitted probability at which Firth's iteration stops, and that it must at least reach.
FIRTH_AIM, FIRTH_ENOUGH = 1e-9, 1e-5


@dataclass(frozen=True)
class Observed:
    """The rows of a table in which the same number of categories occur, with the empty ones closed up."""

    table: CountTable
    # (observed category, row) The score that each stands for.
    scores: Ints

    def close_up(self, counts: Array) -> Array:
        """(..., category, row, group, cell) in, (..., observed category, row, group x cell) out."""
        if len(self.scores) < counts.shape[-4]:
            counts = counts[..., self.scores, np.arange(len(self.table)), :, :]
        return counts.reshape(*counts.shape[:-2], -1)

    def open_up(self, influence: Floats) -> Floats:
        """(observed category, row, group x cell, q) in, (category, row, group, cell, q) out."""
        opened = np.zeros((len(self.table.counts), *influence.shape[1:]))
        opened[self.scores, np.arange(len(self.table))] = influence
        return opened.reshape(*self.table.counts.shape, -1)

    def over_steps(self, values: Floats) -> Floats:
        """Sum (step, row, cell) over the steps, each times the points that it is worth."""
        if len(self.table.counts) == 2:
            return values[0]
        return (np.diff(self.scores, axis=0)[..., None] * values).sum(0)

    def expected_score(self, above: Floats) -> Floats:
        """P(score >= k) as (step, row, cell) in, the expected item score (row, cell) out."""
        return self.scores[0, :, None] + self.over_steps(above)


def by_observed_categories(table: CountTable, kernel: Callable[[Observed], Columns]) -> Columns:
    """Apply `kernel` to each set of rows with the same number of observed categories; at least two."""
    table = table.by_pool if table.pools else table
    occurs = table.margins.any(-1)
    scores = (~occurs).argsort(0, kind="stable")
    if occurs.all():
        return kernel(Observed(table, scores))
    columns: Columns = {}
    observed = occurs.sum(0)
    for count in np.unique(observed[observed > 1]):
        rows = (observed == count).nonzero()[0]
        place(columns, kernel(Observed(table.rows(rows), scores[:count, rows])), rows, len(table))
    return columns


class Standardized(NamedTuple):
    """The solver sees the matching score standardized, which keeps its matrices well conditioned."""

    # (1,), or with own cells (row, 1, 1).
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, table: CountTable) -> "Standardized":
        share = table.in_cell / table.in_cell.sum(-1, keepdims=True)
        centre = np.vecdot(share, table.score)[..., None]
        spread = np.sqrt(np.vecdot(share, (table.score - centre) ** 2))[..., None]
        return cls(centre, spread + (spread == 0))

    def in_both_groups(self, table: CountTable) -> Floats:
        """Return the standardized score and G: (2, group x cell), or with own cells (2, row, group x cell)."""
        rows = table.score.shape[:-2]
        terms = np.zeros((2, *rows, 2, len(table.form)))
        terms[0], terms[1, ..., REFERENCE, :] = (table.score - self.centre) / self.spread, 1
        return terms.reshape(2, *rows, -1)


def matching_design(table: CountTable, x: Floats, *further: Floats) -> Design | FormDesign:
    """Return the design of `matching_terms` and then any further terms."""
    if table.form[-1] < MANY_FORMS:
        return (RowDesign if table.own_cells else Design).of([*matching_terms(table, x), *further])
    one_form = replace(table, form=np.zeros_like(table.form))
    return FormDesign(Design.of([*matching_terms(one_form, x), *further]), table.form)


def matching_terms(table: CountTable, x: Floats) -> list[Floats]:
    """Return the terms without group: 1, x, an intercept and a slope for each further form, the share blank.

    `x` and each term are (group x cell,).
    """
    terms, groups = [np.ones(x.shape), x], x.shape[-1] // len(table.form)
    for form in range(1, table.form[-1] + 1):
        taken = np.tile(table.form == form, groups) * 1.0
        terms += [taken, taken * x]
    if table.blank.any():
        terms.append(np.tile(table.blank, groups))
    return terms


class Terms(NamedTuple):
    """Where each term stands among the coefficients of `matching_terms`, any square, G and X G."""

    score: int
    # Of the forms after the first, each as a difference from it.
    form_intercepts: Ints
    form_slopes: Ints
    square: int = -3
    group: int = -2
    interaction: int = -1

    @classmethod
    def of(cls, observed: Observed) -> "Terms":
        thresholds = len(observed.scores) - 1
        slopes = thresholds + 2 * np.arange(1, observed.table.form[-1] + 1)
        return cls(thresholds, slopes - 1, slopes)


def nagelkerke(fitted: Floats, null: Floats, examinees: Floats) -> Floats:
    """Return Nagelkerke's R2, from a model's log-likelihood and that without predictors."""
    # Divided by N before exponentiating: the likelihoods themselves underflow from about N = 1,100.
    return np.expm1(2 * (null - fitted) / examinees) / np.expm1(2 * null / examinees)


def first_guess(likelihood: CumulativeLogit) -> Floats:
    """Return starting values from the item's correlation with x, as if x were normal. They save two iterations."""
    one, x = likelihood.design.terms[:2]
    size, total, squares = (np.vecdot(likelihood.counts, power) for power in (one, x, x * x))
    examinees = size.sum(0)
    share, scores = size / examinees, np.arange(len(size))
    mean, mean_score = total.sum(0) / examinees, scores @ share
    variance = squares.sum(0) / examinees - mean**2 + 1e-9
    covariance = scores @ total / examinees - mean * mean_score
    unexplained = 1 - covariance**2 / (variance * (scores**2 @ share - mean_score**2))
    above = share[:0:-1].cumsum(0)[::-1]
    slope = covariance / (variance * (above * (1 - above)).sum(0) * np.maximum(unexplained, 0.3))
    start = np.zeros((len(slope), likelihood.steps + len(likelihood.design) - 1))
    start[:, : likelihood.steps] = (
        np.log(above / (1 - above)) * np.sqrt(1 + 0.35 * slope**2 * variance) - slope * mean
    ).T
    start[:, likelihood.steps] = slope
    return start


@dataclass(frozen=True)
class RegressionFit:
    """One model fitted to every row."""

    likelihood: CumulativeLogit
    coefficients: Floats
    information: Floats
    # The supremum, also where the estimates are Firth's.
    log_likelihood: Floats
    converged: Bools

    @classmethod
    def of(cls, likelihood: CumulativeLogit, start: Floats) -> Self:
        found = maximize(likelihood, start)
        return cls(likelihood, *found)

    @cached_property
    def covariance(self) -> Floats | FormInverse:
        return self.likelihood.design.inverse(self.information, self.likelihood.steps)

    @cached_property
    def _undetermined(self) -> Bools:
        """(p, row)"""
        variances = self.covariance.diagonal(axis1=1, axis2=2).T.copy()
        return ~((variances > 0) & (variances < EXPLODED_VARIANCE))

    def exploded(self, last: int) -> Bools:
        """Return the rows in which one of the last coefficients is not determined by the data."""
        return np.logical_or.reduce(self._undetermined[-last:])

    def has_slope(self, at: Terms) -> Bools:
        """Return (row, form): whether the data determine that form's slope. A small form's may diverge."""
        score = np.zeros((len(self.coefficients), 1, self.coefficients.shape[1]))
        score[..., at.score] = 1
        with_score, own = (score @ self.covariance)[:, 0], np.array([at.score, *at.form_slopes])
        added = self.covariance.diagonal(axis1=1, axis2=2)[:, own] + 2 * with_score[:, own]
        return np.abs(with_score[:, at.score, None] + (own > at.score) * added) < EXPLODED_VARIANCE

    def design_covariance(self, observed: Observed, contrast: Floats, separated: Ints) -> Floats:
        """Return the linearized covariance of the contrasts (row, q, p) under the table's sampling design."""
        sampling, directions = observed.table.sampling, contrast @ self.covariance
        assert sampling is not None
        covariance = sampling.covariance(
            observed.open_up(self.likelihood.influence(self.coefficients, directions))
        )
        # A group in which everyone agrees has no residuals, so a sandwich would call its estimate exact.
        of_fit = directions[separated] @ contrast[separated].swapaxes(1, 2)
        covariance[separated] = of_fit * sampling.kish[separated, None, None]
        return covariance

    def start_for(self, larger: CumulativeLogit) -> Floats:
        """Return starting values for a model that has these terms and perhaps more."""
        rows, p = self.coefficients.shape
        start = np.zeros((rows, p + len(larger.design) - len(self.likelihood.design)))
        start[:, :p] = self.coefficients
        # A diverged fit has no curvature left to steer by.
        if len(lost := self.exploded(p).nonzero()[0]):
            start[lost] = first_guess(larger.rows(lost))
        return start

    def with_firth(self, rows: Ints) -> Self:
        """Return this fit with Firth's (1993) estimates, which are always finite, in these rows.

        They are the maximum likelihood estimates once each cell has been given half its leverage as extra
        successes and half as extra failures. An ordered item gets them in its two end categories.
        """
        plain = self.likelihood.rows(rows)
        coefficients, totals = first_guess(plain), plain.counts.sum(0)
        for _ in range(FIRTH_ITERATIONS):
            above = plain.probabilities(coefficients)
            weights = totals * (above * (1 - above)).sum(0)
            counts = plain.counts.copy()
            counts[[0, -1]] += weights * plain.design.leverages(weights) / 2
            coefficients = maximize(CumulativeLogit.of(plain.design, counts), coefficients).coefficients
            moved = np.abs((plain.probabilities(coefficients) - above) * (totals > 0)).max((0, 2))
            if (moved < FIRTH_AIM).all():
                break
        firth = {
            "coefficients": coefficients,
            "information": plain.evaluate(coefficients)[2],
            "converged": moved < FIRTH_ENOUGH,
        }
        changed = {name: getattr(self, name).copy() for name in firth}
        for name, values in firth.items():
            changed[name][rows] = values
        return replace(self, **changed)
