"""Who answered what: the check for booklets, and the rules for blanks."""

from collections.abc import Iterable, Sequence

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.spool import Part
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

_PROBES = 256
# An item that fewer of a form's takers answered is a slip in the data rather than part of that form.
_GIVEN_SHARE = 0.05
_MOST_WRONG_BY_DEFAULT = 0.25
NO_TOTALS = (
    "as with booklets or an adaptive test, so totals cannot be compared. "
    "Name the column that holds the booklet with --form, or match on an outside score with --match."
)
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


def answered_nothing(scores: Array) -> Bools:
    """Return the examinees whose every score is blank."""
    empty = scores[:, 0] < 0
    rows = np.flatnonzero(empty)
    empty[rows] = scores[rows].max(axis=1) < 0
    return empty


def _never_together(parts: Iterable[Part], items: int) -> tuple[int, int] | None:
    """Return two items that nobody answered both of. Complete data settle this in their first block."""
    probes = np.unique(np.linspace(0, items - 1, _PROBES).astype(int))
    apart = np.ones((len(probes), items), bool)
    for block in blocks(parts, cells=100_000 + 100 * items):
        answered = (block >= 0).astype(np.float32)
        apart &= answered[:, probes].T @ answered == 0
        if not apart.any():
            return None
    first, second = np.argwhere(apart)[0]
    return int(probes[first]), int(second)


def check_booklets(
    parts: Iterable[Part], items: Sequence[str], settings: ReadSettings, rule: str, blank_share: float
) -> None:
    """Refuse blanks that may be items not given, in data without a form. `rule` is what a blank means."""
    if (settings.match is None or rule != "match") and (pair := _never_together(parts, len(items))):
        apart = f"Nobody answered both {items[pair[0]]} and {items[pair[1]]}"
        if settings.match is None:
            raise InputError(f"{apart}, {NO_TOTALS}")
        raise InputError(
            f"{apart}, so a blank may be an item that was never given. {_FORM_HINT}", _AS_NOT_GIVEN
        )
    if rule == "wrong" and settings.missing is None and blank_share > _MOST_WRONG_BY_DEFAULT:
        raise InputError(
            f"{blank_share:.0%} of the answers are blank. {_FORM_HINT}", _AS_NOT_GIVEN, _AS_WRONG
        )


def check_some_wrong(parts: Iterable[Part]) -> None:
    """Refuse right-or-wrong scores in which only the right answers were filled in."""
    if not any(0 in block for block in blocks(parts)):
        raise InputError("Every answer is either right or blank.", _AS_WRONG)


def given_by_form(parts: Iterable[Part], forms: int, items: int) -> Bools:
    """Return (form, item): whether that form gave the item. A last row stands for examinees without a form."""
    answered, takers = np.zeros((forms + 1, items), np.int64), np.zeros(forms + 1, np.int64)
    for part in parts:
        present = ~answered_nothing(part["scores"])
        for form in np.unique(part["form"]):
            scores = part["scores"][(part["form"] == form) & present]
            answered[form] += column_counts(scores >= 0)
            takers[form] += len(scores)
    return answered > _GIVEN_SHARE * takers[:, None]


def owed(part: Part, given: Bools | None) -> Bools:
    """Return (examinee, item): the blanks on items that the examinee was given."""
    blank = part["scores"] < 0
    return blank if given is None else blank & given[part["form"]]
