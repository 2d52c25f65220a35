"""Text for a web page: items' names lead to their cards, and right-to-left names keep to themselves."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Self

from difkit.report.model.document import Card, address
from difkit.report.render.markup import Content, tag

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(
    f"([{_RIGHT_TO_LEFT}](?:[{_RIGHT_TO_LEFT}\\d\u200c _-]*[{_RIGHT_TO_LEFT}\\d])?)"
)


def anchor(heading: str) -> str:
    return re.sub(r"\W+", "-", heading.lower()).strip("-")


def isolated(text: str) -> Content:
    """Isolate Persian, Arabic and Hebrew names, which would otherwise reorder the numbers beside them."""
    if text.isascii():
        return text
    return [tag("bdi", part) if i % 2 else part for i, part in enumerate(_RIGHT_TO_LEFT_RUN.split(text))]


class Links:
    """The cards that a page has."""

    def __init__(self, cards: Iterable[Card]) -> None:
        self.addresses = {(card.item, card.test): address(card.item, card.test) for card in cards}
        uses = Counter(item for item, _ in self.addresses)
        self.by_name = {item: place for (item, _), place in self.addresses.items() if uses[item] == 1}
        # In a sentence, a number or a single letter is as likely to be something else.
        names = [name for name in self.by_name if len(name) > 1 and any(map(str.isalpha, name))]
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        self.names = re.compile(rf"(?<![\w-])({choices})(?![\w-])")
        self.card: Card | None = None

    def within(self, card: Card) -> Self:
        """Return the links for use on a card, which does not lead to itself."""
        links = copy(self)
        links.card = card
        return links

    def to(self, item: str, test: str | None = None) -> str | None:
        """Return the address of an item's card, if it has one."""
        if self.card and self.card.item == item:
            return None
        return self.addresses.get((item, test)) or self.by_name.get(item)

    def name(self, item: str, test: str | None = None) -> Content:
        place = self.to(item, test)
        return tag("a", isolated(item), href=f"#{place}") if place else isolated(item)

    def in_text(self, text: str) -> Content:
        return [self.name(part) if i % 2 else isolated(part) for i, part in enumerate(self.names.split(text))]
