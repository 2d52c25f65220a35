"""Item parameters as a table: what `simulate` writes, and what --item-file reads."""

import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from difkit.analysis.verdict.rule import DIF_TYPES
from difkit.arrays import Bools, Floats
from difkit.data.arguments import data_paths
from difkit.data.formats.files import read_file
from difkit.data.values import BLANK_SPELLINGS, as_list, as_number, as_text
from difkit.errors import InputError, listing
from difkit.irt.areas import unsigned_area
from difkit.irt.curves import ItemParameters
from difkit.settings.reading import ReadSettings
from difkit.settings.simulation import LARGEST_PARAMETER, MOST_ITEMS
from difkit.studies.blueprint import TrueItems

_KNOWN = re.compile(r"item|c|(focal_)?(a|b\d*)|dif_type|area")
# Tables copied from papers often end with these.
_SUMMARY_ROWS = ("total", "mean", "average", "median", "sd")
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
    file, *others = data_paths(path)
    if others:
        raise InputError(f"'{path}' names {len(others) + 1} files. Name one item file.")
    try:
        return _items(_cells(file))
    except InputError as error:
        raise InputError(f"In the item file '{path}': {error.cause}") from None


def _cells(file: Path) -> dict[str, list[str]]:
    """Return the file's columns as text, under names in lower case."""
    with ExitStack() as opened:
        table = read_file(file, ReadSettings(), opened)
        columns: dict[str, list[str]] = {"_".join(name.lower().split()): [] for name in table.names}
        if len(columns) < len(table.names):
            raise InputError("two columns have the same name. Remove one.")
        for batch in table.batches((), range(len(columns))):
            for index, cells in enumerate(columns.values()):
                cells += [as_text(cell).strip() for cell in as_list(batch.column(index))]
            if len(cells) > MOST_ITEMS:
                raise InputError(f"a test has at most {MOST_ITEMS:,} items, one to a row. {_LAYOUT}")
    return {name: cells for name, cells in columns.items() if name or any(cells)}


def _items(columns: dict[str, list[str]]) -> TrueItems:
    if unknown := [name for name in columns if not _KNOWN.fullmatch(name)]:
        raise InputError(f"there is no use for the column {listing(unknown)}. {_LAYOUT}")
    found = [name for name in columns if name.startswith("b")]
    steps = ["b"] if found == ["b"] else [f"b{k + 1}" for k in range(len(found))]
    focal_steps = {name.removeprefix("focal_") for name in columns if name.startswith("focal_b")}
    if not found or set(found) != set(steps) or focal_steps - set(steps):
        raise InputError(f"a column of difficulties is missing. {_LAYOUT}")
    if (count := len(columns[steps[0]])) < 2 or len(steps) > 100:
        raise InputError("a test needs at least 2 items, one to a row, of at most 100 steps.")
    names = tuple(columns.get("item", (f"Q{j + 1}" for j in range(count))))
    nameless = [names.count(name) > 1 or name in ("", "group") for name in names]
    _refuse(nameless, names, "has no name of its own")
    _refuse([name.lower() in _SUMMARY_ROWS for name in names], names, "is no item if it sums up the others")

    def numbers(name: str, default: float | Floats) -> Floats:
        # Tables copied from papers have the typographic minus sign.
        cells = [cell.lower().replace("\N{MINUS SIGN}", "-") for cell in columns.get(name, [""] * count)]
        values = np.array([as_number(cell) for cell in cells], float)
        given = np.array([cell not in BLANK_SPELLINGS for cell in cells])
        problem = f"has for '{name}' no number between -{LARGEST_PARAMETER} and {LARGEST_PARAMETER}"
        _refuse(given & ~(np.abs(values) <= LARGEST_PARAMETER), names, problem)
        return np.where(given, values, default)

    a, c = numbers("a", np.nan if "a" in columns else 1), numbers("c", 0)
    b = np.column_stack([numbers(step, np.inf) for step in steps])
    focal_b = np.column_stack([numbers(f"focal_{step}", b[:, k]) for k, step in enumerate(steps)])
    items = TrueItems(names, ItemParameters(a, b, c), ItemParameters(numbers("focal_a", a), focal_b, c))
    _check(items)
    return items


def _check(items: TrueItems) -> None:
    for group in (items.reference, items.focal):
        rising = (group.top > 0) & ((group.b[:, :-1] < group.b[:, 1:]) | (group.b[:, 1:] == np.inf)).all(1)
        _refuse(~(group.a > 0), items.names, "needs a positive discrimination")
        _refuse((group.c < 0) | (group.c >= 1), items.names, "needs a c from 0 up to 1")
        _refuse(~rising, items.names, "needs difficulties that rise step by step")
    _refuse(items.reference.top != items.focal.top, items.names, "needs as many steps in both groups")


def _refuse(wrong: Bools | list[bool], names: tuple[str, ...], problem: str) -> None:
    if np.any(wrong):
        row = int(np.argmax(wrong))
        raise InputError(f"item {row + 1} ('{names[row]}') {problem}. Mend or delete that row.")
