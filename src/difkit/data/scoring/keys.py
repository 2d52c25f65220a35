"""Find each item's right answers: in a key file, a KEY row, or a mapping or list."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any

import numpy as np

from difkit.data.arguments import GIVEN_KEY, KEY_LABELS, data_paths, holds_data, names_a_row, spells_a_key
from difkit.data.formats.memory import as_column
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import fold
from difkit.data.people.named import landmarks
from difkit.data.remedies import leaving_out
from difkit.data.roles.item_map import Entry, frame_cells
from difkit.data.scoring.sample import Sample
from difkit.data.values import BLANK_SPELLINGS, as_list, as_text, holds_numbers, plain
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

_ROWS_SEARCHED = 4
# What people write beside the sums under a sheet of marks. Max, Min and Sum are also people's names.
_SUMMARY_LABELS = frozenset({"total", "totals", "mean", "average", "sd", "facility", "% correct"})
_ROW_LABELS = KEY_LABELS | _SUMMARY_LABELS
_ANSWER_HEADING = re.compile(
    r"((item|answer|correct|right|alt\w*)[ _]?)?(key|answer|correct|solution)s?[ _]?\d*|correct[ _]?(option|response)"
)
_ALTERNATIVES = re.compile(r"\||\s+or\s+", re.IGNORECASE)
_LETTER_LIST = re.compile(r"\w(\s*[,;/ ]\s*\w)+")
_OPTIONS = re.compile("[a-j]+")
# More answers than this are no slips of the pen.
_MARKED_TOGETHER = 0.05


@dataclass
class Key:
    """What the key says, by the item's folded name or else in the items' order."""

    by_name: dict[str, list[str]] = field(default_factory=dict)
    in_order: list[list[str]] = field(default_factory=list)

    def add(self, name: str, answers: Sequence[object]) -> None:
        if texts := _texts(answers):
            self.by_name.setdefault(fold(name), []).extend(texts)

    def entries(self, items: Sequence[str], settings: ReadSettings) -> list[list[str]]:
        """Return what the key says of each item. Beside an item map, it need not name them all."""
        if self.in_order and len(self.in_order) != len(items):
            raise InputError(
                f"The key has {len(self.in_order):,} answers for {len(items):,} items ({listing(items, 4)}). "
                "Give each answer with its item's name, or choose the items with --items."
            )
        entries = self.in_order or [self.by_name.get(fold(item), []) for item in items]
        lacking = [item for item, entry in zip(items, entries, strict=True) if not entry]
        if lacking and (settings.item_map is None or len(lacking) == len(items)):
            remedies = [leaving_out(lacking, settings)] if self.by_name and len(lacking) < len(items) else []
            raise InputError(
                f"The key has no answer for {listing(lacking)}. Add what it lacks, or score such items in their own "
                "way with --item-map.",
                *remedies,
            )
        return entries


def accepted_answers(
    items: Sequence[str],
    mapped: Mapping[str, Entry],
    key: Key | None,
    recoded: Collection[int],
    sample: Callable[[], Sample],
    settings: ReadSettings,
) -> list[list[str]]:
    """Return each item's right answers in plain spelling, or none. `key` is for those that the map does not score."""
    written = [_texts([mapped[item].key]) if item in mapped else [] for item in items]
    if key is not None and (rest := [j for j in range(len(items)) if not written[j] and j not in recoded]):
        for j, entry in zip(rest, key.entries([items[j] for j in rest], settings), strict=True):
            written[j] = entry
    if not any(written):
        return written
    given = sample().pooled(j for j, entry in enumerate(written) if entry)
    write_lists = any(_LETTER_LIST.fullmatch(answer.replace(".", ",")) for answer in given)

    def split(text: str, seen: Counter[str]) -> list[str]:
        # Where examinees mark several options, the key's "A,C" is that one answer.
        if write_lists or not _LETTER_LIST.fullmatch(text):
            return _ALTERNATIVES.split(text)
        letters = set(option_letters(plain(text)))
        together = sum(n for answer, n in seen.items() if letters and set(option_letters(answer)) == letters)
        return [text] if together > _MARKED_TOGETHER * seen.total() else re.split(r"[\s,;/]+", text)

    return [
        sorted({plain(part) for text in entry for part in _texts(split(text, seen)) or [text]})
        for entry, seen in zip(written, sample().by_item, strict=True)
    ]


