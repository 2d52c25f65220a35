"""Read several files as one table that says which file each row came from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from difkit.data.formats.table import CellTable, RowBatch, check_same_labels, no_rows, stacked
from difkit.data.names import fold
from difkit.data.people.named import FILE, named_columns
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

_HEAD_ROWS = 5_000


def file_is_a_column(first: CellTable, paths: Sequence[Path], settings: ReadSettings) -> bool:
    """Say whether an option names `file`, although the first of several files has no such column."""
    return len(paths) > 1 and FILE in named_columns(settings) and FILE not in map(fold, first.names)


def file_labels(paths: Sequence[Path]) -> list[str]:
    """Return the shortest kind of name that tells the files apart.

    >>> file_labels([Path("2025/maths.csv"), Path("2026/maths.csv")]), file_labels([Path("a.csv.gz"), Path("b.sav")])
    (['2025', '2026'], ['a', 'b'])
    """
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    for names in (stems, folders, [path.name for path in paths], list(map(str, paths))):
        if len(set(map(fold, names))) == len(paths):
            return names
    raise InputError(
        "The files' names differ only in case or spaces, so they cannot name the groups. Rename one."
    )


def labelled_by_file(tables: Sequence[CellTable], labels: Sequence[str]) -> CellTable:
    """Return a table with every column that any of `tables` has, blank where it is lacking, and then `file`."""
    spelled: dict[str, str] = {}
    places: list[dict[str, int]] = []
    for table in tables:
        if not len(table.head):
            raise no_rows(table)
        # Q1 and q1 are one column, unless a file has both.
        spell = fold if len(set(map(fold, table.names))) == len(set(table.names)) else str
        places.append({spell(name): i for i, name in enumerate(table.names) if name})
        spelled |= {key: table.names[i] for key, i in places[-1].items() if key not in spelled}
    orders = [[own.get(key, -1) for key in spelled] for own in places]

    def widened(batch: RowBatch, order: Sequence[int], label: str) -> RowBatch:
        lacking = pl.repeat(None, len(batch), dtype=pl.Int8, eager=True)
        file = pl.repeat(label, len(batch), dtype=pl.String, eager=True)
        return replace(batch, columns=[*(batch.columns[i] if i >= 0 else lacking for i in order), file])

    later_notes: list[str] = []

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        for table, order, label in zip(tables, orders, labels, strict=True):
            asked = (
                [order[i] for i in each if i < len(order) and order[i] >= 0] for each in (scores, others)
            )
            yield from (widened(batch, order, label) for batch in table.batches(*asked))
            later_notes.extend(table.later_notes)

    heads = [
        widened(table.head.where(np.arange(len(table.head)) <= _HEAD_ROWS // len(tables)), order, label)
        for table, order, label in zip(tables, orders, labels, strict=True)
    ]
    columns = [stacked(parts) for parts in zip(*(head.columns for head in heads), strict=True)]
    numbers = np.concatenate([head.numbers for head in heads])
    value_labels: dict[int, dict[str, str]] = {}
    wording: dict[int, str] = {}
    for table, order in zip(tables, orders, strict=True):
        for at, (name, i) in enumerate(zip(spelled.values(), order, strict=True)):
            if own := table.value_labels.get(i):
                check_same_labels(value_labels.setdefault(at, {}), own, name, "The files")
                value_labels[at] |= own
            if i in table.wording:
                wording.setdefault(at, table.wording[i])
    return CellTable(
        [*spelled.values(), FILE],
        RowBatch(columns, numbers, heads[0].source),
        batches,
        value_labels,
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        wording=wording,
        later_notes=later_notes,
        aside=frozenset({len(spelled)}),
    )
