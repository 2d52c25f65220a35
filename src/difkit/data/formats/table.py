"""A table of cells, whatever it was read from: names, a head to look at, and batches of rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from difkit.arrays import Array, Bools, Ints
from difkit.data.names import fold, tidy
from difkit.data.people.named import landmarks
from difkit.data.values import Column, as_list, as_matrix, as_text, as_texts, holds_numbers, plain, unmasked
from difkit.errors import InputError, Remedy, listing, suggestion
from difkit.settings.reading import ReadSettings

_PROFILED_ROWS = 200
FEW_CELLS = 500_000


@dataclass(frozen=True)
class RowBatch:
    """Some rows of a table."""

    # One for each of the table's names, or None if it was not asked for. An array is (column, row), and may be masked.
    columns: Sequence[Any] | Array
    # The rows' numbers, as a spreadsheet would show them.
    numbers: range | Ints
    source: str = ""
    # Columns that the caller passed beside the data, by their index among the table's names.
    given: Mapping[int, Column] = field(default_factory=dict)
    # Each row's place among all of the data's rows, from 0, where that is needed.
    places: Ints | None = None
    # The columns that were joined on, and what from.
    joined: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, index: int) -> Column:
        """Return a column that does not hold scores."""
        if index in self.given:
            return self.given[index]
        return unmasked(self.columns[index]) if isinstance(self.columns, np.ndarray) else self.columns[index]

    def place(self, row: int, column: int = -1) -> str:
        """Say where a row is, or its cell in a column that may have been joined on, for a message."""
        own = f"row {self.numbers[row]}" + (f" of '{self.source}'" if self.source else "")
        return f"{self.joined[column]}, for the examinee in {own}" if column in self.joined else own

    def where(self, keep: Bools) -> Self:
        """Return the rows that a mask picks."""

        mask = pl.Series(keep)

        def kept(column: Column) -> Column:
            return column.filter(mask) if isinstance(column, pl.Series) else column[keep]

        return replace(
            self,
            columns=(
                self.columns[:, keep]
                if isinstance(self.columns, np.ndarray)
                else [None if column is None else kept(column) for column in self.columns]
            ),
            numbers=_as_array(self.numbers)[keep],
            given={i: kept(column) for i, column in self.given.items()},
            places=None if self.places is None else self.places[keep],
        )

    def extended(self, width: int, columns: Sequence[Column]) -> Self:
        """Return the batch of a table of `width` names, with further columns after those."""
        return replace(
            self, columns=[*map(unmasked, self.columns), *[None] * (width - len(self.columns)), *columns]
        )

    def sample(self, column: int) -> list[Any]:
        """Return a column's values in a few rows, spread evenly so that sorted data show all their parts."""
        values, step = self.column(column), self._step
        return as_list(values.gather_every(step) if isinstance(values, pl.Series) else values[::step])

    @property
    def _step(self) -> int:
        return len(self) // _PROFILED_ROWS | 1

    def profiles(self, columns: Sequence[int]) -> dict[int, Counter[str]]:
        """Return each column's `profile`. In a small batch, 0/1 columns are counted together, and lose their nulls."""
        small = len(self) * len(columns) <= FEW_CELLS
        found: dict[int, Counter[str]] = {}
        if numeric := {i: own for i in columns if small and holds_numbers(own := self.column(i))}:
            cells = as_matrix(list(numeric.values()))[:, :: self._step]
            counts = np.array([cells == 0, cells == 1, np.isnan(cells)]).sum(axis=2).T.tolist()
            for i, (zeros, ones, nulls) in zip(numeric, counts, strict=True):
                if zeros and ones and zeros + ones + nulls == cells.shape[1]:
                    found[i] = Counter()
                    found[i]["0"], found[i]["1"] = zeros, ones
        return {i: found.get(i) or self.profile(i) for i in columns}

    def profile(self, column: int) -> Counter[str]:
        """Count the values of `sample`, each in its plain spelling."""
        sample = self.sample(column)
        counts: Counter[str] = Counter()
        nested = isinstance(values := self.column(column), pl.Series) and (
            values.dtype.is_nested() or values.dtype == pl.Object
        )
        hashable = map(as_text, sample) if nested else sample
        for value, count in Counter(hashable).items():
            counts[plain(value)] += count
        return counts


def _as_array(numbers: range | Ints) -> Ints:
    return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers


def as_series(column: Column) -> pl.Series:
    """Return a column as polars holds it: numbers stay numbers."""
    if isinstance(column, pl.Series):
        return column
    return pl.Series(column, nan_to_null=True) if column.dtype.kind in "biuf" else as_texts(column)


def stacked(columns: Sequence[Column]) -> pl.Series:
    """Return the columns one under another, as text unless they are of one type."""
    series = list(map(as_series, columns))
    return pl.concat(series if len({s.dtype for s in series}) == 1 else map(as_texts, series))


# Takes the columns that hold scores and the other columns that are needed. A stream can be read only once.
Reader = Callable[[Sequence[int], Sequence[int]], Iterator[RowBatch]]


