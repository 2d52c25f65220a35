"""Thresholds, partial credit and weights against mirt, from tests/references/mirt_rating.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import difkit
from difkit.irt.constraints import TIED
from difkit.irt.fit import LatentFit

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


def residual_curvature(point):
    """Return what the observed information has beyond difkit's: minus the Hessian of the sum of (count -
    predicted count) x log probability, over cells and nodes. Its expectation is zero.
    """
    constraints, layout = point.constraints, point.constraints.layout

    def gradient(estimates):
        at, total = constraints.parameters(estimates), 0
        own = at.reference, constraints.standardized(at.focal, at)
        for step, parameters, jacobian in zip(
            (point.reference, point.focal), own, constraints.jacobians(at), strict=True
        ):
            residual = step.counts - layout.by_item(step.counts)[layout.cell_item] * step.curves.probability
            total += layout.gradient(layout.curves(parameters, step.group.nodes), residual) @ jacobian
        return total

    steps = 1e-5 * np.eye(constraints.size)
    return np.array([gradient(point.estimates - h) - gradient(point.estimates + h) for h in steps]) / 2e-5


@pytest.mark.parametrize("case", ["pcm", "gpcm", "graded"])
def test_standard_errors_and_tests(case, monkeypatch):
    def observed(fit):
        if not (fit.point.constraints.freedom == TIED).any():
            return fit.point.covariance(fit.kept)
        return np.linalg.inv(np.linalg.inv(fit.point.covariance(fit.kept)) + residual_curvature(fit.point))

    # mirt uses the observed information. Under pcm that is difkit's as it stands.
    if case != "pcm":
        monkeypatch.setattr(LatentFit, "covariance", property(observed))
    mirt, result = CASES[case], analysed(CASES[case])
    table, items = result.method_tables["irt_thresholds"], result.items
    for side, group in zip(("reference", "focal"), mirt["groups"], strict=True):
        for name in "ab":
            assert_allclose(table[f"{name}_{side}_se"], from_mirt(group, f"{name}_se"), rtol=2e-3)
    assert_allclose(items["irt_wald_chi2"][0], mirt["wald"], rtol=2e-3)
    assert_allclose(items["irt_loglik"][0], mirt["loglik"], atol=2e-3, rtol=0)
    assert_allclose(items["irt_lrt_joint_chi2"][:2], mirt["lrt_joint"], atol=2e-3)


def test_the_signed_area_between_partial_credit_curves_is_the_sum_of_their_shifts(results):
    first = results["gpcm"].method_tables["irt_thresholds"].filter(item="Q1")
    shifts = (first["b_focal"] - first["b_reference"]).sum()
    assert results["gpcm"].items["irt_signed_area"][0] == pytest.approx(shifts, rel=1e-3)
