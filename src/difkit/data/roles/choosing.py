"""Propose, from a table's head, which columns are the items."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import median_low

import numpy as np

from difkit.data.formats.table import CellTable
from difkit.data.limits import check_items
from difkit.data.names import fold, select
from difkit.data.remedies import as_right, as_spec, leaving_out
from difkit.data.roles.proposal import Doubt, NamedRole, Proposal, Role
from difkit.data.scoring.cells import LEVELS_HINT, blank_texts, is_score, levels
from difkit.data.scoring.keys import Key
from difkit.data.values import as_number, plain
from difkit.errors import Remedy, listing
from difkit.settings.reading import ReadSettings

_IDENTIFYING_NAME = re.compile(r"(?i:^id|(^|[\W_])(id|name|index)$|^unnamed: \d+$|^__index)|[a-z]I[dD]$")
_TEXT_NAME = re.compile(r"(remark|comment|note)s?", re.IGNORECASE)
_LONG_NAME = re.compile(r"(item|question|variable)[ _]?(id|name)?", re.IGNORECASE)
_FORM_NAME = re.compile(r"book|form$|^form|version", re.IGNORECASE)
_TOTAL_NAME = re.compile(r"total|(tot|sum|score|mean|avg)[\W\d_]*$", re.IGNORECASE)
_RIGHT_WORDS = frozenset({"y", "yes", "t", "r", "right", "correct", "1"})
# By column: how often each value occurs in a sample of rows, blanks aside.
Profiles = dict[int, Counter[str]]


def propose_roles(
    table: CellTable, named: Mapping[int, NamedRole], settings: ReadSettings, key: Key | None
) -> Proposal:
    """Return every column's role, and the doubts. `named` are the groups, the weights and so on."""
    names = table.names
    columns = [i for i in named_items(names, settings) if i not in named]
    doubts: list[Doubt] = []
    roles: dict[int, Role] = {i: "item" for i in columns if names[i]}
    if settings.items:
        doubts = _bycatch(list(roles), names, settings)
        roles = {i: role for i, role in roles.items() if not any(i in doubt.columns for doubt in doubts)}
    elif not isinstance(table.head.columns, np.ndarray):
        # Identifiers and free text may yet bring the count under the limit.
        check_items(len(columns) - 100)
        blanks = blank_texts(settings)
        profiles = {
            i: Counter({text: n for text, n in table.head.profile(i).items() if text not in blanks})
            for i in columns
        }
        roles, doubts = _by_looks(profiles, names, settings, key)
    if not doubts and "item" not in roles.values():
        cause = (
            f"No column is left to be an item; the columns are {listing(filter(None, names))}. "
            "Name the items with --items, or the positions in a fixed-width file with --fixed."
        )
        doubts = [Doubt(cause + _long_hint(names), columns=())]
    roles.update(named)
    return Proposal(names, [roles.get(i, "excluded") for i in range(len(names))], doubts)


def named_items(names: Sequence[str], settings: ReadSettings) -> list[int]:
    """Return the indices that --items picks, or all, without those that --exclude picks."""
    picked = select(settings.items, names, "items") if settings.items else range(len(names))
    excluded = set(select(settings.exclude, names, "exclude"))
    return [i for i in picked if i not in excluded]


def _bycatch(columns: Sequence[int], names: Sequence[str], settings: ReadSettings) -> list[Doubt]:
    """Doubt a glob or range that also picks a total, or a glob such as R* that picks Race beside R1 to R29."""
    parts = {fold(part) for text in settings.items for part in (text, *re.split("[,:]", text))}
    odd = _minority(columns, names, _TOTAL_NAME.search)
    if any("*" in part and part != "*" for part in parts):
        odd += _minority(columns, names, _unnumbered)
    caught = {i: names[i] for i in odd if fold(names[i]) not in parts}
    if not caught:
        return []
    shown = list(caught.values())
    keeping = Remedy("Keep all as items", {"items": as_spec([*settings.items, *shown])})
    cause = f"--items also picks {listing(shown)}, named unlike the other items."
    return [Doubt(cause, [leaving_out(shown, settings), keeping], columns=list(caught))]


def _minority(columns: Sequence[int], names: Sequence[str], is_odd: Callable[[str], object]) -> list[int]:
    """Return the columns with odd names, unless they are over a third of all."""
    odd = [i for i in columns if is_odd(names[i])]
    return odd if 3 * len(odd) <= len(columns) else []


def _unnumbered(name: str) -> bool:
    return not any(map(str.isdigit, name))


def _by_looks(
    profiles: Profiles, names: Sequence[str], settings: ReadSettings, key: Key | None
) -> tuple[dict[int, Role], list[Doubt]]:
    """Judge the columns where --items does not name them. Those that get no role are left out."""
    keyed = {i: key.by_name.get(fold(names[i]), []) if key else settings.levels for i in profiles}
    usual = median_low([len(seen) for seen in profiles.values() if seen] or [0])
    usual = min(usual, 5) if len(profiles) < 5 else usual
    roles: dict[int, Role] = {
        i: "identifier"
        for i, seen in profiles.items()
        if _identifies(names[i], seen, usual) and not _holds(seen, keyed[i], mostly=not key)
    }
    doubts = []
    if unnamed := [i for i, seen in profiles.items() if seen and not names[i] and i not in roles]:
        cause = f"Column {listing(i + 1 for i in unnamed)} has values but no name."
        doubts.append(Doubt(f"{cause} Name it, or choose with --items.", columns=unnamed))
    profiles = {i: seen for i, seen in profiles.items() if names[i] and i not in roles}
    roles |= dict.fromkeys(profiles, "item")
    if key and key.by_name:
        # A column that the key lacks stays, and is refused there, if it holds answers like the others.
        answers = {text for i, seen in profiles.items() if keyed[i] for text in seen}
        others = [i for i, seen in profiles.items() if not keyed[i] and (not seen or set(seen) - answers)]
        return roles | dict.fromkeys(others, "unkeyed"), doubts
    judged, more = _by_values(profiles, names, settings, usual, raw=key is not None)
    return roles | judged, doubts + more


