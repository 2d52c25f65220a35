"""A bank's items are fitted many at a time, and must come out as they do alone."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.tables import bank, matching


def uneven_bank(decimals):
    """Items with 0 to 400 takers in three groups. Every fourth is ordered, and one group always passes item 1."""
    rng, people, items = np.random.default_rng(3), 900, 24
    ability, group = (
        rng.normal(size=people),
        rng.choice(["a", "b", "c", None], people, p=[0.5, 0.3, 0.18, 0.02]),
    )
    share = np.r_[np.full(items - 4, 0.3) + rng.random(items - 4) / 8, 0.1, 0.05, 0.02, 0.004]
    person, item = (rng.random((people, items)) < share).nonzero()
    trait = ability[person] + rng.logistic(size=len(item)) - (item == 2) * (group[person] == "b")
    score = (trait > 0) * 1 + (item % 4 == 0) * (trait > 1.5)
    score[(item == 1) & (group[person] == "c")] = 1
    theta = (2 * ability[person]).round(decimals)
    return pl.DataFrame(
        {"id": person, "item": item, "score": score, "g": group[person].tolist(), "theta": theta}
    )


@pytest.mark.parametrize(("decimals", "pooled"), [(0, False), (3, False), (1, True)])
def test_items_together_equal_items_alone(monkeypatch, decimals, pooled):
    data, tables, table = uneven_bank(decimals), [], bank.BankPart.table
    options = {"long": "id,item,score", "group": "g", "match": "theta", "methods": "std,eb", "pooled": pooled}
    monkeypatch.setattr(bank.BankPart, "table", lambda part: tables.append(len(part.rows)) or table(part))
    together = difkit.analyze(data, items="*", **options)
    assert max(tables) > 5
    assert {"ok", "separated", "too_few"} <= set(together.items["status"])

    tables.clear()
    monkeypatch.setattr(matching, "MOST_TAKERS", 0)
    alone = difkit.analyze(data, items="*", **options)
    assert not tables
    for name in ("items", "curves", "steps"):
        assert_frame_equal(getattr(together, name), getattr(alone, name), rel_tol=1e-6, abs_tol=1e-6)
