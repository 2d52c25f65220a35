"""The tests of several groups at once."""

import json
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from references import r_results
from references.r_results import GROUP, SCHOOL, TESTS, WEIGHT

import difkit
from difkit.analysis.followups import omnibus
from difkit.methods.many_groups import omnibus_tests
from difkit.tables.table import CountTable

from support import analysed, exam

FROM_R = json.loads((Path(__file__).parents[2] / "references" / "omnibus.json").read_text())
STATISTICS = ("lrt_joint_chi2", "lrt_uniform_chi2", "gmh_chi2")


def groups_of(n, count, items=12, **options):
    """Return `count` groups of n. Only the last has the DIF that `options` ask for."""
    scores, _ = exam(n * (count - 1), items, **options)
    return scores[: n * count], np.array([f"g{k:02}" for k in range(count)]).repeat(n)


def test_only_three_groups_or_more_have_the_table():
    scores, group = groups_of(200, 3)
    assert analysed(scores, group).omnibus["n_groups"].to_list() == [3] * 12
    assert analysed(scores, group, focal="g01").omnibus is None


def test_the_unfair_item_is_found_and_leaves_the_anchor():
    table = analysed(*groups_of(800, 4, harder=[1]), adjust="holm").omnibus
    assert table["anchor"].to_list() == [False] + [True] * 11
    for test in ("lrt_joint", "lrt_uniform", "gmh"):
        assert (table[f"{test}_p_adjusted"] < 0.01).to_list() == [True] + [False] * 11


@pytest.mark.parametrize("categories", [2, 4])
def test_a_group_that_is_too_small_leaves_the_pairwise_tests(categories):
    scores, group = exam(500, harder=[0.7], categories=categories)
    group = np.where(np.arange(1000) < 10, "tiny", group)
    result = analysed(scores, group, reference="ref", anchor="Q3:Q12")
    pair = result.items.filter(focal="foc")
    assert result.omnibus["n_groups"].to_list() == [2] * 12
    for name in STATISTICS if categories > 2 else STATISTICS[:2]:
        assert result.omnibus[name].to_list() == pytest.approx(pair[name].to_list(), abs=1e-6)


def test_the_choice_of_reference_changes_nothing():
    scores, group = groups_of(150, 7, categories=3)
    one, other = (analysed(scores, group, reference=name, purify="none").omnibus for name in ("g00", "g04"))
    assert_frame_equal(one, other)
    assert one["lrt_joint_df", "lrt_uniform_df", "gmh_df"].unique().rows() == [(12, 6, 12)]


def test_many_groups_equal_a_dense_fit():
    import statsmodels.api as sm

    scores, group = groups_of(60, 30, 8)
    # In one group everyone is right, so its shift has no finite estimate.
    scores[group == "g03", 0] = 1
    row = analysed(scores, group, purify="none").omnibus.row(0, named=True)
    rest = group != "g03"
    x, dummies = scores.sum(1), (group[:, None] == np.unique(group[rest])).astype(float)
    first = sm.Logit(scores[:, 0], sm.add_constant(x)).fit(disp=0).llf
    second = sm.Logit(scores[rest, 0], np.column_stack([x, dummies])[rest]).fit(disp=0).llf
    assert row["lrt_uniform_chi2"] == pytest.approx(2 * (second - first), abs=1e-4)


