"""A document as a Word file, with numbered tables and figures in APA style."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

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
    Table,
    Technical,
    grade_of,
    printable,
)
from difkit.report.model.figure import CLASS_TINTS, INK, MUTED, Figure
from difkit.report.render import pictures
from difkit.report.render.markup import Markup, joined, tag
from difkit.report.render.terminal import width

# Name: (points, bold, colour, points before, points after). From Lead on they are this report's own.
_STYLES = {
    "Normal": (10.5, False, INK, 0, 7),
    "Title": (20, True, INK, 0, 4),
    "Subtitle": (10.5, False, MUTED, 0, 14),
    "Heading 1": (15, True, INK, 20, 6),
    "Heading 2": (12, True, INK, 14, 4),
    "Heading 3": (10.5, True, INK, 10, 3),
    "Caption": (10.5, False, INK, 10, 4),
    "Lead": (14, True, INK, 0, 8),
    "Wording": (10.5, False, MUTED, 0, 7),
    "Note": (9, False, MUTED, 3, 10),
    "Code": (9, False, INK, 0, 7),
    "Citation": (10, False, INK, 0, 3),
    "Fact": (10, False, INK, 0, 2),
    "Cell": (9, False, INK, 1.5, 1.5),
    "Figure": (9, False, INK, 0, 6),
}
_TEXT_TWIPS = round(6.5 * 1440)
_FIGURE_INCHES, _TALLEST_INCHES = 6.4, 7.6
_LETTER_TWIPS, _CAPITAL_TWIPS, _MARGIN_TWIPS = 100, 140, 210
# A card's plot is small, so that two cards fit a page.
_CARD_INCHES, _CARD_PIXELS = 5, 120
_LEADS = {"warning": "Note. ", "caution": "Caution. "}
_PARAGRAPHS = {"lead": "Lead", "note": "Note", "code": "Code", "citation": "Citation", "quote": "Wording"}
_UPRIGHT_TWIPS = 1500


def render(document: Document) -> bytes:
    writer = _Writer(document)
    writer.add(document.blocks)
    buffer = io.BytesIO()
    writer.file.save(buffer)
    return buffer.getvalue()


class _Writer:
    def __init__(self, document: Document) -> None:
        self.file: Any = docx.Document()
        self.numbers: Counter[str] = Counter()
        self.keep_with_next = False
        self.technical = document.technical
        about = self.file.core_properties
        about.title, about.author, about.comments = printable(document.title)[:255], "difkit", ""
        about.created = about.modified = datetime.now(UTC)
        section = self.file.sections[0]
        section.left_margin = section.right_margin = Inches(1)
        section.top_margin = section.bottom_margin = Inches(0.8)
        footer = section.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r/></w:fldSimple>'))
        _set_styles(self.file.styles)
        # The template's second copy of its styles would disagree with ours.
        for key, relation in list(self.file.part.rels.items()):
            if relation.reltype.endswith("stylesWithEffects"):
                self.file.part.drop_rel(key)
        self.style_id = cache(lambda name: self.file.styles.get_style_id(name, WD_STYLE_TYPE.PARAGRAPH))
        self.paragraph(document.title, "Title")
        self.paragraph(document.subtitle, "Subtitle")

    def paragraph(self, text: str, style: str, lead: str = "") -> Any:
        paragraph = self.last = self.file.add_paragraph()
        # Given a name, python-docx would search every style for each paragraph.
        paragraph._p.style = self.style_id(style)
        if self.keep_with_next:
            paragraph.paragraph_format.keep_with_next = True
        if lead:
            run = paragraph.add_run(printable(lead))
            run.italic, run.bold = (True, None) if style == "Note" else (None, True)
        if text:
            paragraph.add_run(printable(text))
        return paragraph

    def add(self, blocks: Iterable[Block], depth: int = 2) -> None:
        for block in blocks:
            match block:
                case Heading(text, level):
                    self.paragraph(text, f"Heading {min(3, level + depth - 2)}")
                case Paragraph(text, "lead") if depth > 2:
                    self.paragraph("", "Normal", text)
                case Paragraph(text, style):
                    self.paragraph(text, _PARAGRAPHS.get(style, "Normal"), _LEADS.get(style, ""))
                case Bullets(lines):
                    for line in lines:
                        self.paragraph(line, "List Bullet")
                case Facts(pairs, tiles=True):
                    self.paragraph(" · ".join(f"{term}: {value}" for term, value in pairs), "Normal")
                case Facts(pairs):
                    for term, value in pairs:
                        self.paragraph(value, "Fact", f"{term}: ")
                case Table():
                    self.table(block)
                case Figure():
                    self.caption("Figure", block.title)
                    self.figure(block, _FIGURE_INCHES)
                case Beside(words, figure):
                    self.keep_with_next = True
                    self.add(words, depth)
                    self.keep_with_next = False
                    low = replace(figure, plots=[replace(plot, height=_CARD_PIXELS) for plot in figure.plots])
                    self.figure(low, _CARD_INCHES)
                case Card(listed=True):
                    self.paragraph(f"{block.title}: {block.badge}", f"Heading {depth}")
                    self.add(block.blocks, 3)
                case Choice():
                    self.last.paragraph_format.keep_with_next = True
                    self.paragraph(block.text, "Normal", "Decision: ")
                case Technical(inner) if self.technical:
                    self.add(inner, depth)
                case Folded(title, inner, screen_only=False):
                    self.paragraph(title, f"Heading {depth}")
                    self.add(inner, 3)

    def caption(self, kind: str, title: str) -> None:
        self.numbers[kind] += 1
        caption = self.paragraph("", "Caption", f"{kind} {self.numbers[kind]}")
        if title:
            caption.add_run("\n" + printable(title)).italic = True

    def table(self, table: Table) -> None:
        if table.caption:
            self.caption("Table", table.caption)
        # One piece of XML, because python-docx's cell-by-cell interface takes seconds on a long table.
        note = self.paragraph(table.note, "Note", "Note. " if table.note else "")
        note._p.addprevious(parse_xml(_table_xml(table)))

    def figure(self, figure: Figure, inches: float) -> None:
        rows = list(pictures.render(figure, inches))
        for row, (png, description) in enumerate(rows):
            # Two rows stay on one page with their legend.
            if row and len(rows) == 2:
                self.last.paragraph_format.keep_with_next = True
            picture = self.paragraph("", "Figure").add_run().add_picture(io.BytesIO(png), Inches(inches))
            shrink = min(1, Inches(_TALLEST_INCHES) / picture.height)
            picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
            picture._inline.docPr.set("descr", printable(description))
        if figure.caption:
            self.last.paragraph_format.keep_with_next = True
            self.paragraph(figure.caption, "Note", "Note. ")


def _set_styles(styles: Any) -> None:
    for name, (points, bold, color, before, after) in _STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's theme fonts and rules would win over the settings below.
        for element in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
            element.getparent().remove(element)
        font, layout = style.font, style.paragraph_format
        font.name = "Courier New" if name == "Code" else "Arial"
        font.size, font.bold, font.color.rgb = Pt(points), bold, RGBColor.from_string(color[1:])
        # Arabic, Hebrew and Thai have a size of their own, for which python-docx has no name.
        size = parse_xml(f'<w:szCs {nsdecls("w")} w:val="{round(2 * points)}"/>')
        style.element.rPr.sz.addnext(size)
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1 if name in ("Cell", "Figure") else 1.1
    for name in ("Caption", "Wording"):
        styles[name].paragraph_format.keep_with_next = True
    citation = styles["Citation"].paragraph_format
    citation.left_indent, citation.first_line_indent = Inches(0.5), Inches(-0.5)


def _w(name: str, *contents: Any, **attributes: object) -> Markup:
    return tag(f"w:{name}", *contents, **{f"w:{key}": value for key, value in attributes.items()})


def _rule(side: str) -> Markup:
    return _w(side, val="single", sz=6, color="000000")


def _cell(text: str, align: str, keep: bool, *properties: Markup) -> Markup:
    indent = _w("ind", left=70) if align == "left" else ""
    layout = _w("pPr", _w("pStyle", val="Cell"), _w("keepNext") if keep else "", indent, _w("jc", val=align))
    return _w("tc", _w("tcPr", properties), _w("p", layout, _w("r", _w("t", text))))


def _row(cells: Iterable[Markup], *properties: Markup) -> Markup:
    return _w("tr", _w("trPr", _w("cantSplit"), properties), cells)


def _head(table: Table, aligns: Sequence[str]) -> Iterator[Markup]:
    rule, low = _w("tcBorders", _rule("bottom")), _w("vAlign", val="bottom")
    if spans := [(over, _w("gridSpan", val=size)) for over, size in table.spans()]:
        overs = (_cell(over, "center", True, span, *([rule, low] if over else [])) for over, span in spans)
        yield _row(overs, _w("tblHeader"))
    cells = (
        _cell(column.heading, "left", True, rule, _w("textDirection", val="btLr"))
        if table.upright and column.format == "class"
        else _cell(column.heading, align, True, rule, low)
        for column, align in zip(table.columns, aligns, strict=True)
    )
    tall = [_w("trHeight", val=_UPRIGHT_TWIPS)] if table.upright else []
    yield _row(cells, *tall, _w("tblHeader"))


def _table_xml(table: Table) -> str:
    """Return a table with APA's three rules. A short one is kept on one page."""
    rows = list(table.rows())
    aligns = ["right" if table.is_numeric(column) else "left" for column in table.columns]
    body = (
        _row(
            _cell(text, align, len(rows) <= 15 or number < 2, *_shade(value, column.format))
            for (value, text), align, column in zip(row, aligns, table.columns, strict=True)
        )
        for number, row in enumerate(rows)
    )
    properties = _w(
        "tblPr",
        _w("tblW", w=_TEXT_TWIPS, type="dxa"),
        _w("tblBorders", _rule("top"), _rule("bottom")),
        _w("tblLayout", type="fixed"),
        _w("tblCellMar", _w("left", w=70, type="dxa"), _w("right", w=70, type="dxa")),
    )
    grid = _w("tblGrid", (_w("gridCol", w=twips) for twips in _widths(table, rows)))
    contents = joined(properties, grid, _head(table, aligns), body)
    return f"<w:tbl {nsdecls('w')}>{contents}</w:tbl>"


