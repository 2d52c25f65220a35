"""Items that run against the rest."""

import numpy as np
import pytest

from support import as_frame, exam


@pytest.mark.parametrize("turned", [[], [0], [1, 4], [1, 3, 5, 7], [4, 5, 6, 7]])
def test_items_that_run_against_the_rest_are_named(turned, read):
    scores, group = exam(200, 8, categories=4)
    scores[:, turned] = 3 - scores[:, turned]
    blank = np.random.default_rng(1).random(scores.shape) < 0.05
    frame, names = as_frame(np.where(blank, np.nan, scores), group), [f"Q{j + 1}" for j in turned]
    assert (f"Scores on {', '.join(names)} fall" in read(frame, group="group").notes) == bool(turned)
    assert "--reverse" not in read(frame, group="group", reverse=names).notes


def test_unrelated_items_are_not_called_reversed(read):
    for seed in range(20):
        noise = np.random.default_rng(seed).integers(0, 5, (60, 10))
        assert "--reverse" not in read(noise, group=np.arange(60) % 2).notes
