"""Tests of several groups at once: logistic likelihood ratios, and the generalized Mantel-Haenszel test.

Model 2 gives each group its own shift and Model 3 its own slope too (Magis, Raiche, Beland and Gerard, 2011).
Groups meet only through a few common terms, so neither test forms a matrix of groups by groups, and the work
grows in step with the number of groups. Where the forms outnumber the groups, it is they that form no matrix.

Under a sampling design a likelihood ratio is distributed as a weighted sum of chi-squares, and the weights are
far from equal when the groups stand for populations of different sizes. So it gets Rao and Scott's (1984)
second-order correction, which does need that matrix.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from difkit.arrays import Floats
from difkit.columns import Columns
from difkit.methods.distributions import chi2_test
from difkit.methods.fitting.design import Design
from difkit.methods.fitting.forms import FormDesign
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.newton import MOST_ITERATIONS
from difkit.methods.fitting.regression import (
    Observed,
    RegressionFit,
    Standardized,
    by_observed_categories,
    first_guess,
    matching_design,
    matching_terms,
    nagelkerke,
)
from difkit.tables.table import CountTable

TESTS = ("lrt_joint", "lrt_uniform", "gmh")
# The change in Nagelkerke's R2 that goes with each likelihood ratio.
EFFECTS = {"lrt_joint": "delta_r2_total", "lrt_uniform": "delta_r2_uniform"}
# Added to each information matrix's diagonal. Every group has terms of its own, so the common ones are redundant.
DAMPING = 1e-8
# An eigenvalue this small, relatively, is that of a redundant term.
REDUNDANT = 1e-6
SMALL_DECREMENT = 1e-5
SMALL_RESIDUAL = 1e-14
# A diverged form's step is mostly rounding error, and can be enormous.
MOST_STEP = 5


def omnibus_tests(table: CountTable, fewest: int) -> Columns:
    """Return the tests for a table whose group axis holds any number of groups."""
    table = _comparable(table, fewest)
    groups = (table.heads > 0).sum(1)
    sets = _separate_sets(table)
    fitted = by_observed_categories(table, _likelihood_ratios)
    free = groups - (_separate_sets(table.by_pool) if table.pools else sets)
    nothing = np.full(len(table), np.nan)
    chi2, degrees = (nothing, nothing) if table.sampling else _general_association(table.by_stratum, sets)
    columns: Columns = {"n_groups": groups}
    for stem, statistic, df in (
        ("lrt_joint", fitted.get("lrt_joint", nothing), 2 * free),
        ("lrt_uniform", fitted.get("lrt_uniform", nothing), free),
        ("gmh", chi2, degrees),
    ):
        df = np.where((df > 0) & ~np.isnan(statistic), df, np.nan)
        statistic, design_df = np.where(df > 0, statistic, np.nan), None
        if stem in EFFECTS:
            columns[EFFECTS[stem]] = np.where(df > 0, fitted.get(EFFECTS[stem], nothing), np.nan)
        if table.sampling and stem in EFFECTS:
            total, squares = (fitted.get(f"{stem}_{name}", nothing) for name in ("total", "squares"))
            statistic, df = statistic * total / squares, np.where(df > 0, total**2 / squares, np.nan)
            design_df = np.where(table.heads > 0, table.sampling.df, 1).max(1)
        test = chi2_test(stem, statistic, df, design_df)
        columns |= {f"{stem}_chi2": test[f"{stem}_chi2"], f"{stem}_df": df, f"{stem}_p": test[f"{stem}_p"]}
    return columns


def _comparable(table: CountTable, fewest: int) -> CountTable:
    """Empty each row's groups that have too few examinees, or share no stratum with another."""
    sampling, enough = table.sampling, table.heads >= fewest - 0.5
    if sampling:
        enough &= sampling.df >= 1
    present = table.by_stratum.any(0) & enough[..., None]
    kept = (present & (present.sum(1, keepdims=True) > 1)).any(-1)[..., None]
    if kept.all():
        return table
    sampling = sampling and replace(sampling, cell_heads=sampling.cell_heads * kept)
    return replace(table, counts=table.counts * kept, sampling=sampling)