def option_letters(text: str) -> str:
    """Return the letters of a plain answer that marks options, or nothing for any other.

    >>> [option_letters(text) for text in ("b", "c, b", "dk", "add")]
    ['b', 'cb', '', '']
    """
    letters = re.sub(r"[\s,;/+&()]", "", text.removesuffix("."))
    return letters if _OPTIONS.fullmatch(letters) and len(set(letters)) == len(letters) else ""


def _texts(answers: Sequence[object]) -> list[str]:
    return [text for answer in answers if (text := as_text(answer).strip())]


def without_key_rows(table: CellTable, settings: ReadSettings) -> tuple[CellTable, Key | None]:
    """Take out the rows labelled KEY, Total or the like at the top or the bottom of the table's head."""
    head = table.head
    if isinstance(head.columns, np.ndarray) or settings.long or not (labelled := _labelled_rows(head)):
        return table, None
    asked = landmarks(settings) if settings.join is None else set()
    groups = [i for i, name in enumerate(table.names) if fold(name) in asked]
    rows, sums = [], []
    for row in labelled:
        cells = [as_list(column[row : row + 1])[0] for column in head.columns]
        if KEY_LABELS.isdisjoint(map(plain, cells)):
            if _is_summary(head, cells, groups):
                sums.append(int(head.numbers[row]))
            continue
        # An examinee whose name is Key belongs to a group.
        unlabelled = all(plain(cells[i]) in BLANK_SPELLINGS | KEY_LABELS for i in groups)
        if names_a_row(settings) or (unlabelled and (groups or row == 0 or plain(cells[0]) in KEY_LABELS)):
            rows.append((head.numbers[row], cells))
    if not rows and not sums:
        return table, None
    if sums:
        table = replace(table, notes=(*table.notes, f"Skipped as totals or means: row {listing(sums)}."))
    key = Key()
    for _, cells in rows:
        for name, cell in zip(table.names, cells, strict=True):
            key.add(name, [] if plain(cell) in KEY_LABELS else [cell])
    numbers = [number for number, _ in rows] + sums

    def without(batch: RowBatch) -> RowBatch:
        is_key = np.isin(batch.numbers, numbers) if len(batch) and batch.numbers[0] <= max(numbers) else None
        return batch if is_key is None else batch.where(~is_key)

    return table.changed(without), key if rows else None


def _is_summary(head: RowBatch, cells: Sequence[object], groups: Sequence[int]) -> bool:
    """Say whether a row has no group, and a label that no other row has: "Average" may be a group or an answer."""
    texts = list(map(plain, cells))
    labelled = (i for i, text in enumerate(texts) if text in _SUMMARY_LABELS)
    alone = [i for i in labelled if as_list(head.columns[i]).count(cells[i]) == 1]
    return bool(alone) and all(texts[i] in BLANK_SPELLINGS or i in alone for i in groups)


def _labelled_rows(head: RowBatch) -> list[int]:
    edge = min(_ROWS_SEARCHED, len(head))
    rows = [*range(edge), *range(len(head) - edge, len(head))]
    outer = [*head.columns[:10], *head.columns[10:][-10:]]
    labelled = set()
    for column in filterfalse(holds_numbers, outer):
        cells = as_list(column[:edge]) + as_list(column[len(head) - edge :])
        for row, cell in zip(rows, cells, strict=True):
            if isinstance(cell, str) and cell.strip().lower() in _ROW_LABELS:
                labelled.add(row)
    return sorted(labelled)


