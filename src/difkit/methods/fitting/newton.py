"""Newton's method for many small concave problems at once."""

from functools import cache
from typing import NamedTuple, Protocol, Self

import numpy as np

from difkit.arrays import Bools, Floats, Ints

MOST_ITERATIONS = 150
# Newton's error after a step is about that step's square.
SMALL_STEP = 5e-5
SAFE_STEP = 1.5
# A term that diverges never takes small steps, but its Newton decrement, twice the log-likelihood still to
# be gained, shrinks by e each time. Stopping when that is twice this small, relatively, gives the limiting fit.
SMALL_DECREMENT = 1e-12
# Nearly every row is done within this many iterations. Until then steps are kept short, and taken on trust.
USUAL_ITERATIONS = 6
# Added to the information's diagonal, relatively, so that a redundant term does not make it singular.
RIDGE = 1e-13


class Likelihood(Protocol):
    """Log-likelihoods of independent problems, one for each row."""

    def evaluate(self, coefficients: Floats, *, quick: bool = False) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood (row,), its gradient (row, p) and the observed information (row, p, p).

        If `quick`, the log-likelihood may be any number, as long as it is NaN at an impossible point.
        """

    def solve(self, information: Floats, gradient: Floats) -> Floats:
        """Return Newton's step (row, p)."""

    def rows(self, which: Ints) -> Self:
        """Return the problems at these indices."""


class Maximum(NamedTuple):
    coefficients: Floats  # (row, p)
    information: Floats  # (row, p, p)
    log_likelihood: Floats  # (row,)
    converged: Bools  # (row,)


def maximize(likelihood: Likelihood, start: Floats) -> Maximum:
    """Maximize each row's log-likelihood, halving any step that lowers it. Rows that have converged drop out."""
    rows, p = start.shape
    coefficients, converged = np.empty((rows, p)), np.zeros(rows, bool)
    active, unfinished = np.arange(rows), likelihood
    point, step, floor, flat = start, np.zeros((rows, p)), np.full(rows, -np.inf), np.zeros(rows, bool)
    for iteration in range(MOST_ITERATIONS):
        trial, quick = point + step, iteration < USUAL_ITERATIONS
        value, gradient, information = unfinished.evaluate(trial, quick=quick)
        better = value >= floor
        if halving := np.count_nonzero(better) < len(active):
            gradient[~better], information[~better] = 0, 0
        newton = likelihood.solve(information, gradient)
        if halving:
            trial[~better], newton[~better] = point[~better], step[~better] / 2
        point, step, squared = trial, newton, np.vecdot(newton, newton)
        if squared.max() > SAFE_STEP**2:
            # Where the likelihood is nearly flat the step is mostly rounding error, and can be enormous.
            limit = SAFE_STEP + (0 if quick else np.abs(point).max(1))
            step *= (limit / np.maximum(np.sqrt(squared), limit))[:, None]
        small = squared < SMALL_STEP**2
        if not quick:
            # Rounding alone can lower a log-likelihood a little, the more so as logits diverge.
            floor = np.where(better, value * (1 + 1e-12) - 1e-6, floor)
            was_flat, flat = flat, better & (np.vecdot(gradient, newton) < SMALL_DECREMENT * (1 - value))
            step[flat & was_flat & ~small] = 0
            small |= flat & was_flat

        # Copying the unfinished rows costs about an iteration, so it waits until they are the minority.
        if 2 * np.count_nonzero(small) >= len(active) or iteration == MOST_ITERATIONS - 1:
            done = small & better
            coefficients[active], converged[active] = point + step * done[:, None], done
            going = (~done).nonzero()[0]
            if not len(going):
                break
            unfinished = unfinished.rows(going)
            active, point, step, floor, flat = (a.take(going, 0) for a in (active, point, step, floor, flat))
    value, _, information = likelihood.evaluate(coefficients)
    return Maximum(coefficients, information, value, converged)


def with_ridge(information: Floats) -> Floats:
    """Return the matrices made invertible. An undetermined term then shows as a huge variance."""
    scale, least = _ridge(information.shape[-1])
    return information * scale + least


@cache
def _ridge(size: int) -> tuple[Floats, Floats]:
    return 1 + RIDGE * np.eye(size), 1e-100 * np.eye(size)
