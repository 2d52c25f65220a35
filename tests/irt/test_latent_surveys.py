"""The latent tests under a sampling design."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import difkit

from support import as_frame, exam

SCORES, GROUP = exam(300, 6, gap=0.5, harder=[0.5], categories=3)
WEIGHT = np.random.default_rng(0).uniform(0.3, 3, len(GROUP))
SCHOOL = np.arange(len(GROUP)) % 12


def analysed(scores=SCORES, group=GROUP, **design):
    options = {
        "methods": ["irt"],
        "anchor": "Q2:Q6",
        "irt_model": "gpcm",
        "irt_priors": "none",
        "alpha": 1e-9,
    }
    result = difkit.analyze(as_frame(scores, group), group="group", reference="ref", **options, **design)
    return result.items, result.method_tables["irt_thresholds"]


def test_everyone_twice_in_a_cluster_of_their_own_adds_nothing():
    once = analysed(weights=WEIGHT)
    person = np.tile(np.arange(len(GROUP)), 2)
    twice = analysed(SCORES[person], GROUP[person], weights=WEIGHT[person], cluster=person)
    for name in ("irt_uniform_chi2", "irt_joint_chi2", "irt_wald_chi2", "irt_effect", "irt_effect_se"):
        assert_allclose(once[0][name], twice[0][name], rtol=0.01, atol=2e-3)
    assert_allclose(once[1]["b_focal_se"], twice[1]["b_focal_se"], rtol=0.01)


def test_equal_weights_give_about_the_models_errors():
    plain, weighted = analysed(), analysed(weights=np.full(len(GROUP), 7.0))
    assert_allclose(weighted[1]["b_focal"], plain[1]["b_focal"], atol=1e-3)
    assert_allclose(weighted[1]["b_focal_se"], plain[1]["b_focal_se"], rtol=0.2)
    assert_allclose(weighted[0]["irt_joint_chi2"], plain[0]["irt_joint_chi2"], rtol=0.1)


def test_clusters_and_replicates_agree_with_a_jackknife_that_refits():
    kept = np.arange(12)[:, None] != SCHOOL
    refits = [analysed(SCORES[k], GROUP[k], weights=WEIGHT[k])[1]["b_focal"].to_numpy() for k in kept]
    jackknife = np.sqrt(11 * np.var(refits, axis=0))
    replicates = {f"w{r}": WEIGHT * k * 12 / 11 for r, k in enumerate(kept)}
    for design in ({"cluster": SCHOOL}, {"replicate_weights": replicates, "replicate_method": "jk1"}):
        assert_allclose(analysed(weights=WEIGHT, **design)[1]["b_focal_se"], jackknife, rtol=0.15)


def test_calibration_refuses_weights():
    with pytest.raises(difkit.InputError, match="weights"):
        analysed(weights=WEIGHT, calibrate=True)
