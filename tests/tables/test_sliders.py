"""Items of 0 to 99, whose totals seldom tie."""

import tracemalloc

import numpy as np
import pytest
from statsmodels.miscmodels.ordinal_model import OrderedModel

from difkit.tables import bands

from support import analysed


def sliders(n, items=8, *, seed=0, lower=0.0, gap=0.0):
    """Return (scores, group). The focal group rates the first item `lower` points lower."""
    rng, focal = np.random.default_rng(seed), np.repeat([False, True], n)
    ratings = (
        50 + 15 * (rng.normal(size=(2 * n, 1)) - gap * focal[:, None]) + 12 * rng.normal(size=(2 * n, items))
    )
    ratings[:, 0] -= lower * focal
    return ratings.round().clip(0, 99).astype(int), np.where(focal, "foc", "ref")


def untied(scores):
    """Make the reference group's totals even and the focal group's odd."""
    scores[:, -1] = scores[:, -1].clip(1, 98)
    scores[:, -1] += (scores.sum(1) + np.arange(len(scores)) * 2 // len(scores)) % 2
    return scores


def test_totals_need_not_tie():
    scores, group = sliders(30, lower=25)
    items = analysed(untied(scores), group, reference="ref", max_score=99, purify="none").items
    assert items["status"].unique().to_list() == ["ok"]
    assert items["mh_p"].null_count() == 0
    assert items["mh_p"][0] < 0.001
    assert items["severity", "favors", "ets_label"].row(0) == ("C", "ref", "CC-")
    terms = np.column_stack([scores.sum(1) / 100, group == "ref"])
    fit = OrderedModel(scores[:, 0], terms, distr="logit").fit(method="bfgs", maxiter=2000, gtol=1e-8, disp=0)
    assert items["beta2"][0] == pytest.approx(fit.params[1], abs=1e-3)


def test_mantel_s_test_is_the_usual_one_in_bands(monkeypatch):
    scores, group = sliders(30)
    monkeypatch.setattr(bands, "band_width", lambda *_: 40)
    found = analysed(scores, group, max_score=99, purify="none").items["mh_chi2"][0]
    band, excess, variance = scores.sum(1) // 40, 0, 0
    for stratum in np.unique(band):
        y, reference = scores[band == stratum, 0], group[band == stratum] == "ref"
        excess += (y[reference] - y.mean()).sum()
        variance += reference.sum() * (~reference).sum() * y.var() / max(len(y) - 1, 1)
    assert found == pytest.approx(excess**2 / variance)


def test_ranges_that_do_not_meet_still_have_no_overlap():
    scores, group = sliders(30)
    scores = scores // 3 + 60 * (group == "ref")[:, None]
    assert analysed(scores, group, max_score=99, as_is=True).items["status"].unique().to_list() == [
        "no_overlap"
    ]


def test_memory_stays_small_with_a_design():
    scores, group = sliders(1000, 3)
    tracemalloc.start()
    analysed(scores, group, {"school": np.arange(2000) % 50}, cluster="school", max_score=99)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
