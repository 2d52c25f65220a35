"""Build HTML and XML so that any string which is not `Markup` is escaped."""

from collections.abc import Iterable
from functools import lru_cache
from html import escape

from difkit.report.model.document import printable


class Markup(str):
    """Text that is already markup."""


Content = str | Iterable["Content"]


@lru_cache(maxsize=4096)
def escaped(text: str) -> str:
    return escape(printable(text))


def joined(*contents: Content) -> Markup:
    parts: list[str] = []
    for content in contents:
        if isinstance(content, Markup):
            parts.append(content)
        else:
            parts.append(escaped(content) if isinstance(content, str) else joined(*content))
    return Markup("".join(parts))


def tag(name: str, /, *contents: Content, **attributes: object) -> Markup:
    """Return an element. `class_` is class and `data_v` is data-v; an attribute that is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{joined(*contents)}</{name}>")
