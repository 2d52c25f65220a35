"""Decide from a table's head which columns are the items."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from statistics import median_low

import numpy as np

from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.limits import check_items
from difkit.data.names import fold, quoted, select
from difkit.data.scoring.cells import LEVELS_HINT, blank_texts, exclude_option, is_score, levels
from difkit.data.scoring.keys import Key
from difkit.data.values import as_number, plain
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

_IDENTIFYING_NAME = re.compile(r"(?i:^id|(^|[\W_])(id|name|index)$|^unnamed: \d+$|^__index)|[a-z]I[dD]$")
_TEXT_NAME = re.compile(r"(remark|comment|note)s?", re.IGNORECASE)
_LONG_NAME = re.compile(r"(item|question|variable)[ _]?(id|name)?", re.IGNORECASE)
_FORM_NAME = re.compile(r"book|form$|^form|version", re.IGNORECASE)
_TOTAL_NAME = re.compile(r"total|(tot|sum|score|mean|avg)[\W\d_]*$", re.IGNORECASE)
Profiles = dict[int, Counter[str]]


def choose_items(
    table: CellTable, taken: Collection[int], settings: ReadSettings, key: Key | None
) -> tuple[list[int], list[str]]:
    """Return the item columns, and notes on those skipped. `taken` are the groups, the weights and so on."""
    names = table.names
    candidates = [i for i in named_items(names, settings) if i not in taken]
    notes: list[str] = []
    if not settings.items and not isinstance(table.head.columns, np.ndarray) and candidates:
        check_items(len(candidates) - 100)
        profiles = profiled(table.head, [i for i in candidates if i not in table.head.given], settings)
        candidates, notes = _look_like_items(profiles, names, settings, key)
    candidates = [i for i in candidates if names[i]]
    check_items(len(candidates))
    if settings.items:
        _refuse_bycatch([names[i] for i in candidates], settings)
    if not candidates:
        raise InputError(
            f"No column is left to be an item; the columns are {listing(filter(None, names))}. "
            "Name the items with --items, or the positions in a fixed-width file with --fixed."
            + _long_hint(names)
        )
    return candidates, notes


def named_items(names: Sequence[str], settings: ReadSettings) -> Sequence[int]:
    """Return the indices that --items picks, or all, without those that --exclude picks."""
    picked = select(settings.items, names, "items") if settings.items else range(len(names))
    excluded = set(select(settings.exclude, names, "exclude")) if settings.exclude else None
    return [i for i in picked if i not in excluded] if excluded else picked


def _refuse_bycatch(items: Sequence[str], settings: ReadSettings) -> None:
    """Stop where a glob or range also picks a total, or a glob such as R* picks Race beside R1 to R29."""
    parts = {fold(part) for text in settings.items for part in (text, *re.split("[,:]", text))}
    odd = _minority(items, _TOTAL_NAME.search)
    if any("*" in part and part != "*" for part in parts):
        odd += _minority(items, _unnumbered)
    if odd := [name for name in dict.fromkeys(odd) if fold(name) not in parts][:40]:
        raise InputError(
            f"--items also picks {listing(odd)}, named unlike the other items. To leave such columns out, add "
            f"{exclude_option(odd, settings)}. To keep them, add --items {quoted(','.join(odd))}."
        )


def _minority(items: Sequence[str], is_odd: Callable[[str], object]) -> list[str]:
    """Return the odd names, unless they are over a third of all."""
    odd = list(filter(is_odd, items))
    return odd if 3 * len(odd) <= len(items) else []


def _unnumbered(name: str) -> bool:
    return not any(map(str.isdigit, name))


def profiled(head: RowBatch, columns: Sequence[int], settings: ReadSettings) -> Profiles:
    """Count each column's values in a sample of rows, blanks aside."""
    blanks = blank_texts(settings)
    return {
        i: Counter({text: n for text, n in head.profile(i).items() if text not in blanks}) for i in columns
    }


def _look_like_items(
    profiles: Profiles, names: Sequence[str], settings: ReadSettings, key: Key | None
) -> tuple[list[int], list[str]]:
    keyed = {i: key.by_name.get(fold(names[i]), []) if key else settings.levels for i in profiles}
    usual = median_low([len(seen) for seen in profiles.values() if seen] or [0])
    usual = min(usual, 5) if len(profiles) < 5 else usual
    skipped = [
        i
        for i, seen in profiles.items()
        if _identifies(names[i], seen, usual) and not _holds(seen, keyed[i], mostly=not key)
    ]
    profiles = {i: seen for i, seen in profiles.items() if i not in skipped and (seen or names[i])}
    shown = [names[i] or f"column {i + 1}" for i in skipped]
    notes = [f"Skipped as an identifier or free text: {listing(shown)}."] if skipped else []
    if unnamed := [i + 1 for i in profiles if not names[i]]:
        raise InputError(
            f"Column {listing(unnamed)} has values but no name. Name it, or choose with --items."
        )
    if key and key.by_name:
        # A column that the key lacks stays, and is refused there, if it holds answers like the others.
        answers = {text for i, seen in profiles.items() if keyed[i] for text in seen}
        others = [i for i, seen in profiles.items() if not keyed[i] and (not seen or set(seen) - answers)]
        notes += [f"Skipped, as not in the key: {listing(names[i] for i in others)}."] if others else []
        return [i for i in profiles if i not in others], notes
    words = _check_values(profiles, names, settings, usual, keyed=key is not None)
    notes += [f"Skipped, as words rather than scores: {listing(names[i] for i in words)}."] if words else []
    return [i for i in profiles if i not in words], notes


