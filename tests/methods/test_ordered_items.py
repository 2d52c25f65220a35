"""Ordered items against R's ordinal, MASS and mantelhaen.test, and against simulation."""

import numpy as np
import pytest
from references import r_results
from references.persons import analyze, assert_agrees, assert_row
from scipy import stats

from support import as_frame, exam


@r_results.cases("ordered")
def test_against_r(case):
    found = r_results.difkit_row(case)
    assert_row(found, {"status": "ok", **case["row"]})
    assert found["mh_p"] == pytest.approx(stats.chi2.sf(case["row"]["mh_chi2"], 1))


def test_binary_items_in_a_mixed_test_keep_their_own_statistics():
    scores, group = r_results.TESTS["mixed"], r_results.GROUP
    items = analyze(as_frame(scores, group), "group", items="Q*").items
    assert_agrees(items, scores, group, only=[2, 4])
    assert items["n_categories"].to_list() == [5, 5, 2, 2, 2, 3]
    assert items["smd"].is_null().to_list() == (items["n_categories"] == 2).to_list()


def test_lowest_code_changes_nothing():
    scores, group = exam(200, 6, seed=1, categories=4)
    result = analyze(scores + 1, group)
    assert result.items.equals(analyze(scores, group).items)
    assert result.lowest_code == 1


def test_reversing_the_scale_flips_the_signs():
    scores, group = exam(300, 6, seed=2, categories=4, harder=[0.6])
    plain, turned = analyze(scores, group).items, analyze(3 - scores, group).items
    for column in ("beta2", "mh_log_or", "smd"):
        np.testing.assert_allclose(turned[column], -plain[column], atol=1e-7)
    # Liu and Agresti's variance is not symmetric in the scale's direction, so mh_log_or_se moves a little.
    for column in ("beta2_se", "beta3", "mh_chi2", "gmh_chi2", "lrt_joint_chi2"):
        np.testing.assert_allclose(turned[column], plain[column], atol=1e-6)


def test_ets_class_follows_mantel_and_the_standardized_difference():
    scores, group = exam(1500, 12, seed=3, categories=5, harder=[0.9, -0.4, 0.15])
    items = analyze(scores, group).items
    size, significant = items["smd_effect"].abs().to_numpy(), items["mh_p"].to_numpy() < 0.05
    expected = np.where(~significant | (size <= 0.17), "A", np.where(size > 0.25, "C", "B"))
    assert items["ets_mh"].to_list() == expected.tolist()
    assert set(expected) == {"A", "B", "C"}
    assert items["smd"][0] > 0 > items["smd"][1]


@pytest.mark.parametrize("strata", [4, 100])
def test_liu_agresti_error_is_the_spread_over_replications(strata):
    """Each column is one replication of an item with a cumulative log odds ratio of 1, in thick or thin strata."""
    rng, replications = np.random.default_rng(4), 1500
    match, reference = np.arange(400) % strata, rng.random(400) < 0.6
    latent = (2 * match / strata - 1.5 + reference)[:, None] + rng.logistic(size=(400, replications))
    scores = np.digitize(latent, [-1, 0, 1.2])
    items = analyze(scores, np.where(reference, "ref", "foc"), match=match).items
    # The SD of 1,500 estimates is itself uncertain by 1.8%.
    assert items["mh_log_or_se"].mean() == pytest.approx(items["mh_log_or"].std(), rel=0.06)
    assert items["mh_log_or"].mean() == pytest.approx(1, abs=0.03)
    assert ((items["mh_log_or_low"] < 1) & (items["mh_log_or_high"] > 1)).mean() == pytest.approx(
        0.95, abs=0.017
    )
