"""Codes, levels and stray values."""

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.report.analysis import write_up

from support import as_frame, exam

WORDS = ["Never", "Neither agree nor disagree at all", "Yes, a little, though only at times", "Always"]


@pytest.mark.parametrize("code", [9, -9, -1, 99, 999, 0.5, 257])
def test_a_missing_code_must_be_declared(code, small_blocks, read, offered, save, gappy, group):
    coded = np.nan_to_num(gappy, nan=code).astype(type(code))
    frame = pl.DataFrame(coded).with_columns(group=group)
    for data in (frame, save(frame)):
        assert ({"missing_codes": str(code)} in offered(data, group="group")) == (code != 0.5)
        read(data, group="group", missing_codes=code).holds(gappy, group)


@pytest.mark.parametrize("stray", ["2", "9", "x", "-1", "0.5", "300"])
def test_a_late_stray_value_is_found_with_its_row_and_column(stray, small_blocks, refusal, save, frame):
    frame = frame.cast(pl.String)
    frame[110, "Q7"], frame[109, "Q7"] = stray, None
    for options in ({}, {"items": "Q*"}):
        message = refusal(save("A title\n" + frame.write_csv()), group="group", **options)
        assert f"'Q7' holds {stray} in row 113 " in message.replace(f"'{stray}'", stray)


@pytest.mark.parametrize("stray", [-1, 2, 255, 256])
def test_a_stray_value_in_memory_is_no_blank_or_score(stray, small_tiles, refusal, scores, group):
    scores = scores.astype(np.int8 if abs(stray) < 9 else np.int64)
    scores[110, 6] = stray
    with_null = as_frame(scores, group).drop("group")
    with_null[109, "Q7"] = None
    masked = np.ma.array(scores)
    masked[109, 6] = np.ma.masked
    for data in (scores, with_null, masked):
        assert f"'Q7' holds {stray} in row 111" in refusal(data, group=group).replace(
            f"'{stray}'", str(stray)
        )


def test_correct_allows_no_third_code(refusal, scores, group):
    coded = np.where(scores, "Y", "N")
    assert "the items hold" in refusal(coded, group=group, correct="T")
    coded[50, 3] = "?"
    assert "'Q4' holds '?' in row 51" in refusal(coded, group=group, correct="Y")


@pytest.mark.parametrize("levels", [WORDS, [-2, -1, 1, 2], [0, 0.5, 1, 1.5]])
def test_levels_score_a_scale_in_any_codes(levels, read, refusal, save):
    scores, group = exam(200, 8, categories=4)
    frame = pl.DataFrame(np.array(levels)[scores.astype(int)]).with_columns(group=group).with_row_index("id")
    long = frame.unpivot(index=["id", "group"])
    for data, options in ((frame, {}), (save(frame), {}), (long, {"long": "id,variable,value"})):
        read(data, group="group", levels=levels, **options).holds(scores, group)
    assert "--levels" in refusal(frame, group="group", items="column*")
    assert "--levels has only" in refusal(frame, group="group", levels=levels[:3])


def test_levels_are_one_list_or_repeated(save, refusal):
    scores, group = exam(200, 8, categories=4)
    path = save(as_frame(scores - 1, group))
    result = difkit.analyze(path, group="group", levels="-1, 0, 1, 2", reverse="Q1")
    assert "--levels=-1 --levels 0 --levels 1 --levels 2" in write_up.command(result)
    assert "different answers" in refusal(path, group="group", levels="a,b,A")
    assert "Give only one" in refusal(path, group="group", levels="a,b", correct="a")
