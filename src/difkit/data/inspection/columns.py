"""Describe a table's columns from all of their rows."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from difkit.data.formats.table import RowBatch, stacked
from difkit.data.inspection.record import InspectedColumn, LongRole, Value
from difkit.data.roles.proposal import Role
from difkit.data.values import as_list, as_number, as_text, as_texts, fits_numpy, in_natural_order, plain
from difkit.errors import listing

FIRST_ROWS = 8
_MOST_VALUES = 30
# Past this many, values that differ only in spelling are not joined.
_MOST_JOINED = 2_000


def whole_column(batches: Sequence[RowBatch], index: int) -> pl.Series:
    """Return a column from all the batches."""
    return stacked([batch.column(index) for batch in batches]) if batches else pl.Series(dtype=pl.String)


def described(
    name: str, role: Role | LongRole, cells: pl.Series, blanks: Collection[str], labels: Mapping[str, str]
) -> InspectedColumn:
    """Count a column's values. `blanks` are in plain spelling."""
    cells = cells if fits_numpy(cells) else as_texts(cells)
    tally = cells.alias("value").value_counts().sort("count", "value", descending=[True, False])
    counts, spellings, blank = Counter[str](), dict[str, str](), 0
    for value, count in tally.head(_MOST_JOINED).iter_rows():
        if (text := plain(value)) in blanks:
            blank += count
        else:
            counts[text] += count
            spellings.setdefault(text, as_text(value).strip())
    ends, shown = None, [text for text, _ in counts.most_common(_MOST_VALUES)]
    if counts and None not in (numbers := list(map(as_number, counts))):
        rarer = (
            tally["value"][_MOST_JOINED:].cast(pl.Float64, strict=False).fill_nan(None).drop_nulls().sort()
        )
        every = [number for number in (*numbers, *rarer[:1], *rarer[-1:]) if number is not None]
        ends = min(every), max(every)
    if len(counts) <= _MOST_VALUES:
        shown.sort(key=in_natural_order)
    labelled = {plain(code): label for code, label in labels.items()}
    return InspectedColumn(
        name,
        role,
        tuple(Value(spellings[text], counts[text], labelled.get(text, "")) for text in shown),
        len(counts) + max(len(tally) - _MOST_JOINED, 0),
        blank / max(len(cells), 1),
        ends,
    )


def first_rows(names: Sequence[str], batches: Sequence[RowBatch]) -> pl.DataFrame:
    """Return the first few rows as text."""
    rows = [
        list(map(as_text, as_list(batches[0].column(i)[:FIRST_ROWS]))) if batches else []
        for i in range(len(names))
    ]
    return pl.DataFrame(dict(zip(names, rows, strict=True)), schema=dict.fromkeys(names, pl.String))


def in_brief(column: InspectedColumn, most: int) -> str:
    """Say what a column holds. Values that may tell who somebody is are only counted."""
    if not column.distinct:
        return "nothing"
    rows, counted = sum(value.count for value in column.values), f"{column.distinct:,} values"
    if column.role in ("identifier", "id", "person"):
        return counted
    if column.distinct > (most if column.ends else len(column.values)) or (
        column.role != "item" and rows < 3 * column.distinct
    ):
        return counted + (f" from {column.ends[0]:g} to {column.ends[1]:g}" if column.ends else "")
    return listing((f"{v.text[:40]} ({v.label})" if v.label else v.text[:40] for v in column.values), most)