def _shade(value: object, form: str) -> list[Markup]:
    grade = grade_of(value, form)
    return [_w("shd", val="clear", fill=CLASS_TINTS[grade][1:])] if grade in ("B", "C") else []


def _unbroken_twips(text: str) -> int:
    """Return the width of the longest word. An interval is one, as a line could break after a minus sign."""
    if re.fullmatch(r"[-+\d.,%]+ to [-+\d.,%]+", text):
        return round(0.9 * _LETTER_TWIPS * len(text))
    extra = _CAPITAL_TWIPS - _LETTER_TWIPS
    words = re.split(r"\s|(?<=\w-)", text)
    return max(_LETTER_TWIPS * width(word) + extra * sum(map(str.isupper, word)) for word in words)


def _widths(table: Table, rows: Sequence[Sequence[tuple[Any, str]]]) -> list[int]:
    """Give each column room for its longest word, and share the rest by the length of its cells."""
    least, wanted = [], []
    alone = {over for over, size in table.spans() if size == 1}
    for place, column in enumerate(table.columns):
        texts = {row[place][1] for row in rows}
        heading = "" if table.upright and column.format == "class" else column.heading
        over = column.over if column.over in alone else ""
        longest = max(map(_unbroken_twips, (over, heading, *texts)))
        least.append(_MARGIN_TWIPS + min(16 * _LETTER_TWIPS, longest))
        wanted.append(min(40, max(map(width, [heading[:6], *texts]))) ** 2 + 30)
    spare = _TEXT_TWIPS - sum(least)
    shares = wanted if spare > 0 else least
    return [room + spare * share // sum(shares) for room, share in zip(least, shares, strict=True)]
