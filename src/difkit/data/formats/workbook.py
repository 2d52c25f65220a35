"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from difkit.arrays import Ints
from difkit.data import limits
from difkit.data.formats.header import ROWS_SEARCHED, find_header
from difkit.data.formats.merged import Merge, column_number, merges
from difkit.data.formats.table import (
    CellTable,
    empty_file,
    filled_rows,
    holds_the_data,
    sheet_name,
    table_of_data,
)
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

_FILLED_COLUMN = re.compile(rb' r="([A-Z]+)\d+"[^>/]*>')
_FILLED_LATE_ROW = re.compile(rb' r="[A-Z]+(\d{4,})"[^>/]*>')
_UNCALCULATED = re.compile(rb'<c (r="\w+")(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')
_REPEATS = re.compile(rb"<table:(?:covered-)?table-(row|cell)\b([^>]*)>|<table:table ")
_REPEAT_COUNT = re.compile(rb'-repeated="(\d+)"')


def read_workbook(content: bytes, settings: ReadSettings, source: str) -> CellTable:
    """Read the sheet that --sheet names, or else the only one that holds the data."""
    tables, refusals = {}, []
    for name, cells, offset in sheets(content, settings.sheet, source):
        try:
            header = find_header(cells.head(ROWS_SEARCHED).fill_null("").rows(), settings, source)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        cells = _unmerged(cells, [m for m in merges(content, name) if m.first >= header.rows_above], offset)
        rows = filled_rows(cells.slice(header.rows_above), header.rows_above + 1, source)
        tables[name] = CellTable.whole(header.names, rows, notes=header.notes)
    if (
        refusals
        and len(tables) <= 1
        and not any(holds_the_data(table, settings) for table in tables.values())
    ):
        raise refusals[0]
    if not tables:
        raise empty_file(source)
    return table_of_data(tables, settings, source, "sheet")


def _unmerged(cells: pl.DataFrame, merged: Sequence[Merge], offset: int) -> pl.DataFrame:
    """Give every row of a merged cell its value. `offset` is the number of empty columns before `cells`."""
    taken_from: dict[int, Ints] = defaultdict(lambda: np.arange(cells.height))
    for column, first, last in merged:
        if 0 <= column - offset < cells.width:
            taken_from[column - offset][first : last + 1] = first
    return cells.with_columns(cells.to_series(column).gather(rows) for column, rows in taken_from.items())


def sheets(content: bytes, chosen: str | None, source: str) -> Iterator[tuple[str, pl.DataFrame, int]]:
    """Yield the chosen sheet, or each visible one that is not empty: its name, its cells as text, its first column."""
    import fastexcel

    if content.startswith(b"PK"):
        _check_size(content, source)
        content = _with_errors_as_text(content)
    book = fastexcel.read_excel(content)
    for name in book.sheet_names if chosen is None else [sheet_name(book.sheet_names, chosen, source)]:
        # Left to guess a column's type, the reader would turn a late text into a null.
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        limits.check_columns(sheet.width)
        if chosen is not None or (sheet.height and sheet.visible == "visible"):
            yield name, sheet.to_polars(), sheet.selected_columns[0].absolute_index if sheet.width else 0


def _check_size(content: bytes, source: str) -> None:
    """Refuse a workbook that would fill memory: the reader keeps every cell up to the farthest filled one."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if not any(part.filename.startswith(("xl/", "content.xml")) for part in parts):
            raise InputError(
                f"'{source}' is a zip archive but no workbook. Unpack it, and name the data file."
            )
        size = sum(part.file_size for part in parts)
        if size > max(limits.FREE_EXPANSION_BYTES, limits.MOST_EXPANSION * len(content)):
            raise limits.too_expansive(source)
        # Reading a part also checks that it is no longer than it claims.
        if size > limits.MOST_WORKBOOK_BYTES or any(
            (_repeated_extent if part.filename == "content.xml" else _addressed_extent)(archive.read(part))
            > limits.MOST_WORKBOOK_CELLS
            for part in parts
        ):
            raise InputError(
                f"'{source}' is past the limit for a workbook: {limits.MOST_WORKBOOK_CELLS:,} cells a sheet and "
                f"{limits.MOST_WORKBOOK_BYTES // 10**6} MB unpacked. Delete any stray cell far from the table, "
                "or save the sheet as CSV."
            )


def _with_errors_as_text(content: bytes) -> bytes:
    """Retype #DIV/0! and formulas that were never calculated as text. The reader would make them blanks."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        changed = {}
        for name in archive.namelist():
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            if b' t="e"' in xml or (b"</f>" in xml and _UNCALCULATED.search(xml)):
                text = _UNCALCULATED.sub(rb'<c \1 t="str"><v>=\2</v></c>', xml)
                changed[name] = text.replace(b' t="e"', b' t="str"')
        if not changed:
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as retyped:
            for name in dict.fromkeys(archive.namelist()):
                retyped.writestr(name, changed.get(name) or archive.read(name))
    return copy.getvalue()


def _addressed_extent(xml: bytes) -> int:
    """Return rows x columns up to the farthest filled cell of an Excel sheet."""
    last = max(set(_FILLED_COLUMN.findall(xml)), key=lambda letters: (len(letters), letters), default=b"")
    return column_number(last) * max(
        (int(row[:12]) for row in set(_FILLED_LATE_ROW.findall(xml))), default=1000
    )


def _repeated_extent(xml: bytes) -> int:
    """Return the same for the largest OpenDocument sheet, where a row or a cell may stand for many."""
    largest = row = column = width = 0
    for tag in _REPEATS.finditer(xml):
        count = int(found[1][:12]) if (found := _REPEAT_COUNT.search(tag[0])) else 1
        if tag[1] is None:
            row = width = 0
        elif tag[1] == b"row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in tag[2]:
                width = max(width, column)
                largest = max(largest, row * width)
    return largest
