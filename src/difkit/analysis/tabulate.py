"""Turn arrays of results into the record's tables, by their columns' declarations."""

import math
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
_NUMBER, _INTEGER, _BOOLEAN, _TEXT = range(4)
_TYPES = {
    **dict.fromkeys(Kind, _TEXT),
    **dict.fromkeys(FLOAT_KINDS, _NUMBER),
    **dict.fromkeys((Kind.BOOLEAN, Kind.FLAG), _BOOLEAN),
    Kind.INTEGER: _INTEGER,
}
# By a column's name, the texts for which its values are codes.
Vocabularies = Mapping[str, Sequence[str]]


def by_comparison(comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns) -> pl.DataFrame:
    """Return columns shaped (comparison, ...) as a table with a row for each element."""
    pairs = comparisons.pairs.repeat(math.prod(columns[specs[0].name].shape[1:]), 0)
    return frame((GROUP, *_PAIR, *specs), _keys(pairs) | columns, _key_words(comparisons))


def by_item(
    comparisons: Comparisons, specs: Sequence[ColumnSpec], columns: Columns, keep: Bools | None = None
) -> pl.DataFrame:
    """Return columns shaped (comparison, item, ...) as a table with a row for each element that is kept."""
    comparison, item, *_ = (np.ones(columns[specs[0].name].shape, bool) if keep is None else keep).nonzero()
    pairs, words = comparisons.pairs[comparison], _key_words(comparisons)
    flat = columns if keep is None else {spec.name: columns[spec.name][keep] for spec in specs}
    flat = flat | _keys(pairs) | {"item": item}
    for name in [spec.name for spec in specs if spec.kind is Kind.SIDE]:
        side = flat[name].ravel()
        flat[name] = np.where(side < 0, -1, np.where(side == REFERENCE, *pairs.T))
        words[name] = comparisons.column.labels
    return frame((ITEM, GROUP, *_PAIR, *specs), flat, words | {"item": comparisons.responses.items})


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


def frame(specs: Sequence[ColumnSpec], columns: Columns, words: Vocabularies | None = None) -> pl.DataFrame:
    """Return the declared columns, flattened. `words` decodes those whose declarations cannot."""
    by_type: dict[int, list[ColumnSpec]] = defaultdict(list)
    for spec in specs:
        by_type[_TYPES[spec.kind]].append(spec)
    size, made = columns[specs[0].name].size, dict[str, pl.Series]()
    for stored, some in by_type.items():
        # polars makes one long column and slices it several times faster than it makes many short ones.
        joined = _texts(some, columns, words or {}) if stored == _TEXT else _numbers(some, columns, stored)
        made |= {spec.name: joined.slice(at * size, size) for at, spec in enumerate(some)}
    names = [spec.name for spec in specs]
    return pl.DataFrame([made[name] for name in names], names)


def stacked(tables: Sequence[Mapping[str, pl.DataFrame | None]]) -> dict[str, pl.DataFrame]:
    """Join the tables of several group columns, name by name."""
    parts: dict[str, list[pl.DataFrame]] = {}
    for some in tables:
        for name, table in some.items():
            if table is not None:
                parts.setdefault(name, []).append(table)
    return {name: some[0] if len(some) == 1 else pl.concat(some) for name, some in parts.items()}


def _keys(pairs: Ints) -> Columns:
    return {"group": np.zeros(len(pairs), np.intp), "reference": pairs[:, 0], "focal": pairs[:, 1]}


def _key_words(comparisons: Comparisons) -> dict[str, Sequence[str]]:
    column = comparisons.column
    return {"group": [column.name], "reference": column.labels, "focal": column.labels}


def _numbers(specs: Sequence[ColumnSpec], columns: Columns, stored: int) -> pl.Series:
    values = np.concatenate([columns[spec.name] for spec in specs], axis=None, dtype=float)
    if stored == _NUMBER:
        return pl.Series("number", values, nan_to_null=True)
    values[values < 0] = np.nan
    return pl.Series("number", values, nan_to_null=True).cast(pl.Int64 if stored == _INTEGER else pl.Boolean)


def _texts(specs: Sequence[ColumnSpec], columns: Columns, words: Vocabularies) -> pl.Series:
    """Lay the columns' vocabularies end to end, each after a null for the code -1, and look up all at once."""
    texts: list[str | None] = []
    codes, starts = [], []
    for spec in specs:
        values = columns[spec.name]
        vocabulary = LETTERS if spec.kind is Kind.CLASS else words.get(spec.name, spec.words)
        if not vocabulary:
            vocabulary, values = values.ravel().tolist(), np.arange(values.size)
        codes.append(values)
        starts.append([len(texts) + 1])
        texts += [None, *vocabulary]
    places = np.concatenate(codes, axis=None, dtype=np.intp).reshape(len(specs), -1) + starts
    return pl.Series("text", np.array(texts, object).take(places.ravel()).tolist(), pl.String)
