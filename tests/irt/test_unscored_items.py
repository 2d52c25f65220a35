"""Field-test items, and items that a group was not given, inform neither the trait nor the link."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit

from support import analysed, exam

IRT = {"methods": "irt", "irt_model": "2pl"}
SCORED = pl.col("item").is_in([f"Q{n}" for n in range(1, 9)])


def field_tested():
    """Return 8 scored items, of which Q1 is unfair, and 6 field-test items in 3 blocks, of which Q9 is."""
    scores, group = exam(600, 14, gap=1, harder=[1.0, *[0] * 7, 1.2])
    block = np.arange(1200)[:, None] % 3 == np.arange(6) // 2
    return np.hstack([scores[:, :8], np.where(block, scores[:, 8:], np.nan)]), group


def assert_scored_alike(result, twin):
    # Whether a flag is firm depends on how many items were tested.
    assert_frame_equal(*(r.items.filter(SCORED).drop("firm") for r in (result, twin)), abs_tol=1e-5)
    if twin.settings.match_irt:
        for name in ("person_scores", "person_effects", "person_bands"):
            assert_frame_equal(getattr(result, name), getattr(twin, name), abs_tol=1e-5)


@pytest.mark.parametrize("options", [IRT, IRT | {"weights": "w"}, {"match_irt": True}], ids=str)
@pytest.mark.parametrize("field_test", ["Q9:Q14", None])
def test_the_scored_items_are_as_if_alone(options, field_test):
    scores, group = field_tested()
    if not field_test:
        scores[603:, 8:] = np.nan
        scores[:600, 8:] = exam(600, 6)[0][:600]
        scores[:600, 8:] = np.maximum(scores[:600, 8:], scores[:600, :6])
    columns = {"w": np.arange(1200) % 5 + 1}
    result = analysed(scores, group, columns, field_test=field_test, **options)
    assert_scored_alike(result, analysed(scores[:, :8], group, columns, **options))


def test_in_a_bank_too():
    scores, group = field_tested()
    scores[:, :8][np.arange(1200)[:, None] % 4 == np.arange(8) % 4] = np.nan
    result = analysed(scores, group, field_test="Q9:Q14", match_irt=True)
    assert_scored_alike(result, analysed(scores[:, :8], group, match_irt=True))


def test_a_field_test_item_is_fitted_with_the_scored_items_alone():
    scores, group = field_tested()
    row = analysed(scores, group, field_test="Q9:Q14", anchor="Q2:Q8", **IRT).items[8]
    alone = analysed(scores[:, :9], group, anchor="Q2:Q8", **IRT).items[8]
    assert_frame_equal(row.select("^irt_.*$"), alone.select("^irt_.*$"), abs_tol=1e-5)
    assert row["irt_class"][0] == "C"


def test_a_field_test_item_is_matched_on_the_scored_items_plus_itself():
    scores, group = field_tested()
    options = {"match_irt": True, "purify": "none"}
    row = analysed(scores, group, field_test="Q9:Q14", **options).items[8]
    alone = analysed(scores[::3, :9], group[::3], **options).items[8]
    published = ["n_focal", "beta2", "lrt_joint_chi2", "mh_chi2"]
    assert_frame_equal(row[published], alone[published], abs_tol=1e-5)


def test_calibration_takes_no_notice_of_what_field_test_items_were_answered():
    scores, group = field_tested()
    turned = np.hstack([scores[:, :8], scores[::-1, :7:-1]])
    options = {"field_test": "Q9:Q14", "calibrate": True, "calibrate_replications": 40, "as_is": True}
    one, other = (analysed(answers, group, **options) for answers in (scores, turned))
    assert_frame_equal(*(r.items.filter(SCORED).select("calibrated_p") for r in (one, other)))
    assert_frame_equal(one.cutoffs.select("cutoff"), other.cutoffs.select("cutoff"))
    assert one.items["calibrated_p"][8] == pytest.approx(1 / 41)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"field_test": "Q3:Q14", "calibrate": True}, "at least 3 scored items"),
        ({"field_test": "Q7:Q14", "bundle": "b=Q1:Q5"}, "fewer than 4 items to match on"),
    ],
)
def test_field_test_items_do_not_count_towards_the_fewest_items(options, cause):
    with pytest.raises(difkit.InputError, match=cause):
        analysed(*field_tested(), as_is=True, **options)


def test_someone_who_answered_only_field_test_items_has_no_score():
    scores, group = field_tested()
    scores[5, :8] = np.nan
    theta = analysed(scores, group, field_test="Q9:Q14", match_irt=True).person_scores["theta"]
    assert theta.is_null().arg_true().to_list() == [5]
