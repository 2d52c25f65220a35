"""Linking against statsmodels, on the shapes that defeat purification, and where the data cannot decide."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit, ndtri

import difkit
from difkit.analysis.verdict import linking

from support import SHARED, as_frame, exam, needs_shared


def made_up(effects, steepness=None, se=0.1, seed=0):
    """Return the model's columns for one comparison with these uniform effects."""
    rng, items = np.random.default_rng(seed), len(effects)
    columns = {
        "unlinked_effect": effects,
        "unlinked_crossing_effect": rng.normal(0, se, items),
        "effect_variance": se**2 * rng.uniform(0.5, 2, items),
        "crossing_variance": se**2 * rng.uniform(0.5, 2, items),
        "steepness": np.ones(items) if steepness is None else steepness,
        "score_slope": np.ones(items),
        "location": rng.normal(0, 0.5, items),
        "unit": np.ones(items),
        "correction": np.zeros(items),
        "more_blanks": np.zeros(items),
    }
    columns |= {f"{stem}_fit_variance": columns[f"{stem}_variance"] for stem in ("effect", "crossing")}
    return {name: np.array([values], float) for name, values in columns.items()}


def linked(model, in_score=False):
    return linking.link(model, np.ones(model["unit"].shape, bool), in_score)


def regression(model):
    """Return the stacked effects, their variances, and the design of the shift and the tilt."""
    one = {name: values[0] for name, values in model.items()}
    s, u = one["steepness"], one["location"] - one["location"].mean()
    y, v = (
        np.concatenate([one[a], one[b]])
        for a, b in (
            ("unlinked_effect", "unlinked_crossing_effect"),
            ("effect_variance", "crossing_variance"),
        )
    )
    return y, v, np.column_stack([np.concatenate([s, 0 * s]), np.concatenate([s * u, s])])


def test_each_item_is_set_against_a_robust_regression_on_the_others(monkeypatch):
    monkeypatch.setattr(linking, "SCALINGS", 20)
    rng = np.random.default_rng(1)
    steepness = rng.uniform(0.6, 2, 15)
    model = made_up(0.3 * steepness + rng.normal(0, 0.1, 15) + (np.arange(15) < 3), steepness)
    y, v, design = regression(model)
    d = [0.3, 0]
    for _ in range(20):
        mad = min(sm.robust.mad(kind, center=0) for kind in ((y - design @ d) / np.sqrt(v)).reshape(2, -1))
        scale = np.sqrt(mad**2 * v + (0.426 / 3.5) ** 2)
        regressed = sm.RLM(y / scale, design / scale[:, None], sm.robust.norms.TukeyBiweight(3.5))
        robust = regressed.fit(start_params=d, start_scale=1.0, update_scale=False, conv="coefs", tol=1e-12)
        d = robust.params
    found = linked(model)
    assert found.agrees[0].tolist() == [False] * 3 + [True] * 12
    for item in range(15):
        own = np.arange(30) % 15 == item
        weights = (robust.weights / scale**2)[~own]
        fit = sm.WLS(y[~own], design[~own], weights).fit()
        np.testing.assert_allclose(found.effects[0, item], y[own] - fit.predict(design[own]), atol=1e-5)
        reading = design[own] @ fit.normalized_cov_params @ design[~own].T * weights
        np.testing.assert_allclose(found.link_variance[0, item], reading**2 @ v[~own], rtol=1e-3)


def test_small_samples_lean_to_neither_side():
    results = [
        difkit.analyze(
            exam(200, 40, seed=seed, gap=1, guessing=0.2)[0], group=np.arange(400) // 200, purify="none"
        ).items
        for seed in range(40)
    ]
    items = pl.concat(results)
    assert abs((items["effect"] / items["effect_se"]).mean()) < 0.1


