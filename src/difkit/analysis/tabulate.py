"""Turn arrays of results into the record's tables, by their columns' declarations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from difkit.arrays import Array, Bools, Ints
from difkit.columns import FLOAT_KINDS, Columns, ColumnSpec, Kind, TableSpec, empty
from difkit.data.responses import Comparisons
from difkit.methods.classes import LETTERS
from difkit.tables.table import REFERENCE

ITEM, GROUP = ColumnSpec("item", Kind.TEXT, "Item"), ColumnSpec("group", Kind.TEXT, "Group column")
_PAIR = ColumnSpec("reference", Kind.SIDE, "Reference"), ColumnSpec("focal", Kind.SIDE, "Focal")
_STEP = ColumnSpec("step", Kind.INTEGER, "Step")
_VOCABULARIES: dict[Kind, Sequence[str | bool]] = {Kind.CLASS: LETTERS, Kind.FLAG: (False, True)}
_TYPES = {
    **dict.fromkeys(FLOAT_KINDS, "number"),
    **dict.fromkeys((Kind.BOOLEAN, Kind.FLAG), "boolean"),
    Kind.INTEGER: "integer",
}


def by_comparison(comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns) -> pl.DataFrame:
    """Return columns shaped (comparison, ...) as a table with a row for each element."""
    comparison = np.ones(columns[specs[0].name].shape, bool).nonzero()[0]
    keyed = _keys(comparisons, comparisons.pairs[comparison]) | columns
    return frame((GROUP, *_PAIR, *specs), keyed, comparisons.column.labels)


def by_item(
    comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns, keep: Bools | None = None
) -> pl.DataFrame:
    """Return columns shaped (comparison, item, ...) as a table with a row for each element that is kept."""
    comparison, item, *_ = (np.ones(columns[specs[0].name].shape, bool) if keep is None else keep).nonzero()
    pairs = comparisons.pairs[comparison]
    flat = _keys(comparisons, pairs) | {"item": np.array(comparisons.responses.items, object)[item]}
    for spec in specs:
        flat[spec.name] = values = columns[spec.name] if keep is None else columns[spec.name][keep]
        if spec.kind is Kind.SIDE:
            flat[spec.name] = np.where(
                values.ravel() < 0, -1, np.where(values.ravel() == REFERENCE, *pairs.T)
            )
    return frame((ITEM, GROUP, *_PAIR, *specs), flat, comparisons.column.labels)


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


def frame(specs: Sequence[ColumnSpec], columns: Columns, labels: Sequence[str] = ()) -> pl.DataFrame:
    """Return the declared columns, flattened. A side is already an index into `labels`."""
    parts: dict[str, list[Array]] = defaultdict(list)
    places = []
    for spec in specs:
        values, vocabulary = columns[spec.name], _VOCABULARIES.get(spec.kind) or spec.words
        if vocabulary or spec.kind is Kind.SIDE:
            values = np.array([*(vocabulary or labels), None], object).take(values)
        stored = _TYPES.get(spec.kind, "text")
        places.append((spec.name, stored, len(parts[stored])))
        parts[stored].append(values)
    # polars makes one long column and slices it several times faster than it makes many short ones.
    joined = {stored: _series(stored, np.concatenate(some, axis=None)) for stored, some in parts.items()}
    size = columns[specs[0].name].size
    return pl.DataFrame([joined[stored].slice(at * size, size).rename(name) for name, stored, at in places])


def stacked(tables: Sequence[Mapping[str, pl.DataFrame | None]]) -> dict[str, pl.DataFrame]:
    """Join the tables of several group columns, name by name."""
    parts: dict[str, list[pl.DataFrame]] = {}
    for some in tables:
        for name, table in some.items():
            if table is not None:
                parts.setdefault(name, []).append(table)
    return {name: some[0] if len(some) == 1 else pl.concat(some) for name, some in parts.items()}


def _keys(comparisons: Comparisons, pairs: Ints) -> Columns:
    group = np.array([comparisons.column.name], object).repeat(len(pairs))
    return {"group": group, "reference": pairs[:, 0], "focal": pairs[:, 1]}


def _series(stored: str, values: Array) -> pl.Series:
    if stored == "number":
        return pl.Series(values.astype(float, copy=False), nan_to_null=True)
    if stored != "integer":
        return pl.Series(values.tolist(), dtype=pl.String if stored == "text" else pl.Boolean)
    known = values >= 0
    whole = pl.Series(np.where(known, values, 0).astype(np.int64, copy=False))
    return whole if known.all() else whole.scatter((~known).nonzero()[0], None)
