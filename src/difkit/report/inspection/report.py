"""An inspection, for the terminal and Jupyter."""

from collections.abc import Callable, Iterator
from itertools import groupby

import polars as pl

from difkit.data.inspection.columns import in_brief
from difkit.data.inspection.record import InspectedColumn, InspectedDoubt, InspectionRecord
from difkit.errors import respelled
from difkit.report.model.document import Block, Bullets, Column, Heading, Paragraph, Table, counted, in_words
from difkit.settings.base import flag
from difkit.settings.reading import ReadSettings
from difkit.settings.spelling import remedy_options

_ROLES = {
    "excluded": "left out",
    "aside": "left out",
    "unkeyed": "not in the key",
    "words": "words, left out",
    "identifier": "identifier or text",
    "match": "outside score",
    "replicate": "replicate weights",
}
_MOST_VALUES = 10
# A longer run of columns that are alike takes one line.
_LONGEST_RUN = 3


def summary(record: InspectionRecord, all_columns: bool, in_python: bool) -> list[Block]:
    """Return the finding, the columns, and each doubt with its remedies, as options or as keywords."""
    size = f"{counted(record.n_rows, 'row')} and {counted(len(record.columns), 'column')}"
    items = counted(len(record.items), "item")
    lead = f"{in_words(record.sources) or 'The data'}: {size}, with {items}. {_outlook(record.doubts)}"
    blocks: list[Block] = [Paragraph(lead, "lead"), _columns(record, all_columns)]
    spell = "`{}`".format if in_python else flag
    groups = [column for column in record.columns if column.could_be_group]
    if groups and not any(column.role == "group" for column in record.columns):
        blocks.append(
            Paragraph(f"Could be the group, with {spell('group')}: {in_words([c.name for c in groups])}.")
        )
    if record.notes:
        blocks.append(Bullets(record.notes))
    for number, doubt in enumerate(record.doubts, 1):
        blocks += [Heading(f"Doubt {number}" + ("" if doubt.stops else ", which stops nothing"))]
        blocks += _doubt(doubt, record.given, spell, in_python)
    return blocks


def _outlook(doubts: tuple[InspectedDoubt, ...]) -> str:
    stopping = sum(doubt.stops for doubt in doubts)
    if not doubts:
        return "difkit has no doubt about them."
    if len(doubts) == 1:
        return f"difkit has 1 doubt, which would {'' if stopping else 'not '}stop an analysis."
    return f"difkit has {len(doubts)} doubts, of which {stopping or 'none'} would stop an analysis."


def _columns(record: InspectionRecord, all_columns: bool) -> Table:
    doubts: dict[str, list[str]] = {}
    for number, doubt in enumerate(record.doubts, 1):
        for name in doubt.columns:
            doubts.setdefault(name, []).append(str(number))

    def said(column: InspectedColumn) -> tuple[str, str, str, float]:
        role = _ROLES.get(column.role, column.role)
        numbers = ", ".join(doubts.get(column.name, ()))
        return role, in_brief(column, _MOST_VALUES), numbers, round(column.blank_share, 1)

    rows = []
    for (role, values, numbers, _), alike in groupby(record.columns, said):
        run = list(alike)
        for part in [run] if len(run) > _LONGEST_RUN and not all_columns else [[column] for column in run]:
            name = part[0].name + (f" to {part[-1].name} ({len(part):,})" if len(part) > 1 else "")
            rows.append((name, role, values, sum(column.blank_share for column in part) / len(part), numbers))
    frame = pl.DataFrame(rows, ["name", "role", "values", "blank", "doubt"], orient="row")
    shown = [
        Column("name", "Column"),
        Column("role", "Role"),
        Column("values", "Values"),
        Column("blank", "Blank", ".1%"),
    ]
    return Table(frame, shown + ([Column("doubt", "Doubt")] if doubts else []))


def _doubt(
    doubt: InspectedDoubt, given: tuple[str, ...], spell: Callable[[str], str], in_python: bool
) -> Iterator[Block]:
    yield Paragraph(respelled(doubt.text, spell))
    for remedy in doubt.remedies:
        replaced = [spell(name) for name in remedy.settings if name in given]
        yield Paragraph(remedy.label + (f", in place of your {in_words(replaced)}:" if replaced else ":"))
        if typed := remedy.as_keywords() if in_python else " ".join(remedy_options(remedy, ReadSettings)):
            yield Paragraph(typed, "code")
