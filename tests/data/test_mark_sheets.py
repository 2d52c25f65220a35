"""Files as teachers and survey tools leave them."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

import difkit
from difkit.report.analysis import write_up

from support import as_frame, exam

WORDS = ["Never", "Neither agree nor disagree at all", "Yes, a little, though only at times", "Always"]


@pytest.fixture
def ratings():
    return exam(200, 8, categories=4)


@pytest.mark.parametrize("names", [["Q1", "Q2", "Q3", "Q4", "Q5"], ["R1", "R2", "R3", "L1", "L2", "L3"]])
def test_a_column_without_a_number_among_numbered_items_stops_the_run(names, read, refusal, scores, group):
    frame = pl.DataFrame(scores[:, : len(names) + 2], [*names, "ESL", "lunch"]).with_columns(group=group)
    assert "--exclude ESL,lunch" in refusal(frame, group="group")
    assert len(read(frame, group="group", items="*").items) == len(names) + 2


@pytest.mark.parametrize("row", ["Mean,," + "0.55," * 11 + "0.5", ",TOTAL," + "31," * 11 + "40"])
def test_a_row_of_totals_or_means_is_skipped(row, read, save, frame, scores, group):
    sheet = frame.select(pl.format("pupil {}", pl.int_range(pl.len())).alias("name"), "group", "^Q.*$")
    found = read(save(sheet.write_csv() + row + "\n"), group="group")
    found.holds(scores, group)
    assert "totals or means: row 122" in found.notes


def test_average_may_be_a_group_and_mean_a_name(read, save, scores, group):
    group = np.where(group == "ref", "Average", "High")
    names = ["Mean", *(f"pupil {i}" for i in range(1, len(group)))]
    read(save(as_frame(scores, group).with_columns(name=np.array(names))), group="group").holds(scores, group)


def test_ticks_and_blanks_ask_what_a_blank_means(read, refusal, scores, group):
    scores[:, 0] = 1
    ticks = as_frame(np.where(scores == 1, 1, np.nan), group)
    assert "--missing wrong" in refusal(ticks, group="group")
    read(ticks, group="group", missing="wrong").holds(scores, group)


@pytest.mark.parametrize("levels", [WORDS, [-2, -1, 1, 2], [0, 0.5, 1, 1.5]])
def test_levels_score_a_scale_in_any_codes(levels, read, refusal, save, ratings):
    scores, group = ratings
    frame = pl.DataFrame(np.array(levels)[scores.astype(int)]).with_columns(group=group).with_row_index("id")
    long = frame.unpivot(index=["id", "group"])
    for data, options in ((frame, {}), (save(frame), {}), (long, {"long": "id,variable,value"})):
        read(data, group="group", levels=levels, **options).holds(scores, group)
    assert "--levels" in refusal(frame, group="group", items="column*")
    assert "--levels has only" in refusal(frame, group="group", levels=levels[:3])


def test_levels_are_one_list_or_repeated(save, refusal, ratings):
    path = save(as_frame(ratings[0] - 1, ratings[1]))
    result = difkit.analyze(path, group="group", levels="-1, 0, 1, 2", reverse="Q1")
    assert "--levels=-1 --levels 0 --levels 1 --levels 2" in write_up.command(result)
    assert "different answers" in refusal(path, group="group", levels="a,b,A")
    assert "Give only one" in refusal(path, group="group", levels="a,b", correct="a")


@pytest.mark.parametrize("turned", [[], [0], [1, 4], [1, 3, 5, 7], [4, 5, 6, 7]])
def test_items_that_run_against_the_rest_are_named(turned, read, ratings):
    scores, group = ratings
    scores[:, turned] = 3 - scores[:, turned]
    blank = np.random.default_rng(1).random(scores.shape) < 0.05
    frame, names = as_frame(np.where(blank, np.nan, scores), group), [f"Q{j + 1}" for j in turned]
    assert (f"add --reverse {','.join(names)}" in read(frame, group="group").notes) == bool(turned)
    assert "--reverse" not in read(frame, group="group", reverse=names).notes


def test_unrelated_items_are_not_called_reversed(read):
    for seed in range(20):
        noise = np.random.default_rng(seed).integers(0, 5, (60, 10))
        assert "--reverse" not in read(noise, group=np.arange(60) % 2).notes


def test_a_code_labelled_as_no_answer_is_not_an_end_of_the_scale(read, refusal, ratings, tmp_path):
    scores, group = ratings
    labels = {"Q2": {0: "Never", 3: "Don't know"}}
    pyreadstat.write_sav(as_frame(scores, group), path := tmp_path / "s.sav", variable_value_labels=labels)
    assert "--missing-codes 3" in refusal(path, group="group")
    assert read(path, group="group", missing_codes=3).top.max() == 2
    read(path, group="group", max_score=3).holds(scores, group)


def test_an_arrow_table_keeps_its_names(read, frame, scores, group):
    class Arrow:
        column_names, __arrow_c_stream__ = frame.columns, frame.__arrow_c_stream__

    read(Arrow(), group="group").holds(scores, group)


def test_a_range_with_a_hyphen_is_shown_its_colon(refusal, frame):
    assert "Q1:Q8" in refusal(frame, group="group", items="Q1-Q8")


@pytest.mark.parametrize(("name", "spec"), [("Q12_total", "Q*"), ("Total", "*"), ("Qualification", "Q*")])
def test_a_glob_does_not_make_an_item_of_a_total(name, spec, read, refusal, frame, scores, group):
    frame = frame.with_columns(pl.Series(name, np.arange(len(group)) % 4))
    assert f"--exclude {name}." in refusal(frame, group="group", items=spec)
    read(frame, group="group", items=spec, exclude=name).holds(scores, group)
    assert read(frame, group="group", items=[spec, name]).items[-1] == name


def test_items_may_all_be_named_score(read, frame, scores, group):
    frame = frame.rename(lambda name: name if name == "group" else f"{name}_score")
    read(frame, group="group", items="Q*").holds(scores, group)
