"""One pass over the examinees that adds up sums for each group, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from difkit import progress
from difkit.arrays import Array, Floats, Ints
from difkit.data.responses import Chunk, Responses
from difkit.threads import in_threads

Sums = dict[str, Array]

# A slab is one thread's job. A block of it fits the processor's cache, even as floats.
SLAB_CELLS, BLOCK_CELLS, FEWEST_ROWS = 2**22, 2**17, 64


class Subgroup(NamedTuple):
    """The examinees with one label in one grouping, as indices."""

    grouping: int
    label: int


EVERYONE = Subgroup(-1, -1)


def compared(responses: Responses) -> list[Subgroup]:
    """Return each grouping's reference group and then its focal groups."""
    return [
        Subgroup(index, label)
        for index, grouping in enumerate(responses.groupings)
        for label in (grouping.reference, *grouping.focal)
    ]


def weights(chunk: Chunk) -> Floats:
    """Return the sampling weights, or ones."""
    return np.ones(len(chunk)) if chunk.weight is None else chunk.weight


def form_codes(chunk: Chunk) -> Ints:
    """Return each examinee's booklet, or zeros."""
    return np.zeros(len(chunk), np.intp) if chunk.form is None else chunk.form.astype(np.intp)


def slabs(responses: Responses, task: str) -> Iterator[Chunk]:
    """Yield all examinees, a few million responses at a time, and report the progress of `task`."""
    done = 0
    for chunk in responses.chunks():
        for slab in _pieces(chunk, SLAB_CELLS):
            yield slab
            progress.advance(task, done := done + len(slab), responses.n_examinees)


def add_up(
    responses: Responses, subgroups: Sequence[Subgroup], work: Callable[[Subgroup, Chunk], Sums], task: str
) -> dict[Subgroup, Sums]:
    """Return, for each subgroup that has examinees, what `work` gives for blocks of them, added up."""

    def add_slab(slab: Chunk) -> dict[Subgroup, Sums]:
        found: dict[Subgroup, Sums] = {}
        for subgroup, members in _members(slab, subgroups):
            for block in _pieces(members, BLOCK_CELLS):
                _add(found, subgroup, work(subgroup, block))
        return found

    totals: dict[Subgroup, Sums] = {}
    for found in in_threads(add_slab, slabs(responses, task)):
        for subgroup, sums in found.items():
            _add(totals, subgroup, sums)
    return {subgroup: totals[subgroup] for subgroup in subgroups if subgroup in totals}


def _pieces(chunk: Chunk, cells: int) -> Iterator[Chunk]:
    rows = max(FEWEST_ROWS, cells // max(1, chunk.scores.shape[1]))
    return (chunk.rows(slice(start, start + rows)) for start in range(0, len(chunk), rows))


def _members(slab: Chunk, subgroups: Sequence[Subgroup]) -> Iterator[tuple[Subgroup, Chunk]]:
    orders = [np.argsort(labels, kind="stable") for labels in slab.groups.T]
    labels = [column[order].astype(np.intp) for column, order in zip(slab.groups.T, orders, strict=True)]
    for subgroup in subgroups:
        if subgroup == EVERYONE:
            yield subgroup, slab
            continue
        start, stop = labels[subgroup.grouping].searchsorted([subgroup.label, subgroup.label + 1])
        if stop > start:
            yield subgroup, slab.rows(orders[subgroup.grouping][start:stop])


def _add(totals: dict[Subgroup, Sums], subgroup: Subgroup, sums: Sums) -> None:
    known = totals.get(subgroup)
    totals[subgroup] = sums if known is None else {name: known[name] + sums[name] for name in sums}
