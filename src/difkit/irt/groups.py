"""One group's response patterns, in slabs small enough for the processor's cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Bools, Floats, Ints
from difkit.data.responses import BLANK, Chunk, Comparisons, Responses, Survey
from difkit.irt.generate import random_stream

Scores = NDArray[np.int8]

_SLAB = 1024
# Up to this many responses (a byte each) are kept between passes. More are read again from their source.
_MOST_KEPT = 1 << 28


@dataclass(frozen=True)
class Slab:
    """Some response patterns."""

    # (item, pattern), because NumPy is quick only along a long last axis.
    scores: Scores
    # (pattern,): how many examinees gave it, or their weight.
    counts: Floats
    # Under a sampling design, the examinee of each pattern.
    people: Chunk | None = None


@dataclass(frozen=True)
class Moments:
    """What one pass over a group shows. An examinee's `level` is the share of possible points earned."""

    # (item, score): examinees.
    counts: Floats
    # (item,), over those who answered: sums of level, of its square, and of its product with the item's score.
    level: Floats
    level_squared: Floats
    cross: Floats
    most_answered: int

    @property
    def answered(self) -> Floats:
        return self.counts.sum(axis=1)

    @property
    def varies(self) -> Bools:
        return (self.counts > 0).sum(axis=1) > 1


@dataclass(frozen=True)
class GroupResponses:
    """One group, as a source of slabs that can be read any number of times."""

    slabs: Callable[[], Iterable[Slab]]
    size: int
    top: Ints
    survey: Survey | None = None

    @classmethod
    def of(cls, scores: Scores, top: Ints) -> Self:
        """Return the group with these scores, shaped (examinee, item)."""
        slabs = list(_slabs(scores, top))
        return cls(lambda: slabs, len(scores), top)

    @cached_property
    def moments(self) -> Moments:
        counts, sums, most = np.zeros((len(self.top), self.top.max() + 1)), np.zeros((3, len(self.top))), 0
        for slab in self.slabs():
            answered, points = (slab.scores != BLANK).astype(float), np.maximum(slab.scores, 0).astype(float)
            level = points.sum(axis=0) / np.maximum(self.top @ answered, 1)
            weighted = slab.counts * level
            sums += answered @ weighted, answered @ (weighted * level), points @ weighted
            for score in range(counts.shape[1]):
                counts[:, score] += (slab.scores == score) @ slab.counts
            most = max(most, int(answered.sum(axis=0).max()))
        return Moments(counts, sums[0], sums[1], sums[2], most)

    def only(self, items: Bools) -> Self:
        """Return the group as if it had been given only these items."""
        if items.all():
            return self
        # BLANK has every bit set.
        blanks = np.where(items, 0, BLANK).astype(np.int8)[:, None]
        return replace(self, slabs=lambda: (replace(s, scores=s.scores | blanks) for s in self.slabs()))

    def thinned(self, size: int) -> "GroupResponses":
        """Return a random part of about this many examinees, the same each time."""
        if self.size <= size:
            return self
        rng = random_stream(0)
        kept = [slab.scores.repeat(rng.poisson(slab.counts * size / self.size), 1) for slab in self.slabs()]
        return GroupResponses.of(np.hstack(kept).T, self.top)


# The reference and the focal group.
Samples = tuple[GroupResponses, GroupResponses]


def only_items(samples: Samples, items: Bools) -> Samples:
    return samples[0].only(items), samples[1].only(items)


def paired_samples(comparisons: Comparisons) -> Iterator[Samples]:
    """Yield each comparison's reference and focal group."""
    if comparisons.pooled:
        for comparison in range(len(comparisons)):
            yield from paired_samples(comparisons.merged(comparison))
        return
    responses, grouping = comparisons.responses, comparisons.grouping
    sizes, labels = responses.groupings[grouping].sizes, np.unique(comparisons.pairs)
    if responses.survey:
        samples = {label: _weighted(responses, grouping, label) for label in labels}
    elif responses.n_examinees * len(responses.items) > _MOST_KEPT:
        read = partial(_read_again, responses, grouping)
        samples = {
            label: GroupResponses(partial(read, label), sizes[label], responses.top) for label in labels
        }
    else:
        samples = _kept(responses, grouping, labels)
    for reference, focal in comparisons.pairs:
        yield samples[reference], samples[focal]


def _kept(responses: Responses, grouping: int, labels: Ints) -> dict[int, GroupResponses]:
    nobody = np.empty((0, len(responses.items)), np.int8)
    pieces: dict[int, list[Scores]] = {label: [nobody] for label in labels}
    for chunk in responses.chunks():
        order = np.argsort(chunk.groups[:, grouping], kind="stable")
        found, starts = np.unique(chunk.groups[order, grouping], return_index=True)
        for label, rows in zip(found, np.split(order, starts[1:]), strict=False):
            if label in pieces:
                pieces[label].append(chunk.scores[rows])
    return {label: GroupResponses.of(np.concatenate(pieces.pop(label)), responses.top) for label in labels}


def _weighted(responses: Responses, grouping: int, label: int) -> GroupResponses:
    """Return a group whose weights add up to its size, as the priors and the tolerances assume."""
    size = responses.groupings[grouping].sizes[label]

    def members() -> Iterator[Chunk]:
        for chunk in responses.chunks():
            rows = np.flatnonzero(chunk.groups[:, grouping] == label)
            yield from (chunk.rows(rows[start : start + _SLAB]) for start in range(0, len(rows), _SLAB))

    def slabs() -> Iterator[Slab]:
        return (Slab(people.scores.T.copy(), people.weights_or_ones / mean, people) for people in members())

    mean = sum(people.weights_or_ones.sum() for people in members()) / size
    kept = responses.n_examinees * len(responses.items) <= _MOST_KEPT // 2
    return GroupResponses(list(slabs()).copy if kept else slabs, size, responses.top, responses.survey)


def _read_again(responses: Responses, grouping: int, label: int) -> Iterator[Slab]:
    for chunk in responses.chunks():
        yield from _slabs(chunk.scores[chunk.groups[:, grouping] == label], responses.top)


def _slabs(scores: Scores, top: Ints) -> Iterator[Slab]:
    counts = np.ones(len(scores))
    # A short test has few possible patterns, and each is worked on once. Answers cluster, hence the 8.
    if len(top) < 32 and prod(int(highest) + 1 for highest in top) < 8 * len(scores):
        key = np.zeros(len(scores), np.int64)
        for column, highest in zip(scores.T, top, strict=True):
            key = key * (int(highest) + 2) + column
        _, first, repeats = np.unique(key, return_index=True, return_counts=True)
        scores, counts = scores[first], repeats.astype(float)
    return in_slabs(scores, counts)


def in_slabs(scores: Scores, counts: Floats) -> Iterator[Slab]:
    """Yield the patterns, shaped (pattern, item), in their order."""
    for start in range(0, len(scores), _SLAB):
        yield Slab(np.ascontiguousarray(scores[start : start + _SLAB].T), counts[start : start + _SLAB])
