"""The default verdict: its model against statsmodels, its error rates, and what it says beside the class."""

import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit

import difkit

from support import as_frame, exam

ESTIMATES = ["effect", "crossing_effect", "difference"]


def items(scores, group, **options):
    return difkit.analyze(scores, group=group, **{"reference": "ref", **options}).items


def flagged(frame):
    return frame["severity"].is_in(["B", "C"])


def gaps_on_persons(scores, group, item):
    """Return (uniform z, uniform effect, crossing effect) before linking, person by person."""
    rest = np.delete(scores, item, 1).astype(float)
    x, g, k = rest.sum(1), group == "ref", rest.shape[1]
    fit = sm.Logit(scores[:, item], np.column_stack([x**0, x, x**2, g, g * x])).fit(disp=0)
    mean, variance = (np.array([moment(x[g]), moment(x[~g])]) for moment in (np.mean, np.var))
    alpha = k / (k - 1) * (1 - np.array([rest[g].var(0).sum(), rest[~g].var(0).sum()]) / variance)
    sd = np.where(g, mean[0] + alpha[0] * (x - mean[0]), mean[1] + alpha[1] * (x - mean[1])).std()

    def observed(u):
        return mean + (x.mean() + u * sd - mean) / alpha

    def contrast(u):
        r, f = observed(u)
        return np.array([0, r - f, r**2 - f**2, 1, r])

    height, slope, b, v = contrast(0), (contrast(1) - contrast(-1)) / 2, fit.params, fit.cov_params()
    u = -(height @ v @ slope) / (slope @ v @ slope)
    steepness = b[1] + 2 * b[2] * observed(u) + b[4] * np.array([1, 0])
    sharpen = (1 - 0.346 * np.mean(steepness**2 * variance * (1 / alpha - 1))) ** -0.5
    point = height + u * slope
    return point @ b / np.sqrt(point @ v @ point), sharpen * point @ b, sharpen * slope @ b


def test_the_effects_equal_a_fit_on_persons():
    scores, group = exam(700, 20, gap=0.6, harder=[0.7], guessing=0.15)
    found = items(scores, group, purify="none")
    z, effect, crossing = np.transpose([gaps_on_persons(scores, group, item) for item in range(20)])
    np.testing.assert_allclose(found["unlinked_effect"], effect, atol=1e-7)
    np.testing.assert_allclose(found["unlinked_crossing_effect"], crossing, atol=1e-7)
    # The link's error only widens the item's own, and in a test this long only a little.
    ratio = (found["unlinked_effect"] / found["effect_se"]).to_numpy() / z
    assert ((ratio > 0.8) & (ratio < 1)).all()


def crossing_exam(n, seed):
    """The first item is much flatter for the focal group, and the curves cross at the mean."""
    rng = np.random.default_rng(seed)
    ability, focal = rng.normal(size=(2 * n, 1)), np.repeat([False, True], n)
    logit = 1.3 * (ability - np.linspace(-1.3, 1.3, 20))
    logit[:, 0] = ability[:, 0] * np.where(focal, 0.7, 2.0)
    return (rng.random(logit.shape) < expit(logit)).astype(np.int8), np.where(focal, "foc", "ref")


def test_crossing_dif_is_flagged_where_the_uniform_classes_miss_it():
    row = items(*crossing_exam(2000, 1)).row(0, named=True)
    assert (row["ets_lr"], row["ets_mh"]) == ("A", "A")
    assert (row["severity"], row["dif_type"], row["favors"], row["favors_high"]) == (
        "C",
        "nonuniform",
        None,
        "ref",
    )
    assert 8 < row["crossing_score"] < 12


@pytest.mark.parametrize("categories", [2, 4])
def test_uniform_dif_is_named_with_its_direction(categories):
    found = items(*exam(1500, gap=0.5, harder=[0.8, -0.8], categories=categories))
    assert found["dif_type"].to_list() == ["uniform"] * 2 + ["none"] * 10
    assert found["favors"].to_list() == ["ref", "foc"] + [None] * 10
    assert found["difference"][0] > 0 > found["difference"][1]


