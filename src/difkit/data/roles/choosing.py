"""Propose, from a table's head, which columns are the items."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import median_low

import numpy as np

from difkit.data.formats.table import CellTable
from difkit.data.limits import check_items
from difkit.data.names import fold, name_and_spec
from difkit.data.remedies import as_ranges, as_spec, leaving_out
from difkit.data.roles.plan import Plan
from difkit.data.roles.proposal import Doubt, NamedRole, Proposal, Role
from difkit.data.scoring.cells import Scorer
from difkit.data.scoring.evidence import is_total
from difkit.data.scoring.keys import Key
from difkit.data.scoring.labelled import label_scores
from difkit.data.scoring.rules import Rule, Rules, blank_texts, is_score, levels, lone_weight, recoding
from difkit.data.scoring.sample import Sample
from difkit.data.values import as_number, plain
from difkit.errors import Remedy, listing
from difkit.settings.reading import ReadSettings

_IDENTIFYING_NAME = re.compile(r"(?i:^id|(^|[\W_])(id|name|index)$|^unnamed: \d+$|^__index)|[a-z]I[dD]$")
_NOT_A_LETTER = re.compile(r"[\W\d_]")
_TEXT_NAME = re.compile(r"(remark|comment|note)s?", re.IGNORECASE)
_LONG_NAME = re.compile(r"(item|question|variable)[ _]?(id|name)?", re.IGNORECASE)
_FORM_NAME = re.compile(r"book|form$|^form|version", re.IGNORECASE)
_TOTAL_NAME = re.compile(r"total|(tot|sum|score|mean|avg)[\W\d_]*$", re.IGNORECASE)
_BINARY = {"0", "1"}
# By column: how often each value occurs in a sample of rows, blanks aside.
Profiles = dict[int, Counter[str]]


def propose_roles(table: CellTable, named: Mapping[int, NamedRole], plan: Plan, key: Key | None) -> Proposal:
    """Return every column's role, and the doubts. `named` are the groups, the weights and so on."""
    names, settings = table.names, plan.settings
    columns = [i for i in plan.candidates() if i not in named]
    doubts: list[Doubt] = []
    roles: dict[int, Role] = {i: "item" for i in columns if names[i]}
    if plan.complete:
        doubts = _bycatch(list(roles), table, plan)
        roles = {i: role for i, role in roles.items() if not any(i in doubt.columns for doubt in doubts)}
    elif not isinstance(table.head.columns, np.ndarray):
        # Identifiers and free text may yet bring the count under the limit.
        check_items(len(columns) - 100)
        judged = [i for i in columns if names[i] not in plan.chosen]
        roles, doubts = _by_looks(_profiles(table, judged, settings), table, settings, key)
        roles |= {i: "item" for i in columns if names[i] in plan.chosen}
    if not doubts and "item" not in roles.values():
        cause = (
            f"No column is left to be an item; the columns are {listing(filter(None, names))}. "
            "Name the items with --items, or the positions in a fixed-width file with --fixed."
        )
        doubts = [Doubt(cause + _long_hint(names), columns=())]
    roles.update(named)
    return Proposal(names, [roles.get(i, "excluded") for i in range(len(names))], doubts)


def _profiles(table: CellTable, columns: Sequence[int], settings: ReadSettings) -> Profiles:
    """Count each column's values, as the scores that they stand for where that is known."""
    blanks, recoded, profiles = blank_texts(settings), recoding(settings.recode), table.head.profiles(columns)
    scored = not (settings.key or settings.correct or settings.levels)
    for i, seen in profiles.items():
        for text in seen.keys() & blanks:
            del seen[text]
        scores = recoded
        if scored and (seen.keys() != _BINARY or i in table.value_labels):
            weight = lone_weight(seen) if "0" in seen else None
            scores = ({weight: 1} if weight else {}) | label_scores(table.value_labels.get(i, {})) | recoded
        for text, n in [(text, seen.pop(text)) for text in scores if text in seen] if scores else ():
            if scores[text] >= 0 and scored:
                seen[str(scores[text])] += n
    return profiles


