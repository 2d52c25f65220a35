"""Settle how each item is scored, from the item map, the options and the file's value labels."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from difkit.arrays import Ints
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.responses import BLANK
from difkit.data.roles.item_map import Entry
from difkit.data.scoring.evidence import Trial
from difkit.data.scoring.keys import Key, accepted_answers
from difkit.data.scoring.labelled import NO_ANSWER, label_scores, unanswered
from difkit.data.scoring.sample import Sample
from difkit.data.values import BLANK_SPELLINGS, as_number, plain
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

HIGHEST_CODE = 127
DASHES = frozenset({"-", "--", "\u2013", "\u2014"})
# A second wrong code that is this much rarer than the first is a slip.
_RARE_WRONG = 0.1
_BLANK_CODE = re.compile(r"9+[6-9]?|-\d+")
# A pair ends at the first comma or semicolon after its score, so a code may hold commas.
_PAIR = re.compile(r"\s*(.+?)\s*=\s*([^,;=]*?)\s*(?:[,;]|$)")


@dataclass(frozen=True)
class Rule:
    """How an item's cells become scores. Items that are scored alike share one."""

    # The score of each code in plain spelling, or BLANK.
    listed: Mapping[str, int] = field(default_factory=dict)
    # Why no other code can be, as the end of a sentence. Without it, other whole numbers are scores as they stand.
    closed: str = ""
    # Whether the other codes are raw answers, to be marked against the item's key.
    keyed: bool = False
    # Whether an empty cell is wrong where --missing does not say, as it is on an exam.
    blank_is_wrong: bool = False
    # The top score, if it holds whether or not anybody reached it.
    top: int = 0
    # The fraction that marks a right answer, where the item holds only that and 0.
    weight: str = ""

    @cached_property
    def highest(self) -> int:
        """The highest score that the rule gives, if it gives any above 0."""
        return max(int(self.keyed), *self.listed.values(), 0) or HIGHEST_CODE

    def states(self, counts: Ints) -> bool:
        """Say whether the rule gave all the scores that an item holds, which `counts` has for each score."""
        if self.keyed or self.closed or self.highest == HIGHEST_CODE:
            return self.keyed or bool(self.closed)
        return set(counts.nonzero()[0].tolist()) <= set(self.listed.values())

    def overlaid(self, listed: Mapping[str, int]) -> "Rule":
        """Return the rule with these scores too. Once some code is named a blank, blanks stay blank."""
        wrong = self.blank_is_wrong and BLANK not in listed.values()
        return replace(self, listed={**self.listed, **listed}, blank_is_wrong=wrong) if listed else self


@dataclass
class Rules:
    """Each item's rule, and its right answers if it has a key."""

    of_item: list[Rule]
    accepted: list[list[str]]
    notes: list[str] = field(default_factory=list)
    # Whether the key would still fit if an item were left out.
    by_name: bool = True


def blank_texts(settings: ReadSettings) -> frozenset[str]:
    """Return the plain spellings of a blank response."""
    return BLANK_SPELLINGS | DASHES | {plain(code) for code in settings.missing_codes}


def is_score(text: str) -> bool:
    """Say whether a plain spelling could be a score."""
    return len(text) < 4 and text.isdecimal() and int(text) <= HIGHEST_CODE


def levels(settings: ReadSettings) -> dict[str, int]:
    """Return the score of each answer that --levels lists, in plain spelling."""
    scores = {plain(text): score for score, text in enumerate(settings.levels)}
    if scores and not 2 <= len(scores) == len(settings.levels) <= MOST_CATEGORIES:
        raise InputError(
            f"--levels needs 2 to {MOST_CATEGORIES} different answers, with commas between them."
        )
    return scores


