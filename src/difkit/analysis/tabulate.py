"""Turn arrays of results into the record's tables."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
import polars as pl

from difkit.analysis.verdict.rule import DIF_TYPES, EVIDENCE
from difkit.arrays import Array, Bools, Ints
from difkit.data.responses import Comparisons, Grouping
from difkit.methods.classes import LETTERS
from difkit.methods.method import Columns
from difkit.methods.status import STATUSES
from difkit.tables.table import REFERENCE

_WORDS = {
    "status": STATUSES,
    "irt_status": STATUSES,
    "dif_type": DIF_TYPES,
    "evidence": EVIDENCE,
    "crane": (False, True),
}
# These hold REFERENCE or FOCAL, and are shown as that group's label.
_SIDES = ("favors", "favors_high")


def by_comparison(comparisons: Comparisons, columns: Columns) -> pl.DataFrame:
    """Return columns shaped (comparison, ...) as a table with a row for each element."""
    grouping = comparisons.responses.groupings[comparisons.grouping]
    return _frame(grouping, comparisons.pairs, (), columns, None)


def by_item(comparisons: Comparisons, columns: Columns, keep: Bools | None = None) -> pl.DataFrame:
    """Return columns shaped (comparison, item, ...) as a table with a row for each element that is kept."""
    grouping = comparisons.responses.groupings[comparisons.grouping]
    return _frame(grouping, comparisons.pairs, comparisons.responses.items, columns, keep)


def _frame(
    grouping: Grouping, pairs: Ints, items: Sequence[str], columns: Columns, keep: Bools | None
) -> pl.DataFrame:
    position = (np.ones(next(iter(columns.values())).shape, bool) if keep is None else keep).nonzero()
    flat = {name: values.ravel() if keep is None else values[keep] for name, values in columns.items()}
    pairs = pairs[position[0]]
    found = [
        *([words("item", items, position[1])] if items else []),
        pl.Series("group", [grouping.name] * len(pairs), pl.String),
        words("reference", grouping.labels, pairs[:, 0]),
        words("focal", grouping.labels, pairs[:, 1]),
    ]
    # polars makes one long column and slices it several times faster than it makes many short ones.
    numbers = [values for values in flat.values() if values.dtype.kind == "f"]
    joined, starts = series("", np.concatenate(numbers or [np.zeros(0)])), count(0, len(pairs))
    for name, values in flat.items():
        if values.dtype.kind == "f":
            found.append(joined.slice(next(starts), len(pairs)).alias(name))
        elif name in _SIDES:
            labels = np.where(values < 0, -1, np.where(values == REFERENCE, *pairs.T))
            found.append(words(name, grouping.labels, labels))
        else:
            found.append(series(name, values))
    return pl.DataFrame(found)


def words(name: str, vocabulary: Sequence[str | bool], codes: Ints) -> pl.Series:
    """Return the words at these indices; -1 gives null."""
    kind = pl.Boolean if isinstance(vocabulary[0], bool) else pl.String
    return pl.Series(name, np.array([*vocabulary, None], object).take(codes).tolist(), kind)


def series(name: str, values: Array) -> pl.Series:
    """Return an array as a column: int8 holds codes, and NaN or a negative integer becomes null."""
    values = values.ravel()
    if values.dtype == np.float64:
        return pl.Series(name, values, nan_to_null=True)
    if values.dtype == np.int8:
        return words(name, _WORDS.get(name, LETTERS), values)
    if values.dtype.kind in "OU":
        return pl.Series(name, values.tolist(), pl.String)
    if values.dtype.kind == "b":
        return pl.Series(name, values)
    whole = pl.Series(name, values.astype(np.int64, copy=False))
    return whole.scatter((values < 0).nonzero()[0], None) if values.min(initial=0) < 0 else whole


def stacked(tables: Sequence[Mapping[str, pl.DataFrame | None]]) -> dict[str, pl.DataFrame]:
    """Join the tables of several group columns, name by name."""
    parts: dict[str, list[pl.DataFrame]] = {}
    for some in tables:
        for name, table in some.items():
            if table is not None:
                parts.setdefault(name, []).append(table)
    return {name: some[0] if len(some) == 1 else pl.concat(some) for name, some in parts.items()}
