"""The exception that bad input raises, and the wording that its messages share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

# What stands in quotation marks is the user's own text, even if it looks like an option.
_QUOTED_OR_OPTION = re.compile(r"(?<!\w)'.*?'(?!\w)|(?<![\w-])--([a-z][a-z0-9-]*)")


@dataclass(frozen=True)
class Remedy:
    """One way past a refusal: `analyze(data, **(options | remedy.settings))` gets past it.

    `label` is in plain words, and names no option. Each of `settings` is a keyword's whole new value, with
    what had been given for it. None, or the default, means to leave the keyword out.
    """

    label: str
    settings: dict[str, Any]

    def as_keywords(self) -> str:
        """Return the settings as they are typed in Python."""
        return ", ".join(f"{name}={value!r}" for name, value in self.settings.items())


class InputError(ValueError):
    """The data or the settings cannot be used. `remedies` are the ways past it, best first, and may be none.

    `cause` may name an option as --name, but never with a value. The error's text names keywords instead.
    """

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause, *remedies)
        self.cause, self.remedies = cause, remedies

    def __str__(self) -> str:
        lines = [respelled(self.cause, "`{}`".format)]
        lines += [f"{remedy.label}: {remedy.as_keywords()}" for remedy in self.remedies]
        return "\n".join(lines)


def respelled(cause: str, spell: Callable[[str], str]) -> str:
    """Return a cause with each option in a front end's own spelling. `spell` is given the keyword."""
    return _QUOTED_OR_OPTION.sub(lambda hit: spell(hit[1].replace("-", "_")) if hit[1] else hit[0], cause)


def named_options(cause: str) -> list[str]:
    """Return the keywords of the options that a cause names."""
    return [name.replace("-", "_") for name in _QUOTED_OR_OPTION.findall(cause) if name]


def listing(names: Iterable[object], most: int = 8) -> str:
    """Return "a, b, c and 4 more"."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `name`, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return that sentence, or else one that lists the choices."""
    distinct = {choice.casefold(): choice for choice in choices}.values()
    return did_you_mean(name, distinct) or f"Choose from: {listing(distinct, 20)}."