def read_key(settings: ReadSettings, given: Any, names: Sequence[str]) -> Key:
    """Return the key that --key names, or the one `given` in Python. `names` are the data's columns."""
    if spells_a_key(settings):
        typed = re.findall(r"[^\s,;]+", str(settings.key))
        return Key(in_order=[[answer] for answer in (typed if len(typed) > 1 else typed[0])])
    if settings.key != GIVEN_KEY:
        from difkit.data.formats.files import read_cells

        return _from_cells(read_cells(data_paths(settings.key)[0], settings.encoding, sheet="key"), names)
    if given is None:
        raise InputError("The key was given in Python. Save it in a file, and name that with --key.")
    if hasattr(given, "columns"):
        return _from_cells(frame_cells(given), names)
    if isinstance(given, Mapping) or (hasattr(given, "iloc") and given.index.dtype.kind not in "iu"):
        key = Key()
        for name, answers in given.items():
            key.add(str(name), _several(answers))
        return key
    answers = given if isinstance(given, list | tuple) else as_list(as_column(given, "key"))
    return Key(in_order=[_texts(_several(entry)) for entry in answers])


def _several(answers: Any) -> list[object]:
    return list(answers) if holds_data(answers) else [answers]


def _from_cells(cells: Sequence[Sequence[object]], names: Sequence[str]) -> Key:
    """Read a key that has a row for each item, a column for each item, or the answers alone."""
    width = max(map(len, cells), default=0)
    rows = [[as_text(c).strip() for c in row] + [""] * (width - len(row)) for row in cells if _texts(row)]
    if not rows:
        raise InputError("The key is empty. It needs two columns, item and key, with a row for each item.")
    columns = [list(column) for column in zip(*rows, strict=True) if any(column)]
    known = set(map(fold, names)) - {""}
    across, down = ([len(known & set(map(fold, line))) for line in lines] for lines in (rows, columns))
    key = Key()
    if max(across) > max(*down, 1):
        at = across.index(max(across))
        for name, *answers in zip(*rows[at:], strict=True):
            key.add(name, answers)
    elif max(down) > 1 or (max(down) and len(columns) == 2):
        items = columns.pop(down.index(max(down)))
        first = next(i for i, name in enumerate(items) if fold(name) in known)
        first, answer_columns = _answer_columns(columns, first)
        for name, *answers in zip(items[first:], *answer_columns, strict=True):
            key.add(name, answers)
    else:
        key.in_order = [_texts([answer]) for answer in _answers_alone(rows, columns, names)]
    return key


def _answer_columns(columns: list[list[str]], first: int) -> tuple[int, list[list[str]]]:
    """Return the row at which the answers begin, and the columns that hold them."""
    for row in range(first):
        headings = [fold(column[row]) for column in columns]
        if any(map(_ANSWER_HEADING.fullmatch, headings)):
            wanted = [not heading or _ANSWER_HEADING.fullmatch(heading) for heading in headings]
            return row + 1, [column[row + 1 :] for column, use in zip(columns, wanted, strict=True) if use]
    # A column with a value for every item could as well be its points or its topic.
    if not columns or any(all(column[first:]) for column in columns[1:]):
        raise InputError("It is unclear which column of the key holds the right answers. Name it 'key'.")
    return first, [column[first:] for column in columns]


def _answers_alone(rows: list[list[str]], columns: list[list[str]], names: Sequence[str]) -> list[str]:
    if len(columns) == 2 and len(rows) > 2:
        # Items that are numbered 1, 2, 3 in the key are the data's, in order.
        for skipped in (0, 1):
            if columns[0][skipped:] == [str(j + 1) for j in range(len(rows) - skipped)]:
                return columns[1][skipped:]
    if len(rows) > 1 and len(columns) > 1:
        raise InputError(
            f"The key names none of the data's columns: it has {listing(columns[0], 4)}, and the data have "
            f"{listing(names, 4)}. It needs two columns, item and key, with the names as the data spell them."
        )
    answers = columns[0] if len(columns) == 1 else [column[0] for column in columns]
    answers = answers[1:] if _ANSWER_HEADING.fullmatch(fold(answers[0])) else answers
    return list(answers[0]) if len(answers) == 1 else answers
