"""An outside score with very many values is rounded, at no cost to the results."""

import numpy as np
import statsmodels.api as sm

import difkit

from support import exam


def test_rounding_moves_estimates_by_under_a_thousandth_of_their_error():
    scores, group = exam(60_000, 4, gap=0.5, harder=[0.5])
    match = scores.sum(1) + np.random.default_rng(1).standard_t(3, len(scores))
    found = difkit.analyze(scores, group=group, reference="ref", match=match).items
    terms = np.column_stack([np.ones(len(match)), match, group == "ref", match * (group == "ref")])
    for item, row in zip(scores.T, found.to_dicts(), strict=True):
        fit = sm.Logit(item, terms).fit(disp=0)
        for k in range(4):
            assert abs(row[f"m3_beta{k}"] - fit.params[k]) < 1e-3 * fit.bse[k]
            assert abs(row[f"m3_beta{k}_se"] / fit.bse[k] - 1) < 1e-4
