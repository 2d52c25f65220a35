"""Comparisons and their anchors in; count tables, and statistics computed from them, out."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from difkit import progress
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import Columns, place
from difkit.data.responses import BankScore, Comparisons, Responses
from difkit.tables.bank import MOST_TAKERS, BankPart, Shelves
from difkit.tables.counter import Counter
from difkit.tables.layout import MANY_CATEGORIES, Batch, Part
from difkit.tables.table import CountTable
from difkit.threads import in_threads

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

    @classmethod
    def of(cls, comparisons: Comparisons, anchors: Bools | None = None) -> Self:
        """Match every comparison on the items in its total, or on those of them that are in `anchors`."""
        counter = Counter(comparisons)
        return cls(
            counter, np.arange(len(comparisons)), counter.scored & (True if anchors is None else anchors)
        )

    @property
    def comparisons(self) -> Comparisons:
        every = self.counter.comparisons
        return replace(every, pairs=every.pairs[self.which])

    @property
    def responses(self) -> Responses:
        return self.counter.comparisons.responses

    def design_df(self) -> Floats:
        """Return the sampling design's degrees of freedom (comparison, item), for a method that reads persons."""
        if not self.responses.survey:
            return np.full(self.anchors.shape, np.inf)
        found = replace(self, studied=None).compute(lambda table: {"df": np.asarray(table.df)})
        return found.get("df", np.full(self.anchors.shape, np.nan))

    def compute(
        self, kernel: Callable[[CountTable], Columns], *, rest: bool = False, own_cells: bool = False
    ) -> Columns:
        """Apply `kernel` to every table, and return its columns shaped (comparison, item, ...).

        The studied item is part of its own matching score; with `rest`, it never is. `own_cells` says that the
        kernel can take a table that has them.
        """
        return self.compute_each(lambda table: [kernel(table)], 1, rest=rest, own_cells=own_cells)[0]

    def compute_each(
        self,
        kernel: Callable[[CountTable], Sequence[Columns]],
        sets: int,
        *,
        rest: bool,
        own_cells: bool = False,
    ) -> list[Columns]:
        """Do as `compute`, for a kernel that returns several sets of columns."""

        def work(part: Part | BankPart) -> tuple[Ints, Sequence[Columns]]:
            table = part.table()
            if table is None:
                return np.zeros(0, int), [{}] * sets
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                return table.comparison * self.anchors.shape[1] + table.item, kernel(table)

        results: list[Columns] = [{} for _ in range(sets)]
        done, shape, size = 0, self.anchors.shape, self.anchors.size
        for rows, found in in_threads(work, self._parts(rest, own_cells)):
            for columns, part in zip(results, found, strict=True):
                if len(rows) == size:
                    columns |= part
                else:
                    place(columns, part, rows, size)
            done += len(rows)
            progress.advance("Fitting", done, size)
        return [{name: v.reshape(shape + v.shape[1:]) for name, v in columns.items()} for columns in results]

    def _parts(self, rest: bool, own_cells: bool) -> Iterator[Part | BankPart]:
        items = np.arange(self.anchors.shape[1]) if self.studied is None else np.unique(self.studied)
        responses, score = self.responses, self.responses.matched_on
        if score.from_items:
            return self._split(items, items, rest)
        if own_cells and isinstance(score, BankScore) and not (responses.survey or responses.forms):
            return self._bank_parts(score, items)
        return self._panel_parts(items)

    def _bank_parts(self, bank: BankScore, items: Ints) -> Iterator[Part | BankPart]:
        shelves = Shelves(self.comparisons)
        for item in items.tolist():
            takers = bank.takers(item)
            yield from (
                shelves.add(item, takers)
                if len(takers) <= MOST_TAKERS
                else self._panel_parts(np.array([item]))
            )
        yield from shelves.rest()

    def _panel_parts(self, items: Ints) -> Iterator[Part]:
        for some, counter in self.counter.panels(items):
            panel = replace(self, counter=counter, anchors=np.ones((len(self.which), len(some)), bool))
            yield from panel._split(np.arange(len(some)), some, rest=False)

    def _split(self, columns: Ints, items: Ints, rest: bool) -> Iterator[Part]:
        """Yield parts whose rows share their cells and are few enough for one table."""
        pairs, places = self.counter.comparisons.pairs[self.which], np.arange(len(self.which))
        everything = Batch(self.counter, places, pairs, self.anchors, rest)
        # Every comparison is counted in one pass.
        _ = everything.tallies
        top = self.responses.top
        batch_size = (
            max(1, _most_rows(everything, top[columns].max()) // len(columns)) if everything.plain else 1
        )
        for start in range(0, len(self.which), batch_size):
            batch = everything.some(slice(start, start + batch_size))
            # Counted here, while the threads work on earlier parts.
            _ = batch.design_tallies
            for alike in _alike(batch.traits(columns)):
                tables = math.ceil(len(alike) / _most_rows(batch, top[columns[alike[0]]]))
                for rows in np.array_split(alike, tables) if tables > 1 else [alike]:
                    yield Part(batch, columns[rows], items[rows])


def _most_rows(batch: Batch, top: int) -> int:
    """Return how many rows go into a table of items with this top score."""
    survey, groups = batch.counter.comparisons.responses.survey, batch.pairs.shape[1]
    row_size = groups * max(1, *(len(tally.cells) for tally in batch.tallies))
    if survey and survey.replicates:
        row_size *= 1 + survey.replicates // 8
    elif survey and survey.clusters:
        examinees = sum(int(tally.sizes[:, batch.counter.heads].sum()) for tally in batch.tallies)
        row_size = max(row_size, min(row_size * survey.clusters, examinees) // 2)
    if top >= MANY_CATEGORIES:
        return max(1, TABLE_CELLS // (row_size * int(top)))
    return max(1, TABLE_CELLS // row_size, min(FEWEST_ROWS, MOST_TABLE_CELLS // row_size))


def _alike(kinds: list[Array]) -> list[Ints]:
    """Group the positions at which all of `kinds` agree."""
    traits = np.array(kinds)
    if (traits == traits[:, :1]).all():
        return [np.arange(traits.shape[1])]
    kind = np.unique(traits, axis=1, return_inverse=True)[1].ravel()
    return [(kind == k).nonzero()[0] for k in range(kind.max() + 1)]
