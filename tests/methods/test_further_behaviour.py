"""What the further methods must do on any data: signs, nulls, blanks, forms, weights and refusals."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.methods import exact

import support
from support import SHARED, exam, needs_shared

ALL = "std,bd,sibtest,exact,eb"
OWN = pl.col("^(std|bd|sibtest|exact|eb|steps)_.*$")
SIGNED = {"std_p_dif": -1, "sibtest_beta": 1, "exact_log_or": 1, "eb_delta": -1}
P_VALUES = ("std_p", "bd_p", "bd_unpooled_p", "sibtest_p", "sibtest_crossing_p", "exact_p")
analysed = partial(support.analysed, reference="ref")


def with_blanks_and_forms(scores):
    """Return the scores with 4% blank and two forms that each lack one item, and the forms."""
    rng = np.random.default_rng(1)
    scores = np.where(rng.random(scores.shape) < 0.04, np.nan, scores)
    form = rng.integers(2, size=len(scores))
    scores[form == 0, -1] = scores[form == 1, -2] = np.nan
    return scores, form


def test_signs_and_classes_point_at_the_unfair_item():
    first = analysed(*exam(1000, harder=[1]), methods=ALL).items.row(0, named=True)
    assert {name: np.sign(first[name]) for name in SIGNED} == SIGNED
    assert {first[f"{method}_class"] for method in ("std", "sibtest", "eb")} == {"C"}
    assert first["eb_prob_c"] > 0.95
    assert not first["anchor_sibtest"]


def test_swapping_the_groups_flips_signs_and_keeps_p_values():
    data = exam(600, harder=[0.8], gap=0.3)
    one, other = (analysed(*data, reference=name, methods=ALL).items for name in ("ref", "foc"))
    # Standardization weights by the focal group, so it is not symmetric.
    for name in ("sibtest_beta", "exact_log_or", "eb_delta"):
        assert one[name].to_list() == pytest.approx((-other[name]).to_list(), abs=1e-7)
    for name in P_VALUES[1:]:
        assert one[name].to_list() == pytest.approx(other[name].to_list(), rel=1e-6)


def test_a_comparison_is_the_same_alone_or_beside_others():
    scores, group = exam(600, 15, harder=[0.8], gap=0.8)
    group = np.where(np.arange(1200) % 7 == 0, "few", group)
    options = {"methods": ALL, "bundle": "b=Q2:Q4"}
    among, alone = analysed(scores, group, **options), analysed(scores, group, focal="few", **options)
    assert_frame_equal(among.items.filter(focal="few").select(OWN), alone.items.select(OWN))
    assert_frame_equal(among.bundles.filter(focal="few"), alone.bundles)


@pytest.mark.parametrize("matching", ["forms", "outside"])
def test_blanks_forms_and_an_outside_score(matching):
    scores, group = exam(1500, 16, harder=[1])
    outside = scores[:, 1:].sum(1) + np.random.default_rng(0).random(len(scores))
    scores, form = with_blanks_and_forms(scores)
    options = {"form": "form"} | ({"match": "outside"} if matching == "outside" else {})
    result = analysed(
        scores, group, {"form": form, "outside": outside}, methods=ALL, bundle="b=Q1:Q3", **options
    )
    assert result.items.select(*P_VALUES, *SIGNED).null_count().sum_horizontal().item() == 0
    assert result.items["sibtest_beta"].arg_max() == result.items["exact_log_or"].arg_max() == 0
    assert result.bundles["p"][0] < 0.001
    assert result.bundles["n_focal"][0] == (~np.isnan(scores[1500:, :3]).any(1)).sum()


def test_a_mixed_test_has_nulls_where_a_method_does_not_apply():
    (binary, group), (ordered, _), (longer, _) = (exam(500, 8, categories=k) for k in (2, 3, 5))
    result = analysed(np.hstack([binary, ordered[:, :2], longer[:, :1]]), group, methods=ALL, adjust="bh")
    for name in ("std_p", "bd_p", "exact_p", "eb_delta", "std_class", "eb_class"):
        assert result.items[name].is_null().to_list() == [False] * 8 + [True] * 3, name
    assert result.items["steps_p_adjusted"].is_null().to_list() == [True] * 8 + [False] * 3
    assert result.items["sibtest_class"].null_count() == 0
    assert result.steps["step"].to_list() == [1, 2, 1, 2, 1, 2, 3, 4]


def test_columns_do_not_depend_on_the_data():
    usual, tiny = (analysed(*exam(n), methods=ALL, bundle="b=Q1,Q2", cut_score=6) for n in (400, 10))
    for table in ("items", "bundles", "score_effects", "test_curves"):
        assert getattr(tiny, table).schema == getattr(usual, table).schema
    assert tiny.items.select(OWN).count().sum_horizontal().item() == 0
    assert analysed(*exam(categories=3)).items.schema == analysed(*exam()).items.schema


def test_an_infinite_odds_ratio_has_an_exact_test_and_one_finite_limit():
    scores, group = exam(40, 8)
    scores[:40, 0] = 1
    row = analysed(scores, group, methods="exact,bd", purify="none").items.row(0, named=True)
    assert row["exact_p"] < 0.01
    assert 0 < row["exact_log_or_low"] < row["exact_log_or"] == row["exact_log_or_high"] == np.inf
    assert row["bd_p"] is None


def test_the_exact_estimate_holds_far_in_the_tail():
    row = analysed(*exam(8000, harder=[2]), methods="exact").items.row(0, named=True)
    assert row["exact_p"] < 1e-100
    assert row["exact_log_or"] == pytest.approx(row["mh_log_or"], abs=0.05)
    assert row["exact_log_or_low"] == pytest.approx(row["mh_log_or_low"], abs=0.05)


def test_breslow_day_and_crossing_sibtest_find_crossing_curves():
    scores, group = exam(1500, 20, seed=3)
    flat = np.random.default_rng(0).random(1500) < scores[:1500, 0].mean()
    scores[1500:, 0] = flat
    row = analysed(scores, group, methods="bd,sibtest").items.row(0, named=True)
    assert max(row["bd_p"], row["sibtest_crossing_p"]) < 1e-6
    assert row["sibtest_p"] > 0.01


def test_pooling_keeps_the_size_of_breslow_day_in_thin_strata():
    rng, found = np.random.default_rng(0), []
    for seed in range(8):
        scores, group = exam(500, 40, seed=seed)
        found.append(
            analysed(np.where(rng.random(scores.shape) < 0.1, np.nan, scores), group, methods="bd").items
        )
    rates = pl.concat(found).select((pl.col("bd_p", "bd_unpooled_p") < 0.05).mean()).row(0)
    assert 0.02 < rates[0] < 0.08 < rates[1]


def test_steps_tell_dif_at_one_step_from_dif_at_all():
    scores, group = exam(2000, harder=[0, 0.8], categories=4)
    raised = (group == "foc") & (scores[:, 0] == 2) & (np.random.default_rng(0).random(4000) < 0.4)
    scores[raised, 0] = 3
    result = analysed(scores, group)
    assert result.items["steps_p"][0] < 1e-6 < 0.01 < result.items["steps_p"][1]
    assert (result.steps.filter(item="Q1")["p"] < 0.001).to_list() == [False, False, True]
    assert result.steps.filter(item="Q1")["log_or"][2] < 0 < result.steps.filter(item="Q2")["log_or"].min()
    swapped = analysed(scores, group, reference="foc")
    assert swapped.items["steps_chi2"].to_list() == pytest.approx(result.items["steps_chi2"].to_list())


def test_the_test_of_steps_keeps_its_size_under_uniform_dif():
    found = [
        analysed(*exam(500, 30, harder=[0.6, -0.6] * 10, categories=5, seed=seed), purify="none").items
        for seed in range(10)
    ]
    assert 0.02 < (pl.concat(found)["steps_p"] < 0.05).mean() < 0.09


def test_an_empty_category_costs_a_degree_of_freedom():
    scores, group = exam(800, categories=4)
    scores[scores[:, 0] == 2, 0] = 1
    result = analysed(scores, group)
    assert result.items["steps_df"].to_list()[:2] == [1, 2]
    assert result.steps["log_or"][1] == result.steps["log_or"][2]


@needs_shared
def test_steps_on_a_scale_with_rare_top_categories():
    result = difkit.analyze(SHARED / "data" / "anxiety.csv", items="R*", group="gender")
    assert result.items["steps_p"].null_count() == 0
    assert result.items["steps_df"].min() < 3
    assert result.steps["log_or"].drop_nulls().is_finite().all()


@pytest.mark.parametrize(("categories", "methods"), [(2, "std,eb"), (4, "mh")])
def test_weights_act_as_repeated_rows_and_their_scale_changes_nothing(categories, methods):
    scores, group = exam(400, harder=[0.8], categories=categories)
    weight = np.random.default_rng(0).integers(1, 4, 800)
    options = {"methods": methods, "purify": "none"}
    one, scaled = (analysed(scores, group, {"w": weight * k}, weights="w", **options) for k in (1, 0.01))
    assert_frame_equal(one.items.select(OWN), scaled.items.select(OWN))
    repeated = analysed(scores.repeat(weight, 0), group.repeat(weight), **options)
    table, name = ("items", "std_p_dif") if categories == 2 else ("steps", "log_or")
    one, repeated = getattr(one, table), getattr(repeated, table)
    assert one[name].to_list() == pytest.approx(repeated[name].to_list())
    assert (one[f"{name}_se"] > 1.2 * repeated[f"{name}_se"]).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bundle": "Q1:Q3"}, "needs a name and items"),
        ({"bundle": ["a=Q1", "a=Q2"]}, "Two bundles are named 'a'"),
        ({"bundle": "a=Q1:Q10"}, "fewer than 4 items to match on"),
        ({"bundle": "a=Q1:Q3", "anchor": "Q1:Q5"}, "fewer than 4 items to match on"),
        ({"bundle": "a=Q99"}, "Q99"),
        ({"bundle": "a=Q1,Q2", "weights": "w"}, "no design-based form"),
        ({"methods": "exact", "weights": "w"}, "no design-based form"),
        ({"methods": "exact"}, "up to 100 examinees"),
    ],
)
def test_refusals(options, words, monkeypatch):
    monkeypatch.setattr(exact, "MOST_EXAMINEES", 100)
    with pytest.raises(difkit.InputError, match=words):
        analysed(*exam(100), {"w": np.ones(200)}, **options)
