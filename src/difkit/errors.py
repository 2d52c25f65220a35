"""The exception that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or the settings cannot be used. The message names the cause and the remedy."""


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
