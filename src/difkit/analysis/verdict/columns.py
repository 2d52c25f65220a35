"""The verdict's columns in the table of items."""

from difkit.analysis.verdict.model import MODEL
from difkit.analysis.verdict.rule import DIF_TYPES, EVIDENCE
from difkit.columns import ColumnSpec, Kind, estimate_columns, number, p_value

LEADING = (
    ColumnSpec("severity", Kind.CLASS, "Verdict", "A, B or C. B and C are flagged"),
    ColumnSpec(
        "dif_type", Kind.WORD, "Type", "`uniform`, `nonuniform` or `mixed`; `none` unless flagged", DIF_TYPES
    ),
    ColumnSpec(
        "favors", Kind.SIDE, "Favours", "The group that a flagged item favours overall; null for `nonuniform`"
    ),
    ColumnSpec(
        "evidence",
        Kind.WORD,
        "Evidence",
        "`flagged`; `ruled_out` if moderate DIF is ruled out, or else `inconclusive`; `not_flagged` by a rule "
        "that has no interval; `withheld` if the data cannot say which items are fair",
        EVIDENCE,
    ),
)
_EFFECTS = (
    *estimate_columns("effect", "Effect", "The linked log odds ratio at equal true score, and its test"),
    p_value("effect", "Effect"),
    *estimate_columns(
        "crossing_effect", "Crossing effect", "How much it grows for each SD of true score, and its test"
    ),
    p_value("crossing", "Crossing"),
    number(
        "difference",
        "Difference",
        "What the focal group would gain on the item, on average, with the reference group's curve. Times 100, "
        "percentage points on a 0/1 item. Null if beyond the item's range",
    ),
    number("difference_se", "Difference SE"),
)
_OTHERS = (
    number(
        "detectable_effect", "Detectable", "The smallest effect that this sample would flag 80% of the time"
    ),
    number(
        "crossing_score",
        "Crossing score",
        "The matching score at which Model 3's curves cross, if that is among the examinees' scores",
    ),
    ColumnSpec("favors_high", Kind.SIDE, "Favours above", "The group favoured above that score"),
    ColumnSpec("highest", Kind.CLASS, "Highest", "The highest of `ets_lr`, `ets_mh` and `jodoin_gierl`"),
    ColumnSpec(
        "firm",
        Kind.FLAG,
        "Firm",
        "Whether a flag also holds after Benjamini and Hochberg's adjustment; null if unflagged",
    ),
    ColumnSpec("agreeing_set", Kind.INTEGER, "Set", "Where the verdict is withheld, the item's set: 1 or 2"),
    ColumnSpec(
        "anchors_tried",
        Kind.INTEGER,
        "Anchors tried",
        "For a flag on a scale of up to 12 items: the other items, and how many of them uphold the flag when each "
        "alone is the anchor",
    ),
    ColumnSpec("anchors_agreeing", Kind.INTEGER, "Anchors agreeing"),
    *MODEL.columns,
)


def following(adjust: bool) -> tuple[ColumnSpec, ...]:
    """Return the columns that follow the methods'."""
    adjusted = [column.adjusted() for column in _EFFECTS if adjust and column.kind is Kind.P_VALUE]
    return *_EFFECTS, *adjusted, *_OTHERS
