"""Find the cells of a workbook that are merged downwards. The reader gives their value in the top row only."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """A column, and the first and last row of the merged cell. All count from 0."""

    column: int
    first: int
    last: int


def column_number(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1][:8]))


def merges(content: bytes, sheet: str) -> list[Merge]:
    """Return those of one sheet of an .xlsx or .ods file."""
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = set(archive.namelist())
        if "content.xml" in parts:
            found = list(_spanned(archive.read("content.xml"), sheet))
        elif "xl/workbook.xml" in parts and (part := _part_of(archive, sheet)) in parts:
            xml = archive.read(part)
            ranges = _MERGED.findall(xml, max(xml.rfind(b"sheetData"), 0))
            found = [
                Merge(column_number(at) - 1, int(first) - 1, int(last) - 1) for at, first, last in ranges
            ]
        else:
            found = []
    return [merge for merge in found if merge.last > merge.first]


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    """Return the name of the part that holds a sheet."""
    listed = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [v for entry in listed if entry.get("name") == sheet for k, v in entry.items() if k.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _spanned(xml: bytes, sheet: str) -> Iterator[Merge]:
    if b"rows-spanned" not in xml:
        return
    for table in ElementTree.fromstring(xml).iter(f"{_TABLE}table"):
        row = 0
        for cells in table.iter(f"{_TABLE}table-row") if table.get(f"{_TABLE}name") == sheet else ():
            column = 0
            for cell in cells:
                if spanned := cell.get(f"{_TABLE}number-rows-spanned"):
                    yield Merge(column, row, row + int(spanned) - 1)
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            row += int(cells.get(f"{_TABLE}number-rows-repeated", 1))
