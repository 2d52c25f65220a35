"""What must hold whatever the data, and the likelihood's derivatives."""

import numpy as np
import pytest
from references.persons import analyze, assert_same, with_blanks
from scipy.special import expit

from difkit.methods.fitting.design import Design
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.newton import maximize

from support import as_frame, exam

VARIANTS = ["complete", "blanks", "forms", "match", "weights", "clusters", "replicates"]


def data(variant, categories):
    """Return a frame, and the options that name its other columns."""
    scores, group = exam(300, 8, seed=categories, gap=0.4, harder=[1.0, -0.8], categories=categories)
    rng = np.random.default_rng(1)
    weight = rng.uniform(1, 5, 600)
    columns = {
        "forms": {"form": rng.integers(0, 3, 600)},
        "match": {"match": (scores.sum(1) + rng.normal(size=600)).round(1)},
        "weights": {"weights": weight},
        "clusters": {"weights": weight, "cluster": rng.integers(0, 30, 600)},
        "replicates": {
            "weights": weight,
            **{f"R{r}": weight * rng.choice([0.5, 1.5], 600) for r in range(12)},
        },
    }.get(variant, {})
    options = {name: name for name in columns if name.islower()} | {"purify": "two-stage", "items": "Q*"}
    if variant == "replicates":
        options |= {"replicate_weights": "R0:R11", "replicate_method": "fay"}
    return as_frame(with_blanks(scores, 0.08 * (variant != "complete")), group, **columns), options


@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("variant", VARIANTS)
def test_swapping_the_groups_flips_the_signs(variant, categories):
    frame, options = data(variant, categories)
    # An ordered item's class weights the strata as the focal group, so a swap can change the anchor.
    options |= {"purify_on": "significance"}
    one, other = (analyze(frame, "group", reference=label, **options).items for label in ("ref", "foc"))
    signed = ["beta2", "beta3", "m3_beta2", "mh_log_or", "mh_delta", "mh_z"]
    assert_same(other[signed] * -1, one[signed])
    ends = ("_chi2", "beta2_se", "beta3_se", "or_se", "min_effect_p", "_lr", "anchor_mh")
    same = [
        name for name in one.columns if name.endswith(ends) or name.startswith(("delta_", "jodoin", "r2_"))
    ]
    assert_same(other[same], one[same])
    assert other["n_reference"].to_list() == one["n_focal"].to_list()


@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_order_of_rows_and_columns_changes_nothing(variant, categories):
    frame, options = data(variant, categories)
    rng = np.random.default_rng(2)
    shuffled = frame[rng.permutation(600)].select(*rng.permutation(frame.columns[:8]), *frame.columns[8:])
    one, other = analyze(frame, "group", **options), analyze(shuffled, "group", **options)
    assert other.items["item"].to_list() == shuffled.columns[:8]
    assert_same(other.items.sort("item"), one.items)
    assert_same(other.comparisons, one.comparisons)
    assert_same(other.curves.sort("item", "score"), one.curves)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (100, 500), (1, 1e4), (-1, 0)])
def test_the_unit_of_an_outside_score_changes_no_test(scale, shift):
    scores, group = exam(300, 6, seed=3, harder=[0.8])
    match = scores.sum(1) + np.random.default_rng(3).normal(size=600)
    one, other = (analyze(scores, group, match=m).items for m in (match, match * scale + shift))
    columns = ["beta2", "beta2_se", "lrt_joint_chi2", "wald_joint_chi2", "wald_nonuniform_chi2", "mh_chi2"]
    assert_same(other[columns], one[columns])
    np.testing.assert_allclose(other["beta3"] * scale, one["beta3"], atol=1e-7)


def problem(categories):
    """Return a likelihood of three rows, and a point at which to look at it."""
    rng = np.random.default_rng(categories)
    terms = rng.normal(size=(4, 15))
    terms[0] = 1
    # Two terms that are never both present, as with forms.
    terms[2, :7] = terms[3, 7:] = 0
    thresholds = -np.sort(rng.normal(size=(3, categories - 1))) - 0.3 * np.arange(categories - 1)
    counts = rng.uniform(0, 5, (categories, 3, 15))
    return CumulativeLogit.of(Design.of(terms), counts), np.c_[thresholds, rng.normal(size=(3, 3))]


def log_probabilities(likelihood, point):
    """(category, row, cell), straight from the model's definition."""
    steps = likelihood.steps
    slopes = (point[:, steps:, None] * likelihood.design.terms[1:]).sum(1)
    above = expit(point[:, :steps].T[..., None] + slopes)
    return np.log(-np.diff(above, axis=0, prepend=1, append=0))


@pytest.mark.parametrize("categories", [2, 3, 6])
def test_likelihood_and_its_derivatives(categories):
    likelihood, point = problem(categories)
    value, gradient, information = likelihood.evaluate(point)
    np.testing.assert_allclose(value, (likelihood.counts * log_probabilities(likelihood, point)).sum((0, 2)))
    p = point.shape[1]
    influence = likelihood.influence(point, np.tile(np.eye(p), (3, 1, 1)))
    for k, h in enumerate(1e-5 * np.eye(p)):
        up, down = likelihood.evaluate(point + h), likelihood.evaluate(point - h)
        np.testing.assert_allclose(gradient[:, k], (up[0] - down[0]) / 2e-5, atol=1e-6)
        np.testing.assert_allclose(information[:, k], (down[1] - up[1]) / 2e-5, atol=1e-5)
        change = log_probabilities(likelihood, point + h) - log_probabilities(likelihood, point - h)
        np.testing.assert_allclose(influence[..., k], change / 2e-5, atol=1e-6)


@pytest.mark.parametrize("categories", [2, 5])
def test_the_solver_recovers_from_a_bad_start(categories):
    likelihood, point = problem(categories)
    with np.errstate(all="ignore"):
        near, far = maximize(likelihood, point), maximize(likelihood, 5 * point)
    assert near.converged.all() and far.converged.all()
    np.testing.assert_allclose(far.coefficients, near.coefficients, atol=1e-7)
    np.testing.assert_allclose(likelihood.evaluate(near.coefficients)[1], 0, atol=1e-8)
