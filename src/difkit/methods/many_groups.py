"""Tests of several groups at once: logistic likelihood ratios, and the generalized Mantel-Haenszel test.

Model 2 gives each group its own shift and Model 3 its own slope too (Magis, Raiche, Beland and Gerard, 2011).
Groups meet only through a few common terms, so neither test forms a matrix of groups by groups, and the work
grows in step with the number of groups.
"""

from dataclasses import dataclass, replace

import numpy as np

from difkit.arrays import Floats
from difkit.columns import Columns
from difkit.methods.distributions import chi2_test
from difkit.methods.fitting.likelihood import CumulativeLogit, Design
from difkit.methods.fitting.newton import MOST_ITERATIONS
from difkit.methods.fitting.regression import (
    Observed,
    RegressionFit,
    Standardized,
    by_observed_categories,
    first_guess,
    matching_terms,
)
from difkit.tables.sums import run_starts
from difkit.tables.table import CountTable

TESTS = ("lrt_joint", "lrt_uniform", "gmh")
# Added to each information matrix's diagonal. Every group has terms of its own, so the common ones are redundant.
DAMPING = 1e-8
SMALL_DECREMENT = 1e-5
SMALL_RESIDUAL = 1e-14


def omnibus_tests(table: CountTable, fewest: int) -> Columns:
    """Return the tests for a table whose group axis holds any number of groups."""
    table = _comparable(table, fewest)
    groups = (table.heads > 0).sum(1)
    sets = _separate_sets(table)
    chi2, degrees = _general_association(table.by_stratum, sets)
    fitted = by_observed_categories(table, _likelihood_ratios)
    nothing = np.full(len(table), np.nan)
    columns: Columns = {"n_groups": groups}
    for stem, statistic, df in (
        ("lrt_joint", fitted.get("joint", nothing), 2 * (groups - sets)),
        ("lrt_uniform", fitted.get("uniform", nothing), groups - sets),
        ("gmh", chi2, degrees),
    ):
        df = np.where((df > 0) & ~np.isnan(statistic), df, np.nan)
        test = chi2_test(stem, np.where(df > 0, statistic, np.nan), df)
        columns |= {f"{stem}_chi2": test[f"{stem}_chi2"], f"{stem}_df": df, f"{stem}_p": test[f"{stem}_p"]}
    return columns


def _comparable(table: CountTable, fewest: int) -> CountTable:
    """Empty each row's groups that have too few examinees, or share no stratum with another."""
    enough = table.heads >= fewest
    present = table.by_stratum.any(0) & enough[..., None]
    kept = (present & (present.sum(1, keepdims=True) > 1)).any(-1)
    return table if kept.all() else replace(table, counts=table.counts * kept[..., None])


def _separate_sets(table: CountTable) -> Floats:
    """Return the number of sets of groups that have no form in common. Only groups within a set are compared."""
    took = (np.add.reduceat(table.totals, run_starts(table.form), axis=-1) > 0).astype(float)
    links = took.swapaxes(1, 2) @ took
    laplacian = links.sum(-1)[..., None] * np.eye(links.shape[-1]) - links
    return took.any(1).sum(1) - np.linalg.matrix_rank(laplacian, tol=1e-6, hermitian=True)


def _likelihood_ratios(observed: Observed) -> Columns:
    table = observed.table
    x = Standardized.of(table).in_both_groups(table)[0]
    # Every group has the same terms, so the first group's serve.
    design = Design.of(np.array(matching_terms(table, x))[:, : len(table.score)])
    counts = observed.close_up(table.counts).reshape(-1, *table.totals.shape)
    pooled = CumulativeLogit.of(design, counts.sum(2))
    first = RegressionFit.of(pooled, first_guess(pooled))
    start = first.start_for(pooled)

    own = np.zeros((start.shape[1], 2))
    own[: pooled.steps, 0] = own[pooled.steps, 1] = 1
    by_group = CumulativeLogit.of(design, counts.reshape(len(counts), -1, len(table.score)))
    start = start[:, None].repeat(counts.shape[2], axis=1)
    null = np.where(first.converged, first.log_likelihood, np.nan)
    return {
        name: 2 * (_Grouped(by_group, own[:, :terms]).maximum(start) - null)
        for name, terms in (("uniform", 1), ("joint", 2))
    }


