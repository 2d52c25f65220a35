"""An analysis as a summary, a report, a table and figures. See `kinds.Reporter`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from difkit.analysis.record import AnalysisRecord
from difkit.cautions import Caution
from difkit.errors import InputError, suggestion
from difkit.report.analysis import (
    adjusted,
    cards,
    cautions,
    curves,
    findings,
    manual,
    overview,
    people,
    reviewers,
    sample,
    tables,
    technical,
    totals,
    verdicts,
    write_up,
)
from difkit.report.analysis.comparison import Comparison, comparisons, item_names, one_contrast
from difkit.report.analysis.decisions import Decided, read_decisions
from difkit.report.analysis.item_texts import read_item_texts
from difkit.report.analysis.items import Item, flagged_items, items_of
from difkit.report.analysis.phrases import without_options
from difkit.report.analysis.sections import SECTIONS, each_part, each_section, screened, standing
from difkit.report.analysis.summary import summary as summary
from difkit.report.model.document import (
    Block,
    Bullets,
    Document,
    Folded,
    Heading,
    Later,
    Paragraph,
    Technical,
    counted,
    in_words,
)
from difkit.report.model.figure import Figure
from difkit.settings.reporting import ReportSettings

_TEST_CURVES = "test-curves"
_MOST_IN_GRID = 40
# The technical copy lists every verdict on paper for up to this many.
_MOST_PRINTED_COMPARISONS = 12


def main_table(record: AnalysisRecord) -> pl.DataFrame:
    return record.items


def annotations(record: AnalysisRecord, settings: ReportSettings) -> dict[str, object]:
    """Return the record's fields that a report's settings change."""
    fields: dict[str, object] = {}
    if settings.item_texts:
        fields["texts"] = record.texts | read_item_texts(settings.item_texts, item_names(record))
    if settings.decisions:
        fields["decisions"] = read_decisions(settings.decisions, record)
    if settings.wording:
        fields["settings"] = record.settings.model_copy(update={"wording": settings.wording})
    return fields


def figure(record: AnalysisRecord, name: str | None) -> Figure:
    """Return the overview, an item's curves, "test-curves" or "people"."""
    found = _figure(record, name)
    if missing := [failure.name.title for failure in record.failures]:
        return replace(found, title=f"{found.title} (not analysed: {in_words(missing, 4)})")
    return found


def _figure(record: AnalysisRecord, name: str | None) -> Figure:
    views, items = comparisons(record), item_names(record)
    if name is not None and name in items:
        return curves.item_figure(views, name)
    if name in (None, "overview"):
        return overview.figure(views)
    changes = people.figure(views)
    if name == "people" and changes:
        return changes
    if name != _TEST_CURVES:
        choices = [*items, "overview", _TEST_CURVES, *(["people"] if changes else [])]
        raise InputError(f"There is no item '{name}' to plot. {suggestion(str(name), choices)}")
    if total := curves.total_figure(views):
        return total
    raise InputError(
        "There are no test curves, because no item is flagged. Plot the overview or an item instead."
    )


def document(record: AnalysisRecord, settings: ReportSettings) -> Document:
    views = comparisons(record)
    items = items_of(views)
    decided, doubts = Decided(record, items), list(cautions.doubts(views))
    notes = list(filter(None, map(without_options, cautions.notes(views))))
    blocks: list[Block] = [
        Paragraph(findings.headline(views, items), "lead"),
        *cautions.for_committee(doubts),
        *_first_screen(views, items, decided),
        *totals.section(views),
        *([Heading("Every item at a glance"), overview.figure(views)] if len(views) == 1 else ()),
        *cards.section(items, decided),
        *decided.section(),
        *_all_items(views, items, decided),
        *adjusted.section(views),
        *reviewers.section(views),
        *manual.section(record),
        *each_part(views, lambda part: technical.method_findings(part) if len(part) <= 3 else ()),
        *each_section(views, SECTIONS, brief=False),
        Heading("Who was compared"),
        *sample.section(views),
        *([Bullets(notes)] if notes else []),
        *write_up.section(views),
        Technical(Later(partial(_technical, views, doubts))),
    ]
    return Document(views[0].say("title"), blocks, _subtitle(views, items), settings.technical)


def _subtitle(views: Sequence[Comparison], items: Sequence[Item]) -> str:
    record, contrasts = views[0].whole, {view.contrast for view in views}
    about = [
        in_words(record.source, 3),
        counted(record.n_examinees, views[0].say("person")),
        counted(len(items), "item"),
        contrasts.pop() if len(contrasts) == 1 else counted(len(contrasts), "comparison"),
    ]
    return " · ".join(filter(None, about))


def _first_screen(views: Sequence[Comparison], items: Sequence[Item], decided: Decided) -> Iterator[Block]:
    if flagged := flagged_items(items):
        if one_contrast(views):
            yield verdicts.flags(flagged, decided)
        else:
            yield from verdicts.grids(flagged[:_MOST_IN_GRID], decided)
            if len(flagged) > _MOST_IN_GRID:
                yield Paragraph(
                    f"These are the first {_MOST_IN_GRID} of {len(flagged):,} flagged items. The cards have the rest.",
                    "note",
                )
    yield from standing(views, decided)
    if len(views) > 1:
        yield verdicts.by_comparison(views)
    yield Paragraph(
        f"DIF, or differential item functioning, means that {views[0].say('dif')}, depending on their group.",
        "note",
    )


def _all_items(views: Sequence[Comparison], items: Sequence[Item], decided: Decided) -> Iterator[Block]:
    def listing() -> list[Block]:
        return [verdicts.listing([(item, finding) for item in items for finding in item.findings])]

    if len(views) == 1:
        yield Technical([Heading("All items"), *listing()])
        return
    plots = Folded(
        "Every item's effect and interval", Later(lambda: [overview.figure(views)]), screen_only=True
    )
    if one_contrast(views):
        yield Technical([Heading("All items"), *listing(), plots])
    else:
        numbers = Folded(
            "Every verdict, with its numbers",
            Later(listing),
            screen_only=len(views) > _MOST_PRINTED_COMPARISONS,
        )
        yield Technical([Heading("All items"), *verdicts.grids(items, decided, whole=True), plots, numbers])


def _technical(views: Sequence[Comparison], doubts: Sequence[Caution]) -> Iterator[Block]:
    yield from each_section(views, [tables.omnibus, screened], brief=False)
    yield Heading("Technical detail")
    remarks = cautions.for_analyst(doubts, of_recipe="test" in views[0].whole.items.columns)
    yield from write_up.for_analyst(views, [*remarks, Bullets(list(cautions.notes(views)))])
    yield from technical.detail(views)