def _by_values(
    profiles: Profiles, names: Sequence[str], settings: ReadSettings, usual: int, raw: bool
) -> tuple[dict[int, Role], list[Doubt]]:
    """Return the roles of the columns unlike the rest. `raw` answers are judged by their names alone."""
    filled = {i: seen for i, seen in profiles.items() if seen}
    unlike: Profiles = {}
    if not raw:
        foreign = _foreign(filled, settings)
        declared = settings.correct is not None or settings.levels
        if not declared and len(foreign) > len(filled) / 2 and not _long_hint(names):
            return {}, [_not_scores(filled)]
        unlike = {i: seen for i, seen in filled.items() if i in foreign or len(seen) > 2 * usual + 2}
    roles: dict[int, Role] = {}
    if not settings.group and settings.correct is None:
        # Screening names no group, so its column of words is expected.
        roles = {i: "words" for i, seen in unlike.items() if all(as_number(text) is None for text in seen)}
    sizes = sorted(seen.total() for seen in filled.values())
    gappy = bool(sizes) and sizes[len(sizes) // 4] < 0.8 * sizes[-1]
    if doubt := odd_columns([i for i in filled if i not in roles], names, settings, unlike, gappy):
        return roles | dict.fromkeys(doubt.columns, "excluded"), [doubt]
    return roles, []


def _holds(seen: Counter[str], answers: Sequence[str], mostly: bool) -> bool:
    """Say whether a column holds any of an item's `answers`, or consists mostly of them."""
    count = sum(seen[plain(answer)] for answer in answers)
    return count > (seen.total() / 2 if mostly else 0)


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


def _pooled(profiles: Profiles) -> list[str]:
    """Return the values, those that most columns hold first."""
    return [text for text, _ in Counter(text for seen in profiles.values() for text in seen).most_common()]


def _foreign(profiles: Profiles, settings: ReadSettings) -> set[int]:
    """Return the columns that mostly hold something other than scores, or the codes that stand for them."""
    codes = set(_pooled(profiles)[:2] if settings.correct is not None else levels(settings))

    def is_foreign(seen: Counter[str]) -> bool:
        odd = [text for text in seen if not (text in codes if codes else is_score(text))]
        return len(odd) > len(seen) / 2 and sum(seen[text] for text in odd) > seen.total() / 2

    return {i for i, seen in profiles.items() if is_foreign(seen)}


def _not_scores(profiles: Profiles) -> Doubt:
    values = _pooled(profiles)
    pair = sorted(values, key=_RIGHT_WORDS.__contains__, reverse=True) if len(values) == 2 else []
    return Doubt(
        f"The items hold {listing(sorted(text.upper()[:20] for text in values[:6]))}, which are not scores: whole "
        "numbers from 0. Mark raw answers with --key, or name the code for a right answer with --correct. "
        f"{LEVELS_HINT} If only some columns are items, choose them with --items.",
        as_right(pair),
        columns=list(profiles),
    )


def odd_columns(
    columns: Sequence[int],
    names: Sequence[str],
    settings: ReadSettings,
    unlike: Profiles,
    gappy: bool = False,
) -> Doubt | None:
    """Doubt the columns that are `unlike` in their values, or odd in their names. `gappy` data may be booklets."""
    misnamed = _misnamed([i for i in columns if i not in unlike], names)
    if not (odd := [i for i in columns if i in unlike or i in misnamed]):
        return None
    reasons = "; ".join(
        f"'{names[i]}' holds {listing(text[:20] for text, _ in unlike[i].most_common(3))}"
        if i in unlike
        else f"'{names[i]}' is named unlike the rest"
        for i in odd[:6]
    )
    cause = f"Not every column looks like an item: {reasons}. To choose the items yourself, use --items."
    if hint := _long_hint(names):
        # Without these columns, long data would pass for a very short test.
        return Doubt(cause + hint, columns=odd)
    shown = [names[i] for i in odd]
    remedies = [leaving_out(shown, settings)]
    if settings.form is None and (form := next(filter(_FORM_NAME.search, shown), None)):
        label, changes = f"If {form} says which booklet was taken, use it so", {"form": form}
        if others := [name for name in shown if name != form]:
            label += f", and leave out {listing(others)}"
            changes |= leaving_out(others, settings).settings
        remedies.insert(0 if gappy else 1, Remedy(label, changes))
    elif settings.form is None and gappy:
        cause += " If a column says which booklet was taken, name it with --form."
    return Doubt(cause, remedies, columns=odd)


def _misnamed(columns: Sequence[int], names: Sequence[str]) -> set[int]:
    """A name is odd if it begins unlike nine in ten of the rest, or has no number where two in three have one."""
    bare = set(_minority(columns, names, _unnumbered))
    words = {i: re.split(r"[\W\d_]", names[i].casefold(), maxsplit=1)[0] for i in columns}
    for beginnings in (words, {i: word[:1] for i, word in words.items()}):
        for common, count in Counter(beginnings.values()).most_common(1):
            if count >= 0.9 * len(columns):
                return bare | {i for i in columns if beginnings[i] != common}
    return bare


def _long_hint(names: Sequence[str]) -> str:
    if any(map(_LONG_NAME.fullmatch, names[:20])):
        return " If each row is one response, name the examinee's, the item's and the score's columns with --long."
    return ""
