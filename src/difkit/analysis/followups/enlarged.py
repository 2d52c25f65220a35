"""Count tables of huge simulated groups, from smaller ones.

A table is a sum over examinees. For k times as many, its mean is k times as large, and its departures from the mean
are sqrt(k) times as large, and close to normal. The mean is taken over a batch of replications.
"""

from collections.abc import Sequence

import numpy as np

from difkit.data.responses import Comparisons
from difkit.tables.counter import Counter
from difkit.tables.sums import add_up
from difkit.tables.tally import Request, Tally

# Each anchor is counted in every replication, so beyond this many it is quicker to simulate in full.
_MOST_ANCHORS = 8


class TooManyAnchorsError(Exception):
    """The replications were purified in too many ways."""


class EnlargingCounter(Counter):
    """Counts replications as if the reference and the focal group were `factors` times their size."""

    def __init__(self, comparisons: Comparisons, factors: Sequence[float]) -> None:
        super().__init__(comparisons)
        self._factors = factors
        self._enlarged: dict[Request, Tally] = {}

    def tallies(self, requests: Sequence[Request]) -> list[Tally]:
        if new := {request[1] for request in requests if request not in self._enlarged}:
            if len(new | {anchor for _, anchor in self._enlarged}) > _MOST_ANCHORS:
                raise TooManyAnchorsError
            pairs = self.comparisons.pairs
            super().tallies([(label, anchor) for anchor in new for label in pairs.ravel().tolist()])
            for anchor in new:
                for labels, factor in zip(pairs.T.tolist(), self._factors, strict=True):
                    alike = [(label, anchor) for label in labels]
                    self._enlarged.update(zip(alike, _enlarged(super().tallies(alike), factor), strict=True))
        return [self._enlarged[request] for request in requests]


def _enlarged(tallies: list[Tally], factor: float) -> list[Tally]:
    if factor == 1:
        return tallies
    total = add_up(tallies)
    assert total
    cells, *sums = total
    spread, enlarged = factor**0.5, []
    for own in tallies:
        arrays = [(factor - spread) / len(tallies) * values for values in sums]
        for values, counted in zip(arrays, (own.sizes, own.counts), strict=True):
            values[np.searchsorted(cells, own.cells)] += spread * counted
        enlarged.append(Tally(cells, *arrays))
    return enlarged