def test_a_close_minority_does_not_outvote_a_loose_majority():
    found = linked(made_up([1.0, 1.0, -0.25, 0.0, 0.25], se=0.005))
    assert (np.abs(found.effects[0, :, 0]) > 0.426).tolist() == [True, True, False, False, False]


def test_the_link_takes_up_what_is_left_of_a_large_correction(monkeypatch):
    rng = np.random.default_rng(0)
    ability = np.append(rng.normal(size=50_000), rng.normal(-1, 1.4, 50_000))[:, None]
    chance = 0.2 + 0.8 * expit(1.7 * np.resize([0.7, 1.3], 10) * (ability - np.linspace(-1.8, 1.8, 10)))
    scores, group = (rng.random(chance.shape) < chance).astype(np.int8), np.arange(100_000) // 50_000
    whole = difkit.analyze(scores, group=group).items["effect"]
    monkeypatch.setattr(linking, "_PRIOR", np.diag([1e-4, 1e-4, 1e9, 1e9, 1]))
    straight = difkit.analyze(scores, group=group).items["effect"]
    assert (whole**2).mean() < 0.75 * (straight**2).mean()


def test_two_items_are_not_linked():
    model = made_up([0.5, 0.5])
    assert linked(model).effects[0, :, 0].tolist() == [0.5, 0.5]


def test_an_items_own_share_of_the_score_does_not_inflate_its_effect():
    rng = np.random.default_rng(0)
    logit = 1.5 * rng.normal(size=(200_000, 1)) - np.linspace(-0.5, 0.5, 5)
    logit[100_000:, 2] -= 0.8
    scores = (rng.random(logit.shape) < expit(logit)).astype(np.int8)
    items = difkit.analyze(scores, group=np.repeat(["a", "b"], 100_000), reference="a").items
    np.testing.assert_allclose(items["effect"], [0, 0, 0.8, 0, 0], atol=0.08)


def rates(**data):
    spec = {"data": {"group_size": 1000} | data, "record": {"tests": ["severity"], "stages": ["final"]}}
    return dict(difkit.study(spec, replications=100, workers=1).rates["dif_type", "rate"].rows())


@pytest.mark.parametrize("favors", ["reference", "focal"])
def test_a_floor_flags_few_fair_items_and_hides_no_direction(favors):
    dif = {"shift": 0.35, "favors": favors}
    found = rates(items=7, model="graded", categories=4, floor=True, gap=1, dif=dif)
    assert found["none"] < 0.06
    assert found["uniform"] > 0.8


def test_the_simulator_makes_a_floor():
    scale = difkit.simulate(items=7, model="graded", categories=4, floor=True, gap=1, dif="none").responses
    assert 0.55 < (scale.filter(group="focal").drop("group").sum_horizontal() == 0).mean() < 0.8


def test_many_items_may_lean_one_way():
    found = rates(items=20, dif={"count": 8, "shift": 0.6})
    assert found["none"] < 0.03
    assert found["uniform"] > 0.93


def test_many_items_may_cross_one_way():
    found = rates(
        items=20, a="1.2", b="normal(0,0.5)", dif={"type": "nonuniform", "count": 7, "a_ratio": 0.4}
    )
    assert found["none"] < 0.06
    assert found["nonuniform"] > 0.9


@pytest.fixture(scope="module")
def two_scales():
    """The groups differ on the second scale only, and no item has DIF."""
    (first, group), (second, _) = exam(1500, 10, seed=1), exam(1500, 10, seed=2, gap=0.8)
    return as_frame(np.hstack([first, second]), group)


@pytest.mark.parametrize("reference", ["ref", "foc"])
def test_a_tie_flags_none_and_clears_none(two_scales, reference):
    result = difkit.analyze(two_scales, group="group", reference=reference)
    assert result.comparisons["withheld"].item()
    assert result.items["agreeing_set"].to_list() == [1] * 10 + [2] * 10
    assert set(result.items["evidence", "status", "severity", "favors"].rows()) == {
        ("withheld", "ok", None, None)
    }
    assert result.score_effects["points"].item() is None


