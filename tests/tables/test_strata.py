"""Stratified samples against R's survey package."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from references.persons import analyze, assert_row, assert_same
from references.r_results import GROUP, SCHOOL, TESTS, WEIGHT
from scipy import stats

import difkit

from support import SHARED, as_frame, needs_shared

SAVED = json.loads((Path(__file__).parents[1] / "references" / "strata.json").read_text())
NESTED = {name: np.array(values) for name, values in SAVED["designs"]["nested"].items()}


@pytest.mark.parametrize("case", SAVED["cases"], ids=lambda c: f"{c['design']}-{c['test']}-{c['apart']}")
def test_against_svyglm_and_svyttest(case):
    design = {name: np.array(values) for name, values in SAVED["designs"][case["design"]].items()}
    group = np.where(case["apart"] & np.array(SAVED["third"]), "third", GROUP)
    options = {"weights": WEIGHT, "focal": "foc", **design}
    assert_row(analyze(TESTS[case["test"]], group, **options).items.row(0, named=True), case["row"])
    impact = difkit.screen(TESTS[case["test"]], group=group, reference="ref", **options).impact
    assert impact["t"][0] == pytest.approx(case["impact"]["t"], rel=1e-6)
    if case["design"] == "nested" and not case["apart"]:
        assert_row(impact.row(0, named=True), case["impact"])


@pytest.mark.parametrize("option", [{"where": "part=in"}, {"by": "part"}], ids=["where", "by"])
@pytest.mark.parametrize("case", [c for c in SAVED["cases"] if c["apart"] and c["design"] != "persons"])
def test_clusters_that_are_left_out_whole_stay_in_the_design_as_under_subset(case, option):
    design = {name: np.array(values) for name, values in SAVED["designs"][case["design"]].items()}
    data = as_frame(
        TESTS[case["test"]], GROUP, part=np.where(SAVED["third"], "out", "in"), w=WEIGHT, **design
    )
    columns = {"group": "group", "weights": "w", "strata": "strata", "cluster": "cluster"}
    result = difkit.analyze(data, reference="ref", purify="none", as_is=True, **columns, **option)
    items = (result.part(subset="in") if "by" in option else result).items
    assert_row(items.row(0, named=True), case["row"])


def test_each_stratum_costs_a_degree_of_freedom():
    row = analyze(TESTS["binary"], GROUP, strata=(SCHOOL + 1) // 2, cluster=SCHOOL % 2).items.row(
        0, named=True
    )
    assert row["wald_uniform_p"] == pytest.approx(stats.f.sf(row["wald_uniform_chi2"], 1, 24 - 12))


def test_one_stratum_changes_no_error():
    errors = ["beta2_se", "beta3_se", "mh_log_or_se", "lrt_joint_p"]
    plain, one = (
        analyze(TESTS["ordered_blanks"], GROUP, weights=WEIGHT, cluster=SCHOOL, strata=strata).items[errors]
        for strata in (None, SCHOOL * 0)
    )
    assert_same(one, plain)


def test_tests_keep_their_size_with_two_clusters_in_each_stratum():
    rng, unit = np.random.default_rng(1), np.arange(1500) // 50
    match, weight = rng.integers(0, 8, 1500), rng.uniform(1, 3, 1500)
    # Each cluster has DIF of its own, which averages to nothing in the population.
    reference = rng.random(1500) < 0.5
    effects = (
        rng.normal(0, 0.5, (30, 1000))[unit] * reference[:, None] + rng.normal(0, 0.5, (15, 1000))[unit // 2]
    )
    scores = (match[:, None] - 3.5) / 2 + effects + rng.logistic(size=(1500, 1000)) > 0
    design = {"weights": weight, "strata": unit // 2, "cluster": unit % 2}
    items = analyze(scores, np.where(reference, "ref", "foc"), match=match, **design).items
    for stem in ("lrt_joint", "lrt_uniform", "wald_uniform", "mh", "mh_z"):
        assert 0.025 < (items[f"{stem}_p"] < 0.05).mean() < 0.075, stem


@pytest.mark.parametrize("columns", [["strata", "cluster"], ["strata"]])
def test_row_order_and_long_form_change_nothing(columns):
    frame = as_frame(TESTS["binary"], GROUP, id=np.arange(480), **NESTED)
    options = {name: name for name in columns}
    wide = analyze(frame, "group", items="Q*", **options).items
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    assert_same(analyze(shuffled, "group", items="Q*", **options).items, wide)
    long = shuffled.unpivot(index=["id", "group", *NESTED])
    assert_same(analyze(long, "group", long="id,variable,value", **options).items, wide)


@needs_shared
def test_nhanes_against_survey():
    """survey 4.5: svyolr(DPQ030 ~ total + female) and svyttest(total ~ female), on those who answered everything."""
    options = {
        "items": "DPQ*",
        "missing_codes": "7,9",
        "missing": "drop",
        "reference": "female",
        "purify": "none",
    }
    design = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
    data = pl.read_csv(SHARED / "data" / "phq9.csv")
    result = difkit.analyze(data, group="sex", screen=True, **options, **design)
    assert result.survey == "sampling weights, 30 clusters in 15 strata"
    assert_row(
        result.items.row(2, named=True), {"beta2": 0.2141905392, "beta2_se": 0.0959885220}, tolerance=1e-4
    )
    assert_row(result.screening.impact.row(0, named=True), {"t": 6.019538389, "df": 14})