@pytest.mark.parametrize("trouble", ["guessing", "ordered", "blanks", "forms", "weights"])
def test_an_ability_gap_does_not_make_fair_items_look_unfair(trouble):
    frames = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        shape = {"guessing": {"guessing": 0.2}, "ordered": {"categories": 4}}.get(trouble, {})
        scores, group = exam(500, 12, seed=seed, gap=1.0, **shape)
        scores, options = scores.astype(float), {}
        if trouble == "blanks":
            scores[rng.random(scores.shape) < np.where(group == "foc", 0.15, 0.03)[:, None]] = np.nan
        if trouble == "forms":
            options["form"] = form = rng.random(1000) < np.where(group == "foc", 0.7, 0.3)
            scores[form, :2] = scores[~form, -2:] = np.nan
        if trouble == "weights":
            options["weights"] = rng.lognormal(0, 0.5, 1000)
        frames.append(items(scores, group, **options))
    found = pl.concat(frames)
    # 300 items: .08 is 2.4 standard errors above .05.
    assert flagged(found).mean() <= 0.08
    assert abs(found["effect"].mean()) < 0.05
    assert ((found["effect"] / found["effect_se"]) ** 2).mean() < 1.15


def test_omitting_what_one_would_miss_is_not_dif():
    scores, group = exam(20_000, 20)
    omitted = np.random.default_rng(1).random(scores.shape) < np.where(group == "foc", 0.3, 0.08)[:, None]
    found = items(np.where(omitted & (scores == 0), np.nan, scores), group)
    assert not flagged(found).any()
    assert abs(found["effect"].mean()) < 0.08


@pytest.mark.parametrize("categories", [2, 3])
def test_swapping_the_groups_flips_the_effects(categories):
    scores, group = exam(gap=0.5, harder=[1.0], categories=categories)
    one, other = items(scores, group), items(scores, group, reference="foc")
    for name in ("effect", "crossing_effect"):
        np.testing.assert_allclose(one[name], -other[name], atol=1e-7)
        np.testing.assert_allclose(one[f"{name}_se"], other[f"{name}_se"], rtol=1e-6)
    assert one["severity", "dif_type", "favors", "evidence"].equals(
        other["severity", "dif_type", "favors", "evidence"]
    )


def test_a_weight_of_two_is_a_repeated_row_and_equal_weights_change_little():
    scores, group = exam(1500, gap=0.5, harder=[0.8])
    twice = np.arange(3000) % 3 == 0
    repeated = items(np.vstack([scores, scores[twice]]), np.concatenate([group, group[twice]]), purify="none")
    weighted = items(scores, group, weights=1.0 + twice, purify="none")
    np.testing.assert_allclose(weighted[ESTIMATES], repeated[ESTIMATES], atol=1e-7)
    plain, equal = items(scores, group), items(scores, group, weights=np.full(3000, 7.0))
    np.testing.assert_allclose(
        equal["effect_se", "crossing_effect_se"], plain["effect_se", "crossing_effect_se"], rtol=0.1
    )


def test_no_evidence_is_told_apart_from_fair():
    small, large = items(*exam(60)), items(*exam(8000))
    assert "ruled_out" not in small["evidence"]
    assert set(large["evidence"]) == {"ruled_out"}
    assert small["detectable_effect"].min() > 1 > 0.5 > large["detectable_effect"].max() > 0.426


def test_the_detectable_effect_is_found_about_four_times_in_five():
    rng = np.random.default_rng(4)
    group, difficulty = np.repeat(["ref", "foc"], 300), np.linspace(-1, 1, 25)[::-1] * (np.arange(25) > 0)

    def first_item(effect):
        logit = rng.normal(size=(600, 1)) - difficulty
        logit[300:, 0] -= effect
        return items((rng.random(logit.shape) < expit(logit)).astype(np.int8), group)[0]

    detectable = np.mean([first_item(0.5)["detectable_effect"][0] for _ in range(5)])
    found = pl.concat(first_item(detectable) for _ in range(120))
    assert flagged(found).mean() == pytest.approx(0.8, abs=0.1)
    assert found["effect"].mean() == pytest.approx(detectable, abs=0.05)


