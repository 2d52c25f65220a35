"""Tables matched on an IRT estimate of the trait (Crane et al., 2006; Choi, Gibbons and Crane, 2011).

An item outside the anchor stays in the estimate, with its own parameters in each group.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from difkit.analysis.trait.estimates import Trait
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


class _Counters(NamedTuple):
    as_given: Counter
    # With rare scores merged, if there are any.
    merged: Counter | None


@dataclass(frozen=True, kw_only=True)
class TraitMatching(Matching):
    """Each comparison has its own fit, and its estimates are then tabulated like an outside score."""

    # One of the counter's comparisons, and an anchor as bytes, in; the counters of their estimates out.
    estimated: Callable[[int, bytes], _Counters]

    def compute_each(
        self, kernel: Callable[[CountTable], Sequence[Columns]], sets: int, *, rest: bool
    ) -> list[Columns]:
        """A score without the studied item is a total, as it is without the model."""
        if rest:
            return super().compute_each(kernel, sets, rest=True)
        results: list[Columns] = [{} for _ in range(sets)]
        for at, (comparison, anchor) in enumerate(zip(self.which.tolist(), self.anchors, strict=True)):
            as_given, merged = self.estimated(comparison, anchor.tobytes())
            alone = Matching(merged or as_given, np.zeros(1, int), anchor[None], self.studied)
            found = alone.compute_each(kernel, sets, rest=False)
            if merged:
                # Only the logistic tests keep the merged scores. Their curves, and other methods, get the real ones.
                if all(CURVES.name in part for part in found):
                    as_given = Counter(as_given.comparisons, _VALUES_FOR_CURVES)
                real = replace(alone, counter=as_given).compute_each(kernel, sets, rest=False)
                found = list(map(_with_real_scores, found, real))
            for columns, part in zip(results, found, strict=True):
                place(columns, part, np.array([at]), len(self.which))
        return results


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
        return some, Trait(some.responses, settings, some.grouping, tuple(some.pairs[0]))

    @lru_cache(_MOST_REMEMBERED)
    def estimated(which: int, anchor: bytes) -> _Counters:
        some, trait = people(which)
        own = (np.arange(len(trait.labels)) > 0)[:, None] & ~np.frombuffer(anchor, bool)
        as_given = trait.as_outside_score(own)
        merged = trait.with_rare_scores_merged(as_given)
        return _Counters(
            Counter(replace(some, responses=as_given)),
            Counter(replace(some, responses=merged)) if merged else None,
        )

    return TraitMatching(**vars(matching), estimated=estimated)
