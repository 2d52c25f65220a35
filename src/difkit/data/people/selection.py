"""Apply --join and --where to a table as it streams by, and tell the responses what was done."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from difkit.data.arguments import GIVEN_JOIN, data_paths
from difkit.data.formats.memory import read_memory
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import find
from difkit.data.people.joining import id_texts, joined_with
from difkit.data.people.where import rows_where
from difkit.data.responses import Responses
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings


class Selection:
    """The chosen people, in `table`. Read that to its end, then call `recorded`."""

    def __init__(self, table: CellTable, settings: ReadSettings, given_join: Any, opened: ExitStack) -> None:
        self._rows, self._ids = 0, list[pl.Series]()
        if settings.keeps_rows and not settings.long:
            table = self._numbered(
                table, None if settings.id is None else find(settings.id, table.names, "id")
            )
        if settings.join is not None:
            table = joined_with(table, _side_table(settings, given_join, opened), settings)
        self.table = rows_where(table, settings) if settings.where else table

    def _numbered(self, table: CellTable, identifier: int | None) -> CellTable:
        def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
            for batch in table.batches(scores, others):
                if identifier is not None:
                    self._ids.append(id_texts(batch.column(identifier)))
                self._rows += len(batch)
                yield replace(batch, places=np.arange(self._rows - len(batch), self._rows))

        return replace(table, batches=batches)

    def recorded(self, responses: Responses) -> Responses:
        """Return the responses with the notes on who was chosen, and the rows' identifiers if they were kept."""
        if self._rows:
            responses = replace(responses, n_rows=self._rows, ids=pl.concat(self._ids) if self._ids else None)
        notes = self.table.later_notes
        return replace(responses, notes=(*notes, *responses.notes)) if notes else responses


def _side_table(settings: ReadSettings, given: Any, opened: ExitStack) -> CellTable:
    from difkit.data.formats.files import read_file

    if settings.join == GIVEN_JOIN:
        if given is None:
            raise InputError(
                "The joined table was given in Python. Save it in a file, and name that with --join."
            )
        return read_memory(given)
    path, *more = data_paths(settings.join)
    if more:
        raise InputError(
            f"--join takes one file, but '{settings.join}' matches {len(more) + 1}. Name one of them."
        )
    # Of the settings, only these say anything about that file.
    own = ReadSettings(join=settings.join, id=settings.id or next(iter(settings.long), None))
    return read_file(path, own.model_copy(update={"encoding": settings.encoding}), opened)
