"""Data with a row for each response."""

import numpy as np
import polars as pl
import pytest

from support import as_frame

FORM = np.tile(["A", "B"], 60)

LONG = {"long": "id,item,value", "group": "group"}


def as_long(scores, group, **columns):
    wide = as_frame(scores, group, **columns).with_row_index("id")
    return wide.unpivot(index=["id", "group", *columns], variable_name="item").sort("id", maintain_order=True)


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_long_data_equal_wide_data(missing, small_blocks, read, save, booklets, group):
    options = {"form": "form", "weights": "w", "missing": missing, "exclude": "Q5", "reverse": "Q6"}
    columns = {"form": FORM, "w": np.arange(120.0)}
    wide = read(as_frame(booklets, group, **columns), group="group", **options)
    found = read(save(as_long(booklets, group, **columns).drop_nulls()), **LONG, **options)
    found.holds(wide.scores, wide.labels())
    assert (found.items, found.left_out, found.weight.tolist()) == (
        wide.items,
        wide.left_out,
        wide.weight.tolist(),
    )


def test_a_group_may_stand_on_one_row_only(read, scores, group):
    rows = as_long(scores, group).with_columns(pl.when(pl.col("item") == "Q4").then("group"))
    read(rows, **LONG).holds(scores, group)


def test_long_raw_answers(read, gappy, group):
    key = {f"Q{j + 1}": 1 + j % 2 for j in range(12)}
    answers = np.where(gappy == 1, list(key.values()), gappy + 3)
    found = read(as_long(answers, group), keep_answers=True, key=key, **LONG)
    found.holds(np.nan_to_num(gappy), group)
    assert found.options[:2] == (("1", "3"), ("2", "3"))


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_an_item_bank_stays_sparse(missing, monkeypatch, read, gappy, group):
    monkeypatch.setattr("difkit.data.long._DENSE_CELLS", 300)
    met = (np.arange(120)[:, None] + np.arange(12)) % 12 < 4
    theta = np.where(np.arange(120) == 7, np.nan, np.linspace(-2, 2, 120))
    rows = as_long(np.where(met, gappy, 9), group, theta=theta).filter(pl.col("value").ne_missing(9))
    found = read(rows, match="theta", missing=missing, **LONG)
    kept = ~np.isnan(theta) & ~((np.isnan(gappy) & met).any(axis=1) & (missing == "drop"))
    expected = np.where(met, np.nan_to_num(gappy) if missing == "wrong" else gappy, np.nan)[kept]
    found.holds(expected, group[kept])
    assert max(map(len, found.chunks)) == 25
    answered, one = ~np.isnan(expected[:, 4]), found.responses.select(np.array([4])).matched_on.takers(0)
    np.testing.assert_array_equal(one.scores, expected[answered, 4:5])
    np.testing.assert_array_equal(one.match, theta[kept][answered])
    np.testing.assert_array_equal(one.groups, found.groups[answered])


def test_faults_in_long_data(offered, refusal, scores, group):
    rows = as_long(scores, group)

    def changed(column, value):
        copy = rows.clone()
        copy[25, column] = value
        return refusal(copy, **LONG)

    assert "--long" in refusal(rows, group="group")
    assert offered(rows, group="group") == []
    assert "three columns" in refusal(rows, long="id,item")
    assert "second response to 'Q1' in row 26" in changed("item", "Q1")
    assert "Examinee '2' has more than one value of 'group'" in changed("group", "foc")
    assert "'id' is blank in row 26" in changed("id", None)
    assert "'item' is blank in row 26" in changed("item", None)
    assert "'Q2' holds 9 in row 26" in changed("value", 9)
    assert "'Q2' holds '-3' in row 26" in changed("value", -3)