def _bycatch(columns: Sequence[int], table: CellTable, plan: Plan) -> list[Doubt]:
    """Doubt a glob or range that also picks a total, or a glob such as R* that picks Race beside R1 to R29."""
    names, settings = plan.names, plan.settings
    specs = [*settings.items, *(spec for _, spec in map(name_and_spec, settings.scale))]
    parts = {fold(part) for text in specs for part in (text, *re.split("[,:]", text))}
    odd = _minority(columns, names, lambda name: _TOTAL_NAME.search(name) and not _is_wording(name))
    if any("*" in part and part != "*" for part in parts):
        odd += _minority(columns, names, _unnumbered)
    caught = {i: names[i] for i in odd if fold(names[i]) not in parts and names[i] not in plan.entries}
    if not caught or not specs:
        return []
    shown = list(caught.values())
    label = f"If {listing(shown)} was asked like any other item, and is not made from them, keep it"
    remedies = [leaving_out(shown, settings)]
    others = [i for i in columns if i not in caught]
    if not any(is_total(Sample.of_columns(table.head, [i, *others]), 0) for i in caught):
        remedies.append(Remedy(label, {"items": as_spec([*settings.items, *shown])}))
    cause = f"{'--items' if settings.items else '--scale'} also picks {listing(shown)}, named unlike the other items."
    return [Doubt(cause, remedies, columns=list(caught))]


def _minority(columns: Sequence[int], names: Sequence[str], is_odd: Callable[[str], object]) -> list[int]:
    """Return the columns with odd names, unless they are over a third of all."""
    odd = [i for i in columns if is_odd(names[i])]
    return odd if 3 * len(odd) <= len(columns) else []


def _unnumbered(name: str) -> bool:
    return not (name[-1:].isdigit() or any(map(str.isdigit, name)))


def _is_wording(name: str) -> bool:
    return " " in name and sum(word.isalpha() for word in name.split()) >= 3


