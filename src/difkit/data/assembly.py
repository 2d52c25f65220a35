"""From coded rows to responses: settle the scale, apply the rule for blanks, and leave out who must be."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from difkit.arrays import Bools, Ints
from difkit.data.remedies import leaving_out
from difkit.data.responses import Chunk, Responses
from difkit.data.roles.examinees import SOME_BLANK, Examinees, without
from difkit.data.roles.plan import Plan
from difkit.data.scoring import blanks
from difkit.data.scoring.answers import Options
from difkit.data.scoring.cells import Scorer
from difkit.data.scoring.scale import Scale, find_scale
from difkit.data.spool import Part, Spool
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

NOTHING_ANSWERED = "nothing answered"
# Chunks that get replicate weights built for them are this long.
_JACKKNIFE_ROWS = 50_000


@dataclass
class Coded:
    """Every row of the data, still in the file's own codes."""

    items: Sequence[str]
    parts: Spool
    scorer: Scorer
    plan: Plan
    # Takes the items that are left, one of them and a code. Returns where that code is first found.
    locate: Callable[[Sequence[str], str, int], str]
    rows: int = 0
    highest: int = 0
    has_blanks: bool = False
    notes: list[str] = field(default_factory=list)
    # By item, as the file gives it.
    wording: Mapping[str, str] = field(default_factory=dict)

    def keep_answered(self, answered: Ints) -> Ints:
        """Keep the items that anybody answered, with a note on the others, and return their old places."""
        if not answered.any():
            raise InputError(
                f"Every response is blank, in {listing(self.items, 4)}. Check --items and --missing-codes."
            )
        if not answered.all():
            self.notes.append(skipped_as_empty(self.items, answered > 0))
            self.items = list(compress(self.items, answered))
        return np.flatnonzero(answered)

    def scale(self, counts: Ints | None, places: Ints) -> Scale:
        """Check the key and the codes. `counts` is (item, code), and may be None for plain 0s and 1s."""
        if self.scorer.marks is not None and counts is not None:
            _check_key(counts[:, 1], places, self.scorer)
        ordered = counts is not None and counts[:, 2:].any()
        locate = partial(self.locate, self.items)
        return find_scale(counts if ordered else None, places, self.scorer, self.plan, locate)

    def due(self, places: Ints) -> Bools:
        """Return the items in which a blank may be wrong, or leave an examinee out."""
        return ~np.isin(self.items, list(self.plan.field_test)) & ~_spared(self.scorer)[places]

    def responses(self, scale: Scale, examinees: Examinees, /, **rest: Any) -> Responses:
        """Return the responses, once the examinees are settled."""
        return Responses(
            items=tuple(self.items),
            top=scale.top,
            lowest_code=int(scale.lowest.min()),
            lowest_codes=scale.lowest if np.ptp(scale.lowest) else None,
            turned=() if scale.turn is None else tuple(compress(self.items, scale.turn)),
            missing="match" if _spared(self.scorer).any() else blank_rule(examinees.settings, self.scorer),
            notes=(*self.notes, *self.scorer.notes(), *scale.notes, *examinees.notes),
            **self.plan.described(self.items, self.wording),
            **rest,
        )


def skipped_as_empty(items: Sequence[str], answered: Bools) -> str:
    return f"Skipped as empty: {listing(compress(items, ~answered))}."


def blank_rule(settings: ReadSettings, scorer: Scorer) -> str:
    """Return what a blank means. Against a key it is wrong, as on the exam."""
    return settings.missing or ("wrong" if scorer.per_item("blank_is_wrong").any() else "match")


def _spared(scorer: Scorer) -> Bools:
    """Return the items whose blanks stay blank, although by default those of keyed items beside them are wrong."""
    wrong = scorer.per_item("blank_is_wrong")
    return ~wrong & (scorer.settings.missing is None and wrong.any())


def _check_key(right: Ints, places: Ints, scorer: Scorer) -> None:
    """Refuse a key that nobody's answer matches: it is far likelier to be mistyped than the item that hard."""
    accepted = scorer.rules.accepted
    if unmatched := [j for j in places[right == 0].tolist() if accepted[j]]:
        names = [scorer.items[j] for j in unmatched]
        answers = " or ".join(accepted[unmatched[0]]).upper()
        can_leave = scorer.rules.by_name and len(names) <= len(places) / 2
        leaving = leaving_out(names, scorer.settings, f"If the key is right, leave out {listing(names)}")
        raise InputError(
            f"Nobody gave the key's answer to {listing(names)}; for {names[0]} it is '{answers}'. Write the key as "
            "the data write answers, and several accepted answers as A|C.",
            *([leaving] if can_leave else []),
        )


