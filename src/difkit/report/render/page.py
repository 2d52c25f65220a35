"""A document as one web page that needs no other file and no network."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from difkit.report.model.document import (
    Block,
    Bullets,
    Card,
    Column,
    Document,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Table,
)
from difkit.report.model.figure import CLASS_COLORS, CLASS_TINTS, Figure
from difkit.report.render import svg
from difkit.report.render.markup import Content, Markup, joined, tag
from difkit.version import __version__

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(
    f"([{_RIGHT_TO_LEFT}](?:[{_RIGHT_TO_LEFT}\\d\u200c _-]*[{_RIGHT_TO_LEFT}\\d])?)"
)
_FILTERS = {"": "All items", "BC": "Flagged (B or C)", "C": "Class C", "B": "Class B", "A": "Class A"}


def render(document: Document) -> str:
    script = _asset("page.js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    headings = [block.text for block in document.blocks if isinstance(block, Heading) and block.level == 1]
    header = tag(
        "header",
        tag("h1", _words(document.title)),
        tag("p", _words(document.subtitle)),
        tag("nav", (tag("a", text, href=f"#{_anchor(text)}") for text in headings)),
    )
    footer = tag("footer", f"Made with difkit {__version__}. This report holds no examinee's answers.")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
{tag("title", document.title)}
<style>{_style()}</style>
</head>
<body class="difkit whole">
{header}
{tag("main", _blocks(document.blocks))}
{footer}
<script>{script}</script>
</body>
</html>
"""


def fragment(blocks: Sequence[Block]) -> str:
    """Return the blocks as HTML for a notebook, where the styles touch nothing else."""
    # The second and third classes keep MathJax from reading dollar signs in names.
    classes = "difkit tex2jax_ignore mathjax_ignore"
    return tag("div", tag("style", Markup(_style())), _blocks(blocks), class_=classes)


def _asset(name: str) -> Markup:
    return Markup(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _style() -> str:
    classes = (f".difkit .{c}{{--ink:{CLASS_COLORS[c]};--tint:{CLASS_TINTS[c]}}}" for c in CLASS_COLORS)
    return _asset("page.css") + "".join(classes)


def _anchor(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def _words(text: str) -> Content:
    """Isolate Persian, Arabic and Hebrew names, which would otherwise reorder the numbers beside them."""
    if text.isascii():
        return text
    return [tag("bdi", part) if i % 2 else part for i, part in enumerate(_RIGHT_TO_LEFT_RUN.split(text))]


def _blocks(blocks: Iterable[Block]) -> Markup:
    return joined(*((_block(block), Markup("\n")) for block in blocks))


def _block(block: Block) -> Markup:
    match block:
        case Heading(text, level):
            return tag(f"h{level + 1}", _words(text), id=_anchor(text) if level == 1 else None)
        case Paragraph(text, "quote"):
            return tag("blockquote", text, dir="auto")
        case Paragraph(text, style):
            return tag("p", _words(text), class_=style)
        case Bullets(lines):
            return tag("ul", (tag("li", _words(line)) for line in lines))
        case Facts(pairs, tiles):
            terms = (tag("div", tag("dt", _words(term)), tag("dd", _words(value))) for term, value in pairs)
            return tag("dl", terms, class_="tiles" if tiles else "facts")
        case Table():
            return _table(block)
        case Figure():
            return svg.render(block)
        case Card(title, blocks, badge, grade):
            head = tag("h3", _words(title), tag("span", badge, class_="badge") if badge else "")
            words = tag("div", _blocks(b for b in blocks if not isinstance(b, Figure | Folded)))
            figures = _blocks(b for b in blocks if isinstance(b, Figure))
            details = _blocks(b for b in blocks if isinstance(b, Folded))
            halves = tag("div", words, figures, class_="halves")
            return tag("article", head, halves, details, class_=grade or None)
        case Folded(title, blocks, screen_only):
            summary = tag("summary", _words(title))
            return tag("details", summary, _blocks(blocks), class_="screen" if screen_only else None)


def _table(table: Table) -> Markup:
    kinds = ["n" if table.is_numeric(column) else None for column in table.columns]
    rows = []
    for row in table.rows():
        cells = zip(row, table.columns, kinds, strict=True)
        rows.append(tag("tr", (_cell(*cell, column, kind, table) for cell, column, kind in cells)))
    head = tag("thead", _head(table, kinds))
    grid = tag("table", head, tag("tbody", rows), aria_label=table.caption or None)
    return tag(
        "div",
        tag("p", _words(table.caption), class_="title") if table.caption else "",
        _controls(table) if table.searchable else "",
        tag("div", grid, class_="scroll"),
        tag("p", _words(table.note), class_="note") if table.note else "",
        class_="table searchable" if table.searchable else "table",
    )


def _head(table: Table, kinds: list[str | None]) -> Iterator[Markup]:
    if spans := table.spans():
        yield tag("tr", (tag("th", _words(over), colspan=count) for over, count in spans), class_="over")
    cells = []
    for column, kind in zip(table.columns, kinds, strict=True):
        heading = tag("button", _words(column.heading)) if table.searchable else _words(column.heading)
        cells.append(tag("th", heading, class_=kind, scope="col", data_column=column.name))
    yield tag("tr", cells)


def _cell(value: object, text: str, column: Column, kind: str | None, table: Table) -> Markup:
    if column.format == "class" and value in CLASS_COLORS:
        return tag("td", tag("span", text, class_=f"badge {value}"))
    # Sorting uses the whole number, not the rounded one. An empty one sorts last.
    exact = ("" if value is None else value) if table.searchable and (kind or value is None) else None
    return tag("td", _words(text), class_=kind, data_v=exact)


def _controls(table: Table) -> Markup:
    graded = next((i for i, column in enumerate(table.columns) if column.format == "class"), None)
    options = (tag("option", text, value=value) for value, text in _FILTERS.items())
    return tag(
        "div",
        Markup('<input type="search" placeholder="Search" aria-label="Search the table">'),
        "" if graded is None else tag("select", options, aria_label="Class", data_column=graded),
        tag("output"),
        class_="controls",
        hidden="",
    )