def _by_looks(
    profiles: Profiles, table: CellTable, settings: ReadSettings, key: Key | None
) -> tuple[dict[int, Role], list[Doubt]]:
    """Judge the columns where --items does not name them. Those that get no role are left out."""
    names = table.names
    keyed = {i: key.by_name.get(fold(names[i]), []) if key else settings.levels for i in profiles}
    usual = median_low([len(seen) for seen in profiles.values() if seen] or [0])
    usual = min(usual, 5) if len(profiles) < 5 else usual
    roles: dict[int, Role] = {
        i: "identifier"
        for i, seen in profiles.items()
        if seen.keys() != _BINARY
        and _identifies(names[i], seen, usual)
        and not _holds(seen, keyed[i], mostly=not key)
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
    judged, more = _by_values(profiles, table, settings, usual, raw=key is not None)
    return roles | judged, doubts + more


def _by_values(
    profiles: Profiles, table: CellTable, settings: ReadSettings, usual: int, raw: bool
) -> tuple[dict[int, Role], list[Doubt]]:
    """Return the roles of the columns unlike the rest. `raw` answers are judged by their names alone."""
    names = table.names
    filled = {i: seen for i, seen in profiles.items() if seen}
    unlike: Profiles = {}
    if not raw:
        foreign = _foreign(filled, settings)
        declared = settings.correct is not None or settings.levels
        if not declared and len(foreign) > len(filled) / 2 and not _long_hint(names):
            unscored = _not_scores(filled, sorted(foreign), table, settings)
            return {i: "excluded" for i in filled if i not in unscored.columns}, [unscored]
        unlike = {i: seen for i, seen in filled.items() if i in foreign or len(seen) > 2 * usual + 2}
    roles: dict[int, Role] = {}
    if not settings.group and settings.correct is None:
        # Screening names no group, so its column of words is expected.
        roles = {i: "words" for i, seen in unlike.items() if all(as_number(text) is None for text in seen)}
    sizes = sorted(seen.total() for seen in filled.values())
    gappy = bool(sizes) and sizes[len(sizes) // 4] < 0.8 * sizes[-1]
    judged, empty = [i for i in filled if i not in roles], profiles.keys() - filled.keys()
    if doubt := odd_columns(judged, names, settings, unlike, gappy, empty):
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


def _foreign(profiles: Profiles, settings: ReadSettings) -> set[int]:
    """Return the columns that mostly hold something other than scores, or the codes that stand for them."""
    codes = set(levels(settings))
    if settings.correct is not None:
        held = Counter(text for seen in profiles.values() for text in seen)
        codes = {text for text, _ in held.most_common(2)}
        codes |= {text for text, count in held.items() if count > len(profiles) / 2}

    def is_foreign(seen: Counter[str]) -> bool:
        if not codes and seen.keys() == _BINARY:
            return False
        odd = [text for text in seen if not (text in codes if codes else is_score(text))]
        return len(odd) > len(seen) / 2 and sum(seen[text] for text in odd) > seen.total() / 2

    return {i for i, seen in profiles.items() if is_foreign(seen)}


def _not_scores(
    profiles: Profiles, foreign: Sequence[int], table: CellTable, settings: ReadSettings
) -> Doubt:
    from difkit.data.scoring.advice import Advice

    # The items are the columns that mostly hold what many of the others hold, or are numbered and hold any of it.
    held = Counter(text for i in foreign for text in profiles[i])
    usual = [text for text, count in held.most_common() if count >= len(foreign) / 2]
    alike = [i for i in foreign if _holds(profiles[i], usual, mostly=_unnumbered(table.names[i]))] or list(
        foreign
    )
    shown = sorted(text.upper()[:20] for text in (usual or list(held))[:6])
    rules = Rules([Rule()] * len(alike), [])
    scorer = Scorer(
        [table.names[i] for i in alike], rules, lambda: Sample.of_columns(table.head, alike), settings
    )
    return Doubt(
        f"The items hold {listing(shown)}, which are not "
        "scores: whole numbers from 0. Mark raw answers with --key, name the code for a right answer with --correct, "
        "list a scale's answers from low to high with --levels, or give each code's score with --recode. If only some "
        "columns are items, choose them with --items.",
        Advice(scorer, 0).new_scoring(),
        columns=alike,
    )


def odd_columns(
    columns: Sequence[int],
    names: Sequence[str],
    settings: ReadSettings,
    unlike: Profiles,
    gappy: bool = False,
    empty: Collection[int] = (),
) -> Doubt | None:
    """Doubt the columns that are `unlike` in their values, or odd in their names. `gappy` data may be booklets.

    The `empty` columns have shown no value so far, and may be items too.
    """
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
    if numbered := [i for i in odd if i in misnamed and _may_name_an_item(names[i])]:
        items = sorted({*columns, *empty}.difference(odd).union(numbered))
        are = "is an item" if len(numbered) == 1 else "are items"
        label = f"If {listing(names[i] for i in numbered)} {are} too, name all the items"
        remedies.append(Remedy(label, {"items": as_ranges(items, names)}))
    return Doubt(cause, remedies, columns=odd)


def _may_name_an_item(name: str) -> bool:
    return not (_unnumbered(name) or _TOTAL_NAME.search(name) or _FORM_NAME.search(name))


def _misnamed(columns: Sequence[int], names: Sequence[str]) -> set[int]:
    """Among numbered items, a name is odd if it has no number, or begins unlike nine in ten of the rest.

    No check of the scores could replace this: a column such as `major` rises with them as an item does.
    """
    bare = [i for i in columns if _unnumbered(names[i])]
    if 3 * len(bare) > len(columns) or 2 * sum(_is_wording(names[i]) for i in columns) > len(columns):
        return set()
    words = {i: _NOT_A_LETTER.split(names[i].casefold(), maxsplit=1)[0] for i in columns}
    for beginnings in (words, {i: word[:1] for i, word in words.items()}):
        for common, count in Counter(beginnings.values()).most_common(1):
            if count >= 0.9 * len(columns):
                return {*bare, *(i for i in columns if beginnings[i] != common)}
    return set(bare)


def _long_hint(names: Sequence[str]) -> str:
    if any(map(_LONG_NAME.fullmatch, names[:20])):
        return " If each row is one response, name the examinee's, the item's and the score's columns with --long."
    return ""
