"""Newton's method for many small concave problems at once."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints

MOST_ITERATIONS = 150
# The information is that of the last point tried, so standard errors are off by about the last step.
SMALL_STEP = 1e-7
SAFE_STEP = 3.0
# A term that diverges never takes small steps, but its Newton decrement, twice the log-likelihood still to
# be gained, shrinks by e each time. Stopping when that is twice this small, relatively, gives the limiting fit.
SMALL_DECREMENT = 1e-12
# Added to the information's diagonal, relatively, so that a redundant term does not make it singular.
RIDGE = 1e-13


class Likelihood(Protocol):
    """Log-likelihoods of independent problems, one for each row."""

    def evaluate(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood (row,), its gradient (row, p) and the observed information (row, p, p)."""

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
    result = Maximum(np.empty((rows, p)), np.empty((rows, p, p)), np.empty(rows), np.zeros(rows, bool))
    active, point, step, best = np.arange(rows), start, np.zeros((rows, p)), np.full(rows, -np.inf)
    flat, curvature = np.zeros(rows, bool), np.broadcast_to(np.eye(p), (rows, p, p))
    for iteration in range(MOST_ITERATIONS):
        trial = point + step
        value, gradient, information = likelihood.evaluate(trial)
        add_ridge(information)
        # Rounding alone can lower a log-likelihood a little, the more so as logits diverge. NaN is worse too.
        better = value >= best * (1 + 1e-12) - 1e-6
        if not (all_better := better.all()):
            worse = ~better
            trial[worse], value[worse], information[worse] = point[worse], best[worse], curvature[worse]
            gradient[worse] = 0
        newton: Array = np.linalg.solve(information, gradient[..., None])[..., 0]
        if not all_better:
            newton[worse] = step[worse] / 2
        reach = np.abs(newton).max(1)
        was_flat, flat = flat, better & (np.vecdot(gradient, newton) < SMALL_DECREMENT * (1 - value))
        done = (reach < SMALL_STEP) & better | flat & was_flat
        if reach.max() > SAFE_STEP:
            # Where the likelihood is nearly flat the step is mostly rounding error, and can be enormous.
            limit = SAFE_STEP + np.abs(trial).max(1)
            newton *= np.where(flat & was_flat, 0, limit / np.maximum(reach, limit))[:, None]
        point, step, best, curvature = trial, newton, value, information

        # Copying the unfinished rows costs about an iteration, so it waits until they are the minority.
        last = iteration == MOST_ITERATIONS - 1
        if 2 * np.count_nonzero(done) >= len(active) or last:
            for stored, values in zip(
                result, (point + step * done[:, None], curvature, best, done), strict=True
            ):
                stored[active] = values
            going = (~done).nonzero()[0]
            if not len(going) or last:
                break
            likelihood = likelihood.rows(going)
            active, point, step, best, flat, curvature = (
                a[going] for a in (active, point, step, best, flat, curvature)
            )
    return result


def add_ridge(information: Floats) -> None:
    """Make each matrix invertible, in place. An undetermined term then shows as a huge variance."""
    diagonal = np.einsum("...ii->...i", information)
    diagonal *= 1 + RIDGE
    diagonal += 1e-100