@dataclass(frozen=True)
class CellTable:
    """Named columns. The layout is worked out from `head`, the first batch, alone."""

    names: Sequence[str]
    head: RowBatch
    batches: Reader
    # By column: the label of each code, as SPSS and Stata files declare them.
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # By column: what it asks, from a variable label or a further header row.
    wording: Mapping[int, str] = field(default_factory=dict)
    # Columns that are items only if the user names them so, such as those of a joined file.
    aside: frozenset[int] = frozenset()
    # Notes that are added while the batches are read.
    later_notes: list[str] = field(default_factory=list)
    # Each is shown the rows that --where leaves out.
    on_left_out: list[Callable[[RowBatch], None]] = field(default_factory=list)

    @classmethod
    def whole(cls, names: Sequence[str], rows: RowBatch, **rest: Any) -> Self:
        """Return the table that is one batch."""
        return cls(names, rows, lambda scores, others: iter([rows]), **rest)

    def changed(self, change: Callable[[RowBatch], RowBatch]) -> Self:
        """Return the table with `change` applied to every batch."""
        batches = self.batches
        return replace(self, head=change(self.head), batches=lambda *asked: map(change, batches(*asked)))


def column_names(cells: Sequence[object]) -> list[str]:
    """Return tidy names, refusing any that stands twice. A column without a name keeps an empty one."""
    names = [tidy(str(cell)) for cell in cells]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"More than one column is named {listing(map(repr, twice))}. Give each column a name of its own."
        )
    return names


def filled_rows(frame: pl.DataFrame, first: int, source: str) -> RowBatch:
    """Return the batch of a file's rows that hold anything. `first` is the number of the frame's first row."""
    batch = RowBatch(frame.get_columns(), range(first, first + frame.height), source)
    empty = np.ones(frame.height, bool)
    for column in sorted(batch.columns, key=pl.Series.null_count):
        if column.dtype != pl.String:
            empty &= column.is_null().to_numpy()
        else:
            # Only a text that sorts before "!" can be all spaces, and comparing is quicker than stripping.
            empty &= (column < "!").fill_null(True).to_numpy()
            if empty.any():
                empty &= (column.str.strip_chars() == "").fill_null(True).to_numpy()
        if not empty.any():
            return batch
    return batch.where(~empty)


def empty_file(source: str) -> InputError:
    """Return the refusal of a file that holds nothing."""
    return InputError(f"'{source}' is empty. It should have a row for each examinee.")


def no_rows(table: CellTable) -> InputError:
    """Return the refusal of a table without examinees."""
    what = f"'{table.head.source}' has" if table.head.source else "The data have"
    return InputError(f"{what} no rows of responses. There should be a row for each examinee.")


def table_of_data(
    tables: Mapping[str, CellTable], settings: ReadSettings, source: str, kind: str
) -> CellTable:
    """Return the one of a file's sheets or tables that --sheet names, or else the only one that holds the data."""
    if settings.sheet is not None and len(tables) > 1:
        return tables[sheet_name(list(tables), settings.sheet, source)]
    fitting = [name for name, table in tables.items() if holds_the_data(table, settings)]
    if len(fitting or tables) > 1:
        raise InputError(
            f"'{source}' has several {kind}s: {listing(fitting or tables, 20)}. Choose one with --sheet.",
            *(Remedy(f"Read the {kind} '{name}'", {"sheet": name}) for name in fitting),
        )
    return tables[next(iter(fitting or tables))]


def holds_the_data(table: CellTable, settings: ReadSettings) -> bool:
    """Say whether a table has rows, and the columns that the options name."""
    return landmarks(settings) <= set(map(fold, table.names)) and len(table.head) > 1


def sheet_name(names: list[str], chosen: str, source: str) -> str:
    """Return the name that --sheet gives, in any case or as a number from 1."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if name := (numbered | {fold(name): name for name in names}).get(fold(chosen)):
        return name
    raise InputError(f"--sheet names '{chosen}', which '{source}' lacks. {suggestion(chosen, names)}")


def joined(first: CellTable, others: Iterator[CellTable]) -> CellTable:
    """Return several files as one table. They must have the same columns, in any order."""

    def batches(scores: Sequence[int], needed: Sequence[int]) -> Iterator[RowBatch]:
        yield from first.batches(scores, needed)
        for table in others:
            order = _same_columns(first, table)
            for batch in table.batches(*([order[i] for i in asked] for asked in (scores, needed))):
                yield replace(batch, columns=[batch.columns[i] if i >= 0 else None for i in order])
            first.later_notes.extend(table.later_notes)

    return replace(first, batches=batches)


def _same_columns(first: CellTable, table: CellTable) -> list[int]:
    """Return where each of the first table's columns is in another."""
    spell = str if set(first.names) == set(table.names) else fold
    ours, theirs = ({spell(name): i for i, name in enumerate(t.names) if name} for t in (first, table))
    files = f"'{first.head.source}' and '{table.head.source}'"
    odd = [first.names[i] for name, i in ours.items() if name not in theirs]
    if odd := odd + [table.names[i] for name, i in theirs.items() if name not in ours]:
        raise InputError(
            f"{files} do not have the same columns: only one has {listing(odd)}. "
            "Files that form one data set need the same columns, in any order. They may differ where each file "
            "is a group, or a booklet: --group or --form then takes the word 'file'."
        )
    order = [theirs.get(spell(name), -1) for name in first.names]
    for i, labels in first.value_labels.items():
        check_same_labels(labels, table.value_labels.get(order[i], {}), first.names[i], files)
    return order


def check_same_labels(ours: Mapping[str, str], theirs: Mapping[str, str], column: str, files: str) -> None:
    """Refuse files in which one code means different things."""
    if any(ours.get(code, label) != label for code, label in theirs.items()):
        raise InputError(f"{files} label the codes of '{column}' differently. Make them agree.")
