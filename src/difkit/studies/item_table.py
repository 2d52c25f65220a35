"""Item parameters as a table: what `simulate` writes, and what --item-file reads."""

import re

import numpy as np
import polars as pl

from difkit.arrays import Bools, Floats
from difkit.data.arguments import data_paths
from difkit.errors import InputError, listing
from difkit.irt.areas import unsigned_area
from difkit.irt.curves import ItemParameters
from difkit.settings.simulation import LARGEST_PARAMETER, MOST_ITEMS
from difkit.studies.blueprint import DIF_TYPES, TrueItems

_KNOWN = re.compile(r"item|c|(focal_)?(a|b\d*)|dif_type|area")
_LAYOUT = "Its columns are b (or b1, b2, ... for graded items) and any of item, a, c, focal_a and focal_b."


def parameter_table(items: TrueItems) -> pl.DataFrame:
    """Return a row for each item: its true DIF, and both groups' parameters."""
    steps = items.reference.b.shape[1]
    columns = {
        "item": list(items.names),
        "dif_type": [DIF_TYPES[code] for code in items.dif_types()],
        "area": unsigned_area(items.reference, items.focal),
        "c": items.reference.c,
    }
    for prefix, group in (("", items.reference), ("focal_", items.focal)):
        columns[f"{prefix}a"] = group.a
        for k, b in enumerate(np.where(group.b < np.inf, group.b, np.nan).T, 1):
            columns[f"{prefix}b{k if steps > 1 else ''}"] = b
    return pl.DataFrame(columns, nan_to_null=True)


def read_items(path: str) -> TrueItems:
    """Return the items of a file. What it leaves out for the focal group is as for the reference group."""
    data_paths(path)
    try:
        return _items(pl.read_csv(path, infer_schema=False))
    except InputError as error:
        raise InputError(f"In the item file '{path}': {error}") from None


def _items(table: pl.DataFrame) -> TrueItems:
    columns = {column.name.strip().lower(): column for column in table}
    if unknown := [name for name in columns if not _KNOWN.fullmatch(name)]:
        raise InputError(f"there is no use for the column {listing(unknown)}. {_LAYOUT}")
    found = [name for name in columns if name.startswith("b")]
    steps = ["b"] if found == ["b"] else [f"b{k + 1}" for k in range(len(found))]
    focal_steps = {name.removeprefix("focal_") for name in columns if name.startswith("focal_b")}
    if not found or set(found) != set(steps) or focal_steps - set(steps) or len(columns) < table.width:
        raise InputError(f"a column of difficulties is missing, or a column is there twice. {_LAYOUT}")
    if not 2 <= len(table) <= MOST_ITEMS or len(steps) > 100:
        raise InputError(
            f"a test needs 2 to {MOST_ITEMS:,} rows of at most 100 steps. It has {len(table):,} rows."
        )
    names = tuple(columns["item"].cast(pl.String)) if "item" in columns else ()
    names = tuple((name or "").strip() for name in names) or tuple(f"Q{j + 1}" for j in range(len(table)))
    _refuse(
        [names.count(name) > 1 or name in ("", "group") for name in names], names, "has no name of its own"
    )

    def numbers(name: str, default: float | Floats) -> Floats:
        if name not in columns:
            return np.full(len(table), default, float)
        values = columns[name].cast(pl.Float64, strict=False).to_numpy()
        given = columns[name].is_not_null().to_numpy()
        _refuse(
            given & ~(np.abs(values) <= LARGEST_PARAMETER),
            names,
            f"has a '{name}' that is no number from -20 to 20",
        )
        return np.where(given, values, default)

    a, c = numbers("a", np.nan if "a" in columns else 1), numbers("c", 0)
    b = np.column_stack([numbers(step, np.inf) for step in steps])
    focal_b = np.column_stack([numbers(f"focal_{step}", b[:, k]) for k, step in enumerate(steps)])
    items = TrueItems(names, ItemParameters(a, b, c), ItemParameters(numbers("focal_a", a), focal_b, c))
    _check(items)
    return items


def _check(items: TrueItems) -> None:
    for group in (items.reference, items.focal):
        rising = (group.b[:, :-1] < group.b[:, 1:]) | (group.b[:, 1:] == np.inf)
        _refuse(~(group.a > 0), items.names, "needs a positive discrimination")
        _refuse((group.c < 0) | (group.c >= 1), items.names, "needs a c from 0 up to 1")
        _refuse(
            (group.top == 0) | ~rising.all(axis=1), items.names, "needs difficulties that rise step by step"
        )
    _refuse(items.reference.top != items.focal.top, items.names, "needs as many steps in both groups")


def _refuse(wrong: Bools | list[bool], names: tuple[str, ...], problem: str) -> None:
    if np.any(wrong):
        row = int(np.argmax(wrong))
        raise InputError(f"item {row + 1} ('{names[row]}') {problem}. Mend that row.")
