"""An analysis as a summary, a report, a table and figures. See `kinds.Reporter`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
    distractors,
    figures,
    findings,
    manual,
    people,
    reviewers,
    sample,
    tables,
    technical,
    totals,
    verdicts,
    write_up,
)
from difkit.report.analysis.comparison import (
    Comparison,
    Item,
    by_part,
    comparisons,
    flagged_items,
    item_names,
    items_of,
    one_contrast,
    worst_first,
)
from difkit.report.analysis.decisions import Decided, read_decisions
from difkit.report.analysis.item_texts import read_item_texts
from difkit.report.analysis.phrases import without_options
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
from difkit.report.screening import report as screening
from difkit.settings.reporting import ReportSettings

# Further sections. Each is given one part's record and whether to be brief, and starts with its Heading.
SECTIONS: tuple[Callable[[AnalysisRecord, bool], Iterable[Block]], ...] = (
    people.section,
    tables.bundles,
    tables.cutoffs,
)

_TEST_CURVES = "test-curves"
# The rows of a summary's tables, unless all are asked for.
_MOST_FLAGS, _MOST_ITEMS, _MOST_COMPARISONS = 12, 10, 12
_MOST_IN_GRID = 40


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
        return figures.item_figure(views, name)
    if name in (None, "overview"):
        return figures.overview(views)
    changes = people.figure(views)
    if name == "people" and changes:
        return changes
    if name != _TEST_CURVES:
        choices = [*items, "overview", _TEST_CURVES, *(["people"] if changes else [])]
        raise InputError(f"There is no item '{name}' to plot. {suggestion(str(name), choices)}")
    if total := figures.total_figure(views):
        return total
    raise InputError(
        "There are no test curves, because no item is flagged. Plot the overview or an item instead."
    )


def summary(record: AnalysisRecord, all_items: bool) -> list[Block]:
    views = comparisons(record)
    items = items_of(views)
    decided = Decided(record, items)
    blocks: list[Block] = [Paragraph(findings.headline(views, items), "lead")]
    blocks += cautions.for_analyst(list(cautions.doubts(views)), of_recipe="test" in record.items.columns)
    if len(views) == 1:
        blocks += _prose(findings.directions(views[0]))
    blocks += _listed(items, decided if record.decisions else None, all_items)
    blocks += _standing(views, decided)
    blocks += distractors.in_brief(views)
    blocks += totals.in_brief(views) if len(views) == 1 or all_items else []
    if len(views) > 1:
        blocks += _tally(views, all_items)
    if decided.on:
        blocks.append(Folded("Decisions", [decided.table(decided.on)], screen_only=not all_items))
    if all_items or len(views) <= 3:
        blocks += _each_part(views, lambda part: technical.method_findings(part, all_items, terminal=True))
        blocks += _sections(views, [tables.omnibus], brief=True)
    blocks += _sections(views, SECTIONS, brief=True)
    blocks += [Heading("Who was compared"), sample.in_brief(views, item_names(record), all_items)]
    if notes := list(cautions.notes(views)):
        blocks.append(Bullets(notes))
    return [*blocks, *_sections(views, [partial(_screening, all_items=all_items)], brief=True)]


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
        *([Heading("Every item at a glance"), figures.overview(views)] if len(views) == 1 else ()),
        *cards.section(items, decided),
        *decided.section(),
        *_all_items(views, items, decided),
        *adjusted.section(views),
        *reviewers.section(views),
        *manual.section(record),
        *_each_part(views, lambda part: technical.method_findings(part) if len(part) <= 3 else ()),
        *_sections(views, SECTIONS, brief=False),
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


def _prose(*parts: Iterable[str]) -> list[Block]:
    text = " ".join(sentence for part in parts for sentence in part)
    return [Paragraph(text)] if text else []


def _standing(views: Sequence[Comparison], decided: Decided) -> list[Block]:
    """Return how far the flags can be believed, what is known of the other items, and what was reviewed."""
    evidence = findings.evidence(views[0]) if len(views) == 1 else ()
    standing = _prose(findings.rule(views), findings.belief(views), evidence, findings.unjudged(views))
    return standing + _prose(decided.sentences())


def _listed(items: Sequence[Item], decided: Decided | None, all_items: bool) -> Iterator[Block]:
    """Yield a summary's table of items."""
    flagged = flagged_items(items)
    if all_items:
        found = [(item, finding) for item in items for finding in item.findings]
        yield verdicts.listing(sorted(found, key=lambda pair: worst_first(pair[1][1])), brief=True)
    elif flagged and (
        len(flagged[0].findings) == 1 or sum(len(item.flags) for item in flagged) <= _MOST_FLAGS
    ):
        yield verdicts.flags(flagged, decided, terminal=True)
    elif flagged:
        rest = f"The first {_MOST_ITEMS} of {len(flagged):,} flagged items. --all lists every verdict."
        yield replace(
            verdicts.by_item(flagged[:_MOST_ITEMS], decided), note=rest if flagged[_MOST_ITEMS:] else ""
        )