@pytest.mark.parametrize("rule", ["highest", "ets_lr", "ets_mh", "jodoin_gierl", "zumbo_thomas", "crane"])
def test_a_published_rule_can_be_the_verdict_and_changes_no_other_statistic(rule):
    scores, group = exam(300, gap=0.8, harder=[1.2, 0.6])
    default, chosen = items(scores, group), items(scores, group, verdict=rule)
    expected = chosen[rule].replace_strict({False: "A", True: "B"}) if rule == "crane" else chosen[rule]
    assert chosen["severity"].to_list() == expected.to_list()
    assert ((chosen["dif_type"] != "none") == flagged(chosen)).all()
    verdict = ["severity", "dif_type", "favors", "evidence", "favors_high", "crossing_score"]
    verdict += ["firm", "detectable_effect", "anchors_tried", "anchors_agreeing", "anchor_verdict"]
    assert chosen.drop(verdict).equals(default.drop(verdict))


@pytest.mark.parametrize("scale", [1, 100])
def test_error_in_an_outside_score_is_not_taken_for_dif(scale):
    scores, group = exam(4000, 30, gap=1.0, harder=[0.7])
    frame = as_frame(scores[:, :20], group, pretest=scale * scores[:, 20:].sum(1))
    found = difkit.analyze(frame, group="group", reference="ref", match="pretest", items="Q*").items
    assert found["beta2"][1:].mean() > 0.2
    assert abs(found["effect"][1:].mean()) < 0.03
    assert flagged(found).to_list() == [True] + [False] * 19


def test_the_stated_number_of_chance_flags_is_what_fair_tests_give():
    results = [
        difkit.analyze(scores, group=group) for scores, group in (exam(250, 40, seed=s) for s in range(40))
    ]
    stated = np.mean([result.comparisons["chance_flags"][0] for result in results])
    assert np.mean([flagged(result.items).sum() for result in results]) == pytest.approx(stated, rel=0.3)
    unlucky = next(result for result in results if flagged(result.items).any())
    assert "chance alone would flag" in " ".join(unlucky.summary().split())


def test_a_result_pickles_without_the_responses():
    small, large = (difkit.analyze(scores, group=group) for scores, group in (exam(500), exam(50_000)))
    assert len(pickle.dumps(large)) < 2 * len(pickle.dumps(small))
    assert pickle.loads(pickle.dumps(large)).curves.equals(large.curves)


@pytest.mark.parametrize(("length", "harder"), [(15, [4, 4, 4]), (4, [1.5]), (5, [2.0])])
def test_very_unfair_items_do_not_drag_the_fair_ones_down(length, harder):
    scores, group = exam(5000, length, harder=harder)
    result = difkit.analyze(scores, group=group, reference="ref")
    assert result.purification.filter(method="lr")["outcome"].item() == "too_few_left"
    assert result.items["anchor_lr"].all()
    assert not result.items["anchor_verdict"][: len(harder)].any()
    assert flagged(result.items).to_list() == [True] * len(harder) + [False] * (length - len(harder))


@pytest.mark.parametrize("seed", [18, 388, 441])
def test_a_difference_beyond_the_range_of_the_item_is_not_given(seed, tmp_path):
    scores, group = exam(20, 5, seed=seed, gap=1.5)
    result = difkit.analyze(scores, group=group, as_is=True)
    unknown = result.items.filter(pl.col("difference").is_null() & pl.col("effect").is_not_null())
    assert unknown.height and unknown["difference_se"].is_null().all()
    assert result.items["difference"].abs().max() <= 1
    result.save(tmp_path / "report.html")


def test_with_two_items_the_effects_do_not_rest_on_a_bend_that_two_scores_cannot_show():
    scores, group = exam(400, 2, gap=1)
    weights, order = np.random.default_rng(0).uniform(1, 3, 800), np.random.default_rng(1).permutation(800)
    found = items(scores, group, weights=weights)
    shuffled = items(scores[order], group[order], weights=weights[order])
    assert found["evidence"].to_list() == ["withheld"] * 2
    assert found.select("effect_se", "crossing_effect_se").to_numpy().max() < 2
    np.testing.assert_allclose(found[ESTIMATES].to_numpy(), shuffled[ESTIMATES].to_numpy(), atol=1e-8)
