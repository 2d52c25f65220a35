"""Turn cells into small whole numbers: the file's own codes, or marks against a key."""

from collections import Counter
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.remedies import as_blank, leaving_out
from difkit.data.responses import BLANK
from difkit.data.scoring.keys import Key
from difkit.data.values import BLANK_SPELLINGS, as_number, as_text, plain
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

HIGHEST_CODE = 127
LEVELS_HINT = (
    "For a scale in words, half points or negative numbers, list its answers from low to high with --levels."
)
_STRAY = -2
_MOST_ANSWERS = 32_000


class StrayValueError(Exception):
    """A cell that is no score. Whoever knows the row and the column turns this into a refusal."""

    def __init__(self, value: object, index: tuple[int, ...]) -> None:
        self.value, self.index = as_text(value).strip()[:40], index


def blank_texts(settings: ReadSettings) -> frozenset[str]:
    """Return the plain spellings of a blank."""
    return BLANK_SPELLINGS | {plain(code) for code in settings.missing_codes}


def missing_numbers(settings: ReadSettings) -> list[float]:
    """Return the missing codes that are numbers."""
    return [number for code in settings.missing_codes if (number := as_number(plain(code))) is not None]


def levels(settings: ReadSettings) -> dict[str, int]:
    """Return the score of each answer that --levels lists, in plain spelling."""
    scores = {plain(text): score for score, text in enumerate(settings.levels)}
    if scores and not 2 <= len(scores) == len(settings.levels) <= MOST_CATEGORIES:
        raise InputError(
            f"--levels needs 2 to {MOST_CATEGORIES} different answers, with commas between them."
        )
    return scores


def is_score(text: str) -> bool:
    """Say whether a plain spelling could be a score."""
    return len(text) < 4 and text.isdecimal() and int(text) <= HIGHEST_CODE


class Codes:
    """Cells that are scores already, that hold one code for right and one for wrong, or a scale's named levels."""

    def __init__(self, settings: ReadSettings, seen: Counter[str]) -> None:
        """`seen` counts the values in a sample of cells, and is needed with --correct."""
        self.settings, self.blanks = settings, blank_texts(settings)
        self.missing = missing_numbers(settings)
        # The score of each value, with --correct or --levels.
        self.pair = levels(settings)
        if settings.correct is not None:
            right = plain(settings.correct)
            common = [text for text, _ in seen.most_common() if text not in self.blanks or text == right]
            if common and right not in common:
                raise InputError(f"--correct is '{settings.correct}', but the items hold {listing(common)}.")
            self.pair = {right: 1} | dict.fromkeys([text for text in common if text != right][:1], 0)
        self.as_is = not self.pair and not self.missing

    def mark(self, distinct: Sequence[Any], cells: Ints, items: Ints) -> dict[str, Array]:
        """Return the "scores" of `cells`, which index `distinct` and belong to `items`."""
        lookup = np.array([self._code(plain(value)) for value in distinct], np.int8)
        _refuse_strays(lookup == _STRAY, distinct, cells)
        return {"scores": lookup.take(cells)}

    def _code(self, text: str) -> int:
        if text in self.pair:
            return self.pair[text]
        if text in self.blanks:
            return BLANK
        return int(text) if is_score(text) and not self.pair else _STRAY

    def mark_numbers(self, numbers: Array) -> Array:
        """Return the scores of a block of numbers small enough to stay in the processor's cache."""
        whole = numbers.dtype.kind != "f" and not self.missing
        if whole and numbers.view(f"u{numbers.itemsize}").max(initial=0) <= HIGHEST_CODE:
            return numbers.astype(np.int8)
        with np.errstate(invalid="ignore", over="ignore"):
            # Single precision is three times quicker from here on, and forgives 0.9999999999999999.
            cells = numbers.astype(np.float32, copy=False)
            scores = cells.astype(np.int8)
            blank = np.isnan(cells)
            for code in self.missing:
                blank |= cells == np.float32(code)
        sound = scores == cells
        sound &= scores >= 0
        sound |= blank
        if not sound.all():
            index = _first(~sound)
            raise StrayValueError(numbers[index], index)
        # BLANK has every bit set.
        scores |= np.negative(blank.view(np.int8))
        return scores

    def refusal(self, stray: StrayValueError, item: str, place: str) -> InputError:
        scale = ""
        if self.settings.levels:
            expected = f"--levels has only {listing(self.settings.levels)}"
        elif self.pair:
            expected = f"with --correct there can be only two codes, here {' and '.join(self.pair).upper()}"
        else:
            expected = f"a score is a whole number from 0, on a scale of at most {MOST_CATEGORIES} categories"
            scale = f" {LEVELS_HINT}"
        return InputError(
            f"'{item}' holds '{stray.value}' in {place}, but {expected}. Mend the cell, or delete a row that is no "
            f"examinee's.{scale}",
            *as_blank([stray.value], self.settings),
            leaving_out([item], self.settings),
        )


