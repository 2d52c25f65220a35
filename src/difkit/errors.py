"""The exception that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """One way past a refusal: what it does in plain words, and the keywords to change."""

    label: str
    settings: dict[str, Any]


class InputError(ValueError):
    """The data or the settings cannot be used. `remedies` are the ways past it, best first, and may be none."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause, *remedies)
        self.cause, self.remedies = cause, remedies

    def __str__(self) -> str:
        return " ".join([self.cause, *(f"{remedy.label}." for remedy in self.remedies)])


def listing(names: Iterable[object], most: int = 8) -> str:
    """Return "a, b, c and 4 more"."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `name`, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), 20)}."
