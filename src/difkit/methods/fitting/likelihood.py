"""The cumulative-logit likelihood on a count table. A 0/1 item is its two-category case.

P(score >= k) = expit(a_k + x'b) for k = 1 .. K - 1, and the coefficients are (a_1 .. a_K-1, b). Since

    P(score = k) = F_k (1 - F_k+1) (1 - exp(a_k+1 - a_k)),

the log-likelihood is that of K - 1 logistic regressions, of category k against k - 1, plus a term in the gaps
between thresholds. No two probabilities are ever subtracted, so the tails stay exact.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.methods.fitting.design import Design
from difkit.methods.fitting.forms import FormDesign

# Far enough out for any limiting fit, near enough that exp cannot overflow.
MOST_LOGIT = 300.0


@dataclass(frozen=True)
class CumulativeLogit:
    """The likelihood of counts (category, row, cell), in which every category occurs in every row."""

    design: Design | FormDesign
    counts: Floats
    # (step, row, cell) Examinees on either side of each step.
    trials: Floats

    @classmethod
    def of(cls, design: Design | FormDesign, counts: Floats) -> Self:
        return cls(design, counts, counts[1:] + counts[:-1])

    @property
    def steps(self) -> int:
        return len(self.trials)

    def rows(self, which: Ints) -> Self:
        return type(self)(self.design.rows(which), self.counts.take(which, 1), self.trials.take(which, 1))

    def first(self, terms: int) -> Self:
        """Return the model with only the design's leading terms."""
        return type(self)(self.design.first(terms), self.counts, self.trials)

    def by_step(self, coefficients: Floats) -> Floats:
        """Return each step's own intercept and the common slopes: (step, row, term)."""
        if self.steps == 1:
            return coefficients[None]
        stacked = np.repeat(coefficients[None, :, self.steps - 1 :], self.steps, axis=0)
        stacked[..., 0] = coefficients[:, : self.steps].T
        return stacked

    def probabilities(self, coefficients: Floats) -> Floats:
        """Return P(score >= k): (step, row, cell)."""
        return 1 / (1 + np.exp(self._against(coefficients)))

    def evaluate(self, coefficients: Floats, *, quick: bool = False) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood, its gradient and the observed information.

        If `quick`, the first tells only whether the thresholds are in order: it is NaN where they are not.
        """
        # Written with few work arrays, since most of an analysis's time is spent here.
        odds = self._against(coefficients)
        value = np.zeros(odds.shape[:2]) if quick else np.vecdot(self.counts[:-1], odds)
        inverse = np.add(np.exp(odds, out=odds), 1, out=odds)
        if not quick:
            value -= np.vecdot(self.trials, np.log(inverse))
        expected = self.trials / inverse
        spread = np.subtract(expected, np.divide(expected, inverse, out=inverse), out=inverse)
        information = self.design.squares(spread)
        gradient = self.design.project(np.subtract(self.counts[1:], expected, out=expected))
        if self.steps == 1:
            return value[0], gradient[0], information[0]
        return self._join_steps(coefficients, value, gradient, information)

    def gradient(self, coefficients: Floats, repeats: int = 1) -> Floats:
        """Return the gradient alone, at half the cost. Each row of coefficients serves `repeats` rows in turn."""
        # Odds that overflow do no harm here.
        odds = self.design.predict(-self.by_step(coefficients))
        np.exp(odds, out=odds)
        odds += 1
        if repeats > 1:
            odds, coefficients = odds.repeat(repeats, 1), coefficients.repeat(repeats, 0)
        expected = np.divide(self.trials, odds, out=odds)
        gradients = self.design.project(np.subtract(self.counts[1:], expected, out=expected))
        return gradients[0] if self.steps == 1 else self._joint_gradient(gradients, *self._gaps(coefficients))

    def solve(self, information: Floats, gradient: Floats) -> Floats:
        """Return Newton's step."""
        return self.design.solve(information, gradient, self.steps)

    def influence(self, coefficients: Floats, directions: Floats) -> Floats:
        """Return one examinee's score along each of `directions` (row, q, p): (category, row, cell, q)."""
        above = self.probabilities(coefficients)[..., None]
        rows, q, p = directions.shape
        along = self.design.predict(self.by_step(directions.reshape(-1, p)).reshape(self.steps, rows, q, -1))
        along = along.swapaxes(2, 3)
        influence = np.zeros((self.steps + 1, *along.shape[1:]))
        influence[1:] += (1 - above) * along
        influence[:-1] -= above * along
        gaps = -np.diff(coefficients[:, : self.steps])
        widening = -np.diff(directions[..., : self.steps]) / np.expm1(gaps)[:, None]
        influence[1:-1] += widening.transpose(2, 0, 1)[:, :, None]
        return influence

    def scores(self, coefficients: Floats, category: Ints, row: Ints, cell: Ints) -> Floats:
        """Return the gradient (..., p) of the log-likelihood of one examinee at each of these places."""
        k, above = np.arange(self.steps), np.moveaxis(self.probabilities(coefficients)[:, row, cell], 0, -1)
        # An examinee is above the step that leads to their category, and below the one that leaves it.
        leads, leaves = k == category[..., None] - 1, k == category[..., None]
        residuals = leads * (1 - above) - leaves * above
        rate = np.pad(1 / np.expm1(-np.diff(coefficients[:, : self.steps])), ((0, 0), (1, 1)))[row, category]
        thresholds = residuals + rate[..., None] * (1.0 * leads - leaves)
        return np.concatenate(
            [thresholds, residuals.sum(-1, keepdims=True) * self.design.terms[1:].T[cell]], -1
        )

    def _against(self, coefficients: Floats) -> Floats:
        """Return the log odds against reaching each step."""
        logits = self.design.predict(-self.by_step(coefficients))
        return logits.clip(-MOST_LOGIT, MOST_LOGIT, logits)

    def _gaps(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the gaps between thresholds, and the examinees in the categories between them: (row, gap)."""
        return -np.diff(coefficients[:, : self.steps]), self.counts[1:-1].sum(-1).T

    def _joint_gradient(self, gradients: Floats, gaps: Floats, middle: Floats) -> Floats:
        gradient = np.concatenate([gradients[..., 0].T, gradients[..., 1:].sum(0)], axis=1)
        pull = middle / np.expm1(gaps)
        gradient[:, : self.steps - 1] += pull
        gradient[:, 1 : self.steps] -= pull
        return gradient

    def _join_steps(
        self, coefficients: Floats, values: Floats, gradients: Floats, informations: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Add up the steps' logistic regressions, and the term in the gaps between thresholds."""
        steps, (rows, p) = self.steps, coefficients.shape
        k = np.arange(steps)
        information = np.zeros((rows, p, steps - 1 + informations.shape[-1]))
        information[:, k, k] = informations[..., 0, 0].T
        information[:, :steps, steps:] = informations[..., 0, 1:].swapaxes(0, 1)
        information[:, steps:, :steps] = informations[..., 1:, 0].transpose(1, 2, 0)
        information[:, steps:, steps:] = informations[..., 1:, 1:].sum(0)

        # Thresholds out of order give NaN, and the solver halves that step.
        gaps, middle = self._gaps(coefficients)
        gradient, rate = self._joint_gradient(gradients, gaps, middle), 1 / np.expm1(gaps)
        bend = middle * rate * (1 + rate)
        lower, upper = k[:-1], k[1:]
        for one, other in ((lower, upper), (upper, lower)):
            information[:, one, one] += bend
            information[:, one, other] -= bend
        return values.sum(0) + np.vecdot(middle, np.log(-np.expm1(-gaps))), gradient, information
