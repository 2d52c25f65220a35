"""Who belongs to which group."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from support import as_frame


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


def test_labels_that_are_equal_only_as_fractions_stay_apart(read, scores):
    assert read(scores, group=["1.1", "1.10", "1", "1.0"] * 30).labels() == ["1.1", "1.10", "1", "1"] * 30
