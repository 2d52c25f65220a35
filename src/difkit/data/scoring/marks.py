"""Mark raw answers against each item's accepted answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.scoring.keys import option_letters
from difkit.data.scoring.sample import Sample
from difkit.errors import listing

_MOST_ANSWERS = 32_000
# Answers are options, rather than free responses, if this share of the keys and of the answers look like one.
_MOSTLY = 0.8
# An item asks for an order if this share of its answers use the same three or more letters.
_SAME_LETTERS = 0.95


class Marks:
    """Gives every answer a number, the accepted ones first. `accepted` is empty for an item without a key."""

    def __init__(self, accepted: Sequence[Sequence[str]], sample: Sample, blanks: frozenset[str]) -> None:
        keyed = [j for j, answers in enumerate(accepted) if answers]
        keys = Counter(answer for answers in accepted for answer in answers)
        seen = Counter({text: n for text, n in sample.pooled(keyed).items() if text not in blanks})
        self.are_options = all(_share(counts, _is_option) >= _MOSTLY for counts in (keys, seen) if counts)
        self.are_letters = all(answer.isalpha() or option_letters(answer) for answer in keys)
        # (item,): whether B,C and CB are the answer BC.
        self.any_order = np.zeros(len(accepted), bool)
        for j in keyed if self.are_options else ():
            self.any_order[j] = not _asks_for_an_order(sample.by_item[j], blanks)
        self.accepted = [
            sorted({self.spelled(answer, free) for answer in answers})
            for answers, free in zip(accepted, self.any_order.tolist(), strict=True)
        ]
        self.keyed = sorted({answer for answers in self.accepted for answer in answers})
        self.numbers = {answer: number for number, answer in enumerate(self.keyed)}
        # (alternative, item). An item with fewer alternatives repeats its own.
        most = max(map(len, self.accepted))
        self.keys = np.array(
            [np.resize([self.numbers[a] for a in own] or -2, most) for own in self.accepted]
        ).T
        self.lock = Lock()

    @staticmethod
    def spelled(text: str, any_order: bool) -> str:
        letters = option_letters(text)
        return text if not letters else "".join(sorted(letters)) if any_order else letters

    def is_stray(self, text: str, missing: str | None) -> bool:
        """Say whether an answer is a word among options. Where a blank is not simply wrong, so is a 9 among letters."""
        if text in self.keyed:
            return False
        if not any(map(str.isalpha, text)):
            return self.are_letters and missing in ("match", "drop")
        return self.are_options and not _is_option(text)

    def answers(self, texts: Sequence[str], wanted: Bools, cells: Ints, items: Ints) -> Array:
        """Return the number of each cell's answer, or -1 for the `texts` that are not `wanted`."""
        with self.lock:
            lookup = np.full((2, len(texts)), -1, np.int32)
            for free in np.unique(self.any_order[items]).tolist():
                lookup[int(free), wanted] = [
                    self._number(self.spelled(texts[i], free)) for i in np.flatnonzero(wanted).tolist()
                ]
            small = lookup.astype(np.int8 if len(self.numbers) < 127 else np.int32)
        free = self.any_order[items]
        return (
            small[int(free.any())].take(cells)
            if free.all() or not free.any()
            else small[free.view(np.int8), cells]
        )

    def right(self, answers: Array, items: Ints) -> Bools:
        """Return where the answers are accepted."""
        right = np.zeros(answers.shape, bool)
        for key in self.keys.astype(answers.dtype):
            right |= answers == key[items]
        return right

    def _number(self, text: str) -> int:
        if text not in self.numbers and len(self.numbers) >= _MOST_ANSWERS:
            text = "(other)"
        return self.numbers.setdefault(text, len(self.numbers))

    def notes(self) -> list[str]:
        """Name the marks that were met among the options and are none of them, such as * or a 9 after 1 to 4."""
        if not self.are_options:
            return []
        options = {mark for answer in self.keyed for mark in answer}
        met = {mark for answer in self.numbers for mark in answer}
        while beside := {chr(ord(mark) + step) for mark in options for step in (-1, 1)} & met - options - {
            "0"
        }:
            options |= beside
        odd = sorted(repr(answer.upper()) for answer in self.numbers if set(answer) - options)
        return [f"Marked wrong, though they are not among the options: {listing(odd)}."] if odd else []


def _is_option(text: str) -> bool:
    return (len(text) == 1 and text.isalnum()) or bool(option_letters(text))


def _share(counts: Counter[str], holds: Callable[[str], object]) -> float:
    return sum(count for text, count in counts.items() if holds(text)) / counts.total()


def _asks_for_an_order(seen: Counter[str], blanks: frozenset[str]) -> bool:
    sets = Counter[str]()
    for text in seen.keys() - blanks:
        sets["".join(sorted(option_letters(text)))] += seen[text]
    return any(len(letters) > 2 and n >= _SAME_LETTERS * sets.total() for letters, n in sets.most_common(1))
