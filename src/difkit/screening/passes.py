"""One pass over the examinees that adds up sums for each group, for what count tables cannot give.

With blanks, an item's correlation and a prorated total depend on which items each examinee answered.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from difkit.arrays import Array, Ints
from difkit.data.responses import Chunk, Responses
from difkit.tables.sums import runs
from difkit.tables.tally import blocks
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


def form_codes(chunk: Chunk) -> Ints:
    """Return each examinee's booklet, or zeros."""
    return np.zeros(len(chunk), np.intp) if chunk.form is None else chunk.form.astype(np.intp)


def slabs(responses: Responses) -> Iterator[Chunk]:
    """Yield all examinees, a few million responses at a time."""
    return blocks(responses, _rows(SLAB_CELLS, responses))


def add_up(
    responses: Responses, subgroups: Sequence[Subgroup], work: Callable[[Subgroup, Chunk], Sums]
) -> dict[Subgroup, Sums]:
    """Return, for each subgroup that has examinees, what `work` gives for blocks of them, added up."""
    rows, wanted = _rows(BLOCK_CELLS, responses), set(subgroups)

    def add_slab(slab: Chunk) -> Iterable[tuple[Subgroup, Sums]]:
        return _total(
            (subgroup, work(subgroup, members.rows(slice(start, start + rows))))
            for subgroup, members in _members(slab, wanted)
            for start in range(0, len(members), rows)
        ).items()

    totals = _total(chain.from_iterable(in_threads(add_slab, slabs(responses))))
    return {subgroup: totals[subgroup] for subgroup in subgroups if subgroup in totals}


def _rows(cells: int, responses: Responses) -> int:
    return max(FEWEST_ROWS, cells // max(1, len(responses.items)))


def _members(slab: Chunk, wanted: set[Subgroup]) -> Iterator[tuple[Subgroup, Chunk]]:
    if EVERYONE in wanted:
        yield EVERYONE, slab
    for grouping in {subgroup.grouping for subgroup in wanted - {EVERYONE}}:
        labels = slab.groups[:, grouping]
        order, starts = runs(labels)
        for rows in np.split(order, starts[1:]):
            if (subgroup := Subgroup(grouping, int(labels[rows[0]]))) in wanted:
                yield subgroup, slab.rows(rows)


def _total(parts: Iterable[tuple[Subgroup, Sums]]) -> dict[Subgroup, Sums]:
    totals: dict[Subgroup, Sums] = {}
    for subgroup, sums in parts:
        known = totals.get(subgroup)
        totals[subgroup] = sums if known is None else {name: known[name] + sums[name] for name in sums}
    return totals
