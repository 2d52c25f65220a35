"""The shortcuts under replicate weights change no result."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.analysis import engine, stage
from difkit.methods.fitting import replicates
from difkit.tables import counter, tally

from support import exam


@pytest.mark.parametrize(("categories", "harder"), [(2, []), (2, [1.2, 0.5]), (3, [1.2])])
def test_the_shortcuts_equal_refitting_everything_by_newtons_method(categories, harder, monkeypatch):
    (scores, group), rng = exam(900, 8, harder=harder, categories=categories), np.random.default_rng(0)
    weight = rng.uniform(1, 3, len(group))
    fay = weight[:, None] * rng.choice([0.5, 1.5], (40, 20))[rng.integers(40, size=len(group))]
    options = {"group": group, "weights": weight, "replicate_weights": fay, "replicate_method": "fay"}
    quick = difkit.analyze(scores, **options)
    assert quick.purification.filter(method="lr")["stages"].item() == 1 + bool(harder)

    monkeypatch.setattr(replicates, "SMALL_DECREMENT", 0)
    for module in (engine, stage):
        monkeypatch.setattr(module, "skips_work", lambda method, *_: bool(method.from_responses))
    assert_frame_equal(quick.items, difkit.analyze(scores, **options).items, rel_tol=1e-5, abs_tol=1e-9)


@pytest.mark.parametrize("ordered", [False, True], ids=["shuffled", "sorted"])
def test_tallies_of_a_few_items_and_examinees_at_a_time_give_the_same(ordered, monkeypatch):
    (scores, _), rng = exam(900, 8, harder=[1.0]), np.random.default_rng(0)
    group, weight = rng.integers(3, size=1800), rng.uniform(1, 3, 1800)
    fay = weight[:, None] * rng.choice([0.5, 1.5], (40, 20))[rng.integers(40, size=1800)]
    scores = np.where(rng.random(scores.shape) < 0.1, np.nan, scores)
    options = {"weights": weight, "replicate_weights": fay, "replicate_method": "fay"}
    options["group"] = np.sort(group) if ordered else group
    at_once = difkit.analyze(scores, **options)

    monkeypatch.setattr(counter, "MOST_DESIGN_COUNTS", 0)
    monkeypatch.setattr(tally, "BLOCK_RESPONSES", 0)
    in_parts = difkit.analyze(scores, **options)
    for table in ("items", "omnibus"):
        assert_frame_equal(getattr(at_once, table), getattr(in_parts, table), rel_tol=1e-6)
