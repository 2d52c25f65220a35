"""Logistic regression on estimated true scores: the model behind the default verdict."""

import numpy as np

from difkit.methods.distributions import estimate, upper_tail
from difkit.methods.kelley import TrueScores
from difkit.methods.likelihood import CumulativeLogit, Design
from difkit.methods.method import Columns, Method
from difkit.methods.regression import Fit, Observed, by_observed_categories, first_guess, matching_terms
from difkit.settings.methods import MethodSettings
from difkit.tables.sampling import sum_of_squares
from difkit.tables.table import CountTable

QUAD = True
EXTRA = True


def true_score_regression(table: CountTable, settings: MethodSettings) -> Columns:
    return by_observed_categories(table, lambda observed: _fit(observed, settings))


def _fit(observed: Observed, settings: MethodSettings) -> Columns:
    table = observed.table
    rows = len(table)
    scores = TrueScores.of(table)
    totals, value = table.totals.reshape(rows, -1), scores.value.reshape(rows, -1)
    n = totals.sum(1)
    centre = np.vecdot(totals, value) / n
    t = value - centre[:, None]
    spread = np.sqrt(np.vecdot(totals, t * t) / n) + 1e-12
    t /= spread[:, None]
    g = np.repeat([1.0, 0.0], len(table.score)) + 0 * t
    terms = np.stack([*matching_terms(table, t), *([t * t - 1] if QUAD else []), g, g * t], axis=1)
    likelihood = CumulativeLogit.of(Design.of(terms), observed.close_up(table.counts))
    fit = Fit.of(likelihood, first_guess(likelihood))
    separated = fit.exploded(2).nonzero()[0]
    if len(separated):
        fit = fit.with_firth(separated)
    b, v = fit.coefficients, fit.covariance
    t0 = -v[:, -2, -1] / v[:, -1, -1]
    contrast = np.zeros((rows, 2, b.shape[1]))
    contrast[:, 0, -2], contrast[:, 0, -1], contrast[:, 1, -1] = 1, t0, 1
    est = (contrast @ b[..., None])[..., 0]
    directions = contrast @ v
    cov = directions @ contrast.swapaxes(1, 2)
    above = likelihood.probabilities(b)
    w = totals * (above * (1 - above))[0]
    slope = b[:, 1, None] + b[:, -1, None] * g + (2 * b[:, -3, None] * t if QUAD else 0)
    pull = -(directions @ terms) * (w * slope / spread[:, None])[:, None]
    infl = scores.influence(
        pull.swapaxes(1, 2).reshape(*table.totals.shape, 2), np.ones((len(table.score), 1))
    )
    if EXTRA:
        cov = cov + sum_of_squares(infl[None], table.totals[None])
    se = np.sqrt(cov.diagonal(axis1=1, axis2=2))
    wsd = np.sqrt(np.vecdot(w, (t - t0[:, None]) ** 2) / w.sum(1))
    return {
        **estimate("effect", est[:, 0], se[:, 0]),
        "effect_p": 2 * upper_tail(np.abs(est[:, 0] / se[:, 0])),
        "crossing_effect": est[:, 1] * wsd,
        "crossing_p": 2 * upper_tail(np.abs(est[:, 1] / se[:, 1])),
        "crossing_se": se[:, 1] * wsd,
        "sep": fit.exploded(2) + 2.0 * np.isin(np.arange(rows), separated),
        **dict.fromkeys(["difference", "crossing_score", "detectable_effect"], est[:, 0] * np.nan),
    }


METHOD = Method(
    name="verdict", title="", from_tables=true_score_regression, rest=True, weights=True, ordered=True
)
