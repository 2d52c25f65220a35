"""Comparisons and their anchors in; count tables, and statistics computed from them, out."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from difkit import progress
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import Comparisons
from difkit.tables.counter import WEIGHTED, Counter
from difkit.tables.layout import Part
from difkit.tables.sums import run_starts
from difkit.tables.table import CountTable
from difkit.tables.tally import Grid, Request, Tally
from difkit.threads import in_threads

# Statistics by name. NaN, or -1 in an integer array, stands where there is no value.
Columns = dict[str, Array]
# Rows times occupied cells in one table: enough that threads seldom wait for Python, few enough to stay in cache.
TABLE_CELLS = 160_000
# With very many cells, laying them out is the main cost, and is shared by a few rows as far as memory allows.
FEWEST_ROWS, MOST_TABLE_CELLS = 8, 2_000_000


@dataclass(frozen=True)
class Matching:
    """Some of a counter's comparisons, each matched on its own anchor."""

    counter: Counter
    # (comparison,) Indices into the counter's comparisons.
    which: Ints
    # (comparison, item)
    anchors: Bools
    # The items to tabulate; None for all.
    studied: Ints | None = None
    # False while the only purpose is to choose the next anchor.
    final: bool = True
    # Whether every table holds all the comparisons. They must then share one anchor, and have no weights.
    together: bool = False

    @classmethod
    def of(cls, comparisons: Comparisons, anchors: Bools | None = None) -> Self:
        """Match every comparison on `anchors`, or else on all items."""
        shape = len(comparisons), len(comparisons.responses.items)
        masks = np.ones(shape, bool) if anchors is None else np.broadcast_to(anchors, shape)
        return cls(Counter(comparisons), np.arange(len(comparisons)), masks)

    @property
    def comparisons(self) -> Comparisons:
        every = self.counter.comparisons
        return replace(every, pairs=every.pairs[self.which])

    def requests(self) -> list[Request]:
        """Return what must be tallied: the reference and the focal group of each comparison in turn."""
        pairs = self.counter.comparisons.pairs[self.which].tolist()
        return [
            (label, anchor.tobytes())
            for pair, anchor in zip(pairs, self.anchors, strict=True)
            for label in pair
        ]

    def compute(self, kernel: Callable[[CountTable], Columns], *, rest: bool = False) -> Columns:
        """Apply `kernel` to every table, and return its columns shaped (comparison, item, ...).

        The studied item is part of its own matching score; with `rest`, it never is.
        """

        def work(part: Part) -> tuple[Ints, Columns]:
            table = part.table()
            if table is None:
                return np.zeros(0, int), {}
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return table.comparison * self.anchors.shape[1] + table.item, kernel(table)

        columns: Columns = {}
        done, size = 0, self.anchors.size
        for rows, found in in_threads(work, self._parts(rest)):
            if len(rows) == size:
                columns = found
            else:
                place(columns, found, rows, size)
            done += len(rows)
            progress.advance("Fitting", done, size)
        return {
            name: values.reshape(self.anchors.shape + values.shape[1:]) for name, values in columns.items()
        }

    def _parts(self, rest: bool) -> Iterator[Part]:
        items = np.arange(self.anchors.shape[1]) if self.studied is None else np.unique(self.studied)
        if self.counter.comparisons.responses.matched_on.from_items:
            yield from self._split(items, items, rest)
            return
        for some, counter in self.counter.panels(items):
            panel = replace(self, counter=counter, anchors=np.ones((len(self.which), len(some)), bool))
            yield from panel._split(np.arange(len(some)), some, rest=False)

    def _split(self, columns: Ints, items: Ints, rest: bool) -> Iterator[Part]:
        """Yield parts whose rows share their cells and are few enough for one table."""
        grid, requests = self.counter.grid, self.requests()
        responses, tallies = grid.responses, self.counter.tallies(requests)
        prorated = responses.has_blanks and responses.matched_on.from_items
        plain = not (
            responses.has_blanks or responses.forms or not responses.matched_on.from_items or responses.survey
        )
        shift = (~self.anchors[:, columns]).astype(int) - rest
        cells = max(1, *(len(tally.cells) for tally in tallies))
        layers = 1 + responses.survey.replicates // 8 if responses.survey else 1
        size = 2 * cells * layers
        most_rows = max(1, TABLE_CELLS // size, min(FEWEST_ROWS, MOST_TABLE_CELLS // size))
        batch = max(1, most_rows // len(columns)) if plain else 1
        if self.together:
            batch, most_rows = len(self.which), max(1, most_rows // len(self.which))
        for start in range(0, len(self.which), batch):
            some, pairs = slice(start, start + batch), slice(2 * start, 2 * (start + batch))
            anchors, kinds = self.anchors[some], [responses.top[columns]]
            by_form = counts_by_form(tallies[pairs], grid) if rest or not plain else None
            given = None
            if by_form is not None and not plain:
                offered = np.asarray(by_form.any((0, 2)))
                kinds += [shift[start], *offered[:, columns]]
                given = offered @ (grid.units * anchors[0]) if prorated else None
            variance = _rest_variance(by_form, anchors) if by_form is not None and rest else None
            for alike in _alike(kinds):
                for rows in np.array_split(alike, -(-len(alike) // most_rows)):
                    yield Part(
                        counter=self.counter,
                        comparisons=np.arange(len(self.which))[some],
                        columns=columns[rows],
                        items=items[rows],
                        anchors=anchors,
                        requests=requests[pairs],
                        shift=shift[some, rows],
                        given=given,
                        item_variance=variance,
                    )


def place(columns: Columns, found: Columns, rows: Array, size: int) -> None:
    """Write `found` into these rows of `columns`. A new column starts with `size` rows of no value."""
    for name, values in found.items():
        if name not in columns:
            columns[name] = np.full((size, *values.shape[1:]), no_value(values), values.dtype)
        columns[name][rows] = values


def erased(columns: Columns, rows: Bools, kept: Collection[str]) -> Columns:
    """Return the columns with no value in these rows, except for the `kept` ones. The originals are untouched."""
    copies = {name: values.copy() for name, values in columns.items() if name not in kept}
    for values in copies.values():
        values[rows] = no_value(values)
    return columns | copies


def no_value(values: Array) -> float:
    """Return what stands for a missing value in such an array."""
    return np.nan if values.dtype.kind == "f" else 0 if values.dtype.kind == "b" else -1


def item_moments(counts: Floats) -> tuple[Floats, Floats]:
    """Return each item's (examinees, sum of squared deviations) from counts (..., category, item)."""
    scores = np.arange(counts.shape[-2], dtype=float)
    examinees = counts.sum(-2)
    return examinees, scores**2 @ counts - (scores @ counts) ** 2 / np.where(examinees > 0, examinees, 1)


def _alike(kinds: list[Array]) -> list[Ints]:
    """Group the positions at which all of `kinds` agree."""
    traits = np.array(kinds)
    if (traits == traits[:, :1]).all():
        return [np.arange(traits.shape[1])]
    kind = np.unique(traits, axis=1, return_inverse=True)[1].ravel()
    return [(kind == k).nonzero()[0] for k in range(kind.max() + 1)]


def counts_by_form(tallies: list[Tally], grid: Grid) -> Floats:
    """Return weighted counts: (tally, form, category, item)."""
    forms = grid.shape[0]
    totals = np.zeros((len(tallies), forms, *tallies[0].counts.shape[1:3]))
    for total, tally in zip(totals, tallies, strict=True):
        form = tally.cells // (grid.size // forms)
        starts = run_starts(form).tolist()
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            total[form[start]] = tally.counts[start:end, ..., WEIGHTED].sum(0)
    return totals


def _rest_variance(by_form: Floats, anchors: Bools) -> Floats:
    """Return the mean variance of the anchor's other items: (comparison, item, group, form)."""
    by_form = by_form.reshape(-1, 2, *by_form.shape[1:])
    examinees, squares = (moment * anchors[:, None, None] for moment in item_moments(by_form))
    others = examinees.sum(-1, keepdims=True) - examinees
    variance = (squares.sum(-1, keepdims=True) - squares) / np.where(others > 0, others, 1)
    return variance.transpose(0, 3, 1, 2)
