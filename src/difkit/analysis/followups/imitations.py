"""Data sets like one comparison's, but without DIF, in batches that the methods analyse together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from difkit.analysis.followups.enlarged import EnlargingCounter
from difkit.data.responses import Chunk, Comparisons, Grouping
from difkit.irt.fit import LatentFit
from difkit.irt.generate import random_stream
from difkit.irt.imitation import Imitation

# A larger group is imitated by a random part of this size, copied as often as it takes.
_MOST_COPIED = 20_000
# Responses in a batch. One data set larger than this is drawn afresh, from the same streams, for each pass.
_BATCH_RESPONSES = 1 << 24
# Bounds the count tables and results of small data sets.
_BATCH_ITEMS = 4000
# Replications times items that share one mean table. They hold this many times the real examinees, so that the
# mean's error is a quarter of a real table's.
_POOL_ITEMS, _POOL_SIZES = 8000, 16


@dataclass(frozen=True)
class Imitations:
    """The two groups of one comparison, ready to be drawn again and again."""

    comparison: Comparisons
    seed: int
    # For the reference and then the focal group: its size, the real examinees copied, and their imitation.
    sizes: tuple[int, ...]
    copied: tuple[Chunk, ...]
    groups: tuple[Imitation, ...]

    @classmethod
    def of(cls, comparison: Comparisons, fits: Sequence[LatentFit], seed: int) -> Self:
        sizes = tuple(comparison.column.sizes[label] for label in comparison.pairs[0])
        copied = tuple(_copied(comparison, side, sizes[side], seed) for side in range(2))
        groups = tuple(
            Imitation.of(fits, real.scores, bool(side), random_stream(seed))
            for side, real in enumerate(copied)
        )
        return cls(comparison, seed, sizes, copied, groups)

    def batches(self, replications: range) -> Iterator[Comparisons]:
        """Yield the replications as comparisons. Each has its own random streams, so batching changes nothing."""
        items = len(self.comparison.responses.items)
        fitting = _BATCH_RESPONSES // (sum(self.sizes) * items)
        together = max(1, min(fitting, _BATCH_ITEMS // items))
        for start in range(0, len(replications), together):
            yield self._batch(replications[start : start + together], kept=fitting > 0)

    def pools(self, replications: int) -> Iterator[range]:
        """Yield the replications in equal runs, each as long as `enlarged` can hold."""
        runs = min(math.ceil(replications * len(self.comparison.responses.items) / _POOL_ITEMS), replications)
        return (range(replications * run // runs, replications * (run + 1) // runs) for run in range(runs))

    def enlarged(self, pool: range) -> EnlargingCounter | None:
        """Return a counter that makes these replications from smaller groups, if that saves half of the work."""
        sizes = tuple(min(size, max(_MOST_COPIED, _POOL_SIZES * size // len(pool))) for size in self.sizes)
        if 2 * sum(sizes) > sum(self.sizes) or self.comparison.responses.matched_on.estimated:
            return None
        batch = replace(self, sizes=sizes)._batch(pool, kept=False)
        return EnlargingCounter(batch, np.divide(self.sizes, sizes).tolist())

    def _batch(self, replications: range, kept: bool) -> Comparisons:
        grouping = Grouping.of_replications(self.sizes, len(replications))
        drawn = partial(self._chunks, replications)
        responses = replace(
            self.comparison.responses,
            groupings=(grouping,),
            n_examinees=sum(grouping.sizes),
            chunks=[Chunk.joined(list(drawn()))].copy if kept else drawn,
        )
        return Comparisons(responses, np.arange(len(grouping.labels)).reshape(-1, 2))

    def _chunks(self, replications: range) -> Iterator[Chunk]:
        for label in range(2 * len(replications)):
            place, side = divmod(label, 2)
            real, rng = self.copied[side], random_stream(self.seed, side, replications[place])
            for start in range(0, self.sizes[side], len(real)):
                examinees = min(len(real), self.sizes[side] - start)
                form = None if real.form is None else real.form[:examinees]
                labels = np.full((examinees, 1), label, np.int32)
                yield Chunk(self.groups[side].draw(examinees, rng), labels, form)


def _copied(comparison: Comparisons, side: int, size: int, seed: int) -> Chunk:
    """Return the group's examinees, or a random part of them, in random order."""
    rng, label = random_stream(seed, side), comparison.pairs[0, side]
    parts = []
    for chunk in comparison.responses.chunks():
        chance = (chunk.groups[:, comparison.grouping] == label) * _MOST_COPIED / size
        parts.append(Chunk(chunk.scores, chunk.groups, chunk.form).sampled(chance, rng))
    real = Chunk.joined(parts)
    return real.rows(rng.permutation(len(real)))
