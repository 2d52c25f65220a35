"""Turn arrays of results into the record's tables, by their columns' declarations."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
import polars as pl

from difkit.arrays import Array, Bools, Ints
from difkit.columns import FLOAT_KINDS, Columns, ColumnSpec, Kind, TableSpec, empty
from difkit.data.responses import Comparisons
from difkit.methods.classes import LETTERS
from difkit.tables.table import REFERENCE

_STEP = ColumnSpec("step", Kind.INTEGER, "Step")
_VOCABULARIES: dict[Kind, Sequence[str | bool]] = {Kind.CLASS: LETTERS, Kind.FLAG: (False, True)}


def by_comparison(comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns) -> pl.DataFrame:
    """Return columns shaped (comparison, ...) as a table with a row for each element."""
    shape = columns[specs[0].name].shape
    pairs = comparisons.pairs.repeat(np.prod(shape[1:], dtype=int), axis=0)
    return pl.DataFrame(_keys(comparisons, pairs) + declared_series(specs, columns))


def by_item(
    comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns, keep: Bools | None = None
) -> pl.DataFrame:
    """Return columns shaped (comparison, item, ...) as a table with a row for each element that is kept."""
    comparison, item, *_ = (np.ones(columns[specs[0].name].shape, bool) if keep is None else keep).nonzero()
    pairs, labels = comparisons.pairs[comparison], comparisons.column.labels
    flat = {
        spec.name: columns[spec.name].ravel() if keep is None else columns[spec.name][keep] for spec in specs
    }
    for spec in specs:
        if spec.kind is Kind.SIDE:
            side = flat[spec.name]
            flat[spec.name] = np.where(side < 0, -1, np.where(side == REFERENCE, *pairs.T))
    keys = [words("item", comparisons.responses.items, item), *_keys(comparisons, pairs)]
    return pl.DataFrame(keys + declared_series(specs, flat, labels))


def own_table(comparisons: Comparisons, spec: TableSpec, table: Array) -> pl.DataFrame | None:
    """Return a method's own table, or None if it is of steps and no item has any."""
    top = comparisons.responses.top
    if spec.by_step and top.max() < 2:
        return None
    if spec.by_step and not table.size:
        table = empty((*table.shape[:2], top.max()), table.dtype)
    columns = {column.name: table[column.name] for column in spec.columns}
    if not spec.by_step:
        first = columns[spec.columns[0].name]
        return by_item(
            comparisons, spec.columns, columns, ~np.isnan(first) if first.dtype == float else first >= 0
        )
    step = np.indices(table.shape)[2] + 1
    exists = (step <= top[:, None]) & (top[:, None] > 1)
    return by_item(comparisons, (_STEP, *spec.columns), {"step": step, **columns}, exists)


def declared_series(
    specs: Sequence[ColumnSpec], columns: Columns, labels: Sequence[str] = ()
) -> list[pl.Series]:
    """Return the declared columns, flattened. A side is already an index into `labels`."""
    size = columns[specs[0].name].size
    # polars makes one long column and slices it several times faster than it makes many short ones.
    numbers = [columns[spec.name] for spec in specs if spec.kind in FLOAT_KINDS]
    joined = pl.Series(np.concatenate(numbers or [np.zeros(0)], axis=None, dtype=float), nan_to_null=True)
    starts = count(0, size)
    return [
        joined.slice(next(starts), size).alias(spec.name)
        if spec.kind in FLOAT_KINDS
        else _series(spec, columns[spec.name].ravel(), labels)
        for spec in specs
    ]


def words(name: str, vocabulary: Sequence[str | bool], codes: Ints) -> pl.Series:
    """Return the words at these indices; -1 gives null."""
    kind = pl.Boolean if isinstance(vocabulary[0], bool) else pl.String
    return pl.Series(name, np.array([*vocabulary, None], object).take(codes).tolist(), kind)


def stacked(tables: Sequence[Mapping[str, pl.DataFrame | None]]) -> dict[str, pl.DataFrame]:
    """Join the tables of several group columns, name by name."""
    parts: dict[str, list[pl.DataFrame]] = {}
    for some in tables:
        for name, table in some.items():
            if table is not None:
                parts.setdefault(name, []).append(table)
    return {name: some[0] if len(some) == 1 else pl.concat(some) for name, some in parts.items()}


def _keys(comparisons: Comparisons, pairs: Ints) -> list[pl.Series]:
    column = comparisons.column
    sides = [words(name, column.labels, pairs[:, side]) for side, name in enumerate(("reference", "focal"))]
    return [pl.Series("group", [column.name] * len(pairs), pl.String), *sides]


def _series(spec: ColumnSpec, values: Array, labels: Sequence[str]) -> pl.Series:
    if spec.kind is Kind.TEXT:
        return pl.Series(spec.name, values.tolist(), pl.String)
    if spec.kind is Kind.BOOLEAN:
        return pl.Series(spec.name, values)
    if spec.kind is Kind.INTEGER:
        known = values >= 0
        whole = pl.Series(spec.name, np.where(known, values, 0).astype(np.int64, copy=False))
        return whole if known.all() else whole.scatter((~known).nonzero()[0], None)
    return words(spec.name, _VOCABULARIES.get(spec.kind) or spec.words or labels, values)
