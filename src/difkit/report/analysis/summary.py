"""An analysis in a few lines: for the terminal, Jupyter and Excel's first sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis import (
    cautions,
    distractors,
    findings,
    sample,
    tables,
    technical,
    totals,
    verdicts,
)
from difkit.report.analysis.comparison import Comparison, comparisons, item_names, worst_first
from difkit.report.analysis.decisions import Decided
from difkit.report.analysis.items import Item, flagged_items, items_of
from difkit.report.analysis.sections import SECTIONS, each_part, each_section, prose, screened, standing
from difkit.report.model.document import Block, Bullets, Folded, Heading, Paragraph, in_words

# The rows of a summary's tables, unless all are asked for.
_MOST_FLAGS, _MOST_ITEMS, _MOST_COMPARISONS = 12, 10, 12


def summary(record: AnalysisRecord, all_items: bool) -> list[Block]:
    views = comparisons(record)
    items = items_of(views)
    decided = Decided(record, items)
    blocks: list[Block] = [Paragraph(findings.headline(views, items), "lead")]
    blocks += cautions.for_analyst(list(cautions.doubts(views)), of_recipe="test" in record.items.columns)
    if len(views) == 1:
        blocks += prose(findings.directions(views[0]))
    blocks += _listed(items, decided if record.decisions else None, all_items)
    blocks += standing(views, decided)
    blocks += distractors.in_brief(views)
    blocks += totals.in_brief(views) if len(views) == 1 or all_items else []
    if len(views) > 1:
        blocks += _tally(views, all_items)
    if decided.on:
        blocks.append(Folded("Decisions", [decided.table(decided.on)], screen_only=not all_items))
    if all_items or len(views) <= 3:
        blocks += each_part(views, lambda part: technical.method_findings(part, all_items, terminal=True))
        blocks += each_section(views, [tables.omnibus], brief=True)
    blocks += each_section(views, SECTIONS, brief=True)
    blocks += [Heading("Who was compared"), sample.in_brief(views, item_names(record), all_items)]
    if notes := list(cautions.notes(views)):
        blocks.append(Bullets(notes))
    return [*blocks, *each_section(views, [partial(screened, all_items=all_items)], brief=True)]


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
