"""Which columns are items."""

import numpy as np
import polars as pl
import pytest


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("number", np.arange(1001, 1121)),
        ("student", [f"S{i:03}" for i in range(120)]),
        ("school_id", np.arange(120) % 9),
        ("comment", ["The room was cold, and far too noisy" if i % 9 == 0 else None for i in range(120)]),
    ],
)
def test_identifiers_and_free_text_are_skipped_with_a_note(name, values, read, frame, scores, group):
    found = read(frame.insert_column(0, pl.Series(name, values)), group="group")
    found.holds(scores, group)
    assert name in found.notes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Q_total", np.arange(120) % 13),
        ("Q_age", 17 + np.arange(120) % 3),
        ("Q_theta", np.linspace(-2, 2, 120)),
        ("Q_region", ["north", "south"] * 60),
        ("major", [0, 1] * 60),
    ],
)
def test_any_other_odd_column_stops_the_run(name, values, read, offered, frame, scores, group):
    frame = frame.with_columns(pl.Series(name, values))
    assert offered(frame, group="group") == [{"exclude": name}]
    read(frame, group="group", exclude=name).holds(scores, group)
    read(frame, group="group", items="Q1:Q12").holds(scores, group)


def test_the_remedy_names_every_odd_column_and_the_earlier_ones(offered, frame):
    frame = frame.with_columns(a=pl.col("Q1"), major=pl.col("Q2"), total=pl.sum_horizontal(pl.col(pl.Int64)))
    assert offered(frame, group="group", exclude="a") == [{"exclude": "a,major,total"}]


def test_an_odd_column_that_is_empty_in_the_head_is_still_caught(small_blocks, offered, save, frame):
    late = pl.Series("retake", [None] * 100 + [0, 1] * 10)
    assert {"exclude": "retake"} in offered(save(frame.with_columns(late)), group="group")


def test_without_a_group_words_are_skipped(read, frame, scores):
    found = read(frame)
    np.testing.assert_array_equal(found.scores, scores)
    assert found.groups.shape == (120, 0)
    assert "group" in found.notes


def test_an_empty_column_is_skipped_with_a_note(read, frame, scores, group):
    found = read(frame.insert_column(3, pl.Series("Q0", [None] * 120)), group="group", missing="wrong")
    found.holds(scores, group)
    assert "empty: Q0" in found.notes


@pytest.mark.parametrize("names", [["Q1", "Q2", "Q3", "Q4", "Q5"], ["R1", "R2", "R3", "L1", "L2", "L3"]])
def test_a_column_without_a_number_among_numbered_items_stops_the_run(names, read, offered, scores, group):
    frame = pl.DataFrame(scores[:, : len(names) + 2], [*names, "ESL", "lunch"]).with_columns(group=group)
    assert {"exclude": "ESL,lunch"} in offered(frame, group="group")
    assert len(read(frame, group="group", items="*").items) == len(names) + 2


@pytest.mark.parametrize(("name", "spec"), [("Q12_total", "Q*"), ("Total", "*"), ("Qualification", "Q*")])
def test_a_glob_does_not_make_an_item_of_a_total(name, spec, read, offered, frame, scores, group):
    frame = frame.with_columns(pl.Series(name, np.arange(len(group)) % 4))
    assert {"exclude": name} in offered(frame, group="group", items=spec)
    read(frame, group="group", items=spec, exclude=name).holds(scores, group)
    assert read(frame, group="group", items=[spec, name]).items[-1] == name


def test_items_may_all_be_named_score(read, frame, scores, group):
    frame = frame.rename(lambda name: name if name == "group" else f"{name}_score")
    read(frame, group="group", items="Q*").holds(scores, group)
