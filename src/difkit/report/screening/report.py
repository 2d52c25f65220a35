"""The screening as a summary, as a report of its own, and as sections of an analysis's report."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from difkit.errors import InputError, suggestion
from difkit.report.analysis.cautions import for_analyst
from difkit.report.analysis.write_up import command
from difkit.report.model.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Folded,
    Heading,
    Paragraph,
    as_text,
    counted,
    in_words,
)
from difkit.report.model.figure import Figure
from difkit.report.screening import figures, tables, words
from difkit.screening.record import ScreeningRecord
from difkit.settings.reporting import ReportSettings

# Items listed in the terminal without --all, and option plots in a report.
FEW_ITEMS, FEW_PLOTS = 10, 4


def summary(record: ScreeningRecord, all_items: bool) -> list[Block]:
    """Return the finding, with the items that need a look or with all of them."""
    blocks: list[Block] = [
        Paragraph(words.finding(record), "lead"),
        *for_analyst(record.cautions),
        Paragraph(_extent(record)),
    ]
    blocks += [Heading("Items"), Bullets(list(words.about_items(record)))]
    weakest = record.items.sort("correlation", nulls_last=True, maintain_order=True)
    if all_items or record.items.height <= FEW_ITEMS:
        blocks.append(tables.items(record, record.items))
    elif (weak := weakest.filter(pl.col("correlation") < words.WEAK).head(FEW_ITEMS)).height:
        blocks.append(replace(tables.items(record, weak), note="The weakest items. --all lists every item."))
    if record.options is not None:
        shown = record.items if all_items else weakest.filter("suspect_key").head(FEW_PLOTS)
        if shown.height:
            blocks.append(tables.options(record.options, shown))
    if all_items and record.items_by_group.height:
        blocks.append(tables.items_by_group(record))
    blocks += [Heading("Reliability"), Paragraph(words.about_reliability(record))]
    if record.settings.group:
        blocks += [Heading("Impact"), *_impact(record, with_tables=all_items or record.impact.height < 9)]
    blocks += [Heading("Dimensionality"), *_dimensionality(record)]
    if words.has_clusters(record.detect):
        blocks.append(tables.clusters(record.detect, None if all_items else FEW_ITEMS))
    if notes := [*_reading_notes(record), *record.treatment]:
        blocks += [Heading("Notes"), Bullets(notes)]
    return blocks


def sections(record: ScreeningRecord) -> list[Block]:
    """Return the screening's parts under headings of level 2, for another report to embed."""
    blocks: list[Block] = [Heading("Items", 2), *_items(record)]
    blocks += [Heading("Reliability", 2), Paragraph(words.about_reliability(record))]
    if record.reliability.height > 1 and record.alpha is not None:
        blocks.append(tables.reliability(record))
    if record.settings.group:
        blocks += [Heading("Impact", 2), *_impact(record, with_tables=True)]
    blocks += [Heading("Dimensionality", 2), *_dimensionality(record), *_dimensionality_detail(record)]
    if record.treatment:
        blocks += [Heading("How the data were treated", 2), Bullets(record.treatment)]
    return blocks


def document(record: ScreeningRecord, settings: ReportSettings) -> Document:
    """Return the whole report."""
    tiles = [
        ("Cronbach's alpha", as_text(record.alpha, ".2f")),
        ("DETECT, cross-validated", as_text(record.detect.value, ".2f")),
        ("DIMTEST p", as_text(record.dimtest.p, "p")),
        ("Items to check for scoring", as_text(record.items["suspect_key"].sum())),
    ]
    blocks: list[Block] = [
        Paragraph(words.finding(record), "lead"),
        *for_analyst(record.cautions),
        Facts(tiles, tiles=True),
    ]
    blocks += [Heading(block.text) if isinstance(block, Heading) else block for block in sections(record)]
    blocks.append(Heading("About this report"))
    if notes := _reading_notes(record):
        blocks.append(Bullets(notes))
    blocks += [Paragraph("To repeat the screening:"), Paragraph(command(record, "screen"), "code")]
    blocks.append(Folded("Glossary", [Facts(GLOSSARY)]))
    subtitle = " · ".join(filter(None, [in_words(record.source, 3), _extent(record).rstrip(".")]))
    return Document("Screening of the test", blocks, subtitle)


