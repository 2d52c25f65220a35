"""Files that are parsed once and held in memory, for callers who analyse them again and again."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl

from difkit.data.arguments import Files, data_paths, input_paths
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import fold
from difkit.data.people.named import landmarks
from difkit.data.responses import Responses
from difkit.errors import InputError
from difkit.settings.reading import STANDARD_INPUT, ReadSettings

# The settings that decide how a file is cut into cells.
FORMAT_SETTINGS = ("sheet", "encoding", "no_header", "fixed")
# All that reading asks of the settings. Those of an analysis have more, such as `alpha`.
_READING_SETTINGS = (
    *ReadSettings.model_fields,
    *(name for name, member in vars(ReadSettings).items() if isinstance(member, property)),
)


class OpenedTable(Files):
    """Stands for a file, or several, in `analyze`, `screen` and `inspect`, which then parse it only once.

    Results are those of the file itself, with its name, value labels and wording. It is read at the first call, and
    again only for another `sheet`, `encoding`, `no_header` or `fixed`, so later changes to it are not seen. Its latest
    scores are kept too, until a setting for reading them changes, or a key, item map or joined file does.

    >>> difkit.simulate().save("exam.csv")
    >>> exam = difkit.OpenedTable("exam.csv")
    >>> whole, part = (difkit.analyze(exam, group="group", exclude=out) for out in (None, "Q1:Q5"))
    """

    def __init__(self, data: Any) -> None:
        if not (paths := data_paths(data)):
            raise InputError(
                "OpenedTable takes a path, or a list or glob of paths. A frame needs no opening."
            )
        super().__init__(paths)
        self._tables: dict[Hashable, CellTable] = {}
        self._scored: dict[Hashable, Responses] = {}
        self._lock = Lock()

    def __repr__(self) -> str:
        return f"OpenedTable({[str(path) for path in self.paths]})"

    def read(self, path: Path, settings: ReadSettings, opened: ExitStack) -> CellTable:
        """Return what `read_file` would."""
        from difkit.data.formats.files import read_file

        layout, wanted = (path, *(getattr(settings, name) for name in FORMAT_SETTINGS)), landmarks(settings)
        with self._lock:
            # The columns that the options name can point to another sheet, or another row of names.
            usual = self._tables.get(layout)
            if usual is not None and wanted <= set(map(fold, usual.names)):
                return usual
            if (own := (layout, frozenset(wanted))) not in self._tables:
                self._tables[own] = _held(read_file(path, settings, opened))
                self._tables.setdefault(layout, self._tables[own])
            return self._tables[own]

    def scored(self, settings: ReadSettings, keep_answers: bool, score: Callable[[], Responses]) -> Responses:
        """Return what `score` does, which is not called if the latest responses were read in the same way."""
        if (side_files := _side_files(settings)) is None:
            return score()
        reading = (keep_answers, side_files, *(getattr(settings, name) for name in _READING_SETTINGS))
        if (responses := self._scored.get(reading)) is None:
            # The old scores go first, so that two sets are never held.
            self._scored = {}
            responses = score()
            self._scored = {reading: responses}
        return responses


def _side_files(settings: ReadSettings) -> Hashable | None:
    """Return what the key, item map and joined file now hold, or None if one is a pipe or cannot be read."""

    def digest(path: Path) -> bytes:
        with path.open("rb") as file:
            return file_digest(file, "sha256").digest()

    paths = input_paths(None, settings)
    try:
        are_files = all(path != STANDARD_INPUT and path.is_file() for path in paths)
        return tuple((path, digest(path)) for path in paths) if are_files else None
    except OSError:
        return None


def _held(table: CellTable) -> CellTable:
    streamed = table.batches([], range(len(table.names)))
    batches = [(batch is table.head, _compact(batch)) for batch in streamed]
    head = next((batch for is_head, batch in batches if is_head), table.head)
    return replace(table, head=head, batches=lambda scores, others: (batch for _, batch in batches))


def _compact(batch: RowBatch) -> RowBatch:
    """Hold as bytes the columns of text that spell small whole numbers, and nothing else."""

    def compact(column: Any) -> Any:
        if not isinstance(column, pl.Series) or column.dtype != pl.String:
            return column
        numbers = column.cast(pl.Int8, strict=False)
        if numbers.null_count() > column.null_count():
            return column
        # Such as 01 and +1, which as labels are not 1.
        digits = 1 + (numbers < 0).cast(pl.Int8) + (numbers.abs() > 9) + (numbers.abs() > 99)
        return numbers if (column.str.len_bytes() == digits).all() else column

    return replace(batch, columns=list(map(compact, batch.columns)))
