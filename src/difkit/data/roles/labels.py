"""Number the labels of a group, form or cluster column, and choose the groups to compare."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from difkit.arrays import Array, Ints
from difkit.data.limits import MOST_GROUPS, check_items
from difkit.data.names import fold, tidy
from difkit.data.responses import NO_GROUP, Grouping
from difkit.data.values import BLANK_SPELLINGS, Column, as_number, as_text, factorize, in_natural_order, plain
from difkit.errors import InputError, listing, suggestion
from difkit.settings.base import flag
from difkit.settings.reading import ReadSettings

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_IDENTIFYING = ("cluster", "strata", "jackknife_zones", "long")
# So few people under the column's own name are its heading, pasted in again.
_FEW_PEOPLE = 20


def label_key(label: str) -> str:
    """Return what two spellings of one label share."""
    key = plain(label)
    # Classes 1.1 and 1.10 are two, though 1 and 1.0 are one.
    return fold(label).replace(",", ".") if "." in key and as_number(key) is not None else key.rstrip(".")


def tally(codes: Ints, size: int) -> list[int]:
    """Count the codes from 0 up to `size`, leaving negative ones out."""
    if size <= 4:
        return [int(np.count_nonzero(codes == code)) for code in range(size)]
    return np.bincount(codes.astype(np.intp) + 1, minlength=size + 1)[1:].tolist()


class Labels:
    """The labels of one column, numbered as they are met. Read every batch, count, then settle."""

    def __init__(
        self, name: str, option: str, declared: Mapping[str, str], typed: Collection[str] = ()
    ) -> None:
        """`declared` gives the codes' labels. A label that the user `typed`, even NA, is never a blank."""
        self.name, self.option, self.declared = name, option, declared
        self.typed = {label_key(label) for label in typed} - {""}
        self.numbers: dict[str, int] = {}
        self.spellings: list[Counter[str]] = []
        # What each label is sorted by.
        self.ranks: list[tuple[Any, ...]] = []
        self.met: dict[str, tuple[int, str]] = {}
        self.sizes: Ints = np.zeros(0, np.int64)
        self.labels: tuple[str, ...] = ()
        self.order: list[int] = []

    def read(self, column: Column) -> Ints:
        """Return each row's number, or NO_GROUP for a blank."""
        distinct, codes = factorize(column)
        self._check_count(distinct, slack=5)
        numbers = []
        for value, count in zip(distinct, tally(codes, len(distinct)), strict=True):
            if (text := as_text(value)) not in self.met:
                self.met[text] = self._meet(text)
            number, spelling = self.met[text]
            numbers.append(number)
            if number != NO_GROUP:
                self.spellings[number][spelling] += count
        self._check_count(self.numbers)
        return _renumbered(codes, numbers)

    def named(self, text: str) -> str:
        """Return the label that a cell stands for."""
        spelling = tidy(text).strip("\0")
        spelling = whole[1] if (whole := _WHOLE_NUMBER.fullmatch(spelling)) else spelling
        if self.option in _IDENTIFYING or not self.declared:
            return spelling
        return tidy(self.declared.get(spelling, self.declared.get(label_key(spelling), spelling)))

    def _meet(self, text: str) -> tuple[int, str]:
        spelling = self.named(text)
        # Schools or items 1.1 and 1.10 are two.
        key = fold(spelling) if self.option in _IDENTIFYING else label_key(spelling)
        if key in BLANK_SPELLINGS and key not in self.typed:
            return NO_GROUP, ""
        if key not in self.numbers:
            self._enter(key, Counter(), in_natural_order(key))
        return self.numbers[key], spelling

    def add(self, spelling: str, rank: tuple[Any, ...]) -> None:
        """Give the next number to a label that is made, not read: a band, or a crossing."""
        self._enter(str(len(self.numbers)), Counter([spelling]), rank)

    def _enter(self, key: str, spellings: Counter[str], rank: tuple[Any, ...]) -> None:
        self.numbers[key] = len(self.numbers)
        self.spellings.append(spellings)
        self.ranks.append(rank)

    def _check_count(self, labels: Collection[object], slack: int = 1) -> None:
        if self.option == "long":
            # --items may yet bring their number under the limit.
            check_items(len(labels) if len(labels) > np.iinfo(np.int16).max else 0)
        elif self.option not in ("cluster", "strata") and len(labels) > slack * MOST_GROUPS:
            raise TooManyLabelsError(list(map(as_text, labels)))

    def count(self, numbers: Ints) -> None:
        """Count examinees who stay in the analysis."""
        sizes = np.array(tally(numbers, len(self.numbers)), np.int64)
        self.sizes = self.sizes + sizes if len(self.sizes) else sizes

    def settle(self) -> None:
        """Sort the labels that were counted, each in its commonest spelling."""
        self.order = sorted(np.flatnonzero(self.sizes).tolist(), key=self.ranks.__getitem__)
        self.labels = tuple(map(self.spelling, self.order))

    def spelling(self, number: int) -> str:
        """Return a label's commonest spelling."""
        return max(self.spellings[number].items(), key=lambda pair: pair[::-1])[0]

    def final(self, numbers: Ints) -> Ints:
        """Turn numbers from `read` into indices into `labels`."""
        places = [NO_GROUP] * len(self.numbers)
        for place, number in enumerate(self.order):
            places[number] = place
        return _renumbered(numbers, places)

    def find(self, label: str) -> int | None:
        """Return the index of a label, which may also be given by its code."""
        keys = [label_key(own) for own in self.labels]
        wanted = map(label_key, (label, self.named(plain(label)), re.sub(r"\s*\+\s*", "+", label)))
        return next((keys.index(key) for key in wanted if key in keys), None)


