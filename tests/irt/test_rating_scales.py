"""Thresholds, partial credit and weights against mirt, from tests/references/mirt_rating.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import difkit

from support import as_frame

CASES = json.loads((Path(__file__).parents[1] / "references" / "mirt_rating.json").read_text())["cases"]


def analysed(case):
    scores = np.array([list(map(int, row)) for row in case["scores"]])
    group = np.repeat(["ref", "foc"], len(scores) // 2)
    return difkit.analyze(
        as_frame(scores, group),
        group="group",
        items=[f"Q{n}" for n in range(1, 7)],
        reference="ref",
        weights=case["weights"],
        methods=["irt"],
        anchor="Q2:Q6",
        irt_model=case["model"],
        irt_priors="none",
        irt_lrt=True,
        alpha=1e-9,
        as_is=True,
    )


@pytest.fixture(scope="module")
def results():
    return {name: analysed(case) for name, case in CASES.items()}


def from_mirt(group, name):
    return np.array(group[name]) / (1.7 if name.startswith("a") else 1)


@pytest.mark.parametrize("case", CASES)
def test_thresholds(results, case):
    table, items = results[case].method_tables["irt_thresholds"], results[case].items
    for side, group in zip(("reference", "focal"), CASES[case]["groups"], strict=True):
        for name in "ab":
            assert_allclose(table[f"{name}_{side}"], from_mirt(group, name), atol=1e-3)
    assert_allclose(items["irt_focal_mean", "irt_focal_sd"].row(0), [group["mean"], group["sd"]], atol=1e-3)


@pytest.mark.parametrize("case", ["pcm", "gpcm", "graded"])
def test_standard_errors_and_tests(results, case):
    mirt, table, items = CASES[case], results[case].method_tables["irt_thresholds"], results[case].items
    # mirt uses the observed information. Ours leaves out terms whose expectation is zero. With one slope they vanish.
    tolerance = {"pcm": 2e-3, "gpcm": 0.02, "graded": 0.05}[case]
    for side, group in zip(("reference", "focal"), mirt["groups"], strict=True):
        for name in "ab":
            assert_allclose(table[f"{name}_{side}_se"], from_mirt(group, f"{name}_se"), rtol=tolerance)
    assert_allclose(items["irt_wald_chi2"][0], mirt["wald"], rtol=tolerance)
    assert_allclose(items["irt_loglik"][0], mirt["loglik"], atol=2e-3, rtol=0)
    assert_allclose(items["irt_lrt_joint_chi2"][:2], mirt["lrt_joint"], atol=2e-3)


def test_the_signed_area_between_partial_credit_curves_is_the_sum_of_their_shifts(results):
    first = results["gpcm"].method_tables["irt_thresholds"].filter(item="Q1")
    shifts = (first["b_focal"] - first["b_reference"]).sum()
    assert results["gpcm"].items["irt_signed_area"][0] == pytest.approx(shifts, rel=1e-3)
