"""Take out the rows that are no examinee's: further headings under the names, and averages at the bottom."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import fold, tidy
from difkit.data.people.named import landmarks
from difkit.data.values import BLANK_SPELLINGS, as_list, as_number, as_text, plain
from difkit.errors import listing
from difkit.settings.reading import ReadSettings

EDGE_ROWS = 4
_FEWEST_ROWS = 2 * EDGE_ROWS + 8
_SAMPLED_ROWS = 100
_SAMPLED_COLUMNS = 40
_SMALL_SCORES = frozenset("0123456789")


class _Body:
    """The rows between a batch's edges, which show what examinees' cells are like."""

    def __init__(self, batch: RowBatch, groups: Sequence[int]) -> None:
        self.batch, self.groups = batch, groups
        self.seen: dict[int, set[str]] = {}
        self.step = len(batch) // _SAMPLED_ROWS | 1

    def values(self, index: int) -> set[str]:
        if index not in self.seen:
            column = self.batch.columns[index][EDGE_ROWS : len(self.batch) - EDGE_ROWS : self.step]
            self.seen[index] = set(map(plain, set(map(as_text, as_list(column))))) - BLANK_SPELLINGS
        return self.seen[index]

    def is_strange(self, index: int, cell: str) -> bool | None:
        """Say whether no examinee could well have this cell, or None if the column cannot tell."""
        values = self.values(index)
        if cell in BLANK_SPELLINGS or not values:
            return None
        if len(values) <= min(12, (len(self.batch) - 2 * EDGE_ROWS) / 2):
            return cell not in values
        numbers = list(map(as_number, values))
        if None in numbers:
            return None
        number = as_number(cell)
        return number is None or (number % 1 > 0 and not any(n and n % 1 for n in numbers))

    def strange_cells(self, batch: RowBatch, row: int) -> list[str]:
        """Return a row's strange cells if most of them are, and it belongs to no group."""

        def cell(index: int) -> str:
            return plain(as_list(batch.columns[index][row : row + 1])[0])

        if any(cell(index) in self.values(index) for index in self.groups):
            return []
        read = [i for i, column in enumerate(batch.columns) if column is not None and i not in self.groups]
        judged = [(cell(i), self.is_strange(i, cell(i))) for i in read[:: len(read) // _SAMPLED_COLUMNS + 1]]
        strange = [text for text, is_strange in judged if is_strange]
        return strange if len(strange) > max(1, sum(is_strange is False for _, is_strange in judged)) else []

    def is_heading(self, row: int) -> bool:
        strange = self.strange_cells(self.batch, row)
        return sum(as_number(text) is None for text in strange) > len(strange) / 2

    def closing_rows(self, batch: RowBatch) -> list[int]:
        """Return the rows of sums or means at a batch's end. A rare score is neither, nor is one code throughout."""
        last = range(max(len(batch) - EDGE_ROWS, 0), len(batch))
        return [row for row in last if len(set(self.strange_cells(batch, row)) - _SMALL_SCORES) > 1]


def without_margins(table: CellTable, settings: ReadSettings) -> CellTable:
    """Return the table without such rows. A further heading becomes the columns' wording."""
    # A table that is held for several analyses must not gather their notes.
    table, head = replace(table, later_notes=[]), table.head
    if isinstance(head.columns, np.ndarray) or len(head) < _FEWEST_ROWS or _mostly_integers(head):
        return table
    asked = landmarks(settings)
    groups = [i for i, name in enumerate(table.names) if fold(name) in asked]
    body = _Body(head, groups)
    headings = list(takewhile(body.is_heading, range(EDGE_ROWS)))
    closing = body.closing_rows(head)

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        top = headings
        for batch in table.batches(scores, sorted({*others, *groups})):
            own = body if len(batch) < _FEWEST_ROWS else _Body(batch, groups)
            bottom = closing if batch is head else own.closing_rows(batch)
            if bottom:
                table.later_notes.append(
                    f"Skipped as totals or means: row {listing(batch.numbers[r] for r in bottom)}."
                )
            yield _without(batch, top + bottom)
            top = []

    notes, wording = table.notes, dict(table.wording)
    if headings:
        notes += (f"Read as further headings: row {listing(head.numbers[row] for row in headings)}.",)
        for index, column in enumerate(head.columns):
            # An export may add a row of its own codes, in JSON.
            texts = [tidy(as_text(cell)) for cell in as_list(column[: len(headings)])]
            words = [text for text in texts if text not in ("", table.names[index]) and text[0] != "{"]
            wording |= {index: max(words, key=len)} if words else {}
    return replace(
        table, head=_without(head, headings + closing), batches=batches, notes=notes, wording=wording
    )


def _mostly_integers(head: RowBatch) -> bool:
    """Say whether the columns are typed so that they can hold neither words nor means."""
    kinds = [column.dtype for column in head.columns[:: len(head.columns) // 8 + 1]]
    return (
        sum(kind.kind in "biu" if isinstance(kind, np.dtype) else kind.is_integer() for kind in kinds)
        > len(kinds) / 2
    )


def _without(batch: RowBatch, rows: Sequence[int]) -> RowBatch:
    if not rows:
        return batch
    keep = np.ones(len(batch), bool)
    keep[rows] = False
    return batch.where(keep)
