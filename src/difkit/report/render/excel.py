"""A result as an Excel workbook: the summary, a sheet for each table, and the settings."""

import io
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, count
from typing import Any

import polars as pl
import xlsxwriter

from difkit.report.model.document import (
    Block,
    Bullets,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Table,
    printable,
)
from difkit.report.model.figure import CLASS_COLORS, CLASS_TINTS, INK, MUTED
from difkit.report.render.terminal import width

# Left to right, so that a sentence which starts with a Persian name is not turned round.
_TEXT = {"font_name": "Arial", "font_size": 10, "font_color": INK, "reading_order": 1, "align": "left"}
_HEADER = {"bold": True, "bottom": 1, "bg_color": CLASS_TINTS["A"], "text_wrap": True, "valign": "bottom"}
# The summary's paragraphs run across its first columns, of these widths in letters.
_SUMMARY_WIDTHS = (24, *[13] * 7)
# Excel's limit, less the row of headings.
MOST_ROWS = 1_048_575
_MOST_COLUMNS_ON_A_PAGE = 16


def render(
    summary: Sequence[Block], tables: Iterable[tuple[str, Table]], settings: Sequence[Sequence[object]]
) -> bytes:
    """Return the workbook. `tables` come with their sheets' names, and `settings` with a row of headings."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as file:
        book = _Book(file)
        book.summary(summary)
        for name, table in tables:
            book.data(name, table)
        book.settings(settings)
    return buffer.getvalue()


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


def _write(sheet: Any, row: int, place: int, value: Any, style: Any) -> None:
    """Write by the value's own type: xlsxwriter's `write` would make formulas and links of text."""
    if isinstance(value, bool):
        sheet.write_boolean(row, place, value, style)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, place, value, style)
    elif value is not None:
        text = printable(str(value))
        # xlsxwriter takes a string of this shape as ready-made XML.
        if text.startswith("<r>") and text.endswith("</r>"):
            text += " "
        sheet.write_string(row, place, text, style)


def _headings(table: Table) -> list[str]:
    return [f"{column.over} {column.heading}".strip() for column in table.columns]


def _column_width(heading: str, values: pl.Series) -> int:
    texts = values.drop_nulls().unique() if values.dtype == pl.String else ()
    return 5 + min(40, max([6, *map(width, [*heading.split(), *texts])]))


def _fit_row(sheet: Any, row: int, texts: Sequence[str], widths: Sequence[int]) -> None:
    """Make room for wrapped text, which not every spreadsheet program does by itself."""
    lines = max(len(textwrap.wrap(text, letters - 1)) for text, letters in zip(texts, widths, strict=False))
    if lines > 1:
        sheet.set_row(row, 14 * lines)


class _Book:
    def __init__(self, file: Any) -> None:
        self.file = file
        # A workbook holds a limited number of formats, so equal ones are shared.
        self.style = cache(lambda **properties: file.add_format(_TEXT | properties))

    def write(self, sheet: Any, row: int, place: int, value: Any, **style: Any) -> None:
        _write(sheet, row, place, value, self.style(**style))

    def table(self, sheet: Any, top: int, table: Table, **text_style: Any) -> int:
        """Write a table from row `top`, and return the row after it."""
        for place, (column, heading) in enumerate(zip(table.columns, _headings(table), strict=True)):
            align = {"align": "right"} if table.is_numeric(column) else {"align": "left", "indent": 1}
            self.write(sheet, top, place, heading, **_HEADER, **align)
            style = {"valign": "top", **align, **text_style}
            if table.is_numeric(column):
                style["num_format"] = _number_format(column.format)
            plain = self.style(**style)
            marked = {
                grade: self.style(
                    **style, bold=True, font_color=CLASS_COLORS[grade], bg_color=CLASS_TINTS[grade]
                )
                for grade in ("BC" if column.format == "class" else "")
            }
            for row, value in enumerate(table.frame[column.name].to_list(), top + 1):
                _write(sheet, row, place, value, marked.get(str(value)[:1], plain) if marked else plain)
        return top + 1 + table.frame.height

    def data(self, name: str, table: Table) -> None:
        """Write a table on a sheet of its own, and on further sheets if it is too long for one."""
        for start in range(0, max(table.frame.height, 1), MOST_ROWS):
            frame = table.frame.slice(start, MOST_ROWS)[[column.name for column in table.columns]]
            sheet = self.sheet(name)
            self.table(sheet, 0, replace(table, frame=frame))
            widths = list(map(_column_width, _headings(table), frame))
            for place, letters in enumerate(widths):
                sheet.set_column(place, place, letters)
            _fit_row(sheet, 0, _headings(table), widths)
            sheet.freeze_panes(1, 1 + (frame.columns.index("item") if "item" in frame.columns[:4] else 0))
            sheet.autofilter(0, 0, frame.height, frame.width - 1)
            sheet.repeat_rows(0)
            sheet.set_landscape()
            if frame.width <= _MOST_COLUMNS_ON_A_PAGE:
                sheet.fit_to_pages(1, 0)

    def sheet(self, name: str) -> Any:
        """Add a sheet, with a number after its name if that is taken. A name has at most 31 letters."""
        names = chain([name[:31]], (f"{name[:26]} ({number})" for number in count(2)))
        return self.file.add_worksheet(next(n for n in names if not self.file.get_worksheet_by_name(n)))

    def settings(self, rows: Sequence[Sequence[object]]) -> None:
        sheet = self.sheet("Settings")
        sheet.set_column(0, 0, 28)
        sheet.set_column(1, len(rows[0]) - 1, 50 if len(rows[0]) == 2 else 24)
        sheet.freeze_panes(1, 1)
        for row, values in enumerate(rows):
            for place, value in enumerate(values):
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
                case Paragraph(text, "caution"):
                    row = self.line(sheet, row, f"Caution: {text}", bold=True, font_color=CLASS_COLORS["C"])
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
                    widths = [*_SUMMARY_WIDTHS, *_SUMMARY_WIDTHS[-1:] * len(block.columns)]
                    texts = ([text for _, text in cells] for cells in block.rows())
                    for number, cells in enumerate([_headings(block), *texts], row):
                        _fit_row(sheet, number, cells, widths)
                    row = self.table(sheet, row, block, text_wrap=True)
                    row = self.line(sheet, row, note, font_size=9, font_color=MUTED) if note else row
                case Folded(title, inner):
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
