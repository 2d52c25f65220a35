"""A document as plain text in 80 columns, the same on a terminal and in a pipe."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from unicodedata import category, east_asian_width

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

WIDTH = 80
_GAP = "  "
# A column of text is wrapped to make its table fit, but no narrower than this.
_NARROWEST = 14


def render(blocks: Iterable[Block]) -> str:
    """Return the blocks as text. Figures and cards are left out."""
    text = ""
    under_heading = True
    for block in blocks:
        lines = "\n".join(line.rstrip() for line in _lines(block))
        if lines:
            text += ("\n" if under_heading else "\n\n") + lines
            under_heading = isinstance(block, Heading)
    return text.lstrip("\n")


def width(text: str) -> int:
    """Return the terminal cells that `text` takes: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text if category(c) not in ("Mn", "Me", "Cf"))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield from (lines := wrap(text, WIDTH))
            if level == 1:
                yield "-" * max(map(width, lines))
        case Paragraph(text, "code"):
            # A command must survive being pasted, so it is never broken.
            yield _GAP + printable(text)
        case Paragraph(text, style):
            yield from wrap({"warning": "Note: ", "caution": "Caution: "}.get(style, "") + text, WIDTH)
        case Bullets(lines):
            for line in lines:
                yield from _beside([["-"], wrap(line, WIDTH - 2)], [1, 0], gap=" ")
        case Facts(pairs):
            left = min(24, max((width(printable(label)) for label, _ in pairs), default=0))
            for label, value in pairs:
                yield from _beside([wrap(label, left), wrap(value, WIDTH - left - len(_GAP))], [left, 0])
        case Table():
            yield from _table(block)
        case Folded(title, blocks, screen_only=False):
            yield render([Heading(title, 2), *blocks])


def wrap(text: str, room: int) -> list[str]:
    text = printable(text)
    if width(text) <= room:
        return [text]
    lines = [""]
    for word in text.split():
        if lines[-1] and width(lines[-1]) + 1 + width(word) <= room:
            lines[-1] += " " + word
            continue
        if lines[-1]:
            lines.append("")
        for letter in word:
            if lines[-1] and width(lines[-1] + letter) > room:
                lines.append("")
            lines[-1] += letter
    return lines


def _beside(
    cells: Sequence[Sequence[str]], widths: Sequence[int], right: Sequence[bool] = (), gap: str = _GAP
) -> Iterator[str]:
    for parts in zip_longest(*cells, fillvalue=""):
        pads = [" " * (room - width(part)) for part, room in zip(parts, widths, strict=True)]
        yield gap.join(
            pad + part if flush else part + pad for part, pad, flush in zip_longest(parts, pads, right)
        )


def _table(table: Table) -> Iterator[str]:
    headings = [printable(f"{column.over} {column.heading}".strip()) for column in table.columns]
    rows = [[printable(text) for _, text in row] for row in table.rows()]
    right = [table.is_numeric(column) for column in table.columns]
    widths = _fit(headings, rows, right)
    if table.caption:
        yield from wrap(table.caption, WIDTH)
    for number, part in enumerate(_parts(widths)):
        rooms, flush = [widths[i] for i in part], [right[i] for i in part]
        head = [wrap(headings[i], widths[i]) for i in part]
        depth = max(map(len, head))
        if number:
            yield ""
        yield from _beside([[""] * (depth - len(lines)) + lines for lines in head], rooms, flush)
        yield _GAP.join("-" * room for room in rooms)
        for row in rows:
            yield from _beside([wrap(row[i], widths[i]) for i in part], rooms, flush)
    if table.note:
        yield from wrap(table.note, WIDTH)


def _fit(headings: list[str], rows: list[list[str]], numeric: list[bool]) -> list[int]:
    """Return the columns' widths. To fit, headings are wrapped first and then the widest text."""
    cells = [max((width(row[i]) for row in rows), default=1) for i in range(len(headings))]
    unbroken = [max([cell, *map(width, text.split())]) for cell, text in zip(cells, headings, strict=True)]
    narrowest = [
        room if fixed else min(room, _NARROWEST) for room, fixed in zip(unbroken, numeric, strict=True)
    ]
    widths = [min(WIDTH // 2, max(cell, width(text))) for cell, text in zip(cells, headings, strict=True)]
    for floors in (unbroken, narrowest):
        while sum(widths) + len(_GAP) * (len(widths) - 1) > WIDTH:
            slack, widest = max((widths[i] - floor, i) for i, floor in enumerate(floors))
            if slack <= 0:
                break
            widths[widest] -= 1
    return widths


def _parts(widths: list[int]) -> list[list[int]]:
    """Split columns that still do not fit into several tables, each starting with the first column."""
    parts = [[0]]
    for i in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[j] + len(_GAP) for j in parts[-1]) + widths[i] > WIDTH:
            parts.append([0])
        parts[-1].append(i)
    return parts