def _separate_sets(table: CountTable) -> Floats:
    """Return the number of sets of groups that have no form in common. Only groups within a set are compared."""
    took = (table.by_form(table.totals) > 0).astype(float)
    # Linking the groups gives the same sets as linking the forms, so the fewer are taken.
    took = took.swapaxes(1, 2) if took.shape[1] < took.shape[2] else took
    links = took.swapaxes(1, 2) @ took
    laplacian = links.sum(-1)[..., None] * np.eye(links.shape[-1]) - links
    return took.any(1).sum(1) - np.linalg.matrix_rank(laplacian, tol=1e-6, hermitian=True)


def _likelihood_ratios(observed: Observed) -> Columns:
    table = observed.table
    # Every group has the same terms, so the first group's serve.
    x = Standardized.of(table).in_both_groups(table)[0, : len(table.score)]
    few_groups = table.totals.shape[1] <= table.form[-1]
    design = matching_design(table, x) if few_groups else Design.of(matching_terms(table, x))
    counts = observed.close_up(table.counts).reshape(-1, *table.totals.shape)
    pooled = CumulativeLogit.of(design, counts.sum(2))
    first = RegressionFit.of(pooled, first_guess(pooled))
    start = first.start_for(pooled)

    own = np.zeros((start.shape[1], 2))
    own[: pooled.steps, 0] = own[pooled.steps, 1] = 1
    by_group = CumulativeLogit.of(design, counts.reshape(len(counts), -1, len(table.score)))
    start = start[:, None].repeat(counts.shape[2], axis=1)
    null = np.where(first.converged, first.log_likelihood, np.nan)
    in_category = table.margins.sum(-1)
    examinees = in_category.sum(0)
    empty_model = xlogy(in_category, in_category / examinees).sum(0)
    columns: Columns = {}
    for stem, terms in (("lrt_uniform", 1), ("lrt_joint", 2)):
        model = _Grouped(by_group, own[:, :terms])
        fitted, coefficients = model.maximum(start)
        before, after = (nagelkerke(value, empty_model, examinees) for value in (null, fitted))
        columns |= {stem: 2 * (fitted - null), EFFECTS[stem]: np.maximum(after - before, 0)}
        if table.sampling:
            effects = model.design_effects(observed, coefficients)
            columns[f"{stem}_total"] = effects.trace(axis1=1, axis2=2)
            columns[f"{stem}_squares"] = (effects * effects.swapaxes(1, 2)).sum((1, 2))
    return columns