class TooManyLabelsError(Exception):
    """A column has more labels than the limit."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels


def _renumbered(codes: Ints, numbers: list[int]) -> Ints:
    if numbers == list(range(len(numbers))):
        return codes
    if numbers == [1, 0] and codes.min(initial=0) == 0:
        return 1 - codes
    lookup: Array = np.array([*numbers, NO_GROUP], np.int8 if max(numbers) < 127 else np.int32)
    return lookup.take(codes)


def groupings(columns: Sequence[Labels], examinees: int, settings: ReadSettings) -> tuple[Grouping, ...]:
    """Choose each group column's reference and focal groups."""
    for column in columns:
        _check_groups(column)
    references = _assigned(columns, "reference", settings.reference)
    focals = _assigned(columns, "focal", settings.focal)
    found = []
    for column, named, focal in zip(columns, references, focals, strict=True):
        sizes = tuple(column.sizes[column.order].tolist())
        candidates = named or [i for i in range(len(sizes)) if i not in focal]
        if len(named) > 1 or not candidates or set(named) & set(focal):
            raise InputError(
                f"'{column.name}' needs one reference group, which is not also a focal group. "
                f"Check --reference and --focal; its groups are {listing(column.labels)}."
            )
        reference = max(candidates, key=sizes.__getitem__)
        others = tuple(focal or (i for i in range(len(sizes)) if i != reference))
        found.append(Grouping(column.name, column.labels, sizes, reference, others, examinees - sum(sizes)))
    return tuple(found)


def _check_groups(column: Labels) -> None:
    labels, sizes = column.labels, column.sizes[column.order].tolist()
    if len(labels) < 2:
        held = f"only one group, '{labels[0]}'" if labels else "no labels"
        raise InputError(
            f"'{column.name}' holds {held}, and DIF compares two. Name another column with {flag(column.option)}."
        )
    heading = column.find(column.name)
    if len(labels) > 2 and heading is not None and sizes[heading] < _FEW_PEOPLE:
        raise InputError("The row of column names stands again among the examinees. Delete the repeated row.")


def _assigned(columns: Sequence[Labels], option: str, typed: Sequence[str]) -> list[list[int]]:
    """Return, for each column, the labels among `typed` that are meant for it."""
    if not columns or not typed:
        return [[] for _ in columns]
    labels = []
    for text in typed:
        is_label = any(column.find(text) is not None for column in columns)
        labels += [text] if is_label else text.split(",")
    places = [[column.find(label) for column in columns] for label in labels]
    for label, found in zip(labels, places, strict=True):
        if all(place is None for place in found):
            choices = [label for column in columns for label in column.labels]
            names = " or ".join(f"'{column.name}'" for column in columns)
            raise InputError(
                f"{flag(option)} is '{label}', which does not occur in {names}. {suggestion(label, choices)}"
            )
    one_each = [found[i] for i, found in enumerate(places)] if len(labels) == len(columns) else [None]
    if None not in one_each:
        return [[place] for place in one_each if place is not None]
    return [sorted({place for place in found if place is not None}) for found in zip(*places, strict=True)]
