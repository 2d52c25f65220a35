"""A result as an Excel workbook: the summary, a sheet for each table, and the settings."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from typing import Any

import polars as pl
import xlsxwriter
from pydantic import BaseModel

from difkit.report.declared import stored
from difkit.report.model.document import (
    Block,
    Bullets,
    Card,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Table,
    printable,
)
from difkit.report.model.figure import CLASS_COLORS, CLASS_TINTS, INK, MUTED
from difkit.report.render.terminal import width
from difkit.stored import record_fields
from difkit.version import __version__

# Left to right, so that a sentence which starts with a Persian name is not turned round.
_TEXT = {"font_name": "Arial", "font_size": 10, "font_color": INK, "reading_order": 1, "align": "left"}
_HEADER = {"bold": True, "bottom": 1, "bg_color": CLASS_TINTS["A"], "text_wrap": True, "valign": "bottom"}
# The summary's paragraphs run across its first columns, of these widths in letters.
_SUMMARY_WIDTHS = (24, *[13] * 7)


def render(record: Any, summary: Sequence[Block], main: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as file:
        book = _Book(file)
        book.summary(summary)
        tables = dict(_tables(record))
        first = next((name for name, frame in tables.items() if frame is main), "results")
        for name, frame in ({first: main} | tables).items():
            book.data(name, frame)
        settings = [*_settings(record), ("difkit version", getattr(record, "version", __version__))]
        book.settings(settings)
    return buffer.getvalue()


def _tables(record: Any, prefix: str = "") -> Iterator[tuple[str, pl.DataFrame]]:
    for name, value in (record_fields(record) | getattr(record, "method_tables", {})).items():
        if isinstance(value, pl.DataFrame) and value.width:
            yield prefix + name, value
        elif is_dataclass(value):
            yield from _tables(value, f"{prefix}{name} ")


def _settings(record: Any) -> Iterator[tuple[str, object]]:
    def flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
        for name, value in values.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{prefix}{name}.")
            else:
                yield prefix + name, ", ".join(map(str, value)) if isinstance(value, list) else value

    for value in record_fields(record).values():
        if isinstance(value, BaseModel):
            yield from flattened(value.model_dump(mode="json"), "")


@cache
def _number_format(form: str) -> str:
    """Return Excel's spelling of a column's format."""
    if form == "p":
        return '[<0.001]"<.001";.000'
    found = re.fullmatch(r"(\+?)(,?)\.(\d)([f%])", form)
    if not found:
        return "General"
    signed, commas, places, kind = found.groups()
    digits = ("#,##0" if commas else "0") + ("." + "0" * int(places)).rstrip(".") + kind.removesuffix("f")
    return f"+{digits};-{digits};{digits}" if signed else digits


class _Book:
    def __init__(self, file: Any) -> None:
        self.file = file
        # A workbook holds a limited number of formats, so equal ones are shared.
        self.style = cache(lambda **properties: file.add_format(_TEXT | properties))

    def write(self, sheet: Any, row: int, place: int, value: Any, **style: Any) -> None:
        """Write by the value's own type: xlsxwriter's `write` would make formulas and links of text."""
        if isinstance(value, bool):
            sheet.write_boolean(row, place, value, self.style(**style))
        elif isinstance(value, int | float) and math.isfinite(value):
            sheet.write_number(row, place, value, self.style(**style))
        elif value is not None:
            text = printable(str(value))
            # xlsxwriter takes a string of this shape as ready-made XML.
            if text.startswith("<r>") and text.endswith("</r>"):
                text += " "
            sheet.write_string(row, place, text, self.style(**style))

    def table(self, sheet: Any, top: int, table: Table, **text_style: Any) -> int:
        """Write a table from row `top`, and return the row after it."""
        for place, column in enumerate(table.columns):
            align = {"align": "right"} if table.is_numeric(column) else {"align": "left", "indent": 1}
            self.write(sheet, top, place, f"{column.over} {column.heading}".strip(), **_HEADER, **align)
            style = {"num_format": _number_format(column.format), "valign": "top", **align, **text_style}
            for row, value in enumerate(table.frame[column.name], top + 1):
                marks = {}
                if column.format == "class" and value in ("B", "C"):
                    marks = {"bold": True, "font_color": CLASS_COLORS[value], "bg_color": CLASS_TINTS[value]}
                self.write(sheet, row, place, value, **style, **marks)
        return top + 1 + table.frame.height

    def data(self, name: str, frame: pl.DataFrame) -> None:
        sheet = self.file.add_worksheet(name.replace("_", " ").capitalize()[:31])
        self.table(sheet, 0, Table(frame, [stored(column, name) for column in frame]))
        for place, column in enumerate(frame):
            texts = column.drop_nulls().unique() if column.dtype == pl.String else ()
            sheet.set_column(place, place, 5 + min(40, max(6, *map(width, [column.name, *texts]))))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        sheet.repeat_rows(0)
        sheet.set_landscape()

    def settings(self, settings: Iterable[tuple[str, object]]) -> None:
        sheet = self.file.add_worksheet("Settings")
        sheet.set_column(0, 0, 28)
        sheet.set_column(1, 1, 50)
        sheet.freeze_panes(1, 0)
        for row, pair in enumerate([("Setting", "Value"), *settings]):
            for place, value in enumerate(pair):
                self.write(
                    sheet, row, place, value, align="left", **({"text_wrap": True} if row else _HEADER)
                )

    def summary(self, blocks: Sequence[Block]) -> None:
        sheet = self.file.add_worksheet("Summary")
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_column(len(_SUMMARY_WIDTHS), 30, _SUMMARY_WIDTHS[-1])
        for place, letters in enumerate(_SUMMARY_WIDTHS):
            sheet.set_column(place, place, letters)
        self.blocks(sheet, 0, blocks)

    def blocks(self, sheet: Any, row: int, blocks: Iterable[Block]) -> int:
        for block in blocks:
            match block:
                case Heading(text):
                    row = self.line(sheet, row, text, font_size=12, bold=True) - 1
                case Paragraph(text, "lead"):
                    row = self.line(sheet, row, text, font_size=14, bold=True)
                case Paragraph(text):
                    row = self.line(sheet, row, text)
                case Bullets(lines):
                    for line in lines:
                        row = self.line(sheet, row, f"• {line}")
                case Facts(pairs):
                    for term, value in pairs:
                        self.write(sheet, row, 0, term, font_color=MUTED, valign="top", text_wrap=True)
                        row = self.line(sheet, row, value, start=1)
                case Table(caption=caption, note=note):
                    row = self.line(sheet, row, caption, bold=True) if caption else row
                    row = self.table(sheet, row, block, text_wrap=True)
                    row = self.line(sheet, row, note, font_size=9, font_color=MUTED) if note else row
                case Card(title, inner) | Folded(title, inner):
                    row = self.blocks(sheet, row, [Heading(title), *inner]) - 1
                case _:
                    continue
            row += 1
        return row

    def line(self, sheet: Any, row: int, text: str, start: int = 0, font_size: int = 10, **style: Any) -> int:
        """Write text across the summary's columns. Excel does not fit a merged row's height by itself."""
        style |= {"font_size": font_size, "text_wrap": True, "valign": "top"}
        sheet.merge_range(row, start, row, len(_SUMMARY_WIDTHS) - 1, "", self.style(**style))
        self.write(sheet, row, start, text, **style)
        lines = math.ceil(width(text) * font_size / 11 / sum(_SUMMARY_WIDTHS[start:]))
        sheet.set_row(row, 1.45 * font_size * max(1, lines))
        return row + 1
