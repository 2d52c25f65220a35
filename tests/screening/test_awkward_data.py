"""Blanks, booklets, ordered items, raw answers, adaptive tests, weak items and streams."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.linalg import hadamard
from scipy.special import expit

import difkit
from difkit.data import load_responses
from difkit.data.responses import BLANK, BankScore
from difkit.screening import complete, passes
from difkit.screening.run import screen_responses
from difkit.screening.weak_items import after_screening, drop_weak_items
from difkit.settings.screening import ScreenCommandSettings

from support import as_frame, exam

TABLES = ("items", "items_by_group", "reliability", "impact")


def loaded(data, **options):
    settings = ScreenCommandSettings.parse({"group": "group", **options})
    return load_responses(data, settings, keep_answers=True), settings


def blanked(scores, share):
    return np.where(np.random.default_rng(1).random(scores.shape) < share, np.nan, scores)


def assert_same(first, second):
    for name in TABLES:
        assert_frame_equal(getattr(first, name), getattr(second, name), rel_tol=1e-9, abs_tol=1e-11)
    assert (first.dimtest, first.detect) == (second.dimtest, second.detect)


def with_weak_items():
    """Q1 has a wrong key, Q2 is a coin toss, and everyone gets Q3 right."""
    scores, group = exam(500, 22, gap=0.5)
    scores[:, 0] = 1 - scores[:, 0]
    scores[:, 1] = np.random.default_rng(5).integers(2, size=1000)
    scores[:, 2] = 1
    return as_frame(scores, group)


def test_swapping_the_groups_flips_the_impact():
    data = as_frame(*exam(gap=0.5))
    one, other = (difkit.screen(data, group="group", reference=r).impact for r in ("ref", "foc"))
    assert one["cohen_d"][0] > 0.2
    for name, sign in {"t": -1, "welch_t": -1, "cohen_d": -1, "p": 1, "r2": 1}.items():
        assert other[name][0] == pytest.approx(sign * one[name][0])


def test_tables_have_the_same_columns_with_and_without_groups():
    scores, group = exam(60)
    grouped, plain = difkit.screen(scores, group=group), difkit.screen(scores[:3])
    assert [getattr(plain, name).schema for name in TABLES] == [
        getattr(grouped, name).schema for name in TABLES
    ]
    assert plain.impact.is_empty()


def test_several_groupings_and_focal_groups():
    scores, group = exam(150)
    data = as_frame(scores, group, region=np.array(["a", "b", "c"])[np.arange(300) % 3])
    found = difkit.screen(data, group=["group", "region"])
    assert found.impact["focal"].to_list() == ["ref", "b", "c"]
    assert found.reliability["n"].to_list() == [300, 150, 150, 100, 100, 100]
    assert found.impact["mean_focal"][2] == pytest.approx(scores[2::3].sum(axis=1).mean())


def test_with_blanks_the_statistics_equal_their_definitions():
    scores, group = exam(100, 8)
    scores = blanked(scores, 0.2)
    found = difkit.screen(scores, group=group, reference="ref")
    deviations = scores - np.nanmean(scores, axis=0)
    products = deviations[:, :, None] * deviations[:, None, :]
    variance, covariance = (np.nanmean(products[:, cells]) for cells in (np.eye(8) == 1, np.eye(8) == 0))
    assert found.alpha == pytest.approx(8 * covariance / (variance + 7 * covariance))
    answered = ~np.isnan(scores[:, 0])
    rest = np.nansum(deviations[answered, 1:], axis=1)
    assert found.items["correlation"][0] == pytest.approx(np.corrcoef(scores[answered, 0], rest)[0, 1])
    assert found.items["alpha_without"][0] == pytest.approx(difkit.screen(scores[:, 1:]).alpha)
    assert found.items["blank_rate"].to_list() == pytest.approx(np.isnan(scores).mean(axis=0))
    assert found.impact["mean_reference"][0] == pytest.approx(8 * np.nanmean(scores[:100], axis=1).mean())


def test_dimensionality_uses_complete_cases_or_says_why_not():
    scores = exam(500, 20)[0]
    few = blanked(scores, 0.02)
    found, answered = difkit.screen(few), few[~np.isnan(few).any(axis=1)]
    assert found.detect.exploratory == difkit.screen(answered).detect.exploratory
    assert f"the {len(answered)} of 1,000 examinees" in found.treatment[-1]
    many = difkit.screen(blanked(scores, 0.2))
    assert (many.dimtest.p, many.detect.value) == (None, None)
    assert "--missing wrong" in many.detect.reason
    assert many.alpha == pytest.approx(difkit.screen(scores).alpha, abs=0.015)


def test_blanks_counted_as_wrong_have_no_rate_rather_than_a_rate_of_zero():
    found = difkit.screen(blanked(exam(60)[0], 0.1), missing="wrong")
    assert found.items["blank_rate"].null_count() == 12


def test_booklets_of_unequal_difficulty_make_no_impact_and_no_blanks():
    scores, group = exam(2000, 30)
    scores = scores[:, scores.mean(axis=0).argsort()].astype(float)
    easy = np.random.default_rng(2).random(4000) < np.where(group == "ref", 0.9, 0.3)
    scores[easy, :10] = scores[~easy, 20:] = np.nan
    found = difkit.screen(
        as_frame(scores, group, book=np.where(easy, "easy", "hard")), group="group", form="book"
    )
    assert found.impact["form"].to_list() == ["easy", "hard"]
    assert found.impact["cohen_d"].abs().max() < 0.15
    assert found.items["blank_rate"].max() == 0
    alone = [difkit.screen(scores[easy, 10:]), difkit.screen(scores[~easy, :20])]
    assert found.alpha == pytest.approx(np.mean([one.alpha for one in alone]), abs=0.01)
    assert found.detect.exploratory.value == pytest.approx(alone[0].detect.exploratory.value)
    assert "rests on booklet 'easy' alone" in " ".join(found.summary().split())


def test_ordered_items_are_cut_in_two_for_dimensionality():
    scores = exam(300, 16, categories=4)[0]
    steps = np.abs([(scores > step).mean(axis=0) - 0.5 for step in range(3)]).argmin(axis=0)
    found, cut = difkit.screen(scores), difkit.screen((scores > steps).astype(int))
    assert (found.dimtest, found.detect) == (cut.dimtest, cut.detect)
    assert found.items["proportion"].to_list() == pytest.approx(scores.mean(axis=0) / 3)


def test_rescaling_the_weights_changes_nothing():
    scores, group = exam(100, 16)
    weight = np.random.default_rng(0).uniform(0.5, 3, 200)
    assert_same(*(difkit.screen(scores, group=group, weights=weight * scale) for scale in (1, 1e-6)))


def test_a_group_in_one_cluster_has_no_design_based_test():
    scores, group = exam(100)
    school = np.where(group == "ref", np.arange(200) % 9, 9)
    found = difkit.screen(scores, group=group, weights=np.ones(200), cluster=school)
    assert found.impact.select("se", "t", "p").row(0) == (None, None, None)


def test_short_and_long_tests_say_why_a_part_is_missing():
    short, long = difkit.screen(exam(100, 10)[0]), difkit.screen(exam(60, 501)[0])
    assert "15 items" in short.dimtest.reason
    assert short.detect.value is not None
    assert "limit is 500" in long.detect.reason
    assert long.alpha > 0.9


def test_a_wrong_key_is_named_and_a_constant_item_has_no_correlation():
    found = difkit.screen(with_weak_items(), group="group")
    assert found.items["suspect_key"][0]
    assert not found.items["suspect_key"][2:].any()
    assert found.items.select("correlation", "cluster").row(2) == (None, None)


def test_weak_items_go_before_reliability_impact_and_dimensionality():
    data = with_weak_items()
    found, whole = (difkit.screen(data, group="group", min_discrimination=r) for r in (0.15, None))
    rest = difkit.screen(data.drop("Q1", "Q2", "Q3"), group="group")
    assert found.dropped == dict(whole.items.select("item", "correlation").head(3).rows())
    assert (found.alpha_before, found.alpha) == (whole.alpha, rest.alpha)
    assert found.items["correlation"].equals(whole.items["correlation"])
    assert found.impact.equals(rest.impact)
    assert (found.dimtest, found.detect) == (rest.dimtest, rest.detect)
    responses, _ = loaded(data)
    for reduced in (drop_weak_items(responses, 0.15), after_screening(responses, found)):
        assert reduced.responses.items == tuple(rest.items["item"])
        assert (reduced.dropped, reduced.alpha_before) == (found.dropped, found.alpha_before)
        assert reduced.alpha_after == found.alpha


def field_tested():
    """Return 16 scored items, and two blocks of field-test items: two coin tosses, and two that are unfair."""
    scores, group = exam(300, 20, gap=0.3, harder=[0] * 18 + [2, 2])
    scores[:, 16:18] = np.random.default_rng(0).integers(2, size=(600, 2))
    return np.where(np.arange(600)[:, None] % 2 == [-1] * 16 + [0, 0, 1, 1], np.nan, scores), group


@pytest.mark.parametrize("options", [{}, {"key": 1}, {"match": "theta"}, {"form": "block"}], ids=str)
def test_field_test_items_are_in_no_total(options):
    scores, group = field_tested()
    columns = {"theta": np.nansum(scores, axis=1), "block": np.arange(600) % 2}

    def screened(items, **more):
        key = {"key": [1] * items} if "key" in options else {}
        data = as_frame(scores[:, :items], group, **columns)
        return difkit.screen(data, group="group", items="Q*", **options | key | more)

    found, alone = screened(20, field_test="Q17:Q20"), screened(16)
    scored = {name: getattr(found, name) for name in (*TABLES, *["options"] * ("key" in options))}
    for name, table in scored.items():
        rows = table.join(alone.items, on="item", how="semi") if "item" in table.columns else table
        assert_frame_equal(rows, getattr(alone, name), check_row_order=False)
    assert (found.dimtest, found.detect) == (alone.dimtest, alone.detect) and found.detect.value is not None
    last = found.items.row(-1, named=True)
    assert last["correlation"] == pytest.approx(np.corrcoef(scores[::2, 19], scores[::2, :16].sum(1))[0, 1])
    assert last["blank_rate"] is last["alpha_without"] is None


def test_many_field_test_items_do_not_make_a_test_adaptive():
    scores, group = exam(300, 24)
    scores = np.where(
        (np.arange(600)[:, None] % 9 == np.arange(24) % 9) | (np.arange(24) < 6), scores, np.nan
    )
    found = difkit.screen(
        as_frame(scores, group), group="group", match=scores[:, :6].sum(1), field_test="Q7:Q24"
    )
    assert found.alpha == pytest.approx(difkit.screen(scores[:, :6]).alpha)


def test_field_test_items_do_not_make_up_for_dropped_ones():
    scores, group = field_tested()
    options = {"group": "group", "field_test": "Q17:Q20", "min_discrimination": 0.15}
    found = difkit.screen(as_frame(scores, group), **options)
    assert list(found.dropped) == ["Q17", "Q18"] and found.alpha == pytest.approx(found.alpha_before)
    scores[:, 3:16] = 1
    with pytest.raises(difkit.InputError, match="leaves 3 of the 16 items"):
        difkit.screen(as_frame(scores, group), **options)


def test_dropping_nearly_every_item_is_refused():
    with pytest.raises(difkit.InputError, match="leaves 0 of the 22 items"):
        difkit.screen(with_weak_items(), group="group", min_discrimination=0.9)


def test_chunks_change_nothing_even_where_examinees_are_sampled(monkeypatch):
    monkeypatch.setattr(complete, "MOST_EXAMINEES", 150)
    scores, group = exam(500, 16)
    data = as_frame(blanked(scores, 0.01), group, w=np.arange(1000) % 3 + 1, school=np.arange(1000) % 25)
    responses, settings = loaded(data, weights="w", cluster="school")
    whole = screen_responses(responses, settings)
    pieces = [c.rows(slice(i, i + 130)) for c in responses.chunks() for i in range(0, len(c), 130)]
    monkeypatch.setattr(passes, "BLOCK_CELLS", 1)
    assert_same(whole, screen_responses(replace(responses, chunks=lambda: iter(pieces)), settings))
    assert whole.detect.n == 150
    assert "a random sample of 150" in whole.treatment[-1]


def test_an_adaptive_test_is_screened_against_its_outside_score():
    rng = np.random.default_rng(0)
    ability, difficulty = rng.normal(size=1000), np.linspace(-2, 2, 30)
    scores = (rng.random((1000, 30)) < expit(2 * (ability[:, None] - difficulty))).astype(float)
    scores[np.abs(ability[:, None] - difficulty).argsort(axis=1).argsort(axis=1) >= 10] = np.nan
    data = as_frame(scores, np.where(np.arange(1000) < 600, "ref", "foc"), theta=ability)
    responses, settings = loaded(data, match="theta")
    found, took = screen_responses(responses, settings), ~np.isnan(scores[:, 15])
    assert (found.alpha, found.detect.value) == (None, None)
    assert found.items["correlation"][15] == pytest.approx(np.corrcoef(scores[took, 15], ability[took])[0, 1])
    assert found.impact["mean_focal"][0] == pytest.approx(ability[600:].mean())
    [chunk] = responses.chunks()

    def bank(item):
        return replace(chunk, scores=chunk.scores[:, [item]]).rows(chunk.scores[:, item] != BLANK)

    assert_same(
        found,
        screen_responses(
            replace(responses, matched_on=BankScore(bank, next(iter(responses.chunks())))), settings
        ),
    )


def test_options_of_raw_answers():
    scores, _ = exam(300, 12)
    rng = np.random.default_rng(0)
    answers = np.where(scores == 1, "A", rng.choice(["B", "C", ""], scores.shape, p=[0.5, 0.4, 0.1]))
    data = pl.DataFrame(answers, [f"Q{j + 1}" for j in range(12)], orient="row")
    found = difkit.screen(data, key={name: "B" if name == "Q1" else "A" for name in data.columns})
    assert found.items["suspect_key"].to_list() == [True] + [False] * 11
    assert found.items["blank_rate"].to_list() == pytest.approx((answers == "").mean(axis=0))
    assert "The key of Q1 may be A:" in found.summary()
    total = pl.Series(scores[:, 1:].sum(axis=1) + (answers[:, 0] == "B"))
    place = ((total.rank("average") - 0.5) / 600).to_numpy()
    first = found.options.filter(pl.col("item") == "Q1")
    assert first.select("option", "keyed").rows() == [("A", False), ("B", True), ("C", False)]
    for name, rows in {"share": place > 0, "share_low": place < 1 / 3, "share_high": place > 2 / 3}.items():
        given = answers[rows & (answers[:, 0] != ""), 0]
        assert first[name].to_list() == pytest.approx([(given == option).mean() for option in "ABC"])


@pytest.mark.parametrize("design", ["cluster", "fay"])
@pytest.mark.parametrize("focal_schools", [1, 3])
def test_impact_of_a_group_in_few_schools_has_as_few_degrees_of_freedom(design, focal_schools):
    scores, _ = exam(320, 5)
    school = np.arange(64).repeat(10)
    signs = hadamard(64)[school // 2 + 1] * (2 * (school % 2) - 1)[:, None]
    fay = {"weights": np.ones(640), "replicate_weights": 1 + 0.5 * signs, "replicate_method": "fay"}
    group = np.isin(school, 2 * np.arange(focal_schools))
    impact = difkit.screen(scores, group=group, **(fay if design == "fay" else {"cluster": school})).impact
    assert impact["df"][0] == focal_schools - 1
    assert (impact["p"][0] is None) == (impact["se"][0] is None) == (focal_schools == 1)


@pytest.mark.parametrize("option", [{"bundle": "b=Q2:Q6"}, {"anchor": "Q2,Q4:Q12"}])
def test_naming_a_dropped_item_is_refused_with_the_reason(option):
    with pytest.raises(difkit.InputError, match=r"names Q2.*which `min_discrimination` dropped"):
        difkit.analyze(with_weak_items(), group="group", min_discrimination=0.1, **option)
