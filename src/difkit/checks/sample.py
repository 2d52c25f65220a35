"""The examinees that the checks look at: all of them, or in large data a bounded number from start to end."""

import numpy as np

from difkit.arrays import Ints
from difkit.data.responses import BLANK, BankScore, Chunk, Responses

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 120_000, 600, 2_500
_BANK_TAKERS, _BANK_ITEMS = 200, 300
_GOLDEN = (5**0.5 - 1) / 2


def spread(n: int, most: int) -> Ints:
    """Return up to `most` of n places, ascending. Unlike every k-th place, they follow no rotation of booklets."""
    if n <= most:
        return np.arange(n)
    step = np.arange(most)
    edges = np.arange(most + 1) * n // most
    return edges[:-1] + (step * _GOLDEN % 1 * np.diff(edges)).astype(np.intp)


def sample(responses: Responses) -> Chunk:
    """Return the sampled examinees' scores, groups, booklets and outside scores."""
    most = min(max(_CELLS // len(responses.items), _FEWEST_ROWS), _MOST_ROWS)
    wanted, start, parts = spread(responses.n_examinees, most), 0, []
    for chunk in responses.chunks():
        first, last = wanted.searchsorted([start, start + len(chunk)])
        needed = Chunk(chunk.scores, chunk.groups, chunk.form, chunk.match)
        parts.append(needed if last - first == len(chunk) else needed.rows(wanted[first:last] - start))
        start += len(chunk)
    return Chunk.joined(parts)


def bank_sample(bank: BankScore, n_items: int) -> tuple[Ints, Chunk]:
    """Return some of a bank's items, and a chunk in which each column holds its own item's takers.

    `match` is then shaped like the scores, and there are no groups.
    """
    items = spread(n_items, _BANK_ITEMS)
    scores, match = np.full((_BANK_TAKERS, len(items)), BLANK, np.int8), np.zeros((_BANK_TAKERS, len(items)))
    for column, item in enumerate(items.tolist()):
        takers = bank.takers(item)
        assert takers.match is not None
        rows = spread(len(takers), _BANK_TAKERS)
        scores[: len(rows), column], match[: len(rows), column] = takers.scores[rows, 0], takers.match[rows]
    return items, Chunk(scores, np.empty((_BANK_TAKERS, 0), np.intp), match=match)
