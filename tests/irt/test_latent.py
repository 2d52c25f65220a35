"""The latent-variable tests: against a direct calculation, by their invariances, and on awkward data."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from difkit.irt import fit, groups, marginal
from difkit.irt.layout import Layout
from difkit.irt.marginal import Group
from difkit.methods.latent.method import latent_tests
from difkit.methods.status import STATUSES
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching

from support import exam

TESTS = ("uniform_chi2", "joint_chi2", "wald_chi2")


def data(*arguments, **options):
    scores, group = exam(*arguments, **options)
    return scores, group == "foc"


def mixed(n=400, seed=0):
    """Return 0/1 and ordered items with blanks; the first is harder for the focal group."""
    scores, focal = data(n, 10, seed=seed, gap=0.6, harder=[0.7], categories=4)
    scores[:, ::2] = scores[:, ::2] >= 2
    scores[np.random.default_rng(seed).random(scores.shape) < 0.1] = -1
    return scores, focal


def statuses(found):
    return [STATUSES[code] for code in found["status"]]


def assert_same(first, second, names=TESTS, tolerance=0.01):
    for name in names:
        assert np.isfinite(first[name]).any()
        assert_allclose(first[name], second[name], rtol=tolerance / 5, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_score_tests_equal_raos_formula_with_the_exact_fisher_information(latent, model):
    """Seven items have few enough patterns to list. Each is given as often as expected, so that the observed
    information is the expected one, and derivatives are taken numerically."""
    n, guesses = 200_000, model == "3pl"
    nodes, weights = np.polynomial.hermite_e.hermegauss(81)
    patterns = (np.arange(128)[:, None] >> np.arange(7)) & 1

    def log_probabilities(x, item):
        (a, d, c), (mean, sd, shift, tilt), own = x[:21].reshape(3, 7), x[21:], np.arange(7) == item
        logits = [np.outer(nodes, a) + d, np.outer(mean + sd * nodes, a + own * tilt) + d + own * shift]
        p = c + (1 - c) * expit(np.array(logits))[:, None]
        return np.log(np.where(patterns[:, None], p, 1 - p).prod(axis=3) @ weights / weights.sum()).ravel()

    truth = np.r_[[2.2] * 7, np.linspace(1, -2, 7), [0.2 * guesses] * 7, -0.5, 1, -0.07, 0.05]
    counts = np.round(n * np.exp(log_probabilities(truth, 0))).astype(int)
    rows = np.repeat(np.arange(256), counts)
    ours = latent(patterns[rows % 128], rows // 128, irt_model=model, irt_priors="none", alpha=1e-99)
    slope = 1.7 * ours["a_reference"]
    x = np.r_[
        slope, -slope * ours["b_reference"], ours["c"], ours["focal_mean"][0], ours["focal_sd"][0], 0, 0
    ]
    steps = 1e-5 * np.delete(np.eye(25), [] if guesses else range(14, 21), axis=0)
    for item in (0, 3):
        by_pattern = (
            np.array([log_probabilities(x + h, item) - log_probabilities(x - h, item) for h in steps]) / 2e-5
        )
        for name, used in (("uniform", by_pattern[:-1]), ("joint", by_pattern)):
            information = n * (used * np.exp(log_probabilities(x, item))) @ used.T
            expected = used @ counts @ np.linalg.solve(information, used @ counts)
            assert ours[f"{name}_chi2"][item] == pytest.approx(expected, rel=0.01)


def test_gradient_equals_finite_differences():
    scores, _ = mixed(100)
    sample = groups.GroupResponses.of(scores, scores.max(axis=0))
    layout = Layout(sample.moments.counts > 0, sample.top == 1)
    group, rng = Group(sample, layout, priors=True), np.random.default_rng(0)
    at = rng.uniform(0.5, 1, layout.size)
    at[layout.intercepts] -= layout.cell_rank[layout.step_cell]

    def objective(parameters):
        found = group.expect(parameters)
        return found.loglik + found.log_prior

    numerical = [(objective(at + step) - objective(at - step)) / 2e-5 for step in 1e-5 * np.eye(layout.size)]
    assert_allclose(group.expect(at).gradient, numerical, atol=1e-5)


def test_finds_the_gap_and_the_unfair_item(latent):
    found = latent(*data(4000, 12, gap=1, harder=[0.5], guessing=0.2), free=[0])
    assert found["focal_mean"][0] == pytest.approx(-1, abs=0.1)
    assert found["focal_sd"][0] == pytest.approx(1, abs=0.1)
    assert found["b_focal"][0] - found["b_reference"][0] == pytest.approx(0.5, abs=0.15)
    assert found["difference"][0] > 0 and found["signed_area"][0] == pytest.approx(0.4, abs=0.12)
    for test in ("uniform_p", "joint_p", "wald_p"):
        assert found[test][0] < 1e-6 and found[test][1:].min() > 0.001


def test_the_three_kinds_of_test_agree_in_large_samples(latent):
    found = latent(*data(5000, 8, gap=0.5, harder=[0.1], categories=3), free=[0, 1], irt_lrt=True)
    for first, second in (("uniform", "lrt_uniform"), ("joint", "lrt_joint"), ("wald", "lrt_joint")):
        assert_allclose(found[f"{first}_chi2"], found[f"{second}_chi2"], rtol=0.05, atol=0.1)


def test_an_item_outside_the_anchor_gets_the_test_that_it_would_get_inside(latent):
    inside, outside = (latent(*mixed(), free=free) for free in ([], [0]))
    for name in ("uniform_chi2", "joint_chi2"):
        # Not exactly: a refit borrows the shares of information from the fit that it starts from.
        assert outside[name][0] == pytest.approx(inside[name][0], rel=0.02)


def test_one_step_differences_are_near_the_final_ones(compare, latent):
    scores, focal = data(2000, 20, gap=0.5, harder=[0.4], categories=3)
    early = latent_tests(replace(Matching.of(compare(scores, focal)), final=False), MethodSettings())
    final = latent(scores, focal, free=[0])
    for name in ("difference", "unsigned_difference"):
        assert early[f"irt_{name}"][0, 0] == pytest.approx(final[name][0], rel=0.1)
    # The same examinees, on the item as the reference group met it.
    lost = (data(2000, 20, gap=0.5, categories=3)[0] - scores)[focal, 0].mean()
    assert final["difference"][0] == pytest.approx(lost, abs=0.04)


def test_swapping_the_groups_flips_the_signs(latent):
    scores, focal = mixed()
    first, second = latent(scores, focal, free=[0]), latent(scores, ~focal, free=[0])
    assert_same(first, second, ("uniform_chi2", "joint_chi2", "loglik"), tolerance=0.1)
    assert first["difference"][0] > 0 > second["difference"][0]
    assert first["signed_area"][0] == pytest.approx(
        -second["signed_area"][0] * first["focal_sd"][0], rel=0.01
    )
    assert first["focal_sd"][0] * second["focal_sd"][0] == pytest.approx(1, abs=1e-3)


def test_order_and_chunks_change_nothing(latent, monkeypatch):
    scores, focal = mixed()
    whole, rng = latent(scores, focal, free=[0]), np.random.default_rng(1)
    rows, items = rng.permutation(len(scores)), rng.permutation(10)
    shuffled = latent(scores[rows][:, items], focal[rows], free=[items.argmin()], chunk_rows=77)
    assert_same({name: values[items] for name, values in whole.items()}, shuffled)
    monkeypatch.setattr(groups, "_MOST_KEPT", 0)
    assert_same(whole, latent(scores, focal, free=[0], chunk_rows=300), whole.keys() & {*TESTS, "loglik"})


def test_threads_change_nothing(latent, monkeypatch):
    scores, focal = mixed()
    whole = latent(scores, focal, free=[0])
    monkeypatch.setattr(groups, "_SLAB", 50)
    monkeypatch.setattr(marginal, "_SLABS_IN_A_JOB", 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert_same(whole, latent(scores, focal, free=[0]), (*TESTS, "loglik"), tolerance=1e-4)


def test_a_pilot_fit_changes_nothing(latent, monkeypatch):
    scores, focal = mixed(1000)
    direct = latent(scores, focal)
    monkeypatch.setattr(fit, "_PILOT", 200)
    assert_same(direct, latent(scores, focal))


def test_replications_are_fitted_apart(compare, latent):
    sets = [mixed(200, seed) for seed in range(3)]
    codes = np.concatenate([2 * place + focal for place, (_, focal) in enumerate(sets)])
    together = latent_tests(Matching.of(compare(np.vstack([s for s, _ in sets]), codes)), MethodSettings())
    for place, one in enumerate(sets):
        assert_allclose(together["irt_joint_chi2"][place], latent(*one)["joint_chi2"])


def test_blank_examinees_and_unused_categories_change_nothing(latent):
    scores, focal = mixed()
    spread = np.where((scores > 0) & (scores.max(axis=0) > 1), 2 * scores, scores)
    padded = np.vstack([spread, np.full((50, 10), -1)])
    assert_same(latent(scores, focal), latent(padded, np.r_[focal, [True] * 50]))


def test_a_long_steep_scale_gets_enough_nodes(latent, monkeypatch):
    rng = np.random.default_rng(0)
    ability = rng.normal(size=(600, 1, 1))
    scores = (rng.logistic(size=(600, 25, 1)) < 4 * (ability - np.linspace(-1, 1, 4))).sum(axis=2)
    usual = latent(scores, np.arange(600) % 2)
    monkeypatch.setattr(marginal, "_SPACING", 0.7)
    assert_same(usual, latent(scores, np.arange(600) % 2), ("uniform_chi2", "joint_chi2", "a_reference"))


def test_items_that_cannot_be_estimated_get_no_values(latent):
    scores, focal = data(300, 10)
    scores[:, 0] = 1
    scores[focal, 1] = -1
    scores[np.flatnonzero(focal)[10:], 2] = -1
    for free in ([], [0, 1, 2]):
        found = latent(scores, focal, free=free, irt_lrt=True)
        for name in (*TESTS, "lrt_joint_p", "unsigned_area", "difference"):
            assert np.isnan(found[name]).tolist() == [True] * 3 + [False] * 7
        assert statuses(found) == ["no_variation", "too_few", "too_few"] + ["ok"] * 7


@pytest.mark.parametrize("free", [[], [0]])
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_an_item_that_one_group_never_passes_is_significant(latent, model, free):
    scores, focal = data(300, 10)
    scores[focal, 0] = 0
    found = latent(scores, focal, free=free, irt_model=model)
    assert found["uniform_p"][0] < 1e-10 and found["unsigned_difference"][0] > 0.1
    assert np.isnan([found["wald_p"][0], found["signed_area"][0]]).all()


def test_a_miskeyed_item_has_a_negative_slope_and_no_area(latent):
    scores, focal = data(500, 10)
    scores[:, 0] = 1 - scores[:, 0]
    found = latent(scores, focal, irt_model="2pl")
    assert (
        found["a_reference"][0] < 0
        and np.isfinite(found["joint_p"][0])
        and np.isnan(found["unsigned_area"][0])
    )


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_a_lone_anchor_cannot_be_tested(latent, model):
    found = latent(*data(500, 6), free=range(1, 6), irt_model=model, irt_lrt=True)
    for name in (*TESTS, "lrt_uniform_chi2", "lrt_joint_chi2"):
        assert np.isnan(found[name]).tolist() == [True] + [False] * 5
    assert statuses(found) == ["no_overlap"] + ["ok"] * 5


def test_data_that_allow_no_fit_give_no_values_and_say_why(latent, monkeypatch):
    scores, focal = data(100, 6)
    apart = np.where(focal[:, None] == (np.arange(6) < 3), scores, -1)
    monkeypatch.setattr(fit, "_ROUNDS", (1,))
    for status, found in (
        ("too_few", latent(scores[:, :2], focal)),
        ("too_few", latent(*data(15, 6))),
        ("too_few", latent(apart, focal)),
        ("no_variation", latent(0 * scores, focal)),
        ("no_overlap", latent(scores * focal[:, None], focal)),
        ("not_converged", latent(scores, focal)),
    ):
        assert set(statuses(found)) == {status}
        assert all(np.isnan(values).all() for name, values in found.items() if values.dtype == float)


def test_noise_gives_no_crash_and_no_excess_of_flags(latent):
    rng = np.random.default_rng(0)
    p = [latent(rng.integers(0, 2 + seed % 2, (200, 8)), np.arange(200) % 2)["joint_p"] for seed in range(12)]
    assert (np.array(p) < 0.05).mean() < 0.12