@dataclass(frozen=True)
class _Grouped:
    """A model in which each group's coefficients are the common ones, moved along a few directions of its own."""

    # A row for each item and group.
    likelihood: CumulativeLogit
    # (coefficient, direction)
    own: Floats

    def maximum(self, start: Floats) -> tuple[Floats, Floats]:
        """Return each item's greatest log-likelihood, NaN if not found, and its coefficients (item, group, p)."""
        items, groups, _ = start.shape
        found, active, model = np.full(items, np.nan), np.arange(items), self
        coefficients = start.copy()
        point, step, best = start, np.zeros(start.shape), np.full(items, -np.inf)
        for _ in range(MOST_ITERATIONS):
            value, newton, decrement = model._newton(point + step)
            better = value >= best - 1e-9
            point = np.where(better[:, None, None], point + step, point)
            step, best = np.where(better[:, None, None], newton, step / 2), np.where(better, value, best)
            # Half the decrement is what the next step would gain.
            done = better & (decrement < SMALL_DECREMENT)
            found[active[done]] = (value + decrement / 2)[done]
            coefficients[active[done]] = (point + step)[done]
            if done.all():
                break
            if done.any():
                model = replace(model, likelihood=model.likelihood.rows((~done).repeat(groups).nonzero()[0]))
                active, point, step, best = (values[~done] for values in (active, point, step, best))
        return found, coefficients

    def design_effects(self, observed: Observed, coefficients: Floats) -> Floats:
        """Return the design's covariance of the scores for the groups' own terms, over the model's: (item, q, q).

        The scores are the efficient ones: what the common terms would explain is taken out.
        """
        table, (items, groups, p), terms = observed.table, coefficients.shape, self.own.shape[1]
        assert table.sampling
        likelihood, steps, flat = self.likelihood, self.likelihood.steps, coefficients.reshape(-1, p)
        information = np.nan_to_num(likelihood.evaluate(flat)[2]).reshape(items, groups, p, -1)
        blocks, shared = self._own_information(information)
        blocks = _block_diagonal(blocks)
        explained = shared @ likelihood.design.inverse(information.sum(1), steps)
        usual = blocks - explained @ shared.swapaxes(1, 2)

        category, group, cell = table.sampling.entries
        # (item, entry) The observed category that each entry is in.
        place = (observed.scores.T[:, None] < category[:, None]).sum(2).clip(max=len(observed.scores) - 1)
        scores = likelihood.scores(flat, place, np.arange(items)[:, None] * groups + group, cell)
        scores = scores[..., : steps + 1] * (table.sampling.at_entries(table.counts)[..., None] > 0)
        # Along any direction a score is each threshold's own, times the change in that step's logit.
        moved = likelihood.design.predict(-np.delete(explained, slice(1, steps), axis=-1))
        influence = moved.swapaxes(1, 2).take(cell, axis=1)
        influence *= scores[..., :steps].sum(-1, keepdims=True)
        if steps > 1:
            influence -= scores[..., 1:steps] @ (explained[..., 1:steps] - explained[..., :1]).swapaxes(1, 2)
        influence = influence.reshape(items, -1, groups, terms)
        influence[:, np.arange(len(group)), group] += scores @ self.own[: steps + 1]
        under_design = table.sampling.covariance_at_entries(influence.reshape(items, len(group), -1))
        # Each term on its own scale, since one group's weights may be a thousand times another's.
        scale = (np.abs(blocks).sum(2, keepdims=True) + DAMPING) ** -0.5
        scale = scale * scale.swapaxes(1, 2)
        return np.linalg.pinv(usual * scale, rcond=REDUNDANT, hermitian=True) @ (under_design * scale)

    def _own_information(self, information: Floats) -> tuple[Floats, Floats]:
        """Return that of the own terms (item, group, term, term), and with the common (item, group x term, p)."""
        items, _, p, kept = information.shape
        shared = (information @ self.own[:kept]).swapaxes(2, 3)
        return shared @ self.own, shared.reshape(items, -1, p)

    def _newton(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood, Newton's step and its decrement."""
        items, groups, p = point.shape
        value, gradient, information = self.likelihood.evaluate(point.reshape(-1, p))
        gradient = np.nan_to_num(gradient).reshape(items, groups, p, 1)
        information = np.nan_to_num(information).reshape(items, groups, p, -1)
        solve = (
            self._without_forms if isinstance(self.likelihood.design, FormDesign) else self._without_groups
        )
        step = solve(information, gradient, DAMPING * (1 + information[..., :1, :1]))
        return value.reshape(items, groups).sum(1), step[..., 0], (gradient * step).sum((1, 2, 3))

    def _without_groups(self, information: Floats, gradient: Floats, damping: Floats) -> Floats:
        """Return Newton's step (item, group, p, 1), with each group's own terms solved out."""
        shared = information @ self.own
        # Each group's best move for a given pull on its coefficients.
        inverse = np.linalg.inv(self.own.T @ shared + damping * np.eye(self.own.shape[1])) @ self.own.T
        absorbed = shared @ inverse
        common = np.linalg.solve(
            (information - absorbed @ information + damping * np.eye(len(self.own))).sum(1),
            (gradient - absorbed @ gradient).sum(1),
        )[:, None]
        return common + self.own @ (inverse @ (gradient - information @ common))

    def _without_forms(self, information: Floats, gradient: Floats, damping: Floats) -> Floats:
        """Return the same step, with the common terms solved out."""
        (items, groups), terms = information.shape[:2], self.own.shape[1]
        blocks, shared = self._own_information(information)
        alone, pull = _block_diagonal(blocks + damping * np.eye(terms)), gradient.sum(1)
        inverse = self.likelihood.design.inverse(information.sum(1), self.likelihood.steps)
        explained = shared @ inverse
        moves = np.linalg.solve(
            alone - explained @ shared.swapaxes(1, 2),
            (self.own.T @ gradient).reshape(items, -1, 1) - explained @ pull,
        )
        common = (pull.swapaxes(1, 2) - moves.swapaxes(1, 2) @ shared) @ inverse
        step = common[..., None] + self.own @ moves.reshape(items, groups, terms, 1)
        longest = np.abs(step).max((1, 2), keepdims=True)
        return step * (MOST_STEP / np.maximum(longest, MOST_STEP))


def _block_diagonal(blocks: Floats) -> Floats:
    """(item, group, term, term) in, (item, group x term, group x term) out."""
    items, groups, terms, _ = blocks.shape
    return (np.eye(groups)[:, None, :, None] * blocks[:, :, :, None]).reshape(items, groups * terms, -1)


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
