"""What a workbook holds: a result's summary, every table, and its settings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

import polars as pl
from pydantic import BaseModel

from difkit.analysis.parts.joining import stack
from difkit.report.analysis.phrases import without_options
from difkit.report.declared import stored
from difkit.report.model.document import Block, Table
from difkit.stored import record_fields
from difkit.version import __version__


def summary(blocks: Iterable[Block]) -> list[Block]:
    """Return the terminal's summary without its tables' hints at --all, which changes no workbook."""
    return [
        replace(block, note=without_options(block.note)) if isinstance(block, Table) else block
        for block in blocks
    ]


def tables(record: Any, main: pl.DataFrame, shown: Mapping[str, Table]) -> list[tuple[str, Table]]:
    """Return each sheet's name and table: the main one, those that are `shown` to be read, and the rest."""
    frames = _frames(record)
    name = next((name for name, frame in frames.items() if frame is main), "results")
    first = _as_stored(name, frames.pop(name, main))
    return [first, *shown.items(), *(_as_stored(*named) for named in frames.items())]


def _as_stored(name: str, frame: pl.DataFrame) -> tuple[str, Table]:
    return name.replace("_", " ").capitalize(), Table(frame, [stored(column, name) for column in frame])


def _frames(record: Any, prefix: str = "") -> dict[str, pl.DataFrame]:
    """Return every table of the record, and of the records within it."""
    frames = {}
    for name, value in (record_fields(record) | getattr(record, "method_tables", {})).items():
        if isinstance(value, pl.DataFrame) and value.width:
            frames[prefix + name] = value
        elif is_dataclass(value):
            frames |= _frames(value, f"{prefix}{name} ")
    of_parts = stack([(part.name, _frames(part.facts)) for part in getattr(record, "parts", ())])
    return frames | {name: frame for name, frame in of_parts.items() if name not in frames}


def settings(record: Any) -> list[Sequence[object]]:
    """Return the rows of the sheet of settings, which has a column for each test of a recipe."""
    tests = {part.name.test: part.facts for part in getattr(record, "parts", ()) if part.name.test}
    version = getattr(record, "version", __version__)
    columns = [{**dict(_values(each)), "difkit version": version} for each in tests.values() or [record]]
    return [("Setting", *(tests or ["Value"])), *((name, *(c[name] for c in columns)) for name in columns[0])]


def _values(record: Any) -> Iterator[tuple[str, object]]:
    def flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
        for name, value in values.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{prefix}{name}.")
            else:
                yield prefix + name, ", ".join(map(str, value)) if isinstance(value, list) else value

    for value in record_fields(record).values():
        if isinstance(value, BaseModel):
            yield from flattened(value.model_dump(mode="json"), "")
