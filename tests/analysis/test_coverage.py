"""Items that a group was not given, and field-test items."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit import InputError

from support import SHARED, analysed, as_frame, exam, needs_shared


def assert_same(
    result, twin, focal=None, tables=("items", "comparisons", "purification", "score_effects", "curves")
):
    """The twin's rows are in the result, and alike in every column."""
    for name in tables:
        ours, theirs = getattr(result, name), getattr(twin, name)
        if focal:
            ours, theirs = ours.filter(focal=focal), theirs.filter(focal=focal)
        if "item" in ours.columns:
            ours = ours.filter(pl.col("item").is_in(twin.items["item"].to_list()))
        assert_frame_equal(ours, theirs, rel_tol=1e-6, abs_tol=1e-6)


def with_gaps(strays=0, omitted=0.0, **options):
    """Return an exam whose last three items the focal group was not given, but for `strays` of its members."""
    scores, group = exam(400, 15, gap=0.5, harder=[1.0, 0, 0.8], **options)
    scores = np.where(np.random.default_rng(1).random(scores.shape) < omitted, np.nan, scores)
    scores[400 + strays :, 12:] = np.nan
    return scores, group


@pytest.mark.parametrize("strays", [0, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "wrong"},
        {"missing": "drop"},
        {"form": "form"},
        {"form": "form", "missing": "wrong"},
        {"purify": "iterative", "adjust": "holm", "methods": "sibtest,std,eb"},
        {"weights": "w", "cut_score": 6},
        {"match": "x"},
        {"anchor": "Q5:Q12"},
    ],
    ids=str,
)
def test_items_not_given_are_as_if_excluded(strays, options):
    scores, group = with_gaps(strays, omitted=0.02)
    rng = np.random.default_rng(2)
    columns = {"form": np.arange(800) % 2, "w": rng.uniform(1, 3, 800), "x": np.nansum(scores[:, :12], 1)}
    result = analysed(scores, group, columns, reference="ref", **options)
    assert_same(result, analysed(scores[:, :12], group, columns, reference="ref", **options))
    assert result.items["status"].to_list()[12:] == ["too_few"] * 3
    assert any("foc" in note and "Q13, Q14, Q15" in note for note in result.notes)


def test_with_a_key_they_are_not_marked_wrong():
    scores, group = with_gaps(omitted=0.05)
    scores[400:, 9:] = np.nan
    assert_same(analysed(scores, group, key=[1] * 15), analysed(scores[:, :9], group, key=[1] * 9))


def test_other_comparisons_keep_the_item_and_the_omnibus_anchor_does_not():
    scores, group = with_gaps(categories=3)
    group = np.where(np.arange(800) < 150, "also", group)
    result = analysed(scores, group, reference="ref")
    assert_same(result, analysed(scores[:, :12], group, reference="ref"), "foc")
    assert_same(result, analysed(scores[:400], group[:400], reference="ref"), "also", ["items"])
    assert not result.omnibus["anchor"][12:].any()
    assert result.omnibus["n_groups"].to_list() == [3] * 12 + [2] * 3


def test_an_item_missing_from_one_group_s_copy_of_one_form_leaves_the_score():
    scores, group = exam(400, 13, gap=0.5)
    scores, form = scores.astype(float), {"form": np.arange(800) % 2}
    scores[400::2, 12] = np.nan
    for missing in ("match", "wrong"):
        result = analysed(scores, group, form, form="form", missing=missing)
        twin = analysed(scores[:, :12], group, form, form="form", missing=missing)
        assert_same(result, twin, tables=["items"])
        assert result.items["n_reference", "n_focal"].row(12) == (200, 400)


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_overlapping_booklets_one_for_each_group_need_no_form(missing):
    scores, group = with_gaps()
    scores[:400, 9:12] = np.nan
    assert_same(analysed(scores, group, missing=missing), analysed(scores[:, :9], group))


