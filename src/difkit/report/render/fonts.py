"""Fonts for a plot's text. matplotlib's own has no Chinese, Japanese, Korean, Indic or Thai."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

OWN_FONT = "DejaVu Sans"


@lru_cache(maxsize=64)
def families(letters: frozenset[str]) -> list[str]:
    """Return our font, and after it as few installed ones as have the letters that it lacks."""
    own = font_manager.get_font(font_manager.findfont(OWN_FONT))
    lacking = {letter for letter in letters if letter.isprintable() and not own.get_char_index(ord(letter))}
    names = [OWN_FONT]
    while lacking:
        covered = {path: _among(lacking, path) for path in _installed()}
        best = max(covered, key=lambda path: len(covered[path]), default=None)
        if best is None or not covered[best]:
            break
        names.append(_family(best))
        lacking -= covered[best]
    return names


@cache
def _installed() -> list[str]:
    """Return the font files, plain sans-serif ones first. matplotlib's list lacks those installed since it ran."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return bool(re.search("bold|italic|oblique|light|thin|black|mono", name)), "serif" in name, name

    # macOS's LastResort has a box for every letter.
    return sorted((path for path in font_manager.findSystemFonts() if "LastResort" not in path), key=rank)


def _among(letters: set[str], path: str) -> set[str]:
    """Return the letters that a font has. matplotlib cannot use one that is damaged, or made of bitmaps."""
    with suppress(OSError, RuntimeError):
        if (font := FT2Font(path)).scalable:
            return {letter for letter in letters if font.get_char_index(ord(letter))}
    return set()


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
