"""Finding the columns that the user names."""

import pytest

from difkit import InputError
from difkit.data.names import select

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


def test_a_range_with_a_hyphen_is_shown_its_colon(refusal, frame):
    assert "Q1:Q8" in refusal(frame, group="group", items="Q1-Q8")
