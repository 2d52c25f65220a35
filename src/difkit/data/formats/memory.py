"""Read the arrays and frames that Python callers pass. Nothing is copied that need not be, or written to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from difkit.arrays import Array
from difkit.data.formats.table import FEW_CELLS, CellTable, RowBatch, column_names
from difkit.data.limits import check_columns
from difkit.data.names import tidy
from difkit.data.values import Column, as_text, is_masked, series_of_objects, texts_at, unmasked
from difkit.errors import InputError


def read_memory(data: Any) -> CellTable:
    """Return the table of a polars or pandas frame, a mapping of columns, or a two-dimensional array."""
    data = data.collect() if isinstance(data, pl.LazyFrame) else data
    if hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__"):
        data = pl.DataFrame(data)
    if isinstance(data, pl.DataFrame):
        data = dict(zip(data.columns, data.get_columns(), strict=True))
    if not hasattr(data, "items"):
        return _read_array(data)
    if not hasattr(data, "columns") and not isinstance(data, Mapping):
        raise _not_a_table(data)
    check_columns(len(data.keys()))
    names = column_names(list(data.keys()))
    columns = _columns(data, names)
    if len(set(map(len, columns))) > 1:
        raise InputError("The columns differ in length. Each needs one value for each examinee.")
    return CellTable.whole(names, RowBatch(columns, range(1, len(columns[0]) + 1 if columns else 1)))


def _columns(data: Any, names: Sequence[str]) -> list[Column]:
    """pandas is slow to make a Series, so a small frame's numbers are taken in runs."""
    if not hasattr(data, "iloc") or data.size > FEW_CELLS:
        return [as_column(values, name) for (_, values), name in zip(data.items(), names, strict=True)]
    columns: list[Column] = []
    for dtype, run in groupby(data.dtypes.tolist()):
        places = range(len(columns), len(columns) + len(list(run)))
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            columns += list(_as_array(data.iloc[:, places.start : places.stop].to_numpy().T))
        else:
            columns += [as_column(data.iloc[:, place], names[place]) for place in places]
    return columns


def as_column(values: Any, name: str) -> Column:
    """Return a polars Series or a one-dimensional array."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "factorize") and getattr(values, "ndim", 1) == 1:
        return _from_pandas(values)
    column = _as_array(values)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.ndim != 1:
        raise InputError(f"'{name}' must be one column, with a value for each examinee.")
    return series_of_objects(column) if column.dtype.kind == "O" else column


def with_columns(table: CellTable, given: Mapping[str, Any], data: object) -> CellTable:
    """Add the columns that were passed beside the data. One takes the place of a column of the same name."""
    names, added = list(table.names), {}
    for name, values in given.items():
        if hasattr(values, "iloc") and hasattr(data, "iloc") and not values.index.equals(data.index):  # type: ignore[attr-defined]
            raise InputError(
                f"The index of '{name}' is not the data's, so its values may belong to other examinees. "
                "Use .reindex(data.index), or .to_numpy() if the order is right."
            )
        if (name := tidy(name)) not in names:
            names.append(name)
        added[names.index(name)] = as_column(values, name)

    def extended(batch: RowBatch, start: int) -> RowBatch:
        return replace(batch, given={i: column[start : start + len(batch)] for i, column in added.items()})

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        done, shortest = 0, min(map(len, added.values()))
        for batch in table.batches(scores, [i for i in others if i not in added]):
            if done + len(batch) <= shortest:
                yield extended(batch, done)
            done += len(batch)
        for i, column in added.items():
            if len(column) != done:
                raise InputError(
                    f"'{names[i]}' has {len(column):,} values, but the data have {done:,} rows. "
                    "Give one value for each row."
                )

    return replace(table, names=names, head=extended(table.head, 0), batches=batches)


def _read_array(data: Any) -> CellTable:
    # A mask over numbers is kept. Turning it into NaN would take longer than the analysis.
    kept = is_masked(data) and data.dtype.kind in "biuf" and data.dtype.isnative
    cells = data if kept else _as_array(data)
    if cells.dtype.names and cells.ndim == 1:
        return read_memory({name: cells[name] for name in cells.dtype.names})
    if cells.ndim != 2:
        raise _not_a_table(data)
    check_columns(cells.shape[1])
    columns = cells.T if cells.dtype.kind in "biuf" else [as_column(column, "data") for column in cells.T]
    names = [f"Q{j + 1}" for j in range(cells.shape[1])]
    return CellTable.whole(names, RowBatch(columns, range(1, len(cells) + 1)))


def _as_array(values: Any) -> Array:
    try:
        array = np.asarray(unmasked(values))
    except ValueError:
        raise InputError("The rows differ in length. Write None or NaN for a blank.") from None
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _from_pandas(values: Any) -> Column:
    if values.dtype.kind in "biuf":
        plain = isinstance(values.dtype, np.dtype)
        return values.to_numpy() if plain else values.to_numpy(dtype=float, na_value=np.nan)
    try:
        codes, distinct = values.factorize()
    except TypeError:
        return series_of_objects(np.asarray(values))
    # A missing value's code is -1, which picks the null at the end.
    return texts_at([*map(as_text, distinct.tolist()), None], codes)


def _not_a_table(data: object) -> InputError:
    return InputError(
        f"The data ({type(data).__name__}) are not a table. Give a path, a pandas or polars frame, "
        "or a two-dimensional array with a row for each examinee."
    )