def test_an_anchor_settles_a_tie_also_under_an_outside_score():
    scores, group = exam(1500, 40, harder=[0.9] * 10)
    frame = as_frame(scores[:, :20], group, pretest=scores[:, 20:].sum(1))
    for matching in ({}, {"match": "pretest"}):
        options = {"group": "group", "items": "Q*", **matching}
        assert difkit.analyze(frame, **options).comparisons["withheld"].item()
        items = difkit.analyze(frame, **options, anchor="Q11:Q20").items
        assert (items["severity"] != "A").to_list() == [True] * 10 + [False] * 10


def test_a_tie_in_one_comparison_leaves_the_others_judged():
    (scores, group), (leaning, _) = exam(1500, 12), exam(1500, 12, harder=[1.0] * 6)
    frame = as_frame(np.vstack([scores, leaning[1500:]]), np.append(group, ["odd"] * 1500))
    result = difkit.analyze(frame, group="group", reference="ref")
    assert dict(result.comparisons["focal", "withheld"].rows()) == {"foc": False, "odd": True}
    assert set(result.items.filter(focal="foc")["severity"]) == {"A"}


def test_a_short_scales_flag_says_which_anchors_uphold_it():
    scores, group = exam(3000, 6, harder=[0.9, 0.9], categories=4)
    items = difkit.analyze(scores, group=group).items
    # The other unfair item, taken as the anchor, would hide the flag.
    assert items["anchors_tried", "anchors_agreeing"].rows() == [(5, 4)] * 2 + [(None, None)] * 4


@needs_shared
def test_real_items_split_on_other_items_are_fair():
    anxiety = pl.read_csv(SHARED / "data/anxiety.csv").select("^R.*$").to_numpy()
    rng, flags = np.random.default_rng(0), []
    for _ in range(80):
        order = rng.permutation(29)
        rank = anxiety[:, order[:15]].sum(1).argsort().argsort() / len(anxiety)
        group = rng.random(len(anxiety)) < expit(4.5 * (rank - 0.5))
        flags += (difkit.analyze(anxiety[:, order[15:22]], group=group).items["severity"] != "A").to_list()
    assert np.mean([bool(flag) for flag in flags]) <= 0.07


def test_effects_that_spread_round_one_centre_are_judged():
    spread = ndtri((np.arange(24) + 0.5) / 24) * 0.45
    scores, group = exam(3000, 24, harder=np.random.default_rng(0).permutation(spread))
    assert 8 <= (difkit.analyze(scores, group=group).items["severity"] != "A").sum() <= 15


def test_three_sets_that_disagree_are_not_judged():
    scores, group = exam(3000, 15, harder=[0.9] * 5 + [-0.9] * 5)
    assert difkit.analyze(scores, group=group).comparisons["withheld"].item()


@pytest.mark.parametrize("categories", [2, 4])
def test_two_items_cannot_say_which_of_them_is_fair(categories):
    scores, group = exam(1000, 12, gap=1, categories=categories)
    result = difkit.analyze(scores[:, :2], group=group)
    assert result.items["evidence", "severity"].rows() == [("withheld", None)] * 2
    assert "Fewer than three items" in " ".join(result.summary().split())
    outside = difkit.analyze(scores[:, :2], group=group, match=scores[:, 2:].sum(1))
    assert outside.items["severity"].null_count() == 0


@pytest.mark.parametrize("reference", ["ref", "foc"])
def test_a_lean_that_all_items_share_on_an_outside_score_is_stated(reference):
    def summary(harder):
        scores, group = exam(1500, 30, harder=[harder] * 8)
        result = difkit.analyze(scores[:, :8], group=group, reference=reference, match=scores[:, 8:].sum(1))
        return " ".join(result.summary().split())

    assert "foc scores lower than ref (group) on the items as a whole" in summary(0.8)
    assert "as a whole" not in summary(0)
