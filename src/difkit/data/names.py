"""Find the columns, items and labels that the user names."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property

from difkit.errors import InputError, listing, suggestion
from difkit.settings.base import flag

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def tidy(text: str) -> str:
    """Return `text` without the differences that nobody can see: outer and doubled spaces, and the like."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return what is compared when two names or labels may differ in case and spacing."""
    return tidy(text).casefold()


def find(name: str, names: Sequence[str], option: str) -> int:
    """Return the index of the one name that `name` means, whatever its case and spacing."""
    index = Index(names, option)
    if (found := index.find(name)) is None:
        raise index.unknown(name)
    return found


def select(spec: Sequence[str], names: Sequence[str], option: str) -> list[int]:
    """Return the indices, ascending, of the names that a SPEC picks.

    Each text in `spec` is a name, or a comma-separated list of names, globs (`Q*`) and ranges (`Q1:Q40`).
    `option` is the setting's name, for messages.

    >>> select(["q1:Q2, T*"], ["Q1", "Q2", "Q3", "Total"], "items")
    [0, 1, 3]
    >>> select(["sad, blue:tense, on edge,calm"], ["sad", "sad, blue", "tired", "tense, on edge", "calm"], "items")
    [1, 2, 3, 4]
    """
    index = Index(names, option)
    picked: set[int] = set()
    for text in spec:
        parts = [text] if index.find(text) is not None else index.split(text)
        for part in parts or [text]:
            picked.update(index.expand(part))
    return sorted(picked)


def name_and_spec(text: str) -> tuple[str, str]:
    """Split NAME=SPEC. A part that is lacking is empty."""
    name, _, spec = text.partition("=")
    return tidy(name), spec.strip()


class Index:
    """Finds names for an option, whatever their case and spacing."""

    def __init__(self, names: Sequence[str], option: str) -> None:
        self.names, self.flag = names, flag(option)

    @cached_property
    def exact(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def folded(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            places.setdefault(fold(name), []).append(i)
        return places

    def unknown(self, name: str) -> InputError:
        hint = suggestion(name.strip(), [other[:80] for other in self.names if other])
        return InputError(f"{self.flag} names '{name.strip()}', but there is no such column. {hint}")

    def find(self, name: str) -> int | None:
        if (found := self.exact.get(name, self.exact.get(name.strip()))) is not None:
            return found
        alike = self.folded.get(fold(name), [])
        if len(alike) > 1:
            choices = listing(self.names[i] for i in alike)
            raise InputError(f"{self.flag} names '{name}', which could be {choices}. Type it exactly.")
        return alike[0] if alike else None

    def split(self, text: str) -> list[str]:
        """Return the parts of a comma-separated list. A comma within a name separates nothing."""
        whole = sorted((name for name in self.names if "," in name), key=len, reverse=True)
        names = "|".join(map(re.escape, whole)) or "(?!)"
        parts = re.findall(rf"(?:(?<![^,:])\s*(?:{names})\s*(?![^,:])|[^,])+", text, re.IGNORECASE)
        return [part for part in parts if part.strip()]

    def expand(self, part: str) -> Sequence[int]:
        if (found := self.find(part)) is not None:
            return [found]
        for colon in re.finditer(":", part):
            first, last = self.find(part[: colon.start()]), self.find(part[colon.end() :])
            if first is not None and last is not None:
                return range(min(first, last), max(first, last) + 1)
        if re.search(r"[*?\[]", part):
            return self.glob(part.strip())
        if (ends := part.split("-"))[1:] and all(self.find(end) is not None for end in ends):
            raise InputError(f"{self.flag} takes a range with a colon, as in '{':'.join(ends)}'.")
        missing = [end for end in part.split(":") if self.find(end) is None]
        raise self.unknown(missing[0] if part.count(":") == 1 else part)

    def glob(self, pattern: str) -> list[int]:
        # The pattern's own case goes first, so that R* picks R1 to R29 and leaves `region` alone.
        exact, loose = re.compile(translate(pattern)), re.compile(translate(fold(pattern)))
        found = [i for i, name in enumerate(self.names) if exact.match(name)]
        found = found or [i for name, alike in self.folded.items() if loose.match(name) for i in alike]
        if not found:
            raise InputError(
                f"{self.flag} has the pattern '{pattern}', which matches no column. "
                f"Choose from: {listing(self.names, 20)}."
            )
        return found