def _tally(views: Sequence[Comparison], all_items: bool) -> Iterator[Block]:
    references = {view.about["group"]: view.reference for view in views}
    named = [
        name if group in name or len(references) == 1 else f"{name} ({group})"
        for group, name in references.items()
    ]
    shown, note = views, f"Compared with {in_words(named)}."
    if len({(view.about["group"], view.reference) for view in views}) > len(references):
        note = "Each is compared with its part's reference group, which --all names."
    if len(views) > _MOST_COMPARISONS and not all_items:
        shown = sorted(views, key=lambda view: -len(view.flagged))[:_MOST_COMPARISONS]
        note += f" These {len(shown)} of the {len(views):,} comparisons have the most flags."
    yield replace(verdicts.by_comparison(shown, terminal=True), note=note)
    if not all_items and any(view.record.settings.cut_score is not None for view in shown):
        yield from totals.in_brief(shown)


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
    yield from _standing(views, decided)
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
        "Every item's effect and interval", Later(lambda: [figures.overview(views)]), screen_only=True
    )
    if one_contrast(views):
        yield Technical([Heading("All items"), *listing(), plots])
    else:
        numbers = Folded(
            "Every verdict, with its numbers", Later(listing), screen_only=len(views) > _MOST_COMPARISONS
        )
        yield Technical([Heading("All items"), *verdicts.grids(items, decided, whole=True), plots, numbers])


def _technical(views: Sequence[Comparison], doubts: Sequence[Caution]) -> Iterator[Block]:
    yield from _sections(views, [tables.omnibus, _screening], brief=False)
    yield Heading("Technical detail")
    remarks = cautions.for_analyst(doubts, of_recipe="test" in views[0].whole.items.columns)
    yield from write_up.for_analyst(views, [*remarks, Bullets(list(cautions.notes(views)))])
    yield from technical.detail(views)


def _screening(record: AnalysisRecord, brief: bool, all_items: bool = False) -> Iterator[Block]:
    if record.screening is None:
        return
    yield Heading("Screening")
    for block in (
        screening.summary(record.screening, all_items) if brief else screening.sections(record.screening)
    ):
        if isinstance(block, Bullets) and not brief:
            block = Bullets([without_options(line.replace(" (see --reverse)", "")) for line in block.lines])
        yield block


def _sections(
    views: Sequence[Comparison],
    sections: Iterable[Callable[[AnalysisRecord, bool], Iterable[Block]]],
    brief: bool,
) -> Iterator[Block]:
    for section in sections:
        yield from _each_part(views, lambda part: section(part[0].record, brief))  # noqa: B023


def _each_part(
    views: Sequence[Comparison], section: Callable[[list[Comparison]], Iterable[Block]]
) -> Iterator[Block]:
    """Yield a section's heading once, and under it what it says of each part."""
    headed = False
    for part in by_part(views):
        if blocks := list(section(part)):
            yield from [] if headed else blocks[:1]
            yield from [Heading(part[0].part_name.title, 2)] if part[0].part_name.title else []
            yield from blocks[1:]
            headed = True
