"""The distinct values of a column."""

import numpy as np
import polars as pl
import pytest

from difkit.data.values import factorize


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
