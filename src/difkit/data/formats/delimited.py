"""Read text whose cells are separated by commas, semicolons, tabs, pipes or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from difkit.data.formats.header import ROWS_SEARCHED, Header, find_header
from difkit.data.formats.margins import EDGE_ROWS
from difkit.data.formats.table import CellTable, RowBatch, filled_rows
from difkit.data.formats.text import not_text
from difkit.data.limits import check_columns
from difkit.data.names import fold
from difkit.data.values import BLANK_SPELLINGS
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

# In a tie the earlier one wins, because commas are also found inside numbers.
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(rb'"[^"]*"')
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")


def read_delimited(blocks: Iterator[bytes], settings: ReadSettings, source: str) -> CellTable:
    """Work out the layout from the first block, and leave the others to be parsed when they are asked for."""
    first = next(blocks, b"")
    if len(_CONTROL.findall(first[:4096])) > 20:
        raise not_text(source)
    separator = _separator(first)
    first = _regular(first, separator)
    rows, ends = _first_rows(first, separator, source)
    header = find_header(rows, settings, source)
    parser = _Parser(separator, _fit_names(header, rows[header.rows_above :]), source, header.rows_above + 1)
    head = parser.parse(first[ends[header.rows_above] :], {})

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        yield head
        hints: dict[str, Any] | None = None
        for block in blocks:
            hints = _number_hints(head, scores) if hints is None else hints
            yield parser.parse(_regular(block, separator), hints)

    return CellTable(parser.names, head, batches, notes=header.notes)


def split_rows(text: bytes, source: str) -> list[list[str]]:
    """Return the cells of a small file, such as a key."""
    separator = _separator(text)
    return _first_rows(_regular(text, separator), separator, source, most=None)[0]


def _separator(text: bytes) -> str:
    """Return the separator that splits most lines into the same number of cells.

    csv.Sniffer takes decimal commas for separators, and clevercsv adds a quarter to a small analysis's time.
    """
    first = _QUOTED.sub(b"q", text).split(b"\n", ROWS_SEARCHED)[:ROWS_SEARCHED]
    lines = [line for line in first if line.strip()]

    def agreement(separator: str) -> tuple[int, bool]:
        counts = Counter(count for line in lines if (count := line.count(separator.encode())))
        count, agreeing = counts.most_common(1)[0] if counts else (0, 0)
        return agreeing, count > 1

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best)[0] * 2 >= len(lines) or agreement(" ") < agreement(best) else " "


def _regular(text: bytes, separator: str) -> bytes:
    """Remove the padding that the parser would take for cells, or that would hide a quotation mark."""
    if separator == " ":
        text = text.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    if b'"' in text and separator.encode() + b' "' in text:
        # Each quoted stretch is matched whole, so that what is inside one stays as it is.
        text = re.sub(rb'(?:(?<=%b) )?("[^"]*")' % re.escape(separator.encode()), rb"\1", text)
    # Old DOS programs end a file with Ctrl-Z.
    return text.removesuffix(b"\x1a")


def _first_rows(
    text: bytes, separator: str, source: str, most: int | None = ROWS_SEARCHED
) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the byte at which each begins."""
    stream = io.BytesIO(text)

    def lines() -> Iterator[str]:
        for line in stream:
            check_columns(line.count(separator.encode()) + 1 if b'"' not in line else line.count(b'","'))
            yield line.decode()

    rows, starts = [], [0]
    try:
        for row in islice(csv.reader(lines(), delimiter=separator), most):
            rows.append(row)
            starts.append(stream.tell())
    except csv.Error:
        raise InputError(
            f"Row {len(rows) + 1} of '{source}' has a cell that runs on for pages. "
            "Look for a quotation mark that is never closed."
        ) from None
    return rows, starts


def _fit_names(header: Header, rows: list[list[str]]) -> list[str]:
    """Match the names to the rows, where only one of them has a last separator or R's row names."""
    names, rows = header.names, [row for row in rows if any(cell.strip() for cell in row)]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(names)
    if not any(names[width:]) and not any(cell.strip() for row in rows for cell in row[len(names) :]):
        return (names + [""] * width)[:width]
    if width == len(names) + 1 and len({row[0] for row in rows}) == len(rows) > 2:
        return ["", *names]
    return names