def recoding(texts: Sequence[str], subject: str = "--recode") -> dict[str, int]:
    """Return the score of each code that is listed, in plain spelling.

    >>> recoding(["10=1, Yes, often=2", "96=blank"])
    {'10': 1, 'yes, often': 2, '96': -1}
    """
    scores: dict[str, int] = {}
    for text in texts:
        if _PAIR.sub("", text).strip(" ,;") or "=" not in text:
            raise InputError(
                f"{subject} is '{text}'. Write each code with its score, as in '10=1,70=0,96=blank'."
            )
        for code, typed in _PAIR.findall(text):
            if (spelled := plain(typed)) != "blank" and not (
                is_score(spelled) and int(spelled) < MOST_CATEGORIES
            ):
                raise InputError(
                    f"{subject} gives '{code}' the score '{typed}'. A score is blank, or a whole number from 0 to "
                    f"{MOST_CATEGORIES - 1}: count half points as whole ones, as in '0.5=1,1=2'."
                )
            score = BLANK if spelled == "blank" else int(spelled)
            if scores.setdefault(plain(code), score) != score:
                raise InputError(f"{subject} gives '{code}' two scores. Keep one.")
    return scores


def as_recode(scores: Mapping[str, int]) -> str:
    """Return the text that `recoding` reads as these scores."""
    return ",".join(f"{code}={'blank' if score == BLANK else score}" for code, score in scores.items())


def find_rules(
    items: Sequence[str],
    entries: Mapping[str, Entry],
    key: Key | None,
    labels: Mapping[str, Mapping[str, str]],
    sample: Callable[[], Sample],
    settings: ReadSettings,
) -> Rules:
    """Return the rules. The map comes before the options, and they before the value `labels`, which go by name."""
    shared = recoding(settings.recode)
    own = {
        j: recoding([entry.recode], f"The item map's recode for '{item}'")
        for j, item in enumerate(items if entries else ())
        if (entry := entries.get(item)) and entry.recode
    }
    apart = {j for j, listed in own.items() if max(listed.values()) > 0}
    accepted = accepted_answers(items, entries, key, apart, sample, settings)
    usual = [j for j in range(len(items)) if j not in apart and not accepted[j]]
    base = _usual_rule(sample, usual, shared, settings)
    rules = Rules([base.overlaid(shared)] * len(items), accepted, by_name=not (key and key.in_order))
    keyed, by_labels = Rule(keyed=True, blank_is_wrong=True), []
    for j, item in enumerate(items if own or labels or len(usual) < len(items) else ()):
        rule = Rule(shared) if j in apart else rules.of_item[j]
        if accepted[j]:
            # What is meant for the other items' scores must not mark an option right, or the key wrong.
            rule = keyed.overlaid({c: s for c, s in shared.items() if s <= 0 and c not in accepted[j]})
        if (labelled := _with_labels(rule, labels.get(item, {}), settings)).closed != rule.closed:
            by_labels.append(item)
        rules.of_item[j] = labelled.overlaid(own.get(j, {}))
    if settings.levels and usual:
        rules.notes.append(
            f"The answers '{settings.levels[0]}' to '{settings.levels[-1]}' were scored 0 to {base.top}."
        )
    if settings.correct is not None and len(base.listed) > 2:
        rules.notes.append(
            f"Scored as wrong: {listing((code.upper() for code in list(base.listed)[1:]), 20)}."
        )
    if by_labels:
        rules.notes.append(
            f"Scored by the file's value labels: {listing(by_labels)}. Unless recoded, an omitted answer scores 0, "
            "and an item that was not reached is blank."
        )
    return rules


def _with_labels(rule: Rule, labels: Mapping[str, str], settings: ReadSettings) -> Rule:
    """Add what the labels say. Where an option tells right from wrong, they only say what is no answer."""
    if not labels or not (said := label_scores(labels)):
        return rule
    if rule.keyed or rule.closed:
        said = {code: said[code] for code in unanswered(labels)}
    else:
        rule = replace(rule, closed=f"its value labels score only {listing(said)}")
    settled = {*rule.listed, *map(plain, settings.missing_codes)}
    return rule.overlaid({code: score for code, score in said.items() if code not in settled})


