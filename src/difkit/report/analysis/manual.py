"""The tables for a technical manual and an item bank."""

import polars as pl

from difkit.analysis.letters import COMPARISON, LETTERS, item_bank, letter_counts
from difkit.analysis.parts.names import PART_KEYS
from difkit.analysis.record import AnalysisRecord
from difkit.report.model.document import Block, Column, Heading, Table, in_words

_HEADINGS = {"field_test": "Field test", "group": "Group column"}
_NOTE = (
    "A is negligible DIF, B moderate and C large, by the ETS rule on the Mantel-Haenszel statistics. A plus favours "
    "the focal group, which is named first, and a minus the reference group."
)


def section(record: AnalysisRecord) -> list[Block]:
    """Return the counts of letters, for a recipe's tests or where they are the verdict."""
    if not _has_letters(record) or (record.settings.verdict != "ets" and "test" not in record.items.columns):
        return []
    return [Heading("For the technical manual"), _counts_on_paper(record)]


def sheets(record: AnalysisRecord) -> dict[str, Table]:
    """Return the counts and the item bank's sheet, by name."""
    if not _has_letters(record):
        return {}
    counts, bank = letter_counts(record.items), item_bank(record.items)
    keys = (*PART_KEYS, "item", "field_test")
    return {
        "ETS counts": Table(counts, [_column(name) for name in counts.columns]),
        "Item bank": Table(
            bank, [_column(n) if n in keys else Column(n, format="class") for n in bank.columns]
        ),
    }


def _has_letters(record: AnalysisRecord) -> bool:
    """Results that difkit 0.1.0 saved have none."""
    return "ets_label" in record.items.columns


def _column(name: str) -> Column:
    return Column(name, _HEADINGS.get(name, name.replace("_", " ").capitalize()))


def _counts_on_paper(record: AnalysisRecord) -> Table:
    counts = letter_counts(record.items)
    names = {tuple(getattr(part.name, key) for key in PART_KEYS): part.name.title for part in record.parts}
    titles = []
    for row in counts.iter_rows(named=True):
        title = names.get(tuple(map(row.get, PART_KEYS)))
        titles.append(
            ", ".join(filter(None, [title, "field test" if row.get("field_test") else ""])) or "scored"
        )
    part = pl.col("part")
    frame = counts.with_columns(part=pl.Series(titles)).with_columns(
        part=pl.when(part.is_first_distinct()).then(part).otherwise(pl.lit("")),
        comparison=COMPARISON,
    )
    leading = [Column("part", "Test")] if record.parts or "field_test" in counts.columns else []
    numbers = ["items", *LETTERS, *(["not_judged"] if counts["not_judged"].sum() else [])]
    notes = [_NOTE]
    if (record.items["n_categories"] > 2).any():
        notes.append("The doubled letters of items with several scores are counted as single ones.")
    if record.settings.verdict != "ets":
        notes.append("The rest of this report flags items by another rule, so its counts may differ.")
    if record.failures:
        notes.append(f"Not analysed: {in_words([failure.name.title for failure in record.failures], 20)}.")
    columns = [*leading, *map(_column, ["comparison", *numbers])]
    return Table(frame, columns, "Items in each ETS category of DIF", " ".join(notes))
