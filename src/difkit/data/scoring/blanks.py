"""Who answered what: the check for booklets, and the rules for blanks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.responses import BLANK, Chunk, Responses
from difkit.data.scoring import given
from difkit.data.spool import Part
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings
from difkit.threads import one_blas_thread

_PROBES = 256
_MOST_WRONG_BY_DEFAULT = 0.25
_FORM_HINT = "If examinees took different booklets, name that column with --form."
_AS_NOT_GIVEN = Remedy("If a blank may be an item that was not given, pass over it", {"missing": "match"})
_AS_WRONG = Remedy("If a blank is a wrong answer, score it 0", {"missing": "wrong"})


def column_counts(mask: Bools) -> Ints:
    """Return `mask.sum(axis=0)`, adding bytes for as long as they cannot overflow, which is ten times quicker."""
    whole = len(mask) // 255 * 255
    sums = np.ascontiguousarray(mask[:whole]).view(np.uint8).reshape(255, -1).sum(axis=0, dtype=np.uint8)
    return sums.reshape(-1, mask.shape[1]).sum(axis=0, dtype=np.int64) + mask[whole:].sum(axis=0)


def blocks(parts: Iterable[Part], cells: int = 1_000_000) -> Iterable[Array]:
    """Yield the scores in blocks that stay in the processor's cache."""
    for part in parts:
        scores = part["scores"]
        step = cells // scores.shape[1] + 1
        yield from (scores[start : start + step] for start in range(0, len(scores), step))


def any_blank(parts: Iterable[Part]) -> bool:
    return any(block.min() < 0 for block in blocks(parts))


def answered_nothing(scores: Array) -> Bools:
    """Return the examinees whose every score is blank."""
    # As strings, rows are compared only up to their first answer.
    nothing = np.full(scores.shape[1], BLANK, np.int8).tobytes()
    return np.asarray(np.ascontiguousarray(scores).view(f"S{len(nothing)}")[:, 0] == nothing)


def no_totals(seen: str, settings: ReadSettings) -> InputError:
    """Return the refusal of data in which examinees took different items. `seen` is what showed that."""
    estimate = Remedy("Or match on an IRT estimate of ability", {"match_irt": True})
    return InputError(
        f"{seen}, as with booklets or an adaptive test, so totals cannot be compared. "
        "Name the column that holds the booklet with --form or any unscored items with --field-test, "
        "or match on an outside score with --match.",
        *([estimate] if hasattr(settings, "match_irt") else []),
    )


def check_some_wrong(parts: Iterable[Part]) -> None:
    """Refuse right-or-wrong scores in which only the right answers were filled in."""
    if not any(0 in block for block in blocks(parts)):
        raise InputError("Every answer is either right or blank.", _AS_WRONG)


def as_part(chunk: Chunk) -> Part:
    """Return what `Blanks` reads of a chunk."""
    groups = {f"group{g}": labels for g, labels in enumerate(chunk.groups.T)}
    return {"scores": chunk.scores, **groups} | ({} if chunk.form is None else {"form": chunk.form})


