"""The latent model against mirt::multipleGroup and mirt::DIF, from tests/references/mirt.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

CASES = json.loads((Path(__file__).parents[1] / "references" / "mirt.json").read_text())["cases"]


def data(case):
    groups = [
        np.repeat(
            [[-1 if c == "." else int(c) for c in pattern] for pattern in counts], list(counts.values()), 0
        )
        for counts in case["patterns"]
    ]
    return np.vstack(groups), np.repeat([0, 1], [len(group) for group in groups])


@pytest.fixture(scope="module", params=CASES)
def fits(request, latent):
    case = CASES[request.param]
    options = {"irt_model": case["model"], "irt_priors": "none", "irt_lrt": True, "alpha": 1e-9}
    return case, latent(*data(case), free=[0, 1], **options)


def test_log_likelihood(fits):
    mirt, ours = fits
    assert_allclose(ours["loglik"], mirt["loglik"], atol=2e-3, rtol=0)


def test_parameters(fits):
    mirt, ours = fits
    # mirt's Rasch model has slopes of 1 and a free reference SD; ours has the reverse.
    unit = mirt["groups"][0]["sd"]
    for name, group in zip(("reference", "focal"), mirt["groups"], strict=True):
        slope = np.array(group["slope"]) * unit
        assert_allclose(ours[f"a_{name}"], slope / 1.7, atol=1e-3)
        assert_allclose(ours[f"b_{name}"], -np.array(group["intercept"]) / slope, atol=1e-3)
        assert_allclose(ours["c"], np.nan_to_num(np.array(group["c"] or 0, float)), atol=1e-3)
    assert_allclose(ours["focal_mean"], group["mean"] / unit, atol=1e-3)
    assert_allclose(ours["focal_sd"], group["sd"] / unit, atol=1e-3)


@pytest.mark.parametrize("test", ["lrt_uniform", "lrt_joint"])
def test_likelihood_ratios(fits, test):
    mirt, ours = fits
    expected = np.array(mirt[test], float)
    found = ours[f"{test}_chi2"][: len(expected)]
    assert np.isfinite(found).all()
    assert_allclose(found[~np.isnan(expected)], expected[~np.isnan(expected)], atol=2e-3)


def test_wald(fits):
    # mirt uses the observed information. Ours is the same under the 2PL, and otherwise partly expected.
    mirt, ours = fits
    exact = mirt["model"] in ("rasch", "2pl") and (ours["joint_df"] <= 2).all()
    assert_allclose(ours["wald_chi2"][:2], mirt["wald"], rtol=2e-3 if exact else 0.05)


def test_weak_priors_barely_move_the_estimates(latent):
    case = CASES["two"]
    weak, none = (latent(*data(case), free=[0, 1], irt_model="2pl", irt_priors=p) for p in ("weak", "none"))
    for name in ("a_reference", "a_focal", "b_reference", "b_focal", "focal_mean", "focal_sd"):
        assert_allclose(weak[name], none[name], atol=0.02)
