"""The remedies for codes that are no scores: the one scoring that the data bear out, or the choices that they leave."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, permutations
from typing import TYPE_CHECKING

from difkit.data.names import fold
from difkit.data.remedies import as_blank, as_right, as_scores, leaving_out
from difkit.data.responses import BLANK
from difkit.data.scoring.cells import STRAY
from difkit.data.scoring.evidence import Trial, in_order
from difkit.data.scoring.labelled import NO_ANSWER
from difkit.data.scoring.rules import as_recode, is_score, may_be_blank, recoding, wrong_codes
from difkit.data.values import as_number, in_natural_order
from difkit.errors import Remedy, listing

if TYPE_CHECKING:
    from difkit.data.scoring.cells import Scorer

# Codes that hold more of the answers than this are blanks only if the other codes make a scale without them.
_COMMON = 0.15
# The takers of two codes are alike within this many standard deviations.
_ALIKE = 0.15
# Codes that begin higher, such as 10 and 11, are no scale.
_HIGHEST_START = 5
_MOST_CODES = 30
_MOST_BLANK_CODES = 4
# A longer text is a question's wording or a remark.
_LONGEST_CODE = 25
_NINES = re.compile("9+")
# The first digit is the score, 7 stands for wrong, and 9 for no answer.
_TWO_DIGITS = re.compile(r"[12379]?\d")
_NUMBERED = re.compile(r"\(?(\d\d?)(?:$|[ .:=)-]+[^\d .:=)-])")
# These may be the middle of a scale, or no answer.
_UNDECIDED = re.compile(r"unsure|not sure|uncertain|undecided|can.?t say|cannot say")
_LOW_END = re.compile(r"\b(no|not|none|never|dis\w+|poor)\b")
_RIGHT_WORD = re.compile(r"y|yes|t|r|right|correct[oa]?|[1+✓✔]|oui|vrai|ja|richtig|s[iíì]m?|да")
_MARK = re.compile(r"-?\d+(\.\d+)?")


class Advice:
    """Looks at the sample of the items that are scored like the one at `item`."""

    def __init__(self, scorer: "Scorer", item: int) -> None:
        self.scorer, self.settings, self.sample = scorer, scorer.settings, scorer.sample()
        self.rule = scorer.rules.of_item[item]
        self.pool = [j for j, rule in enumerate(scorer.rules.of_item) if rule == self.rule]
        self.seen = self.sample.pooled(self.pool)
        # What each code that occurs scores now, or STRAY or ANSWER.
        self.now = {text: scorer.score(text, self.rule) for text in self.seen}
        self.codes = sorted((text for text in self.now if self.now[text] != BLANK), key=in_natural_order)

    def remedies(self, odd: Sequence[str]) -> list[Remedy]:
        """Return the remedies for the `odd` codes, in plain spelling, best first."""
        strays = [code for code in self.codes if self.now[code] == STRAY]
        odd = sorted({*odd, *strays}, key=in_natural_order)
        holding = [
            j for j, seen in enumerate(self.sample.by_item) if j in self.pool and seen.keys() & set(odd)
        ]
        leaving = []
        if 0 < len(holding) < min(4, len(self.scorer.items) / 2):
            leaving = [leaving_out([self.scorer.items[j] for j in holding], self.settings)]
        if self.scorer.per_item("weight").any() and any("." in code for code in odd):
            # Part marks beside weights: a recoding of all the items would undo those.
            return leaving
        if found := self.new_scoring():
            return found + leaving
        if len(odd) > (_MOST_CODES if self.rule.keyed else _MOST_BLANK_CODES) or any(
            len(code) > _LONGEST_CODE for code in odd
        ):
            return leaving
        return self._choices(odd) + leaving

    def new_scoring(self) -> list[Remedy]:
        """Return a scoring of all the codes that the data bear out, if there is one."""
        if self.rule.keyed or self.rule.closed or self.rule.listed or not 2 <= len(self.codes) <= _MOST_CODES:
            return []
        ways = self._one_right_code, self._two_digit_codes, self._even_steps, self._named_points, self._words
        return next(filter(None, (way() for way in ways)), [])

    def _trial(self, scores: Mapping[str, float]) -> Trial:
        return Trial(self.sample, self.pool, scores)

    def _is_common(self, codes: Sequence[str]) -> bool:
        return sum(self.seen[code] for code in codes) > _COMMON * sum(self.seen[code] for code in self.codes)

    def _one_right_code(self) -> list[Remedy]:
        """One code is right, and the others are options that make no scale, such as 10 beside 1 to 7."""
        right = max(self.codes, key=self.seen.__getitem__)
        wrong = wrong_codes(right, Counter({code: self.seen[code] for code in self.codes if code != right}))
        if not 2 <= len(wrong) == len(self.codes) - 1 or not is_score(right) or _NINES.fullmatch(right):
            return []
        if right == "0" or self._trial({code: place for place, code in enumerate(wrong)}).hangs_together():
            return []
        if not self._trial({right: 1} | dict.fromkeys(wrong, 0)).hangs_together():
            return []
        return [
            Remedy(f"If {right} is right and {listing(wrong)} are wrong, score them so", {"correct": right})
        ]

    def _two_digit_codes(self) -> list[Remedy]:
        credit = {code: int(code[0]) for code in self.codes if len(code) == 2 and code[0] in "123"}
        wrong = [code for code in self.codes if code not in credit and code[0] != "9"]
        if not all(map(_TWO_DIGITS.fullmatch, self.codes)) or not credit or not wrong:
            return []
        # An item without such a code has its own key. One-digit codes stand for no credit only if there are no 70s.
        if len(set(map(len, wrong))) > 1 or not all(
            self.sample.by_item[j].keys() & credit for j in self.pool
        ):
            return []
        scores = credit | dict.fromkeys(wrong, 0)
        trial = self._trial(scores)
        if not trial.hangs_together() or (
            len(wrong[0]) == 1 and self._trial(_as_numbers(wrong)).hangs_together()
        ):
            return []
        scores |= {code: BLANK for code in self.codes if code not in scores}
        label = "If a code's first digit is its score, and the other codes are wrong"
        if not (omitted := list(filter(_NINES.fullmatch, self.codes))):
            return [self._recode(label, scores)]
        choices = [
            self._recode(f"{label}, as {listing(omitted)} is too", scores | dict.fromkeys(omitted, 0)),
            self._recode(f"{label}, but {listing(omitted)} is a blank", scores),
        ]
        return choices[::-1] if trial.gap(wrong, omitted).rises else choices

    def _even_steps(self) -> list[Remedy]:
        """The codes are marks such as 0, 0.5, 1 or 0, 5, 10, or a scale from -2 to 2."""
        numbers = _as_numbers(self.codes)
        if len(numbers) < max(len(self.codes), 3):
            return []
        lowest, step = numbers[self.codes[0]], min(b - a for a, b in pairwise(numbers.values()))
        places = {code: (number - lowest) / step for code, number in numbers.items()}
        scores = {code: round(place) for code, place in places.items()}
        even = all(abs(places[code] - scores[code]) < 0.1 for code in scores)
        if not even or max(scores.values()) > 1.5 * (len(scores) - 1) or (step == 1 and lowest >= 0):
            return []
        trial = self._trial(scores)
        # Whole numbers might stand for blanks, so the data must show that they are steps.
        negative = [code for code in self.codes if numbers[code] < 0]
        telling = [(negative, self.codes[len(negative) :][:1])] if negative else trial.steps()
        if trial.is_refuted() or (step >= 1 and not all(trial.gap(*pair).rises for pair in telling)):
            return []
        ends = f"{self.codes[0]} to {self.codes[-1]}"
        found = [self._recode(f"If the scores run from {ends} in steps of {step:g}, count the steps", scores)]
        # Those who omit are often the weakest, so -1 below the scale may still be a blank.
        return found + (as_blank(["-1"], self.settings) if lowest == -1 and step == 1 else [])

    def _named_points(self) -> list[Remedy]:
        """Points of a numbered scale carry words, as in "1 - never", or its ends are words alone."""
        scores = {code: int(found[1]) for code in self.codes if (found := _NUMBERED.match(code))}
        words = [code for code in self.codes if code not in scores]
        if not scores or all(map(is_score, self.codes)) or any("," in code for code in self.codes):
            return []
        low, high = min(scores.values()), max(scores.values())
        if len(words) > 2 or any(NO_ANSWER.fullmatch(fold(code)) for code in self.codes):
            return []
        for ends in permutations([low - 1, high + 1], len(words)):
            every = scores | dict(zip(words, ends, strict=True))
            trial, lowest = self._trial(every), min(every.values())
            in_steps = len(set(every.values())) == max(every.values()) - lowest + 1 > 2
            if lowest >= 0 and in_steps and all(trial.gap(*step).rises for step in trial.steps()):
                ordered = sorted(every, key=every.__getitem__)
                return [self._recode(f"If the scale runs from '{ordered[0]}' to '{ordered[-1]}'", every)]
        return []

    def _words(self) -> list[Remedy]:
        """The answers are words. The data can put them in order, but cannot tell which end is the high one."""
        blanks = [code for code in self.codes if NO_ANSWER.fullmatch(fold(code))]
        undecided = [code for code in self.codes if _UNDECIDED.fullmatch(fold(code))]
        return self._words_beside(blanks) + (self._words_beside(blanks + undecided) if undecided else [])

    def _words_beside(self, blanks: Sequence[str]) -> list[Remedy]:
        words = [code for code in self.codes if code not in blanks]
        if sum(map(is_score, words)) > (len(words) == 2) or not 2 <= len(words) <= 11:
            return []
        changes = (
            as_blank(blanks, self.settings)[0].settings if blanks and as_blank(blanks, self.settings) else {}
        )
        aside = f", and {listing(blanks)} is a blank" if changes else ""
        if len(words) == 2:
            choices = as_right(_likelier_right(words), {word: self.seen[word] for word in words})
            return [Remedy(choice.label + aside, choice.settings | changes) for choice in choices]
        # Single letters are options, whose order differs from item to item.
        ordered = in_order(self.sample, self.pool, words) if max(map(len, words)) > 3 else []
        return [
            Remedy(
                f"If '{own[0]}' is the lowest answer and '{own[-1]}' the highest{aside}",
                {"levels": own} | changes,
            )
            for own in sorted(
                [ordered, ordered[::-1]] if ordered else [], key=lambda own: not _LOW_END.search(own[0])
            )
        ]

    def _choices(self, odd: Sequence[str]) -> list[Remedy]:
        """Return those of blank, wrong and real score that the data do not speak against, the likeliest first."""
        scores = {code: score for code, score in self.now.items() if score >= 0 and code not in odd}
        blank, wrong = as_blank(odd, self.settings), self._scoring(odd, 0, "earns nothing")
        if self.rule.keyed or not scores:
            return blank + wrong if self.rule.keyed else []
        trial, low, high = self._trial(scores), min(scores.values()), max(scores.values())
        if not self.rule.closed and (
            low > _HIGHEST_START or low == high or (self._is_common(odd) and trial.is_refuted())
        ):
            return []
        lowest, highest = ([code for code in scores if scores[code] == end] for end in (low, high))
        over_lowest, over_highest = trial.gap(lowest, odd), trial.gap(highest, odd)
        if low > 0 or over_lowest.rises or not (self.rule.listed or over_lowest.below(2 * _ALIKE)):
            wrong = []
        # A code that is given in runs would bear itself out, if it counted in the score.
        refuted = over_highest.below() and all((as_number(code) or 0) > high for code in odd)
        real = [] if refuted else self._real_scores(odd, scores)
        # Words for both ends of a scale would pass for a blank if they were taken together.
        if over_highest.rises or any(trial.gap(highest, [code]).rises for code in odd):
            return real
        # On a very easy item, those who leave a blank are much like those who get it right.
        customary = all(may_be_blank(code) or not is_score(code) for code in odd)
        if over_lowest.rises and over_highest.above(-_ALIKE) and not customary:
            return real + (
                self._scoring(odd, high, f"earns as much as {highest[0]}")
                if self.rule.listed and not self.rule.weight
                else []
            )
        if low > 0 and over_lowest.below():
            return real + blank
        means_blank = all(as_number(code) is not None or NO_ANSWER.fullmatch(code) for code in odd)
        return blank + wrong + real if means_blank or not over_lowest.below(2 * _ALIKE) else wrong + blank

    def _scoring(self, odd: Sequence[str], score: int, meaning: str) -> list[Remedy]:
        """Return the remedy that gives the codes this score, unless they are part marks."""
        label = f"If {' or '.join(odd)} {meaning}, score it {score}"
        return (
            []
            if any("." in code or "=" in code for code in odd)
            else [self._recode(label, dict.fromkeys(odd, score))]
        )

    def _real_scores(self, odd: Sequence[str], scores: Mapping[str, int]) -> list[Remedy]:
        if self.rule.closed or not all(map(is_score, odd)):
            return []
        every = {**scores, **{code: int(code) for code in odd}}
        low, high = min(every.values()), max(every.values())
        trial = self._trial(every)
        unused = high - low + 1 - len(set(every.values()))
        steps = [trial.gap(*step) for step in trial.steps() if set(odd) & {*step[0], *step[1]}]
        plausible = unused <= max(1, (high - low) / 4) or (unused < 10 and all(gap.rises for gap in steps))
        return [as_scores(low, high)] if plausible and not any(gap.below() for gap in steps) else []

    def _recode(self, label: str, scores: Mapping[str, int]) -> Remedy:
        every = recoding(self.settings.recode) | {
            code: scores[code] for code in sorted(scores, key=in_natural_order)
        }
        return Remedy(label, {"recode": as_recode(every)})


def _likelier_right(words: Sequence[str]) -> list[str]:
    """Put the likelier of two codes first. Of two marks, such as 0% and 100%, the lower cannot be the right one."""
    marks = {word: float(found[0]) for word in words if (found := _MARK.match(word))}
    if len(marks) == 2 and min(marks.values()) <= 0 < max(marks.values()):
        return [max(marks, key=marks.__getitem__)]
    return sorted(words, key=lambda word: not _RIGHT_WORD.fullmatch(word))


def _as_numbers(codes: Sequence[str]) -> dict[str, float]:
    return {code: number for code in codes if (number := as_number(code)) is not None}
