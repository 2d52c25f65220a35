"""The examinees in blocks, each with their basis and, for every item, the score that they are matched on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from difkit.analysis.covariates.basis import Basis
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import Chunk, Responses
from difkit.tables.tally import blocks
from difkit.threads import in_threads

Found = TypeVar("Found")

# Responses in a block: few enough to stay in cache.
BLOCK_CELLS = 100_000
# A subsample has about this many examinees, and at least this many of each label that has them.
SUBSAMPLE, OF_EACH_LABEL = 30_000, 3_000


class Block(NamedTuple):
    """Some examinees, and some items. Arrays are (row, person), or broadcast to that."""

    chunk: Chunk
    # (term, person)
    basis: Floats
    # With 0 for a blank.
    scores: Array
    # Whether the person answered the item and has a score to be matched on; and if so their weight.
    counts: Bools
    weight: Floats
    # The anchor's score without the item, prorated over blanks, and the share answered. Or the outside score.
    x: Floats
    answered: Floats


def added(found: Iterator[list[Array]]) -> list[Array]:
    sums = next(found)
    for more in found:
        sums = [so_far + values for so_far, values in zip(sums, more, strict=True)]
    return sums


@dataclass(frozen=True)
class People:
    """Examinees that can be read any number of times."""

    responses: Responses
    basis: Basis
    # (item,) The items that form the matching score.
    anchor: Bools
    # Weights are divided by this, so that they add up to the number of examinees.
    mean_weight: float

    @classmethod
    def of(cls, responses: Responses, basis: Basis, anchor: Bools) -> Self:
        sums = [(chunk.weight.sum(), len(chunk)) for chunk in responses.chunks() if chunk.weight is not None]
        mean_weight = float(np.divide(*np.sum(sums, axis=0))) if sums else 1.0
        return cls(responses, basis, anchor, mean_weight)

    def each(self, work: Callable[[Block], Found], items: Ints, layers: int = 1) -> Iterator[Found]:
        """Yield `work` on each block. It holds arrays of about `layers` times a block's size."""
        size = max(BLOCK_CELLS // (len(items) * layers), 64)

        def quietly(chunk: Chunk) -> Found:
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return work(self._block(chunk, items))

        return in_threads(quietly, blocks(self.responses, size))

    def total(self, work: Callable[[Block], list[Array]], items: Ints, layers: int = 1) -> list[Array]:
        """Return the sums over the blocks of what `work` returns."""
        return added(self.each(work, items, layers))

    @cached_property
    def subsample(self) -> Self:
        """A weighted sample for starting values and averages, if there are very many examinees. Otherwise all."""
        responses, rng = self.responses, np.random.default_rng(0)
        if responses.n_examinees < 2 * SUBSAMPLE:
            return self
        chunks = []
        for chunk in responses.chunks():
            chance = np.full(len(chunk), SUBSAMPLE / responses.n_examinees)
            for grouping, labels in zip(responses.groupings, chunk.groups.T, strict=True):
                chance = np.maximum(chance, OF_EACH_LABEL / np.maximum(grouping.sizes, OF_EACH_LABEL)[labels])
            chunks.append(chunk.sampled(chance, rng))
        return replace(self, responses=responses.holding(chunks))

    @cached_property
    def _units(self) -> Floats:
        """(item,) What each item adds to the amount answered."""
        return 1.0 * self.responses.top * self.anchor

    @cached_property
    def _given(self) -> Floats:
        """(form,) The amount that each form offers."""
        offered = np.zeros((len(self.basis.pools), len(self.anchor)), bool)
        for chunk in self.responses.chunks() if self.responses.forms else ():
            for form in np.unique(np.asarray(chunk.form)):
                offered[form] |= (chunk.scores[chunk.form == form] >= 0).any(0)
        return (offered | (not self.responses.forms)) @ self._units

    def _block(self, chunk: Chunk, items: Ints) -> Block:
        responses, every = self.responses, np.ascontiguousarray(chunk.scores.T)
        counts, answered, blank = np.ones((1, len(chunk)), bool), np.ones((1, 1)), np.zeros(1)
        if responses.has_blanks:
            given, every = every >= 0, np.maximum(every, 0)
            counts = given[items]
        scores = every[items]
        if chunk.match is not None:
            x = chunk.match[None]
        else:
            total = every[self.anchor].sum(0, np.int32).astype(float)
            x = total - (scores * self.anchor[items, None]).astype(float)
        if self.basis.blank is not None:
            amount, own = self._units @ given, self._units[items, None]
            blank = 1 - amount / np.maximum(self._given[0 if chunk.form is None else chunk.form], 1)
            counts &= amount > own
            answered = np.maximum(amount - own, 1) / np.maximum(self._units.sum() - own, 1)
            x /= answered
        weight = counts * (1.0 if chunk.weight is None else chunk.weight / self.mean_weight)
        return Block(chunk, self.basis.values(chunk, blank), scores, counts, weight, x, answered)
