"""How a result's columns are declared. Frames, reports and docs/columns.md all follow from the declarations."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cache, cached_property
from typing import Any

import numpy as np

from difkit.arrays import Array, Bools

# Arrays by their declared names. NaN, or -1 in an integer array, stands where there is no value.
Columns = dict[str, Array]
# The two groups of a comparison, as the names of columns end.
SIDES = ("reference", "focal")


class Kind(IntEnum):
    """What a column's values mean."""

    NUMBER = auto()
    # A number that needs fewer decimals: a test statistic, a percentage or a log-likelihood.
    STATISTIC = auto()
    DEGREES = auto()
    P_VALUE = auto()
    # Never negative.
    INTEGER = auto()
    BOOLEAN = auto()
    TEXT = auto()
    # The rest are codes: for A, B or C; for a class that is only false or true; for one of the column's
    # `words`; and for the reference or the focal group, which is shown by its label.
    CLASS = auto()
    FLAG = auto()
    WORD = auto()
    SIDE = auto()


FLOAT_KINDS = (Kind.NUMBER, Kind.STATISTIC, Kind.DEGREES, Kind.P_VALUE)
_DTYPES = {**dict.fromkeys(FLOAT_KINDS, float), Kind.INTEGER: np.int64, Kind.BOOLEAN: bool, Kind.TEXT: object}


@dataclass(frozen=True)
class ColumnSpec:
    """One column of a result."""

    name: str
    kind: Kind
    # Its heading in a report.
    title: str
    # Its row in the manual. A column without one shares the row before.
    meaning: str = ""
    words: tuple[str, ...] = ()
    # Whether it is in the tables of results but not worth a place in a report.
    detail: bool = False
    # Whether it only passes between steps of an analysis, and is in no table.
    internal: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_DTYPES.get(self.kind, np.int8))

    def adjusted(self) -> "ColumnSpec":
        """Return the column that --adjust adds for this p-value."""
        return replace(self, name=f"{self.name}_adjusted", title=f"{self.title} adjusted", meaning="")


@dataclass(frozen=True)
class TableSpec:
    """A table with several rows for each item. Until it is a frame it is one array (..., entry) of named fields."""

    name: str
    title: str
    columns: tuple[ColumnSpec, ...]
    # Whether the entries are an ordered item's steps. Otherwise an entry is a row if its first column has a value.
    by_step: bool = False

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(column.name, column.dtype) for column in self.columns])

    def of(self, **fields: Array) -> Array:
        """Return the table with these columns, which all have one shape."""
        table = np.empty(fields[self.columns[0].name].shape, self.dtype)
        for column in self.columns:
            table[column.name] = fields[column.name]
        return table


def in_detail(columns: Iterable[ColumnSpec], *but: str) -> tuple[ColumnSpec, ...]:
    """Return the columns as details, `but` for those whose names end so."""
    return tuple(column if column.name.endswith(but) else replace(column, detail=True) for column in columns)


def number(name: str, title: str, meaning: str = "", **rest: Any) -> ColumnSpec:
    return ColumnSpec(name, Kind.NUMBER, title, meaning, **rest)


def p_value(stem: str, title: str, meaning: str = "", **rest: Any) -> ColumnSpec:
    return ColumnSpec(f"{stem}_p", Kind.P_VALUE, f"{title} p", meaning, **rest)


def chi2_columns(stem: str, title: str, meaning: str = "", *, df: bool = False) -> tuple[ColumnSpec, ...]:
    """Declare a test's `STEM_chi2` and `STEM_p`, and `STEM_df` if its degrees of freedom vary."""
    test = ColumnSpec(f"{stem}_chi2", Kind.STATISTIC, f"{title} χ²", meaning), p_value(stem, title)
    return (*test, ColumnSpec(f"{stem}_df", Kind.DEGREES, f"{title} df")) if df else test


def estimate_columns(name: str, title: str, meaning: str = "") -> tuple[ColumnSpec, ...]:
    """Declare an estimate, its standard error and its 95% interval."""
    ends = {"se": "SE", "low": "low", "high": "high"}
    return number(name, title, meaning), *(number(f"{name}_{end}", f"{title} {ends[end]}") for end in ends)


@cache
def no_value(dtype: np.dtype[Any]) -> Any:
    """Return what stands for a missing value in an array of this type."""
    if dtype.names:
        return np.array(tuple(no_value(dtype[name]) for name in dtype.names), dtype)
    return {"f": np.nan, "b": False, "O": None}.get(dtype.kind, -1)


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Return an array that has no value anywhere."""
    return np.full(shape, no_value(dtype), dtype)


def place(columns: Columns, found: Columns, rows: Array, size: int) -> None:
    """Write `found` into these rows of `columns`. A new column starts with `size` rows of no value."""
    for name, values in found.items():
        if name not in columns or not columns[name].size:
            columns[name] = empty((size, *values.shape[1:]), values.dtype)
        columns[name][rows] = values if values.size else no_value(values.dtype)


def erased(columns: Columns, rows: Bools, kept: Collection[str]) -> Columns:
    """Return the columns with no value in these rows, except for the `kept` ones. The originals are untouched."""
    copies = {name: values.copy() for name, values in columns.items() if name not in kept}
    for values in copies.values():
        values[rows] = no_value(values.dtype)
    return columns | copies
