"""People's answers as rows of 0/1 indicators, sparse where each took few of the items."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.responses import BLANK
from difkit.irt.groups import Scores

# Answers in a block, so that its posteriors stay in the processor's cache.
_BLOCK_ANSWERS = 100_000
# Below this share of ones, a sparse product is the quicker.
_DENSE_SHARE = 0.05


class Block(NamedTuple):
    """Some people of one group."""

    group: int
    # Their places among those who were given.
    rows: Ints
    # (person, item x category), as a NumPy or a SciPy sparse array.
    chosen: Any
    weight: Floats


def in_blocks(scores: Scores, group: Ints, weight: Floats, categories: int) -> Iterator[Block]:
    """Yield the people of these scores, shaped (person, item), group by group."""
    answers = max(int(np.count_nonzero(scores != BLANK)), 1)
    step = max(256, _BLOCK_ANSWERS * len(scores) // answers)
    indicators = _dense if answers > _DENSE_SHARE * categories * scores.size else _sparse
    for label in np.unique(group).tolist():
        members = np.flatnonzero(group == label)
        for rows in np.split(members, range(step, len(members), step)):
            yield Block(label, rows, indicators(scores[rows], categories), weight[rows])


def _dense(scores: Scores, categories: int) -> Any:
    # A blank, -1, picks the last row, which is all zeros.
    rows = np.eye(categories + 1, categories, dtype=np.float32)
    return rows.take(scores, axis=0).reshape(len(scores), -1)


def _sparse(scores: Scores, categories: int) -> Any:
    from scipy import sparse

    given = np.flatnonzero(scores != BLANK)
    person, item = np.divmod(given, scores.shape[1])
    columns = (item * categories + scores.take(given)).astype(np.int32)
    starts = person.searchsorted(np.arange(len(scores) + 1)).astype(np.int32)
    shape = len(scores), scores.shape[1] * categories
    return sparse.csr_array((np.ones(len(given), np.float32), columns, starts), shape)