def test_generalized_mantel_haenszel_equals_its_dense_form_when_groups_barely_overlap():
    rng, (categories, groups, strata) = np.random.default_rng(0), (3, 25, 30)
    near = np.abs(np.arange(strata) - np.arange(groups)[:, None] - 2) < 3
    counts = rng.poisson(4.0 * near, (categories, 1, groups, strata)).astype(float)
    cells, one = np.arange(strata), np.zeros(1, int)
    table = CountTable(
        counts, one, one, cells * 1.0, cells * 0.0, cells * 0, cells, one + 30, cells * 0 + 1.0
    )
    excess, covariance = 0, 0
    for stratum in counts[:, 0].transpose(2, 0, 1)[:-1]:
        n = stratum.sum()
        by_category, by_group = stratum.sum(1) / n, stratum.sum(0) / n
        excess += (stratum - n * np.outer(by_category, by_group)).ravel()
        covariance += (
            n**2 / (n - 1) * np.kron(*(np.diag(p) - np.outer(p, p) for p in (by_category, by_group)))
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        found = omnibus_tests(table, 20)
    assert found["gmh_chi2"][0] == pytest.approx(excess @ np.linalg.pinv(covariance, rcond=1e-10) @ excess)
    assert found["gmh_df"][0] == 48


def test_groups_without_a_form_in_common_are_not_compared():
    scores, group = groups_of(300, 4)
    table = analysed(scores, group, {"form": (group > "g01") * 1}, form="form", purify="none").omnibus
    assert table["lrt_joint_df", "lrt_uniform_df", "gmh_df"].unique().rows() == [(4, 2, 2)]
    halves = [
        analysed(scores[half], group[half], purify="none").items for half in np.split(np.arange(1200), 2)
    ]
    expected = halves[0]["lrt_joint_chi2"] + halves[1]["lrt_joint_chi2"]
    assert table["lrt_joint_chi2"].to_list() == pytest.approx(expected.to_list(), abs=1e-5)


def test_an_item_without_variation_keeps_its_row():
    scores, group = groups_of(100, 3)
    scores[:, 2] = 1
    table = analysed(scores, group).omnibus
    assert table.select(STATISTICS).row(2) == (None,) * 3
    assert table["gmh_p"].null_count() == 1


def test_rounding_a_fine_outside_score_changes_little(monkeypatch):
    scores, group = groups_of(600, 3, harder=[0.6])
    outside = {"x": scores.sum(1) + np.random.default_rng(0).normal(size=1800)}
    fine = analysed(scores, group, outside, match="x").omnibus
    monkeypatch.setattr(omnibus, "MOST_CELLS", 600)
    rounded = analysed(scores, group, outside, match="x").omnibus
    assert rounded["lrt_joint_chi2"].to_list() == pytest.approx(fine["lrt_joint_chi2"].to_list(), abs=0.3)
    assert rounded["lrt_joint_chi2"].to_list() != fine["lrt_joint_chi2"].to_list()
    assert not fine["anchor"].any()


@pytest.mark.parametrize(
    "case", FROM_R["cases"], ids=lambda case: f"{case['test']}-Q{case['item']}-{case['design']}"
)
def test_statistics_and_effect_sizes_equal_r(case, monkeypatch):
    columns = {"w": WEIGHT * np.where(SCHOOL % 2, 1, 20), "school": SCHOOL}
    design = {"none": {}, "weights": {"weights": "w"}, "cluster": {"weights": "w", "cluster": "school"}}
    group = np.char.add(GROUP, (SCHOOL % 2).astype(str))
    # The anchor is every item, as in R.
    monkeypatch.setattr(omnibus, "KEPT_SHARE", -1)
    found = analysed(TESTS[case["test"]], group, columns, **design[case["design"]]).omnibus
    for name, value in case["row"].items():
        # polr and svyolr stop early, and take their Hessians by differences.
        assert found[name][case["item"] - 1] == pytest.approx(value, rel=1e-3), name


@pytest.mark.parametrize("case", FROM_R["replicated"], ids=lambda case: f"Q{case['item']}-{case['design']}")
def test_statistics_with_replicate_weights_equal_r(case, monkeypatch):
    refitted = case["design"] == "gentle"
    options = r_results.design("brr" if refitted else case["design"])
    if refitted:
        gentle = 0.9999 * WEIGHT[:, None] + 0.0001 * options["replicate_weights"]
        options |= {"replicate_weights": gentle, "replicate_method": "fay", "fay": 0.9999}
    scale = np.where(SCHOOL % 2, 1, 20)
    options |= {"weights": WEIGHT * scale, "replicate_weights": options["replicate_weights"] * scale[:, None]}
    monkeypatch.setattr(omnibus, "KEPT_SHARE", -1)
    found = difkit.analyze(
        TESTS["binary"], group=np.char.add(GROUP, (SCHOOL % 2).astype(str)), **options
    ).omnibus
    for name, value in case["row"].items():
        # R's refits differ from a linearization by terms of the order of 1 - k.
        assert found[name][case["item"] - 1] == pytest.approx(value, rel=1e-4 if refitted else 1e-6), name


def test_two_comparable_groups_under_a_design_have_the_pairwise_uniform_test():
    scores, group = exam(300, harder=[0.7], categories=3)
    group = np.where(np.arange(600) < 10, "tiny", group)
    design = {"w": np.random.default_rng(0).uniform(1, 4, 600)}
    result = analysed(scores, group, design, weights="w", reference="ref", anchor="Q3:Q12")
    pair = result.items.filter(focal="foc")["lrt_uniform_chi2"].to_list()
    assert result.omnibus["lrt_uniform_chi2"].to_list() == pytest.approx(pair, rel=1e-3, abs=1e-4)
    assert result.omnibus["gmh_p"].null_count() == 12


def test_too_many_groups_for_a_design_leave_a_note_in_place_of_the_table(monkeypatch):
    monkeypatch.setattr(omnibus, "MOST_DESIGN_GROUPS", 2)
    result = analysed(*groups_of(100, 3), {"w": np.linspace(1, 3, 300)}, weights="w")
    assert result.omnibus is None
    assert any("all at once" in note for note in result.notes)
