"""Tallies on demand, each counted once however many methods and stages ask for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import OWN_SCORE, BankScore, Chunk, Comparisons
from difkit.data.scoring.given import GIVEN_SHARE, lacking
from difkit.tables.grid import MOST_MATCH_VALUES, Grid
from difkit.tables.sums import add_up, run_starts
from difkit.tables.tally import Request, Tally, blocks, tally

# The layers of a weighted tally. An unweighted one has only the first.
WEIGHTED, HEADS, SQUARES = range(3)
# With an outside score, the most cells times items that are counted at a time.
PANEL_COUNTS = 10_000_000
# Up to so many counts in a form, one slow call for all forms is quicker than a fast one for each.
SMALL_FORM = 3_000
MOST_DESIGN_COUNTS = 25_000_000
CACHED_WEIGHTS = 200_000


class Counter:
    """Counts the examinees of some comparisons, and remembers the tallies."""

    def __init__(self, comparisons: Comparisons, most_match_values: int = MOST_MATCH_VALUES) -> None:
        self.comparisons = comparisons
        self.grid = Grid.of(comparisons.responses, most_match_values)
        self._known: dict[Request, Tally] = {}
        self._design: dict[Request, Tally] = {}

    def tallies(self, requests: Sequence[Request]) -> list[Tally]:
        """Return each request's tally, counting the new ones in a single pass."""
        new = [request for request in dict.fromkeys(requests) if request not in self._known]
        if new and self.comparisons.pooled:
            self._pool(new)
        self._count(new)
        return [self._known[request] for request in requests]

    def _count(self, requests: Sequence[Request]) -> None:
        if new := [request for request in requests if request not in self._known]:
            weigh = _with_heads_and_squares if self.comparisons.responses.survey else None
            found = tally(self.grid, self.comparisons.grouping, new, weigh=weigh, heads=self.heads)
            self._known.update(zip(new, found, strict=True))

    def _pool(self, requests: Sequence[Request]) -> None:
        """Where several pooled groups share an anchor, count each label once, and take it from the sum of all."""
        labels = len(self.comparisons.own_labels)
        left_out: dict[bytes, list[int]] = defaultdict(list)
        for label, anchor in requests:
            left_out[anchor] += [label - labels] if label >= labels else []
        for anchor in (anchor for anchor, some in left_out.items() if len(some) > 1):
            self._count(each := [(label, anchor) for label in range(labels)])
            everyone = add_up(self._known[request] for request in each)
            assert everyone
            for label in left_out[anchor]:
                self._known[labels + label, anchor] = _without(Tally(*everyone), self._known[label, anchor])

    def on_total(self) -> Self:
        """Return a counter that matches on the test's own score: this one, unless there is an outside score."""
        return self if self.comparisons.responses.matched_on.from_items else self._on_total

    @cached_property
    def operational(self) -> Bools:
        """(item,) False for the field-test items."""
        return self.comparisons.responses.operational

    @cached_property
    def not_given(self) -> Bools:
        """(comparison, group, item) The items that would count, but that a group (almost) never took."""
        responses, pairs = self.comparisons.responses, self.comparisons.pairs
        if not (responses.has_blanks and responses.matched_on.has_totals):
            return np.zeros((*pairs.shape, len(responses.items)), bool)
        # An analysis needs these same tallies if nothing is lacking.
        own, labels = self.on_total(), np.unique(pairs)
        tallies = own.tallies([(label, self.operational.tobytes()) for label in labels.tolist()])
        answered = own.by_form(tallies, self.heads).sum(2)
        takers = np.array([own.by_form_of(one.cells, one.sizes[:, self.heads]) for one in tallies])
        places = labels.searchsorted(pairs)
        found = np.array([lacking(answered[pair], takers[pair]) for pair in places])
        if responses.matched_on.from_items:
            # Beside an outside score, an item that few of either group met may be part of an adaptive test.
            found |= (answered <= GIVEN_SHARE * takers[..., None]).all(1)[places].all(1, keepdims=True)
        return found & self.operational

    @cached_property
    def scored(self) -> Bools:
        """(comparison, item) The items in the comparison's total. Every anchor lies among them."""
        return self.operational & ~self.not_given.any(1)

    @property
    def heads(self) -> int:
        """The layer that counts examinees."""
        return HEADS if self.comparisons.responses.survey else WEIGHTED

    def by_form(self, tallies: Sequence[Tally], layer: int = WEIGHTED) -> Floats:
        """Return one layer of counts: (tally, form, category, item)."""
        return np.array([self.by_form_of(one.cells, one.counts[..., layer]) for one in tallies])

    def by_form_of(self, cells: Ints, values: Array) -> Floats:
        """Add up (slot, ...) within each form."""
        forms = self.grid.shape[0]
        totals, form = np.zeros((forms, *values.shape[1:])), cells // (self.grid.size // forms)
        starts = run_starts(form)
        if values.size < SMALL_FORM * len(starts):
            totals[form[starts]] = np.add.reduceat(values, starts, dtype=float)
            return totals
        for start, end in pairwise([*starts.tolist(), None]):
            totals[form[start]] = values[start:end].sum(0)
        return totals

    @cached_property
    def _on_total(self) -> Self:
        return type(self)(
            replace(self.comparisons, responses=replace(self.comparisons.responses, matched_on=OWN_SCORE))
        )

    def design_tallies(self, requests: Sequence[Request]) -> list[Tally] | None:
        """Return `count_design` for all items, or None if that is too large. Only the last are remembered."""
        responses = self.comparisons.responses
        assert responses.survey
        slots = sum(len(tally.cells) for tally in self.tallies(requests))
        by_cluster = min(slots * responses.survey.clusters, responses.n_examinees)
        for_each_item = slots * responses.survey.replicates or by_cluster
        if for_each_item * self.grid.categories * len(responses.items) > MOST_DESIGN_COUNTS:
            return None
        # The next comparison often has the same reference group and anchor.
        self._design = {each: self._design.get(each) or self.count_design([each])[0] for each in requests}
        return list(self._design.values())

    def count_design(self, requests: Sequence[Request], items: Ints | None = None) -> list[Tally]:
        """Return tallies by replicate, or else by cluster."""
        survey, grouping = self.comparisons.responses.survey, self.comparisons.grouping
        assert survey
        weigh = _replicate_changes if survey.replicates else _weight
        return tally(
            self.grid, grouping, requests, weigh=weigh, items=items, by_cluster=not survey.replicates
        )

    @cached_property
    def zones(self) -> Floats:
        """(label,) The effective number of variance zones over which replicate weights spread each group.

        A zone's examinees are reweighted alike, so each zone adds one eigenvalue, its share of the group's
        weight, to the cross-products of the changes. Kish's formula on those needs only two traces.
        """
        responses, grouping = self.comparisons.responses, self.comparisons.grouping
        assert responses.survey
        replicates = responses.survey.replicates
        products = np.zeros((len(self.comparisons.own_labels), replicates, replicates))
        wanted = np.arange(len(products)) if self.comparisons.pooled else self.comparisons.pairs
        for block in blocks(responses, CACHED_WEIGHTS // replicates):
            changes = _replicate_changes(block)
            changes *= _weight(block) ** -0.5
            for label in np.intersect1d(wanted, block.groups[:, grouping]):
                own = changes.compress(block.groups[:, grouping] == label, axis=0)
                products[label] += own.T @ own
        products = self.comparisons.with_pooled(products)
        return products.trace(axis1=1, axis2=2) ** 2 / np.maximum((products**2).sum((1, 2)), 1e-300)

    def panels(self, items: Ints) -> Iterator[tuple[Ints, Self]]:
        """Yield (items, a counter of only those items), for matching on an outside score.

        Such a score can have a cell for nearly every examinee, so items are counted a few at a time. In an item
        bank each item has its own examinees, and is counted alone.
        """
        responses = self.comparisons.responses
        whole_forms = responses.matched_on.has_totals
        width = max(1, PANEL_COUNTS // min(self.grid.size, responses.n_examinees)) if whole_forms else 1
        if whole_forms and len(responses.items) == len(items) <= width:
            yield items, self
            return
        for start in range(0, len(items), width):
            some = items[start : start + width]
            panel = responses.select(some)
            if isinstance(responses.matched_on, BankScore):
                takers = responses.matched_on.takers(int(some[0]))
                if not len(takers):
                    continue
                panel = replace(panel, chunks=[takers].copy, has_blanks=False)
            yield some, type(self)(replace(self.comparisons, responses=panel), self.grid.most_match_values)


def _without(whole: Tally, part: Tally) -> Tally:
    """A count to which only `part` added comes out as exactly zero, also with weights."""
    sizes, counts, where = whole.sizes.copy(), whole.counts.copy(), whole.cells.searchsorted(part.cells)
    sizes[where] -= part.sizes
    counts[where] -= part.counts
    occupied = sizes.any(1)
    return Tally(whole.cells[occupied], sizes[occupied], counts[occupied])


def _weight(chunk: Chunk) -> Floats:
    assert chunk.weight is not None
    return chunk.weight[:, None]


def _with_heads_and_squares(chunk: Chunk) -> Floats:
    weight = _weight(chunk)
    return np.hstack([weight, np.ones_like(weight), weight * weight])


def _replicate_changes(chunk: Chunk) -> Floats:
    assert chunk.replicate_weights is not None
    return chunk.replicate_weights - _weight(chunk)