def main_table(record: ScreeningRecord) -> pl.DataFrame:
    return record.items


def figure(record: ScreeningRecord, name: str | None) -> Figure:
    """Return the item map, DETECT's "clusters", or the plot of the named item."""
    items = record.items["item"].to_list()
    if name is not None and name in items:
        return figures.item_figure(record, name)
    if name in (None, "items"):
        return figures.item_map(record)
    if name != "clusters":
        raise InputError(f"There is no plot '{name}'. {suggestion(str(name), ['items', 'clusters', *items])}")
    if record.detect.exploratory is None:
        raise InputError(f"There are no clusters to plot. {words.about_detect(record)}")
    return figures.cluster_map(record)


def _items(record: ScreeningRecord) -> Iterator[Block]:
    yield Bullets(list(words.about_items(record)))
    if record.items["correlation"].count():
        yield figures.item_map(record)
    if record.options is not None:
        suspects = record.items.filter("suspect_key").sort("correlation")["item"].head(FEW_PLOTS)
        yield from (figures.option_bars(record.options, item) for item in suspects)
    yield Folded("Every item", [tables.items(record, record.items)])
    if record.items_by_group.height:
        yield Folded("Every item, by group", [tables.items_by_group(record)], screen_only=True)
    if record.options is not None:
        options = tables.options(record.options, record.items)
        yield Folded("Options chosen by low and high scorers", [options], screen_only=True)


def _impact(record: ScreeningRecord, with_tables: bool) -> Iterator[Block]:
    yield Paragraph(words.about_impact(record))
    if with_tables and record.impact.height:
        yield from tables.impact(record)


def _dimensionality(record: ScreeningRecord) -> Iterator[Block]:
    if record.detect.reason and record.detect.reason == record.dimtest.reason:
        yield Paragraph(f"Neither DIMTEST nor DETECT was run. {record.detect.reason}")
        return
    yield Paragraph(words.about_detect(record))
    yield Paragraph(words.about_dimtest(record.dimtest))
    if record.dimtest.warning:
        yield Paragraph(record.dimtest.warning, "warning")


def _dimensionality_detail(record: ScreeningRecord) -> Iterator[Block]:
    detail: list[Block] = []
    if record.detect.exploratory:
        yield figures.cluster_map(record)
        clusters = tables.clusters(record.detect, None)
        detail.append(tables.detect(record.detect))
        if words.has_clusters(record.detect):
            yield clusters
        else:
            detail.append(clusters)
    if record.dimtest.p is not None:
        detail.append(tables.dimtest(record.dimtest))
    if detail:
        yield Folded("DETECT and DIMTEST in detail", detail)


def _extent(record: ScreeningRecord) -> str:
    return f"{counted(record.n_examinees, 'examinee')} and {counted(record.items.height, 'item')}."


def _reading_notes(record: ScreeningRecord) -> list[str]:
    notes = [f"Left out {counted(n, 'examinee')}: {reason}." for reason, n in record.left_out if n]
    if record.lowest_code and record.settings.form:
        notes.append(
            f"In totals, answers are counted from 0, which stands for the file's {record.lowest_code}."
        )
    return [*notes, *record.notes]


GLOSSARY = (
    ("Correlation", "How closely an item goes with the sum of the other items. Good items have 0.2 or more."),
    ("Alpha", "The share of the variance in total scores that is not measurement error (Cronbach, 1951)."),
    ("SEM", "The standard error of measurement: how far a total typically lies from the true score."),
    ("Impact", "A difference between groups in overall score. By itself it is no sign of unfair items."),
    ("Cohen's d", "The difference between two groups' means, in standard deviations."),
    ("DIMTEST", "A test of whether one ability explains the answers (Stout, 1987)."),
    (
        "DETECT",
        "How far the answers are from measuring one ability (Zhang & Stout, 1999). Under 0.2 is essentially"
        " one; 0.2 to 0.4 is a weak departure, 0.4 to 1 moderate, and above 1 strong.",
    ),
)
