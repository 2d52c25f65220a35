"""What the value labels of an SPSS or Stata file say about scoring."""

import re
from collections.abc import Mapping

from difkit.data.names import fold
from difkit.data.responses import BLANK
from difkit.data.values import plain

NO_ANSWER = re.compile(
    r"do(n.?t| not) know|dk|n/?a|(not|in) ?applicable|does not apply|refused|missing|omitted|skipped|"
    r"no (answer|response|opinion)|not (answered|reached|administered)|prefer not to \w+"
)
_LONGEST_OPTION = 4
# A label is of the first kind that it matches.
_KINDS = {
    "not given": r".*\b(not[ -](reached|administered|presented|applicable|given)|missing by design|valid skip)\b.*"
    r"|n/a|missing",
    "omitted": r".*\b(omit(ted)?|skipped|no (answer|response)|not answered|invalid|blank)\b.*",
    # Unlike "Probably correct", which is a rating, a mark begins with its kind.
    "partial": r"[\d\W]*part(ial|ially|ly)\b.*",
    "wrong": r"[\d\W]*(other )?(incorrect|not correct|wrong|no credit)\b.*",
    "right": r"[\d\W]*(other |fully )?(correct\b.*|full credit\b.*|right( answer)?)|.+\*|\*.+",
}


def label_scores(labels: Mapping[str, str]) -> dict[str, int]:
    """Return what each code scores, in plain spelling, or nothing unless the labels mark right and wrong answers.

    >>> label_scores({"1": "A", "2": "B*", "6": "Not reached", "9": "Omitted"})
    {'1': 0, '2': 1, '6': -1, '9': 0}
    """
    kinds = {plain(code): _kind(label) for code, label in labels.items()}
    right = [code for code, kind in kinds.items() if kind == "right"]
    options = [code for code, kind in kinds.items() if kind == "option"]
    # Beside "Incorrect", an unknown label is an unknown score. Beside a starred option, it is another option.
    starred = any("*" in label for label in labels.values())
    if not unanswered(labels) and max(map(len, labels.values()), default=0) > _LONGEST_OPTION:
        # The star of "Other*" points to a footnote.
        starred = False
    if not right or (options and not starred) or not (options or "wrong" in kinds.values()):
        return {}
    # In two-digit codes the first digit tells the credit, and the second the way of answering.
    steps = sorted({code[0] for code, kind in kinds.items() if kind == "partial"})
    partial = {code: 1 + steps.index(code[0]) for code, kind in kinds.items() if kind == "partial"}
    if len(steps) > 1 and right[0][0] < steps[0]:
        partial = {code: len(steps) + 1 - score for code, score in partial.items()}
    scores = {"right": len(steps) + 1, "not given": BLANK}
    return {code: partial.get(code, scores.get(kind, 0)) for code, kind in kinds.items()}


def unanswered(labels: Mapping[str, str]) -> set[str]:
    """Return the codes whose labels say that there was no answer, in plain spelling."""
    return {plain(code) for code, label in labels.items() if _kind(label) in ("not given", "omitted")}


def _kind(label: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, fold(label))), "option")