def test_booklets_are_still_refused_if_they_share_nothing_or_a_group_took_both():
    scores, group = with_gaps()
    scores[:400, 9:12] = np.nan
    with pytest.raises(InputError, match="Nobody answered both"):
        difkit.analyze(as_frame(scores, group, sex=["f", "m"] * 400), group=["group", "sex"])
    scores[:400, :9] = np.nan
    with pytest.raises(InputError, match="Nobody answered both"):
        analysed(scores, group)


@needs_shared
@pytest.mark.parametrize("case", ["items_not_given", "items_hardly_given"])
def test_the_outside_cases_equal_their_twins(case):
    assert_same(*(difkit.analyze(SHARED / "cases" / case / f, group="group") for f in ("in.csv", "twin.csv")))


@needs_shared
def test_austria_is_compared_without_the_item_that_it_lacks():
    options = {"group": "cnt", "items": "R*", "form": "BOOKID", "weights": "wgt", "reference": "CAN"}
    path = SHARED / "data" / "pisa_countries.csv"
    assert_same(difkit.analyze(path, **options), difkit.analyze(path, exclude="R102Q07", **options), "AUT")


def test_an_item_that_hardly_anyone_in_either_group_answered_leaves_too():
    scores, group = with_gaps(strays=6)
    scores[8:400, 12:] = np.nan
    assert_same(analysed(scores, group), analysed(scores[:, :12], group))


def test_a_form_for_each_group_is_explained():
    scores, group = with_gaps()
    result = analysed(scores, group, {"form": (group == "foc") * 1}, form="form")
    assert any("no form that the reference group took" in note for note in result.notes)


def field_tested():
    """Return 12 scored items, two blocks of three field-test items, and one that 30 people met."""
    scores, group = exam(600, 19, gap=1, harder=[1.0, *[0] * 11, 1.2])
    scores = np.where(np.random.default_rng(1).random(scores.shape) < 0.02, np.nan, scores)
    scores[::2, 15:18] = scores[1::2, 12:15] = scores[np.arange(1200) % 40 > 0, 18] = np.nan
    return scores, group


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_field_test_items_take_no_part_in_anything_else(missing):
    scores, group = field_tested()
    result = analysed(scores, group, field_test="Q13:Q19", missing=missing, cut_score=6)
    twin = analysed(scores[:, :12], group, missing=missing, cut_score=6)
    assert_same(result, twin, tables=["score_effects", "purification", "curves"])
    # Whether a flag is firm depends on how many items were tested.
    assert_frame_equal(result.items[:12].drop("firm"), twin.items.drop("firm"), abs_tol=1e-6)
    assert result.comparisons["alpha"][0] == pytest.approx(twin.comparisons["alpha"][0])
    assert result.items["field_test"].to_list() == [False] * 12 + [True] * 7
    assert result.items["severity"][12] == "C"
    assert any("too thinly" in note and note.endswith(": Q19.") for note in result.notes)


def test_a_field_test_item_is_matched_on_the_scored_items_plus_itself():
    scores, group = field_tested()
    row = analysed(scores, group, field_test="Q13:Q19", purify="none").items[12]
    alone = analysed(scores[::2, :13], group[::2], purify="none").items[12]
    published = ["n_focal", "beta2", "lrt_joint_chi2", "mh_chi2", "mh_delta", "ets_label"]
    assert_frame_equal(row[published], alone[published], abs_tol=1e-6)


def test_an_anchor_of_items_outside_the_score_is_refused():
    with pytest.raises(InputError, match="field-test items"):
        analysed(*field_tested(), field_test="Q13:Q19", anchor="Q11:Q16")
    with pytest.raises(InputError, match="not given"):
        analysed(*with_gaps(), anchor="Q11:Q15")


def test_the_refusal_of_field_test_blocks_names_their_option():
    scores, group = with_gaps()
    scores[::2, 0] = scores[1::2, 1] = np.nan
    with pytest.raises(InputError, match="any unscored items with `field_test`"):
        analysed(scores, group)
    difkit.analyze(as_frame(scores, group), group="group", field_test="Q1,Q2")
