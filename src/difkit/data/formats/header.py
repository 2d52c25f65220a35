"""Find the column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from difkit.data.formats.table import column_names, empty_file
from difkit.data.limits import check_columns
from difkit.data.names import fold
from difkit.data.people.named import landmarks
from difkit.settings.reading import ReadSettings

# A title, and the details of an export, take up fewer rows than this.
ROWS_SEARCHED = 100


@dataclass(frozen=True)
class Header:
    """The names of the columns, and how many rows lie above the data."""

    names: list[str]
    rows_above: int
    notes: tuple[str, ...] = ()


def find_header(rows: Sequence[Sequence[str]], settings: ReadSettings, source: str) -> Header:
    """Pass over any title, and tell a row of names from a first row of data."""
    check_columns(max(map(len, rows), default=0))
    cells = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in cells]
    if not any(filled):
        raise empty_file(source)
    wide = [i for i, count in enumerate(filled) if count > max(filled) / 2]
    asked = landmarks(settings)
    if settings.no_header:
        return _numbered(cells, wide[0])
    for at in wide[:5]:
        # A label such as "group" may be data as well as a name.
        named = [j for j, cell in enumerate(cells[at]) if fold(cell) in asked]
        again = any(
            row[j : j + 1] == [cells[at][j]] for row in cells[at + 1 :] if row != cells[at] for j in named
        )
        if asked and len(named) >= len(asked) and not (again and _is_data(cells[at], cells[at + 1 :])):
            return Header(column_names(cells[at]), at + 1)
    at = wide[0]
    # Names of sections, each repeated over its columns, may stand above the names of the columns.
    repeats = [len(set(cells[i]) - {""}) < filled[i] for i in wide[:2]]
    if repeats == [True, False] and not any(_is_data(cells[i], cells[i + 1 :]) for i in wide[:2]):
        at = wide[1]
    if _is_data(cells[at], cells[at + 1 :]) or (asked and all(re.fullmatch(r"v\d+", n) for n in asked)):
        numbered = _numbered(cells, at)
        note = f"The first row holds data, so the columns were named V1 to V{len(numbered.names)}."
        return Header(numbered.names, numbered.rows_above, (note,))
    return Header(column_names(cells[at]), at + 1)


def _numbered(cells: list[list[str]], at: int) -> Header:
    # A first examinee who left most items blank is no title.
    width = len(cells[at])
    while at and len(cells[at - 1]) == width and _is_data(cells[at - 1], cells[at:], share=0.3):
        at -= 1
    return Header([f"V{j}" for j in range(1, width + 1)], at)


def _is_data(row: list[str], below: list[list[str]], share: float = 0.5) -> bool:
    """Say whether most of a row's cells are like those under them."""
    others = [other for other in below if len(other) == len(row) and other != row]
    alike = [
        cell in under or (len(cell) > 3 and {_shape(cell)} == {_shape(other) for other in under if other})
        for cell, under in zip(row[:200], zip(*others, strict=True), strict=False)
        if cell
    ]
    return sum(alike) > share * len(alike)


def _shape(cell: str) -> tuple[int, bool, bool]:
    return len(cell), cell[0].isdigit(), cell == cell.upper()
