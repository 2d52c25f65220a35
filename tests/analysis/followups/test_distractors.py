"""Distractors and the delta plot, against R's base functions and by their properties."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit

R = json.loads((Path(__file__).parents[2] / "references" / "distractors.json").read_text("utf-8"))
ITEMS = [f"Q{j}" for j in range(1, 13)]
ROW = np.arange(1000)
DATA = pl.DataFrame([list(row) for row in R["answers"].split()], ITEMS, orient="row").select(
    pl.all().replace("-", None),
    group=np.where(1000 - R["focal"] > ROW, "ref", "foc"),
    w=np.array(list(R["weight"]), int),
    school=ROW * 7 % 100,
)
EXPECTED = pl.DataFrame(R["options"]).with_columns(pl.col("option").replace("-", "(omitted)"))
NUMBERS = ["share_reference", "share_focal", "log_or", "log_or_se", "p"]


def analysed(data=DATA, **options):
    given = {"group": "group", "reference": "ref", "items": "Q*", "key": ["A"] * 12, "anchor": "Q1:Q4,Q7:Q12"}
    return difkit.analyze(data, **given | options)


def like_r(table):
    return EXPECTED.select("item", "option").join(table, on=["item", "option"], maintain_order="left")


def test_options_equal_r():
    assert_frame_equal(like_r(analysed().distractors)[NUMBERS], EXPECTED[NUMBERS], rel_tol=1e-8)


def test_only_the_planted_option_of_a_harder_item_is_flagged():
    options = analysed().distractors.filter(item="Q5")
    assert options.filter("flagged")["option"].to_list() == ["C"]
    assert options.filter(pl.col("p") < 0.05).height > 1
    assert options["share_focal"].sum() == pytest.approx(1)


def test_the_keys_shares_differ_by_standardized_p_dif():
    result = analysed(methods="std")
    keys = result.distractors.filter("keyed")
    difference = keys["share_focal"] - keys["share_reference"]
    assert difference.to_numpy() == pytest.approx(result.items["std_p_dif"].to_numpy())


def test_swapping_the_groups_flips_the_sign():
    usual, swapped = analysed().distractors, analysed(reference="foc").distractors
    assert_frame_equal(usual.select(-pl.col("log_or"), "p"), swapped.select("log_or", "p"))


@pytest.mark.parametrize("design", [{}, {"cluster": "school"}])
def test_weights(design):
    found = like_r(analysed(weights="w", **design).distractors)
    assert found["log_or"].to_list() == pytest.approx(EXPECTED["weighted_log_or"].to_list())
    assert 1 < (found["log_or_se"] / EXPECTED["log_or_se"]).median() < 1.2


def test_a_jackknife_of_the_clusters_gives_their_errors():
    data = DATA.with_columns(pl.col("school") % 20, weight=1)
    data = data.with_columns(((pl.col("school") != k) * 20 / 19).alias(f"rep{k}") for k in range(20))
    replicated = analysed(data, weights="weight", replicate_weights="rep*", replicate_method="jk1")
    errors = analysed(data, cluster="school").distractors["log_or_se"]
    assert errors.count() > 20
    assert replicated.distractors["log_or_se"].to_list() == pytest.approx(errors.to_list())


def test_copies_within_a_cluster_add_no_precision():
    once = DATA.with_columns(school=ROW)
    single, tripled = (analysed(data, cluster="school").distractors for data in (once, pl.concat([once] * 3)))
    assert (tripled["log_or_se"] / single["log_or_se"]).median() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "options",
    [{"missing": "match"}, {"match": "score", "anchor": None}, {"pooled": True, "reference": None}],
    ids=["blanks", "outside score", "pooled"],
)
def test_other_ways_of_matching(options):
    data = DATA.with_columns(score=pl.sum_horizontal(pl.col(ITEMS) == "A"))
    table = analysed(data, **options).distractors.filter(item="Q5", focal="foc")
    assert table.filter("flagged")["option"].to_list() == ["C"]
    assert ("(omitted)" in table["option"]) == ("missing" not in options)


def test_an_item_that_is_not_in_ones_booklet_is_not_omitted():
    data = DATA.with_columns(pl.when(pl.Series(ROW % 2 == 0)).then("Q1"), form=ROW % 2)
    omitted = analysed(data, form="form").distractors.filter(item="Q1", option="(omitted)")
    assert 0 < omitted["share_focal"].item() < 0.1


def test_answers_in_ones_own_figures():
    own = pl.when(pl.col("Q1") == "A").then("Q1").otherwise(pl.Series(ROW % 15 + 100).cast(pl.String))
    options = analysed(DATA.with_columns(own)).distractors.filter(item="Q1")
    assert (options.height, options["option"][-1]) == (10, "(other)")


def test_scored_data_have_no_distractors():
    assert analysed(DATA.with_columns(pl.col(ITEMS).eq_missing("A")), key=None).distractors is None


def test_the_delta_plot_equals_r():
    items, expected = analysed(methods="delta").items, pl.DataFrame(R["delta"])
    assert_frame_equal(items[expected.columns], expected, rel_tol=1e-8)
    assert items.filter("delta_flag")["item"].to_list() == ["Q5"]
    assert items["delta_distance"][4] < 0


def test_items_off_the_axis():
    columns = ["delta_distance", "delta_threshold"]
    without = analysed(DATA.drop("Q5"), key=["A"] * 11, methods="delta").items[columns]
    tried = analysed(field_test="Q5", methods="delta").items
    assert_frame_equal(tried.filter(pl.col("item") != "Q5")[columns], without)
    assert tried["delta_flag"][4]
    unshared = DATA.with_columns(pl.when(pl.col("group") == "ref").then("Q5"))
    found = analysed(unshared, methods="delta").items
    assert_frame_equal(found.drop_nulls("delta_flag")[columns], without)


def test_the_option_is_named_in_the_summary_and_on_the_card(tmp_path):
    result = analysed()
    option = result.distractors.row(by_predicate=pl.col("flagged") & (pl.col("item") == "Q5"), named=True)
    words = f"option C draws the foc group. At equal score it is the choice of {option['share_focal']:.0%} of them"
    assert f"Q5: Among wrong answers, {words}" in " ".join(result.summary().split())
    result.save(*(tmp_path / f"r.{kind}" for kind in ("html", "json", "docx", "xlsx")))
    assert words in (tmp_path / "r.html").read_text("utf-8")
    assert difkit.load(tmp_path / "r.json").distractors.equals(result.distractors)
