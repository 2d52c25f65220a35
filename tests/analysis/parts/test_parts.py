"""A part equals the same analysis run alone."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.data import loading
from difkit.stored import record_tables

from remedies import assert_remedied
from support import SHARED, as_frame, exam, needs_shared, run

SCALES = {"first": "Q1:Q8", "second": "Q9:Q16"}


def two_scales(categories=2, blanks=0.0):
    """Two unrelated scales with DIF in the first item of each, three grades, and a sample design."""
    rng, n = np.random.default_rng(5), 600
    (first, group), (second, _) = (
        exam(n, 8, seed=seed, harder=[1], categories=categories) for seed in (1, 2)
    )
    scores = np.column_stack([first, second]).astype(float)
    scores[rng.random(scores.shape) < blanks] = np.nan
    if blanks:
        scores[::25, 8:] = np.nan
    grade = rng.integers(3, 6, 2 * n)
    school = 100 * grade + rng.integers(0, 30, 2 * n)
    design = {"weight": rng.uniform(1, 3, 2 * n), "school": school, "region": school // 10}
    return as_frame(
        scores, group, grade=grade, sex=rng.choice(["f", "m"], 2 * n), booklet=school % 2, **design
    )


def assert_same(part, alone):
    assert record_tables(part).keys() == record_tables(alone).keys()
    for name, table in record_tables(alone).items():
        assert_frame_equal(getattr(part, name), table, rel_tol=1e-7)
    facts = ("n_examinees", "lowest_code", "survey", "dropped")
    assert [getattr(part, name) for name in facts] == [getattr(alone, name) for name in facts]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({}, {"methods": "std,sibtest"}),
        ({"categories": 4, "blanks": 0.03}, {}),
        ({"blanks": 0.03}, {"missing": "drop"}),
        ({"blanks": 0.03}, {"missing": "wrong"}),
        ({"blanks": 0.03}, {"form": "booklet"}),
        ({}, {"weights": "weight", "cluster": "school"}),
        ({}, {"weights": "weight", "cluster": "school", "strata": "region"}),
        ({}, {"min_discrimination": 0.25}),
    ],
)
def test_each_scale_of_each_subset_equals_its_analysis_alone(data, options):
    frame, options = two_scales(**data), {"group": ["group", "sex"], "reference": ["ref", "m"], **options}
    result = difkit.analyze(frame, by="grade", scale=SCALES, **options)
    assert result.items.columns[:3] == ["subset", "scale", "item"]
    assert len(result.parts) == 6
    for grade, scale in [(3, "first"), (5, "second")]:
        alone = difkit.analyze(frame.filter(grade=grade), items=SCALES[scale], **options)
        assert_same(result.part(subset=grade, scale=scale), alone)


@pytest.mark.parametrize("in_halves", [False, True])
def test_a_scale_of_sparse_data_has_a_trait_of_its_own(in_halves):
    frame = two_scales(blanks=0 if in_halves else 0.4)
    if in_halves:
        frame = frame.with_columns(pl.when(pl.col("booklet") == j // 8).then(f"Q{j + 1}") for j in range(16))
    options = {"group": "group", "reference": "ref", "match_irt": True}
    alone = difkit.analyze(frame, items=SCALES["first"], **options)
    assert_same(difkit.analyze(frame, scale=SCALES, **options).part(scale="first"), alone)


def test_a_scale_of_an_item_bank_has_only_those_who_met_it():
    frame = two_scales(blanks=0.6).with_row_index("id").with_columns(theta=pl.sum_horizontal("^Q.*$"))
    bank = frame.unpivot(pl.selectors.starts_with("Q"), index=["id", "group", "theta", "weight"]).drop_nulls()
    options = {"long": "id,variable,value", "match": "theta", "group": "group", "reference": "ref"}
    options |= {"covariate": "weight", "as_is": True}
    alone = difkit.analyze(bank, items=SCALES["second"], **options)
    assert_same(difkit.analyze(bank, scale=SCALES, **options).part(scale="second"), alone)


def test_a_subset_may_lack_a_label_of_a_covariate():
    language = pl.when(pl.col("grade") == 4).then(1 + pl.col("school") % 2).otherwise(pl.col("school") % 3)
    frame = two_scales().with_columns(language=language)
    options = {"group": "group", "covariate": "language", "reference": ["ref", 2], "items": "Q1:Q8"}
    alone = difkit.analyze(frame.filter(grade=4), **options)
    assert_same(difkit.analyze(frame, by="grade", **options).part(subset=4), alone)


def test_a_continuous_covariate_is_compared_at_each_subsets_own_values():
    frame = two_scales().with_columns(age=5 + pl.col("grade") + pl.col("weight"))
    options = {"group": "group", "covariate": "age", "items": "Q1:Q8"}
    part, alone = (
        difkit.analyze(frame, by="grade", **options).part(subset=4),
        difkit.analyze(frame.filter(grade=4), **options),
    )
    assert_same(part, alone)
    assert set(alone.notes) <= set(part.notes)
    assert sum("continuous" in note for note in part.notes) == 1


def test_in_long_data_the_same_people_may_stand_in_each_subset():
    waves = [
        as_frame(*exam(100, 8, seed=wave)).with_row_index("id").with_columns(wave=wave) for wave in (1, 2)
    ]
    long = pl.concat(waves).unpivot(index=["id", "wave", "group"])
    options = {"group": "group", "long": "id,variable,value"}
    result = difkit.analyze(long, by="wave", **options)
    for wave in (1, 2):
        assert_same(result.part(subset=wave), difkit.analyze(long.filter(wave=wave), **options))


def test_subsets_may_have_been_given_different_items():
    frame = two_scales().with_columns(
        pl.when(pl.col("grade") == 3).then(pl.col("Q1", "Q2")).name.keep(),
        pl.when(pl.col("grade") != 3).then(pl.col("Q3", "Q4")).name.keep(),
    )
    options = {"group": "group", "reference": "ref", "items": "Q1:Q8", "missing": "wrong"}
    result = difkit.analyze(frame, by="grade", **options)
    assert_same(result.part(subset=4), difkit.analyze(frame.filter(grade=4), **options))
    assert "Q1" not in result.part(subset=4).items["item"]


def test_one_list_of_reversed_items_serves_scales_with_different_codes():
    frame = two_scales(categories=4).with_columns(pl.col(f"Q{j}") + 1 for j in range(9, 17))
    turned = frame.with_columns(Q2=3 - pl.col("Q2"), Q10=5 - pl.col("Q10"))
    result = difkit.analyze(turned, group="group", scale=SCALES, reverse="Q2,Q10")
    for scale, items in SCALES.items():
        assert_same(result.part(scale=scale), difkit.analyze(frame, group="group", items=items))


def test_anchors_and_bundles_go_to_their_own_scale():
    frame, options = two_scales(), {"group": "group", "scale": SCALES}
    result = difkit.analyze(frame, **options, anchor="Q3:Q8", bundle="pair=Q9,Q10")
    assert_same(
        result.part(scale="first"), difkit.analyze(frame, group="group", items="Q1:Q8", anchor="Q3:Q8")
    )
    second = difkit.analyze(frame, group="group", items="Q9:Q16", bundle="pair=Q9,Q10")
    assert_same(result.part(scale="second"), second)
    assert (
        "(second) None of its items is a given anchor item, so it has an anchor of its own." in result.notes
    )
    with pytest.raises(difkit.InputError, match="'pair' is not within one scale"):
        difkit.analyze(frame, **options, bundle="pair=Q8,Q9")
    with pytest.raises(difkit.InputError, match=r"\(second\) `anchor` needs at least"):
        difkit.analyze(frame, **options, anchor="Q3:Q9")


def test_names_with_commas_can_be_listed_in_any_option():
    names = {f"Q{n}": f"I feel {n}, or so" for n in range(1, 17)}
    plain = {
        "scale": ["first=Q1:Q8", "second=Q9,Q10,Q11:Q16"],
        "bundle": ["pair=Q9, Q10"],
        "item_cluster": ["Q6:Q11"],
        "anchor": ["Q3:Q14"],
    }
    worded = {
        option: [re.sub(r"Q\d+", lambda found: names[found[0]], text) for text in texts]
        for option, texts in plain.items()
    }
    expected = difkit.analyze(two_scales(), group="group", screen=True, **plain)
    result = difkit.analyze(two_scales().rename(names), group="group", screen=True, **worded)
    assert_frame_equal(result.items.drop("item"), expected.items.drop("item"))
    assert result.bundles["items"].to_list() == ["I feel 9, or so, I feel 10, or so"]
    as_one = {"data": two_scales().rename(names), "group": "group", "items": "I feel*"}
    [remedy] = difkit.analyze(**as_one).cautions[0].remedies
    scales = difkit.analyze(**as_one, **remedy.settings).items["scale"]
    assert scales.to_list() == ["scale1"] * 8 + ["scale2"] * 8


def test_a_bundle_loses_a_weak_item_as_it_does_alone():
    frame = two_scales().with_columns(pl.col("Q10").shuffle(1))
    options = {"group": "group", "bundle": "some=Q9:Q11", "min_discrimination": 0.1, "as_is": True}
    part = difkit.analyze(frame, scale=SCALES, **options).part(scale="second")
    assert part.bundles["items"].to_list() == ["Q9, Q11"]


def test_a_pass_mark_needs_one_total():
    assert_remedied(two_scales(), group="group", scale=["a=Q1:Q8", "b=Q9:Q16"], cut_score=4)
    result = difkit.analyze(two_scales(), group="group", items="Q1:Q8", by="grade", cut_score=4)
    assert result.score_effects["subset"].unique().len() == 3


def test_each_scale_is_screened_on_its_own():
    result = difkit.analyze(two_scales(), group="group", scale=SCALES, screen=True)
    alone = difkit.screen(two_scales(), group="group", items="Q9:Q16")
    assert result.part(scale="second").screening.alpha == alone.alpha
    assert_remedied(two_scales(), "screen", items="Q1:Q8", by="grade")


def test_subsets_share_a_reference_where_they_can_and_say_where_not(capsys, tmp_path):
    row, grade = pl.int_range(pl.len()) % 10, pl.col("grade")
    label = pl.when(row < 6).then(pl.lit("b")).when(row < 8).then(pl.lit("a")).otherwise(pl.lit("c"))
    frame = two_scales().with_columns(group=label)
    more = {
        6: pl.col("group").replace({"a": "b", "b": "a"}),
        7: pl.col("group").replace("b", "c"),
        8: pl.lit("b"),
    }
    extra = (
        frame.filter(grade == 3).with_columns(grade=pl.lit(g, pl.Int64), group=e) for g, e in more.items()
    )
    pl.concat([frame, *extra]).write_csv(data := tmp_path / "exam.csv")
    command = ["analyze", data, "--group", "group", "--items", "Q1:Q8", "--by", "grade"]
    status, out, _ = run(capsys, *command, "--out", tmp_path / "r.json")
    result = difkit.load(tmp_path / "r.json")
    assert status == 0
    references = dict(result.comparisons.select("subset", "reference").rows())
    assert references == {"3": "b", "4": "b", "5": "b", "6": "b", "7": "c"}
    assert "(grade 7) Nobody here has 'group' b, so the reference is c." in result.notes
    assert "grade 8 was not analysed. 'group' has only b here" in " ".join(out.split())


def test_those_left_out_and_items_in_no_scale_are_reported():
    frame = two_scales().with_columns(grade=pl.when(pl.int_range(pl.len()) >= 30).then("grade"))
    result = difkit.analyze(frame, group="group", by="grade", items="Q*", scale="first=Q1:Q8")
    said = " ".join(result.summary().split())
    assert re.search(r"Left out 30 with no .*, in the whole file\.", said)
    assert "In no scale, and so not analysed: Q9, " in said


def test_an_item_bank_has_subsets_too():
    frame = two_scales().with_row_index("id").with_columns(x=pl.sum_horizontal("^Q.*$"))
    long = frame.unpivot([f"Q{j}" for j in range(1, 17)], index=["id", "group", "grade", "x"])
    long = long.filter(np.random.default_rng(0).random(len(long)) < 0.4)
    options = {"group": "group", "reference": "ref", "long": "id,variable,value", "match": "x"}
    alone = difkit.analyze(long.filter(grade=4), **options)
    assert_same(difkit.analyze(long, by="grade", **options).part(subset=4), alone)


def test_the_file_is_read_once(tmp_path, monkeypatch):
    two_scales().write_csv(tmp_path / "exam.csv")
    reads, read = [], loading._read_files
    monkeypatch.setattr(loading, "_read_files", lambda *given: reads.append(1) or read(*given))
    difkit.analyze(tmp_path / "exam.csv", group="group", by="grade", scale=SCALES)
    assert reads == [1]


@needs_shared
def test_the_big_five_as_scales():
    path = SHARED / "data" / "bfi2.csv"
    scales = {f"s{k}": [f"i{j}" for j in range(k, 61, 5)] for k in range(1, 6)}
    result = difkit.analyze(path, group="Gender", scale=scales)
    assert_same(result.part(scale="s4"), difkit.analyze(path, group="Gender", items=scales["s4"]))
