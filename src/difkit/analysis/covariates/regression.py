"""Each item's cumulative-logit regression on persons, a block at a time.

    logit = a'B + u b'B + c u^2

B is the basis and u the estimated true score. Only u differs between items, so their information still comes from a
few matrix products.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from difkit.analysis.covariates.calibration import Moments, TrueScore
from difkit.analysis.covariates.people import Block, People, added
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.methods.fitting.design import Design
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.newton import Maximum, maximize, with_ridge

# The precision of a normal prior on every slope. It moves no estimate, and holds redundant terms still.
RIDGE = 1e-6
# A step this long leaves an error of about its square.
LAST_STEP = 0.01
# The most responses, times their steps, whose likelihood is kept between iterations.
MOST_HELD = 1_000_000


@dataclass(frozen=True)
class ScoreDesign(Design):
    """The basis, the basis times u, and u squared. `terms` are the basis alone."""

    # (row, person)
    u: Floats

    def __len__(self) -> int:
        return 2 * len(self.terms) + 1

    def predict(self, coefficients: Floats) -> Floats:
        size = len(self.terms)
        logits = coefficients[..., -1:] * self.u
        logits += coefficients[..., size:-1] @ self.terms
        logits *= self.u
        logits += coefficients[..., :size] @ self.terms
        return logits

    def project(self, values: Floats) -> Floats:
        times_u = values * self.u
        sums = values @ self.terms.T, times_u @ self.terms.T, np.vecdot(times_u, self.u)[..., None]
        return np.concatenate(sums, -1)

    def squares(self, weights: Floats) -> Floats:
        size, plain = len(self.terms), super().squares
        squares = np.empty((*weights.shape[:-1], len(self), len(self)))
        squares[..., :size, :size] = plain(weights)
        weights = weights * self.u
        squares[..., :size, size:-1] = squares[..., size:-1, :size] = plain(weights)
        weights *= self.u
        squares[..., size:-1, size:-1] = plain(weights)
        squares[..., -1, :size] = squares[..., size, size:-1]
        weights *= self.u
        squares[..., -1, size:-1] = weights @ self.terms.T
        squares[..., -1, -1] = np.vecdot(weights, self.u)
        squares[..., :-1, -1] = squares[..., -1, :-1]
        return squares


@dataclass(frozen=True)
class Regression:
    """The likelihood of some items in which the same number of categories occur."""

    people: People
    true_score: TrueScore
    items: Ints
    # (row, category) The score that each stands for.
    scores: Ints
    # (row, p) The coefficients that have Greenland and Mansournia's (2015) log-F(1, 1) prior, which keeps them finite.
    restrained: Bools

    @classmethod
    def of(cls, people: People, true_score: TrueScore, items: Ints, moments: Moments, fewest: int) -> Self:
        """Labels and forms with under `fewest` answers are not judged, and may well separate: they are restrained."""
        scores = moments.occurs[items].nonzero()[1].reshape(len(items), -1)
        rare = moments.heads[items] < fewest
        rare[:, 0] = False
        restrained = np.pad(np.tile(rare, 2), ((0, 0), (scores.shape[1] - 2, 1)))
        return cls(people, true_score, items, scores, restrained)

    @property
    def steps(self) -> int:
        return self.scores.shape[1] - 1

    @property
    def slopes(self) -> Bools:
        """(p,) All coefficients but the thresholds."""
        return np.arange(self.restrained.shape[1]) >= self.steps

    @property
    def heights(self) -> slice:
        """The places of a among the coefficients. Its constant is the last threshold."""
        return slice(self.steps - 1, self.steps - 1 + len(self.people.basis))

    @property
    def tilts(self) -> slice:
        """The places of b. After them comes c."""
        return slice(self.heights.stop, -1)

    def rows(self, which: Ints) -> Self:
        return replace(
            self, items=self.items[which], scores=self.scores[which], restrained=self.restrained[which]
        )

    def restraining(self, rows: Bools) -> Self:
        """Return the regression with the prior on every slope of these rows."""
        return replace(self, restrained=self.restrained | rows[:, None] & self.slopes)

    def on(self, block: Block) -> CumulativeLogit:
        """Return the likelihood of one block, whose cells are persons."""
        shared = Design.of(block.basis)
        design = ScoreDesign(
            shared.terms, shared.products, shared.pair, self.true_score.at(block, self.items)
        )
        counts = (block.scores == self.scores.T.astype(np.int8)[..., None]) * block.weight
        return CumulativeLogit.of(design, counts)

    @cached_property
    def _held(self) -> list[CumulativeLogit]:
        """The blocks' likelihoods, if they are few enough to keep."""
        for_each_person = len(self.items) * self.steps + len(self.people.basis) ** 2 / 4
        size = self.people.responses.n_examinees * for_each_person
        return list(self.people.each(self.on, self.items, self.steps)) if size < MOST_HELD else []

    def evaluate(self, coefficients: Floats, *, quick: bool = False) -> tuple[Floats, Floats, Floats]:
        def sums(likelihood: CumulativeLogit) -> list[Array]:
            return list(likelihood.evaluate(coefficients, quick=quick))

        value, gradient, information = (
            added(map(sums, self._held))
            if self._held
            else self.people.total(lambda block: sums(self.on(block)), self.items, self.steps)
        )
        ridge, share = RIDGE * self.slopes, expit(coefficients)
        prior = self.restrained * (log_expit(coefficients) - coefficients / 2) - ridge * coefficients**2 / 2
        gradient += self.restrained * (1 / 2 - share) - ridge * coefficients
        information += (self.restrained * share * (1 - share) + ridge)[..., None] * np.eye(len(ridge))
        return value + prior.sum(1), gradient, information

    def solve(self, information: Floats, gradient: Floats) -> Floats:
        return np.asarray(np.linalg.solve(with_ridge(information), gradient[..., None])[..., 0], float)

    def fit(self, moments: Moments) -> Maximum:
        """Fit from the items' margins, or with very many examinees from the fit to a subsample."""
        above = np.take_along_axis(moments.at_least[self.items], self.scores[:, 1:], 1)
        start = np.zeros(self.restrained.shape)
        # As if every item had a slope of 1, which flattens its margins by this factor.
        start[:, : self.steps] = 1.16 * np.log(above / (moments.size[self.items, None] - above))
        start[:, self.tilts.start] = 1
        if self.people.subsample is self.people:
            return maximize(self, start)
        rough = replace(self.restraining(np.ones(len(start), bool)), people=self.people.subsample)
        return self._refined(maximize(rough, start).coefficients)

    def _refined(self, start: Floats) -> Maximum:
        """From so near, two of Newton's steps nearly always suffice. The solver would take twice the passes."""
        point = start
        for _ in range(2):
            value, gradient, information = self.evaluate(point, quick=True)
            step = self.solve(information, gradient)
            point = point + step
        fit = Maximum(point, information, value, np.vecdot(step, step) < LAST_STEP**2)
        again = np.flatnonzero(~fit.converged)
        return overwritten(fit, again, maximize(self.rows(again), start[again])) if len(again) else fit


def overwritten(fit: Maximum, rows: Ints, refitted: Maximum) -> Maximum:
    for whole, part in zip(fit, refitted, strict=True):
        whole[rows] = part
    return fit
