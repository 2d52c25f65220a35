"""A report as plain blocks, which the terminal, HTML, Word and Excel each render in their own way.

Every string is plain text. Escaping is the renderers' job, so a user's words can be put anywhere.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import polars as pl

from difkit.analysis.decision import CHOICES
from difkit.report.model.figure import Figure

_T = TypeVar("_T")
NO_VALUE = "-"
UNDECIDED = "   ".join(f"☐ {choice}" for choice in CHOICES)
# Control characters, line separators, overrides of the writing direction, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    """`lead` is the finding, `caution` a doubt about it, `note` small print and `quote` an item's wording."""

    text: str
    style: Literal["plain", "lead", "caution", "warning", "note", "code", "quote", "citation"] = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """(label, value) pairs: a list of terms, or with `tiles` a few headline numbers."""

    pairs: Sequence[tuple[str, str]]
    tiles: bool = False


@dataclass(frozen=True)
class Column:
    """A column of a table.

    `format` is a Python format such as ".2f", "+.1f" or ".0%", "p" for a p-value, "class" for text that starts
    with A, B or C, or "decision" for the decision on the row's item. Without one, the value's type decides.
    Neighbours with the same `over` share that heading. A column named "item" leads to the items' cards.
    """

    name: str
    title: str | None = None
    format: str = ""
    over: str = ""

    @property
    def heading(self) -> str:
        return self.name if self.title is None else self.title


@dataclass(frozen=True)
class Table:
    """The named columns of a frame, or all of them.

    A `searchable` table sorts and filters on a web page. An `upright` one has so many columns of classes that
    their headings stand on end.
    """

    frame: pl.DataFrame
    columns: Sequence[Column] = ()
    caption: str = ""
    note: str = ""
    searchable: bool = False
    upright: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns or map(Column, self.frame.columns)))

    def is_numeric(self, column: Column) -> bool:
        return self.frame.get_column(column.name).dtype.is_numeric()

    def spans(self) -> list[tuple[str, int]]:
        """Return each shared heading and how many columns it is over; nothing if no column has one."""
        overs = [column.over for column in self.columns]
        return [(over, len(list(same))) for over, same in groupby(overs)] if any(overs) else []

    def rows(self) -> Iterator[list[tuple[Any, str]]]:
        """Yield each row's cells as (value, text)."""
        formats = [column.format for column in self.columns]
        for row in zip(*(self.frame[column.name].to_list() for column in self.columns), strict=True):
            yield [(value, as_text(value, form)) for value, form in zip(row, formats, strict=True)]


@dataclass(frozen=True)
class Later:
    """Blocks that are made only if a format shows them."""

    make: Callable[[], Iterable["Block"]]

    def __iter__(self) -> Iterator["Block"]:
        return iter(self.make())


@dataclass(frozen=True)
class Beside:
    """Words, and the figure that they describe."""

    words: Sequence["Block"]
    figure: Figure


@dataclass(frozen=True)
class Card:
    """All about one item. `grade` is its class. One that is not `listed` is only on a web page, on request."""

    item: str
    blocks: Iterable["Block"]
    test: str | None = None
    badge: str = ""
    grade: str = ""
    listed: bool = True

    @property
    def title(self) -> str:
        return item_title(self.item, self.test)


@dataclass(frozen=True)
class Choice:
    """The decision on a card's item and its reason, which a web page lets the committee change."""

    decision: str = ""
    reason: str = ""

    @property
    def text(self) -> str:
        return ". ".join(filter(None, [self.decision or UNDECIDED, self.reason]))


@dataclass(frozen=True)
class Review:
    """The decisions so far, as the rows of their file, which a web page changes and hands back.

    `rows` are by the address of the item's card. A browser keeps the changes under `key`.
    """

    key: str
    rows: dict[str, dict[str, str]]
    # What a row becomes, beside its decision and reason, when it is changed here.
    fresh: dict[str, dict[str, str]]
    undecided: str = UNDECIDED


@dataclass(frozen=True)
class Folded:
    """Detail that a web page shows on request. On paper it is a subsection, unless `screen_only`."""

    title: str
    blocks: Iterable["Block"]
    screen_only: bool = False


@dataclass(frozen=True)
class Technical:
    """What a web page shows, and paper holds only in the technical copy."""

    blocks: Iterable["Block"]


Block = (
    Heading
    | Paragraph
    | Bullets
    | Facts
    | Table
    | Figure
    | Beside
    | Card
    | Choice
    | Review
    | Folded
    | Technical
)


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    # Whether this is the technical copy.
    technical: bool = False


def item_title(item: str, test: str | None) -> str:
    return f"{item} ({test})" if test else item


def address(item: str, test: str | None = None) -> str:
    """Return what follows # in the address of an item's card."""
    return "item-" + "/".join(quote(name, "", errors="replace") for name in (test, item) if name is not None)


def evenly(columns: list[_T], most: int) -> list[list[_T]]:
    """Share columns among as few tables of about equal width as hold at most `most` each."""
    pieces = math.ceil(len(columns) / most)
    return [columns[n * len(columns) // pieces : (n + 1) * len(columns) // pieces] for n in range(pieces)]


def grade_of(value: object, form: str) -> str:
    """Return the class, A, B or C, that a table's cell shows, if it shows one."""
    return value[0] if form == "class" and isinstance(value, str) and value[:1] in ("A", "B", "C") else ""


def printable(text: str) -> str:
    """Return `text` on one line, with characters that would act on a terminal or break XML spelled out."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def as_text(value: Any, form: str = "") -> str:
    """Return a value as a reader sees it. See `Column` for the formats."""
    if value is None or value != value:
        return NO_VALUE
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if math.isinf(value):
        return str(value)
    if form == "p":
        return "<.001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    text = format(value, form or ("," if isinstance(value, int) else ".3f"))
    # A value that rounds to zero has no sign.
    return text if text.strip("+-0.,%") else text.lstrip("+-")


def p_in_words(p: float | None) -> str:
    """Return "p = .032" or "p < .001"."""
    return "no p-value" if p is None else "p < .001" if p < 0.001 else f"p = {as_text(p, 'p')}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return "1 item" or "1,200 items"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def in_words(names: Sequence[str], most: int = 8) -> str:
    """Return "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