def _number_hints(head: RowBatch, scores: Sequence[int]) -> dict[str, Any]:
    """Return the parser's options for reading scores straight into numbers, if the head allows it."""
    if not scores:
        return {}
    # The first rows may be further headings.
    texts = pl.concat([head.columns[i][EDGE_ROWS:] for i in scores]).drop_nulls().unique()
    blanks = [text for text in texts if fold(text) in BLANK_SPELLINGS]
    numbers = texts.filter(~texts.is_in(blanks)).str.strip_chars_start()
    for kind in (pl.Int8, pl.Float32):
        if not numbers.cast(kind, strict=False).has_nulls():
            # The parser already reads an empty cell as a null. Other spellings apply to the scores alone.
            spelled = [text for text in blanks if text.strip()]
            nulls = {str(i): spelled[0] for i in scores} if spelled else None
            return {"types": {str(i): kind for i in scores}, "null_values": nulls}
    return {}


def _count(text: bytes, mark: bytes) -> int:
    # Several times quicker than bytes.count.
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(mark)))


@dataclass
class _Parser:
    separator: str
    names: list[str]
    source: str
    next_row: int

    def parse(self, text: bytes, hints: dict[str, Any]) -> RowBatch:
        # The parser takes its width from the first line, which must therefore not be an empty one.
        lead = len(text) - len(text.lstrip(b" \t\n" + self.separator.encode()))
        start = text.rfind(b"\n", 0, lead) + 1 if lead < len(text) else lead
        self.next_row += text.count(b"\n", 0, start)
        text = text[start:]
        whole = len(text)
        if text.endswith(b"\n\n"):
            text = text.rstrip(b"\n") + b"\n"
        # The parser gives even an empty line a cell in every column.
        most_lines = (4 * len(text) + 10**6) // len(self.names)
        if _count(text, b"\n") > most_lines and _QUOTED.sub(b"", text).count(b"\n") > most_lines:
            raise InputError(f"Most lines of '{self.source}' are empty or far too short. Delete them.")
        batch = self.rows(text, hints)
        self.next_row += whole - len(text)
        return batch

    def rows(self, text: bytes, hints: dict[str, Any]) -> RowBatch:
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=self.separator,
                schema={str(i): pl.String for i in range(len(self.names))} | hints.get("types", {}),
                null_values=hints.get("null_values"),
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            if hints:
                # Some cell is not a number. As text it can be understood, or shown in the refusal.
                return self.rows(text, {})
            raise self.fault(text) from None
        batch = filled_rows(frame, self.next_row, self.source)
        # The parser pads a short row with nulls, which would turn a damaged file into blanks.
        if batch.columns[-1].has_nulls() and self.has_short_row(text, frame.height):
            raise self.fault(text)
        self.next_row += frame.height
        return batch

    def has_short_row(self, text: bytes, rows: int) -> bool:
        bare, mark = _QUOTED.sub(b"q", text) if b'"' in text else text, self.separator.encode()
        full = len(self.names) - 1
        if _count(bare, mark) == rows * full:
            return False
        return any(line.count(mark) < full and line.strip(mark + b" \t") for line in bare.split(b"\n"))

    def fault(self, text: bytes) -> InputError:
        """Find the row that the parser could not read, and say what is wrong with it."""
        number, unclosed = self.next_row, None
        lines = io.StringIO(text.decode(), newline="\n")
        try:
            for row in csv.reader(lines, delimiter=self.separator, strict=True):
                if len(row) > len(self.names) or (len(row) < len(self.names) and "".join(row).strip()):
                    return self.ragged(number, row)
                unclosed = unclosed or (number if any(cell.count('"') % 2 for cell in row) else None)
                number += 1
        except csv.Error:
            unclosed = number
        return InputError(
            f"Row {unclosed or self.next_row} of '{self.source}' has a quotation mark that is not paired. "
            "Remove it, or save the file again from a spreadsheet."
        )

    def ragged(self, number: int, row: list[str]) -> InputError:
        remedy = "Mend or delete that row; if it is the last, the file may have been cut off."
        if self.separator == " ":
            remedy += " For a fixed-width file, give the positions with --fixed."
        cells = "1 cell" if len(row) == 1 else f"{len(row):,} cells"
        return InputError(
            f"Row {number} of '{self.source}' has {cells} where the table has "
            f"{len(self.names):,} columns. It begins '{self.separator.join(row)[:40]}'. {remedy}"
        )