@dataclass(frozen=True)
class Blanks:
    """Tells the blanks that examinees left from the items that they were not given."""

    parts: Callable[[], Iterable[Part]]
    items: Sequence[str]
    # (item,) False for a field-test item. It is given to only some, so its blanks are always passed over.
    scored: Bools
    # The number of labels in each group column, by its key in a part; and of forms, or 0.
    labels: dict[str, int]
    forms: int

    @classmethod
    def of(cls, responses: Responses) -> Self:
        """Return the blanks of responses that are already read."""
        labels = {f"group{g}": len(grouping.labels) for g, grouping in enumerate(responses.groupings)}
        scored, forms = responses.operational, len(responses.forms)
        return cls(lambda: map(as_part, responses.chunks()), responses.items, scored, labels, forms)

    def settle(self) -> None:
        """Decide who was given what. Call this before the parts are changed."""
        _ = self._owed_by_form, self._withheld, self._shared

    def check_booklets(self, settings: ReadSettings, rule: str) -> None:
        """Refuse blanks that may be items not given, in data without a form. `rule` is what a blank means."""
        if (settings.matches_on_totals or rule != "match") and (pair := self._never_together()):
            apart = f"Nobody answered both {self.items[pair[0]]} and {self.items[pair[1]]}"
            if settings.matches_on_totals:
                raise no_totals(apart, settings)
            raise InputError(
                f"{apart}, so a blank may be an item that was never given. {_FORM_HINT}", _AS_NOT_GIVEN
            )
        if rule == "wrong" and settings.missing is None and (share := self._share()) > _MOST_WRONG_BY_DEFAULT:
            raise InputError(f"{share:.0%} of the answers are blank. {_FORM_HINT}", _AS_NOT_GIVEN, _AS_WRONG)

    def _owed(self, part: Part) -> Bools:
        """Return (examinee, item): the blanks on items that the examinee was given, and that count."""
        blank = (part["scores"] < 0) & self._owed_by_form[part.get("form", 0)]
        for role, withheld in self._withheld.items():
            blank &= ~withheld[part[role], part.get("form", 0)]
        return blank

    def incomplete(self, part: Part) -> Bools:
        """Return the examinees who owe an answer to an item on which some two groups can be compared."""
        return np.logical_or.reduce(self._owed(part) & self._shared, axis=1)

    def as_wrong(self, part: Part, scores: Array) -> Array:
        """Return the scores with 0 for each blank that is owed.

        The stray answers of a group that was not given an item go: they could not be set beside the others' zeros.
        """
        scores = scores + self._owed(part).view(np.int8)
        for role, withheld in self._withheld.items():
            scores[withheld[part[role], part.get("form", 0)]] = BLANK
        return scores

    @cached_property
    def _counts(self) -> dict[str, tuple[Ints, Ints]]:
        """For each group column, the answers (label, form, item) and the examinees (label, form).

        The last label and the last form stand for none.
        """
        return {role: self._count(role, labels) for role, labels in (self.labels or {"": 0}).items()}

    def _count(self, role: str, labels: int) -> tuple[Ints, Ints]:
        shape = labels + 1, self.forms + 1
        answered, takers = np.zeros((*shape, len(self.items)), np.int32), np.zeros(shape, np.int64)
        for part in self.parts():
            rows = np.flatnonzero(~answered_nothing(part["scores"]))
            label, form = (part[key][rows] if key in part else np.zeros_like(rows) for key in (role, "form"))
            keys = np.ravel_multi_index((label, form), shape, mode="wrap")
            order = keys.astype(np.min_scalar_type(takers.size)).argsort(kind="stable")
            for start, end in pairwise(np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))):
                cell = label[order[start]], form[order[start]]
                answered[cell] += column_counts(part["scores"].take(rows[order[start:end]], axis=0) >= 0)
                takers[cell] += end - start
        return answered, takers

    @cached_property
    def _owed_by_form(self) -> Bools:
        """(form, item)"""
        if not self.forms:
            return self.scored[None]
        answered, takers = next(iter(self._counts.values()))
        return (answered.sum(0) > given.GIVEN_SHARE * takers.sum(0)[:, None]) & self.scored

    @cached_property
    def _withheld(self) -> dict[str, Bools]:
        """(label, form, item) for each group column in which a group was not given a scored item."""
        found = {role: given.withheld(*self._counts[role]) & self.scored for role in self.labels}
        return {role: withheld for role, withheld in found.items() if withheld.any()}

    @cached_property
    def _shared(self) -> Bools:
        """(item,) Whether two groups of one column were both given it."""
        groups = [
            (~given.lacking(*self._counts[r]) & self._counts[r][0].any(1))[:-1].sum(0) for r in self.labels
        ]
        return np.max(groups, axis=0) > 1 if self._withheld else self.scored

    def _share(self) -> float:
        """Return the share of blanks among the responses that were due."""
        shares = []
        for role, (answered, takers) in self._counts.items():
            due = self.scored & ~self._withheld.get(role, np.zeros(1, bool))
            shares.append(1 - (answered * due).sum() / max((takers[..., None] * due).sum(), 1))
        return float(min(shares))

    def _never_together(self) -> tuple[int, int] | None:
        """Return two scored items that nobody answered both of. Complete data settle this in their first block."""
        probes = np.unique(np.linspace(0, len(self.items) - 1, _PROBES).astype(int))
        apart = self.scored[probes, None] & self.scored
        for block in blocks(self.parts(), cells=100_000 + 100 * len(self.items)):
            answered = (block >= 0).astype(np.float32)
            with one_blas_thread:
                apart &= answered[:, probes].T @ answered == 0
            if not apart.any():
                return None
        unexplained = np.argwhere(apart & ~self._for_different_groups(probes))
        return (int(probes[unexplained[0, 0]]), int(unexplained[0, 1])) if len(unexplained) else None

    def _for_different_groups(self, probes: Ints) -> Bools:
        """Return (probe, item): the pairs that no group was given both of, where the groups share other items."""
        separate = np.full((len(probes), len(self.items)), bool(self.labels))
        for role in self.labels:
            answered, takers = (counts[:-1] for counts in self._counts[role])
            has = (answered.any(1) & ~given.lacking(answered, takers) & self.scored).astype(np.float32)
            separate &= (has[:, probes].T @ has == 0) & (np.triu(has @ has.T, 1).max(initial=0) > 1)
        return separate
