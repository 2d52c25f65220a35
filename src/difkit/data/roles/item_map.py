"""The item map: a table with a row for each item, which people keep and edit in a spreadsheet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal

import polars as pl

from difkit.data.arguments import GIVEN_MAP, data_paths
from difkit.data.formats.memory import read_memory
from difkit.data.names import fold, tidy
from difkit.data.values import as_list, as_text
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

# Raised when a cell of an older map would mean something else. A map without the column is of version 1.
VERSION = 1
VERSION_HEADING = "map_version"

ItemRole = Literal["scored", "field-test", "skip"]
_ROLES: dict[str, ItemRole] = {"": "scored", "scored": "scored", "fieldtest": "field-test", "skip": "skip"}
_REVERSED = dict.fromkeys(["yes", "y", "true", "1", "x"], True) | dict.fromkeys(
    ["", "no", "n", "false", "0"], False
)
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")


@dataclass(frozen=True)
class Entry:
    """A row of the map. An empty text means the default."""

    item: str
    role: ItemRole = "scored"
    # Several scales have | between them.
    scale: str = ""
    key: str = ""
    recode: str = ""
    reverse: bool = False
    text: str = ""

    @property
    def scales(self) -> list[str]:
        return [name.strip() for name in self.scale.split("|") if name.strip()]


HEADINGS = tuple(field.name for field in fields(Entry))


def as_frame(entries: Sequence[Entry], beside: Mapping[str, Sequence[str | None]]) -> pl.DataFrame:
    """Return the map as it is stored. The columns `beside` it are only for whoever edits it."""
    cells = [vars(entry) | {"reverse": "yes" if entry.reverse else ""} for entry in entries]
    columns = {heading: [row[heading] or None for row in cells] for heading in HEADINGS} | dict(beside)
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.with_columns(pl.Series(VERSION_HEADING, [VERSION] * len(entries), pl.Int64))


def read_item_map(settings: ReadSettings, given: Any) -> list[Entry]:
    """Return the rows of the file that --item-map names, or of the frame `given` in Python."""
    if settings.item_map is None:
        return []
    cells = [[_GUARD.sub("", cell).strip() for cell in row] for row in _cells(settings, given)]
    top = next((at for at, row in enumerate(cells) if "item" in map(fold, row)), None)
    if top is None:
        first = next(filter(any, cells), ["nothing"])
        raise InputError(
            f"The item map needs a column headed 'item', and begins with {listing(first)}. "
            "'difkit inspect' writes a map to start from."
        )
    headings = _headings(cells[top])
    rows = [_by_heading(headings, row) for row in cells[top + 1 :] if any(row)]
    if later := {row.get(VERSION_HEADING, "") for row in rows} - {"", "1", "1.0"}:
        raise InputError(
            f"The item map's {VERSION_HEADING} is '{max(later)}', and this difkit reads version {VERSION}. "
            "Write that on every row, or update difkit if a later release made the map."
        )
    entries = [_entry(row) for row in rows if any(row.get(heading) for heading in HEADINGS)]
    if all(entry.role == "skip" for entry in entries):
        raise InputError(
            "The item map has no item to analyse. It needs a row for each, whose role is not skip."
        )
    return entries


def _cells(settings: ReadSettings, given: Any) -> Sequence[Sequence[str]]:
    from difkit.data.formats.files import read_cells

    if settings.item_map != GIVEN_MAP:
        return read_cells(data_paths(settings.item_map)[0], settings.encoding, sheet="item")
    if given is None:
        raise InputError(
            "The item map was given in Python. Save it in a file, and name that with --item-map."
        )
    return frame_cells(given)


def frame_cells(frame: Any) -> list[Sequence[str]]:
    """Return a small frame as the rows of text that a file would hold, its names first."""
    table = read_memory(frame)
    return [table.names, *zip(*(map(as_text, as_list(column)) for column in table.head.columns), strict=True)]


def _headings(cells: Sequence[str]) -> list[str]:
    """Return the folded headings. Other columns are the user's own, unless one seems to be mistyped."""
    headings = list(map(fold, cells))
    absent = [heading for heading in HEADINGS if heading not in headings]
    for typed, heading in zip(cells, headings, strict=True):
        if heading in HEADINGS and headings.count(heading) > 1:
            raise InputError(f"The item map has two columns headed '{heading}'. Keep one.")
        if heading not in HEADINGS and (near := get_close_matches(heading, absent, n=1, cutoff=0.76)):
            raise InputError(
                f"The item map has a column '{typed}'. Did you mean '{near[0]}'? Head it so, or else give it a "
                "name unlike that."
            )
    return headings


def _by_heading(headings: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    if len(headings) == 1:
        # With one column there is no separator to find, so a name is cut at its spaces.
        return {"item": " ".join(row)}
    if any(row[len(headings) :]):
        raise InputError(
            f"The item map's row for '{row[headings.index('item')]}' has more cells than there are headings. "
            "Put quotation marks around a cell that holds commas."
        )
    return dict(zip(headings, row, strict=False))


def _entry(row: Mapping[str, str]) -> Entry:
    cells: dict[str, Any] = {heading: tidy(row.get(heading, "")) for heading in HEADINGS}
    if not cells["item"]:
        raise InputError(
            f"A row of the item map names no item. It holds {listing(filter(None, cells.values()))}."
        )

    def chosen(heading: str, meanings: Mapping[str, Any], allowed: str) -> Any:
        if (text := re.sub("[ _-]", "", cells[heading].casefold()).removesuffix(".0")) not in meanings:
            raise InputError(
                f"In the item map, '{cells['item']}' has '{cells[heading]}' under {heading}. Write {allowed}."
            )
        return meanings[text]

    role = chosen("role", _ROLES, "scored, field-test or skip")
    return Entry(**cells | {"role": role, "reverse": chosen("reverse", _REVERSED, "yes, or nothing")})