def _holds(seen: Counter[str], answers: Sequence[str], mostly: bool) -> bool:
    """Say whether a column holds any of an item's `answers`, or consists mostly of them."""
    return sum(seen[plain(answer)] for answer in answers) > mostly * seen.total() / 2


def _check_values(
    profiles: Profiles, names: Sequence[str], settings: ReadSettings, usual: int, keyed: bool
) -> list[int]:
    """Refuse the columns unlike the rest. Screening names no group, so there columns of words are returned instead."""
    filled = {i: seen for i, seen in profiles.items() if seen}
    unlike = {} if keyed else _unlike_in_values(filled, names, settings, usual)
    words = []
    if not settings.group and settings.correct is None:
        words = [
            i for i in filled if names[i] in unlike and all(as_number(text) is None for text in filled[i])
        ]
    for i in words:
        del filled[i], unlike[names[i]]
    hint = _long_hint(names) or _form_hint(profiles, names, settings)
    refuse_unlike([names[i] for i in filled], settings, unlike, hint)
    return words


def _identifies(name: str, seen: Counter[str], usual: int) -> bool:
    """Say whether a column is an identifier or free text. `usual` is how many values a column tends to have."""
    rows = seen.total()
    words = sum(count for text, count in seen.items() if as_number(text) is None)
    if words > rows / 2:
        length = sum(len(text) * count for text, count in seen.items()) / rows
        if length > 20 or (length > 3 and (len(seen) > rows / 2 or _TEXT_NAME.fullmatch(name))):
            return True
    elif any("." in text and as_number(text) is not None and "e" not in text for text in seen):
        return False
    if not name or _IDENTIFYING_NAME.search(name):
        return len(seen) > 2 * usual or len(seen) == rows > 2
    return len(seen) >= 0.9 * rows and len(seen) > max(3 * usual, 7)


def _unlike_in_values(
    profiles: Profiles, names: Sequence[str], settings: ReadSettings, usual: int
) -> dict[str, str]:
    """Return, by name, what is wrong with each column whose values are unlike the items'."""
    pooled = Counter(text for seen in profiles.values() for text in seen)
    codes = (
        {text for text, _ in pooled.most_common(2)} if settings.correct is not None else set(levels(settings))
    )

    def foreign(seen: Counter[str]) -> bool:
        odd = [text for text in seen if not (text in codes if codes else is_score(text))]
        return len(odd) > len(seen) / 2 and sum(seen[text] for text in odd) > seen.total() / 2

    unlike = [i for i, seen in profiles.items() if foreign(seen) or len(seen) > 2 * usual + 2]
    if not codes and sum(map(foreign, profiles.values())) > len(profiles) / 2 and not _long_hint(names):
        common = sorted(text.upper()[:20] for text, _ in pooled.most_common(6))
        right = quoted(max(text.upper() for text, _ in pooled.most_common(2))) if len(pooled) < 4 else "CODE"
        raise InputError(
            f"The items hold {listing(common)}, which are not scores: whole numbers from 0. Mark raw answers with "
            "--key FILE, or --key KEY for a row of that name. If one code means a right answer, name it: "
            f"--correct {right}. {LEVELS_HINT} If only some columns are items, choose them with --items."
        )
    return {
        names[i]: f"holds {listing((text[:20] for text, _ in profiles[i].most_common(3)), 3)}" for i in unlike
    }


def refuse_unlike(
    items: Sequence[str], settings: ReadSettings, unlike: dict[str, str], hint: str = ""
) -> None:
    """Stop at columns that are `unlike` in their values, or in their names.

    A name is odd if it begins unlike nine in ten of the rest, or has no number where two in three have one.
    """
    letters = [re.split(r"[\W\d_]", name.casefold(), maxsplit=1)[0] for name in items]
    compared = [i for i, name in enumerate(items) if name not in unlike]
    for beginnings in (letters, [beginning[:1] for beginning in letters]) if compared else ():
        common, count = Counter(beginnings[i] for i in compared).most_common(1)[0]
        if count >= 0.9 * len(compared):
            odd = [items[i] for i in compared if beginnings[i] != common]
            unlike = dict.fromkeys(odd, "is named unlike the rest") | unlike
            break
    bare = _minority([items[i] for i in compared], _unnumbered)
    unlike = dict.fromkeys(bare, "is named unlike the rest") | unlike
    if unlike:
        ordered = [name for name in items if name in unlike]
        them = "them" if len(ordered) > 1 else "it"
        reasons = "; ".join(f"'{name}' {unlike[name]}" for name in ordered[:6])
        raise InputError(
            f"Not every column looks like an item: {reasons}. To leave {them} out, add "
            f"{exclude_option(ordered[:40], settings)}. Or name the items with --items.{hint}"
        )


def _form_hint(profiles: Profiles, names: Sequence[str], settings: ReadSettings) -> str:
    if settings.form is not None:
        return ""
    named = [names[i] for i in profiles if _FORM_NAME.search(names[i])]
    filled = [seen.total() for seen in profiles.values()]
    if named or median_low(filled or [0]) < 0.8 * max(filled, default=0):
        return f" If a column says which booklet was taken, add --form {quoted(named[0]) if named else 'COL'} instead."
    return ""


def _long_hint(names: Sequence[str]) -> str:
    item = next((name for name in names[:20] if _LONG_NAME.fullmatch(name)), None)
    return f" If each row is one response, name the columns: --long PERSON,{item},SCORE." if item else ""
