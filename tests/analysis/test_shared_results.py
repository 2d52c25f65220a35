"""Real data against results from base R, fitted person by person."""

import numpy as np
import polars as pl
import pytest

import difkit

from support import SHARED, needs_shared

pytestmark = needs_shared

OPTIONS = {
    "hci": {"items": "Item*"},
    "verbal": {"items": "S*", "group": "Gender"},
    "booklets": {"form": "booklet"},
}
RULES = {"none": {"purify": "none"}, "effect": {}, "significance": {"purify_on": "significance"}}


@pytest.mark.parametrize("path", sorted((SHARED / "expected").glob("*.csv")), ids=lambda path: path.stem)
def test_matches_r(path):
    name, rule = path.stem.split(".")
    data = next(p for folder in ("data", "awkward") if (p := SHARED / folder / f"{name}.csv").exists())
    options = {"group": "gender", "reference": "male", **OPTIONS.get(name, {}), **RULES[rule]}
    found, expected = difkit.analyze(data, **options).items, pl.read_csv(path)

    assert set(found["status"]) == {"ok"}
    for column in expected:
        if column.dtype == pl.Float64:
            error = np.abs(found[column.name].to_numpy() - column.to_numpy())
            assert (error <= 1e-6 * np.maximum(1, column.abs().to_numpy())).all(), column.name
        else:
            assert found[column.name].to_list() == column.to_list(), column.name
