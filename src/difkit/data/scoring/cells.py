"""Turn cells into small whole numbers, each item's by its own rule."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.responses import BLANK
from difkit.data.scoring.marks import Marks
from difkit.data.scoring.rules import HIGHEST_CODE, Rule, Rules, blank_texts, is_score, with_weights
from difkit.data.scoring.sample import Sample
from difkit.data.values import as_number, as_text, is_masked, plain
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

STRAY = -2
# A raw answer, whose score the key decides.
ANSWER = -3

Marked = TypeVar("Marked")


class StrayValueError(Exception):
    """A cell that is no score. Whoever knows its `item` and its `place` fills them in."""

    def __init__(self, value: object, index: tuple[int, ...]) -> None:
        self.value, self.index = as_text(value).strip(), index
        self.item, self.place = 0, ""


def missing_numbers(settings: ReadSettings) -> list[float]:
    """Return the missing codes that are numbers."""
    return [number for code in settings.missing_codes if (number := as_number(plain(code))) is not None]


class Scorer:
    """Scores the cells of `items`. The `sample` is drawn only if it is needed."""

    def __init__(
        self,
        items: Sequence[str],
        rules: Rules,
        sample: Callable[[], Sample],
        settings: ReadSettings,
        keep_answers: bool = False,
    ) -> None:
        self.items, self.sample, self.settings = items, sample, settings
        self.blanks, self.missing = blank_texts(settings), missing_numbers(settings)
        self.marks = Marks(rules.accepted, sample(), self.blanks) if any(rules.accepted) else None
        self.keep_answers = keep_answers and self.marks is not None
        self._follow(rules)

    def _follow(self, rules: Rules) -> None:
        self.rules = rules
        # The distinct rules, and each item's place among them.
        self.distinct: list[Rule] = []
        places = {}
        for identity, rule in {id(rule): rule for rule in rules.of_item}.items():
            if rule not in self.distinct:
                self.distinct.append(rule)
            places[identity] = self.distinct.index(rule)
        self.rule_of = np.array([places[id(rule)] for rule in rules.of_item])
        # Whether numbers are scores or missing codes, and whether they are all scores.
        self.numeric = self.distinct == [Rule()]
        self.as_is = self.numeric and not self.missing

    def per_item(self, attribute: str) -> Array:
        """Return an attribute of each item's rule."""
        return np.array([getattr(rule, attribute) for rule in self.distinct])[self.rule_of]

    def run(self, mark: Callable[[], Marked], first: bool) -> Marked:
        """Return what `mark` gives, or refuse the stray that it meets. At `first`, that may be an item's weight."""
        try:
            return mark()
        except StrayValueError as stray:
            if not first or not (rules := with_weights(self.rules, self.sample(), self.settings)):
                raise self._refusal(stray) from None
        self._follow(rules)
        return self.run(mark, first=False)

    def mark(self, distinct: Sequence[Any], cells: Ints, items: Ints) -> dict[str, Array]:
        """Return the "scores" of `cells`, which index `distinct` and belong to `items`, and perhaps "answers"."""
        texts = list(map(plain, distinct))
        used = np.flatnonzero(np.bincount(self.rule_of[items].ravel())) if len(self.distinct) > 1 else [0]
        lookup = np.zeros((len(self.distinct), len(texts)), np.int8)
        for rule in used:
            lookup[rule] = [self.score(text, self.distinct[rule]) for text in texts]
        scores = lookup[used[0]].take(cells) if len(used) == 1 else lookup[self.rule_of[items], cells]
        if (lookup == STRAY).any() and (found := scores == STRAY).any():
            index = _first(found)
            raise StrayValueError(distinct[cells[index]], index)
        if self.marks is None:
            return {"scores": scores}
        raw, wanted = scores == ANSWER, (lookup == ANSWER).any(axis=0)
        if len(used) > 1 or self.settings.long:
            # Some of the values may be those of other items only.
            wanted = np.bincount(cells[raw], minlength=len(texts)) > 0
        answers = self.marks.answers(texts, wanted, cells, items)
        if len(used) > 1:
            answers[~raw] = BLANK
        scores += raw.view(np.int8) * (self.marks.right(answers, items).view(np.int8) - np.int8(ANSWER))
        return {"scores": scores, "answers": answers} if self.keep_answers else {"scores": scores}

    def score(self, text: str, rule: Rule) -> int:
        """Return the score of a plain spelling, or BLANK, STRAY or ANSWER."""
        if text in rule.listed:
            return rule.listed[text]
        if rule.keyed and self.marks is not None:
            if text in self.blanks and text not in self.marks.keyed:
                return BLANK
            return STRAY if self.marks.is_stray(text, self.settings.missing) else ANSWER
        if text in self.blanks:
            return BLANK
        return int(text) if is_score(text) and not rule.closed else STRAY

    def mark_numbers(self, numbers: Array) -> Array:
        """Return the scores of a block of numbers, perhaps masked, small enough to stay in the processor's cache."""
        numbers, blanks = np.asarray(numbers), [np.ma.getmaskarray(numbers)] if is_masked(numbers) else []
        if numbers.dtype.kind == "f":
            with np.errstate(invalid="ignore", over="ignore"):
                # Single precision is three times quicker from here on, and forgives 0.9999999999999999.
                cells = numbers.astype(np.float32, copy=False)
                scores = cells.astype(np.int8)
                blanks += [np.isnan(cells), *(cells == np.float32(code) for code in self.missing)]
            sound = (scores == cells) & (scores >= 0)
        else:
            # Seen as unsigned, a negative number is a large one.
            unsigned = numbers.view(f"u{numbers.itemsize}")
            if not (blanks or self.missing) and unsigned.max(initial=0) <= HIGHEST_CODE:
                return numbers.astype(np.int8, copy=False)
            scores, sound = numbers.astype(np.int8), unsigned <= HIGHEST_CODE
            whole = scores if numbers.dtype == bool else numbers
            blanks += [whole == int(code) for code in self.missing if code.is_integer()]
        for blank in blanks:
            sound |= blank
            # BLANK has every bit set.
            scores |= np.negative(blank.view(np.int8))
        if not sound.all():
            index = _first(~sound)
            raise StrayValueError(numbers[index], index)
        return scores

    def notes(self) -> list[str]:
        """Return what the user should know of the scoring, once every cell is marked."""
        return self.rules.notes + (self.marks.notes() if self.marks else [])

    def remedies(self, item: str, odd: Sequence[str]) -> list[Remedy]:
        """Return the ways to score an item's `odd` codes that the sample bears out."""
        from difkit.data.scoring.advice import Advice

        return Advice(self, self.items.index(item)).remedies(odd)

    def _refusal(self, stray: StrayValueError) -> InputError:
        item, rule = self.items[stray.item], self.rules.of_item[stray.item]
        expected = (
            rule.closed
            or f"a score is a whole number from 0, on a scale of at most {MOST_CATEGORIES} categories"
        )
        hint = "" if rule.keyed or rule.closed else " List a scale in words from low to high with --levels."
        if rule.keyed and self.marks is not None:
            expected = f"the key's answers are {'letters' if self.marks.are_letters else 'options'}"
        return InputError(
            f"'{item}' holds '{stray.value[:40]}' in {stray.place}, but {expected}. Mend the cell, delete a row that "
            f"is no examinee's, or say what it scores with --recode or --item-map.{hint}",
            *self.remedies(item, [plain(stray.value)]),
        )


def _first(mask: Bools) -> tuple[int, ...]:
    """Return the index of the true cell in the earliest row. Rows are the last axis."""
    return tuple(map(int, np.unravel_index(mask.T.argmax(), mask.T.shape)))[::-1]
