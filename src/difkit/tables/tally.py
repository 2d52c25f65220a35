"""The pass over the examinees: for each group and anchor, how each item was answered in each matching cell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from difkit import progress
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import Chunk, Responses
from difkit.tables import sums
from difkit.tables.grid import Grid
from difkit.threads import in_threads

# Responses sorted at a time by one thread.
BLOCK_RESPONSES = 5_000_000
MOST_BLOCK_EXAMINEES = 100_000
# Fewer comparisons of a response with a category take less time than starting threads saves.
_WORTH_THREADS = 15_000_000

# A group's index in `Comparisons.column`, and an anchor as the bytes of its boolean mask.
Request = tuple[int, bytes]
Weigh = Callable[[Chunk], Floats]


class Tally(NamedTuple):
    """One group's counts, in its occupied cells. Layers are the weights; without any, one layer counts heads."""

    cells: Ints  # (slot,) sorted cell codes
    sizes: Array  # (slot, layer) examinees; only the first layer, if none counts heads
    counts: Array  # (slot, category, item, layer)


def tally(
    grid: Grid,
    grouping: int,
    requests: Sequence[Request],
    *,
    weigh: Weigh | None = None,
    heads: int | None = None,
    items: Ints | None = None,
    by_cluster: bool = False,
) -> list[Tally]:
    """Count in one pass over the examinees, and return a tally for each request.

    Only `items` are counted, if given; the score always comes from the whole anchor. With `by_cluster`, a
    cell's code is raised by the cluster's number times the grid's size.
    `heads` is the layer that counts examinees, if any.
    """
    responses = grid.responses
    clusters = responses.survey.clusters if by_cluster and responses.survey else 1
    span = clusters * grid.size
    most_key = len(requests) * span
    key_type = np.min_scalar_type(most_key) if most_key < 2**32 else np.dtype(np.int64)
    anchors = np.frombuffer(b"".join(anchor for _, anchor in requests), bool).reshape(len(requests), -1)
    one_anchor = len({anchor for _, anchor in requests}) == 1
    rounds = _rounds(requests, len(responses.groupings[grouping].labels))

    # Without blanks, the zeros are whoever is left. Only a count of heads says for sure that nobody is.
    categories = range(0 if responses.has_blanks or heads is None else 1, grid.categories)

    def count(chunk: Chunk, request: Ints) -> tuple[Array, ...]:
        leading = request.astype(key_type)
        if by_cluster and chunk.cluster is not None:
            leading = leading * clusters + chunk.cluster.astype(key_type)
        keys = grid.pack(chunk, anchors[0] if one_anchor else anchors.take(request, axis=0), leading)
        order, starts = sums.runs(keys)
        cells = keys[order[starts]].astype(np.int64)
        scores = chunk.scores if items is None else chunk.scores.take(items, axis=1)
        if weigh is None:
            counts = sums.count_categories(scores, order, starts, categories)
            return cells, sums.run_lengths(starts, len(chunk))[:, None], counts[..., None]
        weights = weigh(chunk)
        sizes = np.add.reduceat(weights[:, :sized].take(order, axis=0), starts)
        return cells, sizes, sums.weigh_categories(scores, order, starts, categories, weights)

    def count_block(block: Chunk) -> list[tuple[Array, ...]]:
        return [count(*picked) for picked in _pick(block, block.groups[:, grouping], rounds)]

    counted = len(responses.items) if items is None else len(items)
    layers = 1 if weigh is None else weigh(next(iter(responses.chunks())).rows(slice(0))).shape[1]
    sized = layers if heads is not None else 1
    none = np.zeros((0, len(categories), counted, layers), np.int32)
    most = min(MOST_BLOCK_EXAMINEES, max(256, BLOCK_RESPONSES // (len(responses.items) + 8 * (layers - 1))))
    if layers > sums.FEW_LAYERS:
        # Short blocks' tallies are slow to add up, so a block is filled with the groups that are wanted.
        responses = _only(responses, grouping, rounds[0] >= 0, items, most)
    each = in_threads if weigh or responses.n_examinees * counted * len(categories) > _WORTH_THREADS else map
    parts = chain.from_iterable(each(count_block, blocks(responses, most)))
    keys, sizes, counts = sums.add_up(parts) or (np.zeros(0, int), np.zeros((0, sized)), none)
    if categories.start:
        zeros = sizes[:, None, None].astype(counts.dtype) - np.einsum("skil->sil", counts)[:, None]
        if weigh:
            zeros = np.where(zeros[..., heads, None] > 0, np.abs(zeros), 0)
        counts = np.concatenate([zeros, counts], axis=1)
    edges = keys.searchsorted(np.arange(len(requests) + 1) * span).tolist()
    cells = keys % span
    return [Tally(cells[a:b], sizes[a:b], counts[a:b]) for a, b in pairwise(edges)]


def _rounds(requests: Sequence[Request], labels: int) -> Ints:
    """Return (round, label) -> request or -1. A group that is wanted under several anchors has several rounds."""
    wanted: list[list[int]] = [[] for _ in range(labels)]
    for request, (label, _) in enumerate(requests):
        for member in [label] if label < labels else set(range(labels)) - {label - labels}:
            wanted[member].append(request)
    # The extra column is where NO_GROUP, -1, lands.
    return np.array(list(zip_longest(*wanted, [], fillvalue=-1)), np.int32)


def _only(responses: Responses, grouping: int, groups: Bools, items: Ints | None, most: int) -> Responses:
    """Return those who are in these groups, and answered any of these items, about `most` to a chunk."""

    def chunks() -> Iterator[Chunk]:
        waiting: list[Chunk] = []
        for chunk in responses.chunks():
            wanted = groups[chunk.groups[:, grouping]]
            if items is not None and responses.has_blanks:
                wanted &= chunk.scores.take(items, axis=1).max(1) >= 0
            if not len(rows := wanted.nonzero()[0]):
                continue
            if waiting and sum(map(len, waiting)) + len(rows) > most:
                yield Chunk.joined(waiting)
                waiting = []
            # In a file that is sorted by group, no copy is needed.
            waiting.append(chunk.rows(slice(rows[0], rows[-1] + 1) if np.ptp(rows) < len(rows) else rows))
        if waiting:
            yield Chunk.joined(waiting)

    return replace(responses, chunks=chunks)


def _pick(block: Chunk, labels: Ints, rounds: Ints) -> Iterator[tuple[Chunk, Ints]]:
    """Yield the examinees of each round with their requests. Each round's groups are among the last one's."""
    for requests in rounds:
        request = requests.take(labels)
        if request.min() < 0:
            wanted = (request >= 0).nonzero()[0]
            if not len(wanted):
                return
            block, labels, request = block.rows(wanted), labels[wanted], request[wanted]
        yield block, request


def blocks(responses: Responses, most: int) -> Iterator[Chunk]:
    """Yield the examinees, at most so many at a time."""
    done = 0
    for chunk in responses.chunks():
        for start in range(0, len(chunk), most):
            yield chunk if len(chunk) <= most else chunk.rows(slice(start, start + most))
        done += len(chunk)
        progress.advance("Counting", done, responses.n_examinees)