class Marks:
    """Raw answers, marked against each item's accepted answers."""

    as_is = False

    def __init__(
        self, key: Key, items: Sequence[str], seen: Counter[str], settings: ReadSettings, keep_answers: bool
    ) -> None:
        self.settings, self.keep_answers, self.by_name = settings, keep_answers, bool(key.by_name)
        self.accepted = accepted = key.accepted(items, seen, settings)
        # Every answer met so far has a number. The accepted ones come first.
        keyed = sorted({answer for answers in accepted for answer in answers})
        self.numbers = {answer: number for number, answer in enumerate(keyed)}
        self.blanks = blank_texts(settings) - set(keyed)
        # (alternative, item). An item with fewer alternatives repeats its own.
        most = max(map(len, accepted))
        self.keys = np.array([np.resize([self.numbers[a] for a in answers], most) for answers in accepted]).T
        # Where a blank is not simply wrong, a 9 among letters must not pass for a wrong answer.
        self.letters_only = settings.missing in ("match", "drop") and all(key.isalpha() for key in keyed)
        self.lock = Lock()

    def mark(self, distinct: Sequence[Any], cells: Ints, items: Ints) -> dict[str, Array]:
        with self.lock:
            lookup = np.array([self._number(plain(value)) for value in distinct], np.int32)
        _refuse_strays(lookup == _STRAY, distinct, cells)
        small = np.int8 if len(self.numbers) < HIGHEST_CODE else np.int32
        answers = lookup.astype(small).take(cells)
        right = np.zeros(answers.shape, bool)
        for key in self.keys.astype(small):
            right |= answers == key[items]
        scores = right.view(np.int8) - (answers == BLANK).view(np.int8)
        return {"scores": scores, "answers": answers} if self.keep_answers else {"scores": scores}

    def _number(self, text: str) -> int:
        if text in self.blanks:
            return BLANK
        if self.letters_only and not any(map(str.isalpha, text)):
            return _STRAY
        if text not in self.numbers and len(self.numbers) >= _MOST_ANSWERS:
            text = "(other)"
        return self.numbers.setdefault(text, len(self.numbers))

    def refusal(self, stray: StrayValueError, item: str, place: str) -> InputError:
        return InputError(
            f"'{item}' holds '{stray.value}' in {place}, but the key's answers are letters. Mend the cell.",
            *as_blank([stray.value], self.settings),
        )


Scorer = Codes | Marks


def _first(mask: Bools) -> tuple[int, ...]:
    """Return the index of the true cell in the earliest row. Rows are the last axis."""
    return tuple(map(int, np.unravel_index(mask.T.argmax(), mask.T.shape)))[::-1]


def _refuse_strays(stray: Bools, distinct: Sequence[Any], cells: Ints) -> None:
    if stray.any() and (found := stray[cells]).any():
        index = _first(found)
        raise StrayValueError(distinct[cells[index]], index)
