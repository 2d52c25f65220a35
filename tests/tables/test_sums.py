"""Counting by key, against adding up one examinee at a time."""

import numpy as np
import pytest

from difkit.tables import sums


@pytest.mark.parametrize(
    ("codes", "counted"), [((0, 2), range(1, 2)), ((0, 4), range(1, 4)), ((-1, 2), range(2))]
)
def test_runs_of_any_length_are_counted_and_weighed(codes, counted, monkeypatch):
    monkeypatch.setattr(sums, "_COUNTED_CELLS", 5_000)
    monkeypatch.setattr(sums, "_WEIGHED_CELLS", 5_000)
    rng, lengths = np.random.default_rng(0), [1, 255, 3, 256, 510, 1, 511, 40, 1300, 254]
    keys = rng.permutation(np.arange(len(lengths), dtype=np.uint8).repeat(lengths))
    scores, weights = rng.integers(*codes, (len(keys), 7), np.int8), rng.random((len(keys), 3))
    scores[:, 0] = 1
    marks, members = scores[:, None] == np.array(counted)[:, None], np.eye(len(lengths))[keys]
    runs = sums.runs(keys)
    counts = sums.count_categories(scores, *runs, counted)
    np.testing.assert_array_equal(counts, np.einsum("er,eci->rci", members, marks))
    weighed = sums.weigh_categories(scores, *runs, counted, weights)
    np.testing.assert_allclose(weighed, np.einsum("er,eci,ew->rciw", members, marks, weights), rtol=1e-12)