def assemble(coded: Coded, examinees: Examinees, settings: ReadSettings) -> Responses:
    """Return the responses. Clean right-or-wrong scores are not touched again."""
    parts, rule = coded.parts, blank_rule(settings, coded.scorer)
    places, any_blank = _drop_empty_items(coded)
    counted = coded.highest > 1 or coded.scorer.marks is not None
    scale = coded.scale(_code_counts(coded) if counted else None, places)
    if any_blank and rule != "wrong" and not counted:
        blanks.check_some_wrong(parts)
    examinees.prepare(parts)
    parts.change(examinees.derived)
    labels = {role: len(column.numbers) for role, column in examinees.labels.items()}
    groups = {role: labels[role] for role in examinees.groups}
    scored = coded.due(places) if any_blank else np.ones(0, bool)
    gaps = blanks.Blanks(lambda: parts, coded.items, scored, groups, labels.get("form", 0))
    if any_blank and rule == "wrong":
        but = f", except in {listing(compress(coded.items, ~scored))}" if not scored.all() else ""
        coded.notes.append(f"Blank responses were counted as wrong{but}.")
    unsettled = None
    if any_blank and settings.makes_parts and (settings.by or coded.plan.scales):
        unsettled, rule = (rule, tuple(compress(coded.items, scored))), "match"
    elif any_blank and settings.form is None:
        gaps.check_booklets(settings, rule)
    if any_blank and rule != "match":
        gaps.settle()

    def reasons(part: Part) -> dict[str, Bools]:
        found = examinees.reasons(part)
        if any_blank:
            found = {NOTHING_ANSWERED: blanks.answered_nothing(part["scores"])} | found
        if any_blank and rule == "drop":
            found[SOME_BLANK] = gaps.incomplete(part)
        return found

    def finished(part: Part) -> Part:
        part = without(part, reasons(part)) if examinees.kept < coded.rows else part
        scores = scale.scores(part["scores"])
        if any_blank and rule == "wrong":
            scores = gaps.as_wrong(part, scores)
        answers = {"answers": options.renumbered(part["answers"])} if options else {}
        return examinees.relabelled(part) | {"scores": scores} | answers

    for part in parts:
        examinees.count(part, len(part["scores"]), reasons(part))
    described = examinees.settle()
    options = None
    if coded.scorer.marks is not None and coded.scorer.keep_answers:
        options = Options.of((part["answers"] for part in parts), coded.scorer.marks, places)
    parts.change(finished)
    return coded.responses(
        scale,
        examinees,
        chunks=lambda: _chunks(parts, examinees),
        has_blanks=any_blank and blanks.any_blank(parts),
        options=options.texts if options else (),
        keyed=options.keyed if options else (),
        unsettled=unsettled,
        **described,
    )


def _chunks(parts: Spool, examinees: Examinees) -> Iterator[Chunk]:
    for part in parts:
        rows = len(part["scores"])
        step = _JACKKNIFE_ROWS if "zone" in part else max(rows, 1)
        for start in range(0, rows, step):
            yield examinees.chunk({name: array[start : start + step] for name, array in part.items()})


def _drop_empty_items(coded: Coded) -> tuple[Ints, bool]:
    """Return the items that are kept, and whether they have any blank."""
    if not coded.has_blanks:
        return np.arange(len(coded.items)), False
    answered = np.zeros(len(coded.items), np.int64)
    for block in blanks.blocks(coded.parts):
        answered += blanks.column_counts(block >= 0)
        if answered.all():
            break
    kept = coded.keep_answered(answered)
    if len(kept) < len(answered):
        by_item = ("scores", "answers")
        coded.parts.change(
            lambda part: {k: v.take(kept, axis=1) if k in by_item else v for k, v in part.items()}
        )
    return kept, blanks.any_blank(coded.parts)


def _code_counts(coded: Coded) -> Ints:
    """Return (item, code): how often each code occurs."""
    counts = np.zeros((len(coded.items), max(coded.highest, 1) + 1), np.int64)
    for block in blanks.blocks(coded.parts):
        for code in range(int(block.max()) + 1):
            counts[:, code] += blanks.column_counts(block == code)
    return counts
