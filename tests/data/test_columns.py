"""Which columns are items, and who belongs to which group."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from difkit import InputError
from difkit.data import input_paths, split_columns
from difkit.data.formats.files import read_cells
from difkit.data.names import select
from difkit.data.values import factorize
from difkit.settings.reading import ReadSettings

from support import as_frame

NAMES = ["Q1", "Q2", "Q10", "a,b", "x:y", "t[1]", "quota", "Item 7"]


@pytest.mark.parametrize(
    ("spec", "picked"),
    [
        (["Q2, Q1"], [0, 1]),
        (["Q*"], [0, 1, 2]),
        (["ITEM*"], [7]),
        (["q2 : q10", "QUOTA"], [1, 2, 6]),
        (["a,b", "x:y", "t[1]"], [3, 4, 5]),
        (["x:y:t[1]"], [4, 5]),
        ([" item  7 "], [7]),
    ],
)
def test_specs(spec, picked):
    assert select(spec, NAMES, "items") == picked


@pytest.mark.parametrize(
    ("spec", "cause"), [("qouta", "Did you mean 'quota'"), ("Q1:Q99", "'Q99'"), ("Z*", "no column")]
)
def test_a_spec_that_picks_nothing_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        select([spec], NAMES, "items")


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
def test_any_other_odd_column_stops_the_run(name, values, read, refusal, frame, scores, group):
    frame = frame.with_columns(pl.Series(name, values))
    assert f"--exclude {name}" in refusal(frame, group="group")
    read(frame, group="group", exclude=name).holds(scores, group)
    read(frame, group="group", items="Q1:Q12").holds(scores, group)


def test_the_option_to_paste_names_every_odd_column_and_the_earlier_ones(refusal, frame):
    frame = frame.with_columns(a=pl.col("Q1"), major=pl.col("Q2"), total=pl.sum_horizontal(pl.col(pl.Int64)))
    assert "--exclude a,major,total." in refusal(frame, group="group", exclude="a")


def test_an_odd_column_that_is_empty_in_the_head_is_still_caught(small_blocks, refusal, save, frame):
    late = pl.Series("retake", [None] * 100 + [0, 1] * 10)
    assert "--exclude retake" in refusal(save(frame.with_columns(late)), group="group")


def test_without_a_group_words_are_skipped(read, frame, scores):
    found = read(frame)
    np.testing.assert_array_equal(found.scores, scores)
    assert found.groups.shape == (120, 0)
    assert "group" in found.notes


def test_an_empty_column_is_skipped_with_a_note(read, frame, scores, group):
    found = read(frame.insert_column(3, pl.Series("Q0", [None] * 120)), group="group", missing="wrong")
    found.holds(scores, group)
    assert "empty: Q0" in found.notes


def test_duplicate_names_are_refused(refusal, save, frame):
    assert "'Q2'" in refusal(save(frame.write_csv().replace("Q3", "Q2 ")), group="group")


def test_spellings_of_a_label_are_one_group(read, scores, group):
    spelled = group.astype("U9")
    spelled[[3, 4, 5, 70, 71, 72]] = ["REF", " Ref ", "ref.", "", "NA", "."]
    found = read(scores, group=spelled)
    found.holds(scores, np.where(np.isin(np.arange(120), [70, 71, 72]), "", group))
    assert (found.groupings[0].sizes, found.groupings[0].unlabelled) == ((57, 60), 3)


def test_na_is_a_label_when_it_is_named(read, scores, group):
    group = np.where(group == "foc", "NA", "EU")
    read(scores, group=group, focal="NA").holds(scores, group)


@pytest.mark.parametrize(
    "wrap", [np.array, list, pd.Series, pl.Series, lambda values: pl.Series(values).fill_nan(None)]
)
def test_numeric_labels(wrap, read, scores):
    found = read(scores, group=wrap(np.tile([10.0, 2.0, 2.0, np.nan], 30)), reference=10.0)
    assert found.labels() == ["10", "2", "2", ""] * 30
    assert (found.groupings[0].labels, found.groupings[0].reference) == (("2", "10"), 1)


@pytest.mark.parametrize("groups", [2, 3, 50, 400])
@pytest.mark.parametrize("kind", ["U", "S", "O", "i", "f", "polars"])
def test_labels_that_the_sample_misses_are_found(groups, kind):
    numbers = np.random.default_rng(0).integers(groups, size=9_000)
    numbers[[1, 4_444]] = 1_000, 1_001
    texts = np.char.add("group ", numbers.astype(str))
    column = pl.Series(texts) if kind == "polars" else (numbers if kind in "if" else texts).astype(kind)
    for values in (column, column[5_000:]):
        distinct, codes = factorize(values)
        assert [distinct[code] for code in codes] == list(values)


def test_the_reference_is_the_largest_group_and_then_the_first(read, scores):
    def chosen(labels, **options):
        grouping = read(scores, group=labels, **options).groupings[0]
        return grouping.labels[grouping.reference], [grouping.labels[i] for i in grouping.focal]

    assert chosen(["c", "b", "c", "a"] * 30) == ("c", ["a", "b"])
    assert chosen(["c", "B", "d"] * 40) == ("B", ["c", "d"])
    assert chosen(["c", "b", "c", "a"] * 30, focal="C") == ("a", ["c"])
    assert chosen(["c", "b", "d", "a"] * 30, reference="d", focal="a,b") == ("d", ["a", "b"])


def test_references_for_several_groupings(read, scores, group):
    frame = as_frame(scores, group, old=[0, 0, 1] * 40, rural=[0, 1] * 60)

    def references(**options):
        return [
            g.labels[g.reference] for g in read(frame, group=["old", "rural", "group"], **options).groupings
        ]

    assert references(reference=[1, 0, "ref"]) == ["1", "0", "ref"]
    assert references(reference=1) == ["1", "1", "foc"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "gruop"}, "Did you mean 'group'"),
        ({"group": "group", "reference": "reff"}, "Did you mean 'ref'"),
        ({"group": "group", "reference": "ref", "focal": "ref"}, "not also a focal"),
        ({"group": "group", "form": "group"}, "both name"),
        ({"group": ["a"] * 120}, "only one group"),
        ({"group": np.linspace(18, 80, 120)}, "looks continuous"),
        ({"group": np.random.default_rng(0).poisson(40, 120)}, "looks continuous"),
        ({"group": np.array([f"S{i}" for i in range(120)])}, "like an identifier"),
        ({"group": np.arange(119) % 2}, "119 values, but the data have 120 rows"),
        ({"group": np.arange(121) % 2}, "121 values, but the data have 120 rows"),
    ],
)
def test_groups_that_cannot_be_compared(options, cause, refusal, frame):
    assert cause in refusal(frame, items="Q*", **options)


def test_too_many_groups(refusal):
    assert "limit is 1,000" in refusal(np.eye(2, dtype=int)[np.arange(4004) % 2], group=np.arange(4004) // 4)


def test_a_series_in_another_order_is_refused(read, refusal, scores, group):
    data = pd.DataFrame(scores).assign(sex=group)
    read(data, group=data["sex"]).holds(scores, group)
    assert "index" in refusal(data.sort_values(0), group=data["sex"])


def test_arrays_are_taken_out_of_keywords():
    labels, replicates = np.array([0, 1, 1]), np.ones((3, 2))
    given = {
        "group": ["sex", labels],
        "weights": pl.Series("w", labels),
        "replicate_weights": replicates,
        "form": "f",
    }
    options, columns = split_columns(given | {"key": {"Q1": "A"}})
    settings = ReadSettings.parse(options)
    assert (settings.group, settings.weights, settings.form) == (("sex", "group2"), "w", "f")
    assert set(columns) == {"group2", "w", settings.key, *settings.replicate_weights}
    assert input_paths(labels, settings) == []


def test_every_file_that_is_read_is_listed(save, tmp_path):
    paths = [save("", name) for name in ("a1.csv", "a2.csv", "key.csv")]
    assert input_paths(tmp_path / "a*.csv", ReadSettings(key=paths[2])) == paths
    assert input_paths("-", ReadSettings(key="KEY")) == []


def test_a_small_file_with_a_title_and_decimal_commas_is_split_at_its_semicolons(save):
    rows = read_cells(save("Parameters\n\nitem;a;b\nQ1; 1,5 ;\nQ2;0,8;-1\n".encode("utf-16")), None)
    assert rows[2:] == [["item", "a", "b"], ["Q1", " 1,5 ", ""], ["Q2", "0,8", "-1"]]


def test_labels_that_are_equal_only_as_fractions_stay_apart(read, scores):
    assert read(scores, group=["1.1", "1.10", "1", "1.0"] * 30).labels() == ["1.1", "1.10", "1", "1"] * 30
