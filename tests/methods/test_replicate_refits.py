"""The shortcuts under replicate weights change no result."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.analysis import engine, stage
from difkit.methods.fitting import replicates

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
