"""A document as one web page that needs no other file and no network.

Another page can show a report with `body`, `style` and `script`. None of them needs inline code or styles.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from difkit.analysis.decision import CHOICES
from difkit.report.model.document import (
    Beside,
    Block,
    Bullets,
    Card,
    Choice,
    Document,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Review,
    Table,
    Technical,
    address,
)
from difkit.report.model.figure import CLASS_COLORS, CLASS_TINTS, Figure
from difkit.report.render import page_tables, svg
from difkit.report.render.markup import Markup, joined, tag
from difkit.report.render.page_text import Links, anchor, isolated
from difkit.version import __version__

# Folded detail that is longer than this is packed. What paper always shows never is.
_MOST_LETTERS = 10_000
_NO_SCRIPT = (
    "This viewer runs no scripts. Open the file in a browser to see every item and to enter decisions."
)
_DIALOG = Markup(
    '<dialog aria-label="An item\'s card"><div class="bar">'
    '<button type="button" data-action="back">← Back</button>'
    '<button type="button" data-action="previous">Previous item</button>'
    '<button type="button" data-action="next">Next item</button>'
    '</div><div class="shown"></div></dialog>'
)


def render(document: Document) -> str:
    styles, code = (
        f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'" for text in (style(), script())
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src {styles}; \
script-src {code}">
<link rel="icon" href="data:,">
{tag("title", document.title)}
<style>{style()}</style>
</head>
<body>
{body(document)}
<script>{script()}</script>
</body>
</html>
"""


def body(document: Document) -> Markup:
    """Return the report as one element. A page that puts it in later then calls `difkitReport.start()`."""
    blocks = list(_outermost(document.blocks))
    headings = [block.text for block in blocks if isinstance(block, Heading) and block.level == 1]
    cards = [block for block in blocks if isinstance(block, Card)]
    technical = any(isinstance(block, Technical) for block in document.blocks)
    header = tag(
        "header",
        tag("h1", isolated(document.title)),
        tag("p", isolated(document.subtitle)),
        tag("nav", (tag("a", text, href=f"#{anchor(text)}") for text in headings), aria_label="Sections"),
    )
    return tag(
        "div",
        header,
        tag("noscript", tag("p", _NO_SCRIPT, class_="warning screen")) if cards else "",
        tag("main", _Writer(Links(cards)).blocks(document.blocks), _printing(document) if technical else ""),
        tag("footer", f"Made with difkit {__version__}. This report holds nobody's own answers."),
        _DIALOG if cards else "",
        class_="difkit whole" + (" technical-copy" if document.technical else ""),
    )


def fragment(blocks: Sequence[Block]) -> str:
    """Return a summary as HTML for a notebook, where the styles touch nothing else and no script runs."""
    shown = [block for block in blocks if not (isinstance(block, Folded) and block.screen_only)]
    # The second and third classes keep MathJax from reading dollar signs in names.
    classes = "difkit tex2jax_ignore mathjax_ignore"
    return tag("div", tag("style", Markup(style())), _Writer(Links(())).blocks(shown), class_=classes)


@cache
def style() -> str:
    classes = (f".difkit .{c}{{--ink:{CLASS_COLORS[c]};--tint:{CLASS_TINTS[c]}}}" for c in CLASS_COLORS)
    return svg.STYLE + _asset("page.css") + "".join(classes)


@cache
def script() -> str:
    parts = "\n".join(_asset(f"page_{part}.js") for part in ("tables", "decisions", "cards"))
    return f'(() => {{\n"use strict";\n{parts}\n{_asset("page.js")}}})();\n'


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _outermost(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from block.blocks if isinstance(block, Technical) else [block]


def _printing(document: Document) -> Markup:
    checked = " checked" if document.technical else ""
    box = Markup(f'<input type="checkbox" name="technical" autocomplete="off"{checked}>')
    button = tag("button", "Print", type="button", data_action="print")
    return tag(
        "div", button, tag("label", box, " with the technical tables"), class_="controls screen", hidden=""
    )


def _packed(markup: str) -> Markup:
    """Return markup compressed, for the script to put on the page when it is wanted."""
    return Markup(f'<template data-packed="{b64encode(zlib.compress(markup.encode())).decode()}"></template>')


class _Writer:
    def __init__(self, links: Links, packs: bool = True) -> None:
        # A card that is packed whole packs none of its parts.
        self.links, self.packs = links, packs

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        return joined((self.block(block), Markup("\n")) for block in blocks)

    def block(self, block: Block) -> Markup:
        words = self.links.in_text
        match block:
            case Heading(text, level):
                return tag(f"h{level + 1}", isolated(text), id=anchor(text) if level == 1 else None)
            case Paragraph(text, "quote"):
                return tag("blockquote", text, dir="auto")
            case Paragraph(text, "code" | "citation" as kind):
                return tag("p", isolated(text), class_=kind)
            case Paragraph(text, "caution"):
                return tag("p", tag("strong", "Caution. "), words(text), class_="caution")
            case Paragraph(text, kind):
                return tag("p", words(text), class_=kind)
            case Bullets(lines):
                return tag("ul", (tag("li", words(line)) for line in lines))
            case Facts(pairs, tiles):
                terms = (
                    tag("div", tag("dt", isolated(term)), tag("dd", words(text))) for term, text in pairs
                )
                return tag("dl", terms, class_="tiles" if tiles else "facts")
            case Table():
                return page_tables.render(block, self.links)
            case Figure():
                return svg.render(block)
            case Beside(text_blocks, figure):
                return tag("div", tag("div", self.blocks(text_blocks)), svg.render(figure), class_="halves")
            case Card():
                return self.card(block)
            case Choice():
                return _choice(block)
            case Review():
                return _review(block)
            case Folded(title, blocks, screen_only):
                inner = self.blocks(blocks)
                if screen_only and self.packs and len(inner) > _MOST_LETTERS:
                    inner = _packed(inner)
                summary = tag("summary", isolated(title))
                return tag("details", summary, inner, class_="screen" if screen_only else None)
            case Technical(blocks):
                return tag("div", self.blocks(blocks), class_="technical")

    def card(self, card: Card) -> Markup:
        head = tag("h3", isolated(card.title), " ", tag("span", card.badge, class_="badge"))
        inner = joined(head, _Writer(self.links.within(card), packs=card.listed).blocks(card.blocks))
        return tag(
            "article",
            inner if card.listed else _packed(inner),
            id=address(card.item, card.test),
            class_=card.grade or None,
            hidden=None if card.listed else "",
        )


def _choice(choice: Choice) -> Markup:
    """Return the controls for a screen, and for paper what they hold."""
    boxes = (
        tag("label", Markup(f'<input type="radio" name="decision" value="{value}">'), value or "undecided")
        for value in (*CHOICES, "")
    )
    why = tag(
        "textarea", name="reason", rows=1, dir="auto", aria_label="Why", placeholder="Why?", maxlength=5000
    )
    return tag(
        "form",
        tag("fieldset", tag("legend", "Decision"), boxes, why, class_="screen"),
        tag("p", tag("strong", "Decision: "), tag("span", choice.text), class_="paper"),
        class_="choice",
        autocomplete="off",
    )


def _review(review: Review) -> Markup:
    return tag(
        "div",
        tag("button", "Download the decisions", type="button", data_action="download"),
        tag("output"),
        class_="review controls screen",
        hidden="",
        data_review=json.dumps(vars(review), separators=(",", ":")),
    )
