"""Fit a table's regressions again under each replicate weight."""

from collections.abc import Sequence

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.regression import Observed, RegressionFit

# Rows times replicates times cells that are fitted at a time: few enough to stay in the processor's cache.
BLOCK_CELLS = 100_000
# Steps on one information matrix. Each leaves a few hundredths of the error, unless the replicate is unusual.
MOST_STEPS = 10
# The square of the last step, in standard errors.
SMALL_DECREMENT = 1e-10


def replicate_changes(
    observed: Observed, fits: Sequence[tuple[RegressionFit, int]], rows: Ints
) -> list[Floats]:
    """Return, for each fit, what the replicates add to these rows' coefficients: (row, replicate, p).

    It is NaN where a replicate lost a category, or has no finite estimate of the last so many coefficients.
    """
    sampling, counts = observed.table.sampling, fits[0][0].likelihood.counts
    assert sampling is not None and sampling.replicates is not None
    entry = observed.close_up(np.broadcast_to(sampling.entry_numbers[:, None], observed.table.counts.shape))
    size = max(1, BLOCK_CELLS // (sampling.replicates.shape[-1] * counts.shape[-1] * (len(counts) - 1)))
    found = []
    for block in np.array_split(rows, -(-len(rows) // size)):
        own = counts[:, block, None]
        moved = sampling.replicates[block[:, None], entry[:, block]].swapaxes(2, 3).copy()
        moved *= own > 0
        moved += own
        moved = moved.reshape(len(counts), -1, counts.shape[-1])
        trials, complete = moved[1:] + moved[:-1], moved.any(-1).all(0).reshape(len(block), -1, 1)
        refits = (
            _refit(fit, last, block, CumulativeLogit(fit.likelihood.design, moved, trials))
            for fit, last in fits
        )
        found.append([np.where(complete, changes, np.nan) for changes in refits])
    return [np.concatenate(blocks) for blocks in zip(*found, strict=True)]


def _refit(fit: RegressionFit, last: int, rows: Ints, likelihood: CumulativeLogit) -> Floats:
    """A replicate lies near the whole sample, so Newton's method need not renew the information at every step.

    The first step uses the whole sample's, and all later ones the replicate's own after that step.
    """
    replicates = likelihood.counts.shape[1] // len(rows)
    shape, start = (len(rows), replicates, -1), fit.coefficients[rows].repeat(replicates, axis=0)
    covariance = likelihood.design.inverse(fit.information[rows], likelihood.steps)
    gradient = likelihood.gradient(fit.coefficients[rows], replicates)
    point = start + (gradient.reshape(shape) @ covariance).reshape(start.shape)
    value, gradient, information = likelihood.evaluate(point, quick=True)
    near = RegressionFit(likelihood, point, information, value, np.isfinite(value))
    for _ in range(MOST_STEPS):
        step = (gradient[:, None] @ near.covariance)[:, 0]
        point = point + step
        done = near.converged & (np.abs(np.vecdot(gradient, step)) < SMALL_DECREMENT)
        if done.all():
            break
        if done.mean() < 0.5:
            gradient = likelihood.gradient(point)
        else:
            going, gradient = (~done).nonzero()[0], np.zeros(gradient.shape)
            gradient[going] = likelihood.rows(going).gradient(point[going])
    if len(slow := (~done | near.exploded(last)).nonzero()[0]):
        again = RegressionFit.of(likelihood.rows(slow), start[slow])
        point[slow] = np.where((again.converged & ~again.exploded(last))[:, None], again.coefficients, np.nan)
    return (point - start).reshape(shape)
