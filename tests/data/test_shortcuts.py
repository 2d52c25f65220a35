"""The quick ways with columns of 0s and 1s give what the general ones give."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from difkit.data.formats.memory import read_memory
from difkit.data.spool import Spool

from support import as_frame, exam


@pytest.mark.parametrize(("items", "categories"), [(3, 2), (16, 2), (21, 2), (9, 3)])
def test_long_columns(read, items, categories):
    scores, group = exam(5301, items, categories=categories)
    read(as_frame(scores, group), group="group").holds(scores, group)


def test_spooled_parts_come_back_whole(monkeypatch):
    monkeypatch.setattr("difkit.data.spool.MEMORY_BYTES", 0)
    scores, spool = exam(7, 5)[0], Spool(bounded=True)
    part = {
        "bits": scores,
        "blanks": scores - 1,
        "twos": 2 * scores,
        "real": 1.0 * scores,
        "none": scores[:0],
    }
    spool.add(part)
    (back,) = spool
    for name, array in part.items():
        assert_array_equal(back[name], array, strict=True)


def test_profiles_counted_together():
    scores, group = exam(300, 20)
    scores = np.where(np.random.default_rng(0).random(scores.shape) < 0.05, np.nan, scores)
    frame = as_frame(
        scores, group, ones=np.ones(600), half=scores[:, 0] / 2, truth=group == "ref", id=range(600)
    )
    head = read_memory(frame.with_columns(pl.col("Q2") * 2)).head
    for column, seen in head.profiles(range(frame.width)).items():
        assert {**seen, "": 0} == {**head.profile(column), "": 0}