def _usual_rule(
    sample: Callable[[], Sample], items: Sequence[int], recoded: Collection[str], settings: ReadSettings
) -> Rule:
    """Return the rule for the `items` that have neither a key nor scores of their own."""
    if listed := levels(settings):
        return Rule(listed, f"--levels has only {listing(settings.levels)}", top=len(listed) - 1)
    if settings.correct is None:
        return Rule()
    right, blanks, seen = plain(settings.correct), blank_texts(settings), sample().pooled(items)
    counts = Counter({text: n for text, n in seen.items() if text not in blanks or text == right})
    if counts and right not in counts:
        held = listing(text for text, _ in counts.most_common())
        raise InputError(f"--correct is '{settings.correct}', but the items hold {held}.")
    others = Counter({text: n for text, n in counts.items() if text != right and text not in recoded})
    # Beside + alone, a dash is the mark for a wrong answer.
    wrong = wrong_codes(right, others) or sorted(DASHES & seen.keys() - {right, *settings.missing_codes})
    apart = [text for text in others if text not in wrong and not may_be_blank(text)]
    if apart and 3 <= len(wrong) + len(apart) <= MOST_CATEGORIES:
        trial = Trial(sample(), items, {right: 1} | dict.fromkeys(wrong, 0))
        wrong += [c for c in apart if trial.gap([c], [right]).rises and not trial.gap(wrong, [c]).rises]
    listed = {right: 1} | dict.fromkeys(wrong, 0)
    return Rule(listed, f"with --correct the codes are {listing(code.upper() for code in listed)}")


def may_be_blank(text: str) -> bool:
    """Say whether a code is one that people use for a blank: 9, 96 to 99, 999, a negative number, "refused"."""
    return bool(_BLANK_CODE.fullmatch(text) or NO_ANSWER.fullmatch(text))


def wrong_codes(right: str, others: Counter[str]) -> list[str]:
    """Return the commonest of the other codes, with those that run on from it as options do: 1, 2, 3 or A, B, C."""
    places = {place: text for text in (right, *others) if (place := _place(text)) is not None}
    ranked = [text for text, _ in others.most_common()]
    runs = []
    for start in (place for place in sorted(places) if place - 1 not in places):
        end = next(place for place in range(start, start + len(places) + 1) if place not in places)
        runs.append([places[place] for place in range(start, end) if places[place] != right])
    runs += [[text] for text in ranked[:1]]
    run = max(runs, key=lambda texts: sum(others[text] for text in texts), default=[])
    first, *rest = sorted(run, key=others.__getitem__, reverse=True) or [""]
    return run if not rest or others[rest[0]] >= _RARE_WRONG * others[first] else [first]


def _place(text: str) -> int | None:
    return int(text) if is_score(text) else 1_000 + ord(text) if len(text) == 1 and text.isalpha() else None


def lone_weight(seen: Collection[str]) -> str | None:
    """Return an item's weight, if its answers hold only 0 and one positive fraction."""
    marks = [text for text in seen if text != "0"]
    return marks[0] if len(marks) == 1 and "." in marks[0] and (as_number(marks[0]) or 0) > 0 else None


def with_weights(rules: Rules, sample: Sample, settings: ReadSettings) -> Rules | None:
    """Return the rules with right-or-wrong scoring for the items that hold only 0 or a fraction, if there are any."""
    of_item, blanks = list(rules.of_item), blank_texts(settings)
    for j, rule in enumerate(rules.of_item):
        weight = lone_weight(sample.by_item[j].keys() - blanks - rule.listed.keys())
        if weight and rule.highest == HIGHEST_CODE:
            of_item[j] = Rule(
                {"0": 0, weight: 1, **rule.listed}, f"it is otherwise marked 0 or {weight}", weight=weight
            )
    return None if of_item == rules.of_item else replace(rules, of_item=of_item)
