"""Tables matched on an IRT estimate of the trait (Crane et al., 2006; Choi, Gibbons and Crane, 2011).

An item outside the anchor stays in the estimate, with its own parameters in each group. One outside the total,
such as a field-test item, informs only the estimate on which it is itself matched.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from difkit.analysis.trait.estimates import Trait
from difkit.arrays import Bools, Ints
from difkit.columns import Columns, place
from difkit.data.responses import Comparisons
from difkit.methods.fitting.score_bins import CURVES
from difkit.settings.methods import MethodSettings
from difkit.tables.counter import Counter
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

# Fits and tallies that are kept for later stages and other methods.
_MOST_REMEMBERED = 32
# A curve has a dozen bins, so this many values of the estimate are plenty.
_VALUES_FOR_CURVES = 100

Kernel = Callable[[CountTable], Sequence[Columns]]


class _Counters(NamedTuple):
    as_given: Counter
    # With rare scores merged, if there are any.
    merged: Counter | None


@dataclass(frozen=True, kw_only=True)
class TraitMatching(Matching):
    """Each comparison has its own fit, and its estimates are then tabulated like an outside score."""

    # In: one of the counter's comparisons, an anchor as bytes, and any item that joins the scored ones.
    # Out: the counters of their estimates.
    estimated: Callable[[int, bytes, int | None], _Counters | None]

    def compute_each(
        self, kernel: Kernel, sets: int, *, rest: bool, own_cells: bool = False
    ) -> list[Columns]:
        """A score without the studied item is a total, as it is without the model."""
        if rest:
            return super().compute_each(kernel, sets, rest=True)
        results: list[Columns] = [{} for _ in range(sets)]
        for at, (comparison, anchor) in enumerate(zip(self.which.tolist(), self.anchors, strict=True)):
            for joining, items in self._in_turn(self.counter.scored[comparison]):
                if counters := self.estimated(comparison, anchor.tobytes(), joining):
                    found = _computed(counters, anchor, items, kernel, sets)
                    for columns, part in zip(results, found, strict=True):
                        own = {name: values[0, items] for name, values in part.items()}
                        place(columns, own, at * len(anchor) + items, self.anchors.size)
        shape = self.anchors.shape
        return [{name: v.reshape(shape + v.shape[1:]) for name, v in columns.items()} for columns in results]

    def _in_turn(self, scored: Bools) -> Iterator[tuple[int | None, Ints]]:
        """Yield the items that share an estimate: the scored ones, and then each of the others, which joins them."""
        studied = np.arange(len(scored)) if self.studied is None else np.unique(self.studied)
        if scored[studied].any():
            yield None, studied[scored[studied]]
        yield from ((int(item), np.array([item])) for item in studied[~scored[studied]])


def _computed(counters: _Counters, anchor: Bools, items: Ints, kernel: Kernel, sets: int) -> list[Columns]:
    as_given, merged = counters
    alone = Matching(merged or as_given, np.zeros(1, int), anchor[None], items)
    found = alone.compute_each(kernel, sets, rest=False)
    if not merged:
        return found
    # Only the logistic tests keep the merged scores. Their curves, and other methods, get the real ones.
    if all(CURVES.name in part for part in found):
        as_given = Counter(as_given.comparisons, _VALUES_FOR_CURVES)
    real = replace(alone, counter=as_given).compute_each(kernel, sets, rest=False)
    return list(map(_with_real_scores, found, real))


def _with_real_scores(merged: Columns, real: Columns) -> Columns:
    return merged | {CURVES.name: real[CURVES.name]} if CURVES.name in real else real


def on_trait(matching: Matching, settings: MethodSettings) -> Matching:
    """Return the same comparisons and anchors, matched on the estimated trait."""
    every = matching.counter.comparisons

    @lru_cache(_MOST_REMEMBERED)
    def people(which: int) -> tuple[Comparisons, Trait]:
        some = replace(every, pairs=every.pairs[[which]])
        if some.pairs.max() >= len(some.own_labels):
            some = some.merged(0)
        items = np.flatnonzero(matching.counter.scored[which])
        return some, Trait(some.responses, settings, some.grouping, tuple(some.pairs[0]), items)

    @lru_cache(_MOST_REMEMBERED)
    def estimated(which: int, anchor: bytes, joining: int | None) -> _Counters | None:
        some, trait = people(which)
        if joining is not None:
            trait = trait.with_item(joining)
        if not len(trait.items) or not any(trait.chunks()):
            return None
        unfair = matching.counter.scored[which] & ~np.frombuffer(anchor, bool)
        # The first group keeps the shared parameters, and each other one has its own.
        own = np.zeros((len(trait.labels), len(trait.items)), bool)
        own[1:] = unfair[trait.items]
        as_given = trait.as_outside_score(own)
        merged = trait.with_rare_scores_merged(as_given)
        return _Counters(
            Counter(replace(some, responses=as_given)),
            Counter(replace(some, responses=merged)) if merged else None,
        )

    return TraitMatching(**vars(matching), estimated=estimated)