@dataclass(frozen=True)
class _Grouped:
    """A model in which each group's coefficients are the common ones, moved along a few directions of its own."""

    # A row for each item and group.
    likelihood: CumulativeLogit
    # (coefficient, direction)
    own: Floats

    def maximum(self, start: Floats) -> Floats:
        """Return each item's greatest log-likelihood, from coefficients (item, group, p); NaN if not found."""
        items, groups, _ = start.shape
        found, active, model = np.full(items, np.nan), np.arange(items), self
        point, step, best = start, np.zeros(start.shape), np.full(items, -np.inf)
        for _ in range(MOST_ITERATIONS):
            value, newton, decrement = model._newton(point + step)
            better = value >= best - 1e-9
            point = np.where(better[:, None, None], point + step, point)
            step, best = np.where(better[:, None, None], newton, step / 2), np.where(better, value, best)
            # Half the decrement is what the next step would gain.
            done = better & (decrement < SMALL_DECREMENT)
            found[active[done]] = (value + decrement / 2)[done]
            if done.all():
                break
            if done.any():
                model = replace(model, likelihood=model.likelihood.rows((~done).repeat(groups).nonzero()[0]))
                active, point, step, best = (values[~done] for values in (active, point, step, best))
        return found

    def _newton(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood, Newton's step and its decrement. Each group's own terms are solved out."""
        items, groups, p = point.shape
        value, gradient, information = self.likelihood.evaluate(point.reshape(-1, p))
        gradient = np.nan_to_num(gradient).reshape(items, groups, p, 1)
        information = np.nan_to_num(information).reshape(items, groups, p, p)
        damping = DAMPING * (1 + information[..., :1, :1])
        shared = information @ self.own
        # Each group's best move for a given pull on its coefficients.
        inverse = np.linalg.inv(self.own.T @ shared + damping * np.eye(self.own.shape[1])) @ self.own.T
        absorbed = shared @ inverse
        common = np.linalg.solve(
            (information - absorbed @ information + damping * np.eye(p)).sum(1),
            (gradient - absorbed @ gradient).sum(1),
        )[:, None]
        step = common + self.own @ (inverse @ (gradient - information @ common))
        return value.reshape(items, groups).sum(1), step[..., 0], (gradient * step).sum((1, 2, 3))


def _general_association(counts: Floats, sets: Floats) -> tuple[Floats, Floats]:
    """Return the chi-square of Landis, Heyman and Koch (1978) and its degrees of freedom.

    It is e' V^-1 e, for the excess e of each group in each category. V is never formed: conjugate gradients need
    only its products, and with each group's own block as preconditioner they take a few iterations.
    """
    sizes, pooled = counts.sum(0), counts.sum(2).transpose(1, 2, 0)
    total = np.maximum(sizes.sum(1), 1)
    shares = pooled / total[..., None]
    weight = sizes * (((sizes > 0).sum(1) > 1) * total / np.maximum(total - 1, 1))[:, None]
    excess = counts.sum(-1).transpose(1, 2, 0) - sizes @ shares

    def spread(weights: Floats, values: Floats) -> Floats:
        """Apply each stratum's covariance of the categories to `values`, and add up with `weights`."""
        return (weights @ shares) * values - (weights * (values @ shares.swapaxes(1, 2))) @ shares

    def times(values: Floats) -> Floats:
        mean = sizes.swapaxes(1, 2) @ values / total[..., None]
        return spread(weight, values) - weight @ (shares * (mean - np.vecdot(shares, mean)[..., None]))

    blocks = np.stack([spread(weight, unit[None, None]) for unit in np.eye(len(counts))], axis=-1)
    variances, axes = np.linalg.eigh(blocks)
    kept = variances > 1e-9
    inverse = (axes * np.where(kept, 1 / variances, 0)[..., None, :]) @ axes.swapaxes(2, 3)
    degrees = kept.sum((1, 2)) - sets * np.linalg.matrix_rank(blocks.sum(1), tol=1e-7, hermitian=True)

    chi2, direction, before = np.zeros(len(excess)), np.zeros(excess.shape), np.ones(len(excess))
    for _ in range(kept[0].size + MOST_ITERATIONS):
        guess = (inverse @ excess[..., None])[..., 0]
        residual = (excess * guess).sum((1, 2))
        going = residual > SMALL_RESIDUAL * (1 + chi2)
        if not going.any():
            break
        direction = guess + np.where(going, residual / before, 0)[:, None, None] * direction
        pushed = times(direction)
        length = np.where(going, residual / (direction * pushed).sum((1, 2)), 0)
        chi2, excess, before = chi2 + length * residual, excess - length[:, None, None] * pushed, residual
    return chi2, degrees
