"""An analysis as a summary, a report, a table and figures. See `kinds.Reporter`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from difkit.analysis.record import AnalysisRecord
from difkit.errors import InputError, suggestion
from difkit.methods.classes import HIGHEST_OF
from difkit.report.analysis import figures, findings, tables, technical, write_up
from difkit.report.analysis.comparison import (
    SEVERITY_WORDS,
    Comparison,
    Row,
    comparisons,
    item_names,
    varies,
    worst_first,
)
from difkit.report.analysis.item_texts import read_item_texts
from difkit.report.declared import title
from difkit.report.model.document import (
    Block,
    Bullets,
    Card,
    Document,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Table,
    as_text,
    counted,
    in_words,
)
from difkit.report.model.figure import Figure
from difkit.report.screening import report as screening
from difkit.settings.base import flag
from difkit.settings.reporting import ReportSettings

MOST_CARDS = 200
_MOST_BULLETS = 8
_TEST_CURVES = "test-curves"


def main_table(record: AnalysisRecord) -> pl.DataFrame:
    return record.items


def figure(record: AnalysisRecord, name: str | None) -> Figure:
    """Return the overview, an item's curves, or "test-curves"."""
    views, items = comparisons(record), item_names(record)
    if name is not None and name in items:
        return figures.item_figure(views, name)
    if name in (None, "overview"):
        return figures.overview(views)
    if name != _TEST_CURVES:
        choices = [*items, "overview", _TEST_CURVES]
        raise InputError(f"There is no item '{name}' to plot. {suggestion(str(name), choices)}")
    if total := figures.total_figure(views):
        return total
    raise InputError(
        "There are no test curves, because no item is flagged. Plot the overview or an item instead."
    )


def summary(record: AnalysisRecord, all_items: bool) -> list[Block]:
    views = comparisons(record)
    blocks: list[Block] = [Paragraph(findings.headline(views), "lead")]
    listed = [view for view in views if all_items or view.flagged]
    for view in views:
        if not view.alone:
            blocks += [Heading(view.title), Paragraph(findings.headline([view]))]
        blocks += _prose(findings.directions(view))
        if view in listed:
            rows = sorted(view.items, key=worst_first) if all_items else view.flagged
            table = tables.verdicts(record, rows)
            blocks.append(table if view is listed[-1] else replace(table, note=""))
        blocks += _prose(findings.evidence(view), findings.unjudged(view), findings.chance(view))
        blocks += _prose(findings.score_effect(view))
    blocks += technical.method_findings(views, all_items)
    blocks += tables.further_sections(record, brief=True)
    blocks += [Heading("Who was compared"), Facts([*_compared(views), *_sample(record, views)])]
    if notes := list(findings.cautions(views)):
        blocks.append(Bullets(notes))
    if record.screening:
        blocks += [Heading("Screening"), *screening.summary(record.screening, all_items)]
    return blocks


def document(record: AnalysisRecord, settings: ReportSettings) -> Document:
    views = comparisons(record)
    texts = read_item_texts(settings.item_texts, item_names(record)) if settings.item_texts else {}
    blocks = [
        *_opening(views),
        *_cards(views, texts),
        *_total_score(views),
        Heading("All items"),
        tables.all_items(record, views),
        *tables.further_sections(record, brief=False),
        Heading("Who was compared"),
        tables.groups(record),
        Facts(list(_sample(record, views))),
        *([Heading("Screening"), *screening.sections(record.screening)] if record.screening else []),
        Heading("Methods"),
        Paragraph(write_up.methods_paragraph(record, views)),
        Paragraph("To repeat the analysis:"),
        Paragraph(write_up.command(record), "code"),
        Folded("References", [Paragraph(entry, "citation") for entry in write_up.references(record)]),
        Heading("Technical detail"),
        Folded("Glossary", [Facts(write_up.glossary(record))]),
        *technical.paper_comparisons(record),
        *technical.method_results(record),
        Folded("Settings", [Facts(list(_settings(record)))]),
    ]
    about = [
        in_words(record.source, 3),
        counted(record.n_examinees, "examinee"),
        counted(record.items["item"].n_unique(), "item"),
        views[0].title if len(views) == 1 else counted(len(views), "comparison"),
    ]
    return Document("Item fairness report", blocks, " · ".join(filter(None, about)))


def _prose(*parts: Iterator[str]) -> list[Block]:
    text = " ".join(sentence for part in parts for sentence in part)
    return [Paragraph(text)] if text else []


def _compared(views: Sequence[Comparison]) -> Iterator[tuple[str, str]]:
    for view in views:
        about = view.about
        focal, reference = (f"{about[s]} ({s}, {about[f'n_{s}']:,})" for s in ("focal", "reference"))
        yield "Compared", f"{about['group']}: {focal} with {reference}."
        if scores := findings.scores(view):
            yield "Scores", scores
        if about["blank_rate_focal"] or about["blank_rate_reference"]:
            yield "Blanks", findings.blanks(view)
    # Both ends are shown, because that is where a column that is no item usually stands.
    names = item_names(views[0].record)
    yield "Items", ", ".join(names if len(names) < 8 else [*names[:3], "...", *names[-3:]]) + "."


def _sample(record: AnalysisRecord, views: Sequence[Comparison]) -> Iterator[tuple[str, str]]:
    yield from findings.left_out(record)
    anchors = [findings.matching(view) for view in views]
    if len(set(anchors)) > 1:
        for view, anchor in zip(views, anchors, strict=True):
            yield "Matched on", f"({view.title}) {anchor}"
    else:
        yield "Matched on", anchors[0]
    if record.survey:
        yield "Survey design", record.survey


def _opening(views: Sequence[Comparison]) -> Iterator[Block]:
    yield Paragraph(findings.headline(views), "lead")
    leanings = [sentence for view in views for sentence in findings.directions(view)]
    if len(views) > 1 and len(leanings) > _MOST_BULLETS:
        leanings = list(findings.directions_by_item(views))
    if len(leanings) > _MOST_BULLETS:
        leanings[_MOST_BULLETS - 1 :] = ["The rest are under Items to review."]
    if leanings:
        yield Bullets(leanings) if len(leanings) > 1 else Paragraph(leanings[0])
    if len(views) == 1:
        yield from _prose(*(say(views[0]) for say in (findings.evidence, findings.unjudged, findings.chance)))
    else:
        yield from (Paragraph(f"{view.title}. {s}") for view in views for s in findings.unjudged(view))
    yield Paragraph(
        "DIF, or differential item functioning, means that people of equal ability do differently on an "
        "item, depending on their group.",
        "note",
    )
    yield _tiles(views[0]) if len(views) == 1 else _tally(views)
    yield figures.overview(views)
    yield from (Paragraph(note, "warning") for note in findings.cautions(views))


def _outcomes(view: Comparison) -> dict[str, int]:
    classes = Counter(row["severity"] for row in view.items)
    evidence = Counter(row["evidence"] for row in view.items)
    return {
        "Large DIF (C)": classes["C"],
        "Moderate DIF (B)": classes["B"],
        "Cleared (A)": evidence["ruled_out"],
        "Too few data to tell (A)": evidence["inconclusive"],
        "Not judged": classes[None],
    }


def _tiles(view: Comparison) -> Facts:
    shown = [(name, f"{n:,}") for place, (name, n) in enumerate(_outcomes(view).items()) if n or place < 4]
    return Facts(shown, tiles=True)


def _tally(views: Sequence[Comparison]) -> Table:
    frame = pl.DataFrame([{"Comparison": view.title, **_outcomes(view)} for view in views])
    shown = [column for place, column in enumerate(frame) if place <= 4 or column.sum()]
    return Table(pl.DataFrame(shown), caption="Items in each comparison")


def _cards(views: Sequence[Comparison], texts: Mapping[str, str]) -> Iterator[Block]:
    flagged = [flag for flags in findings.flags_by_item(views).values() for flag in flags]
    if not flagged:
        return
    yield Heading("Items to review")
    yield Paragraph(
        "A flag is a reason to read the item, not proof of bias. Ask whether something in it, other than "
        "what the test is meant to measure, could help one group. In each plot the marks are what the "
        "groups really did, larger where there are more people, and the lines are the fitted trend. On a "
        "fair item the lines coincide."
    )
    if len(flagged) > MOST_CARDS:
        yield Paragraph(
            f"These are the first {MOST_CARDS} flags. The table of all items has the rest.", "warning"
        )
    for view, row in flagged[:MOST_CARDS]:
        yield _card(view, row, texts.get(row["item"], ""))


def _card(view: Comparison, row: Row, wording: str) -> Card:
    interval = f"95% interval {findings.span(row['effect_low'], row['effect_high'])}"
    by_class = defaultdict(list)
    for rule in HIGHEST_OF:
        by_class[row[rule] or "no class"].append(title(rule))
    classes = (f"{grade} by {in_words(rules)}" for grade, rules in by_class.items())
    facts = [
        ("Kind of DIF", findings.KIND_WORDS.get(row["dif_type"], "unclear")),
        ("Effect", f"{as_text(row['effect'], '+.2f')} ({interval})"),
        ("Published rules", "; ".join(classes)),
    ]
    if varies(row):
        facts.insert(2, ("Change with ability", f"{as_text(row['crossing_effect'], '+.2f')} for each SD"))
    sentences = findings.item_sentences(view, row)
    blocks: list[Block] = [Paragraph(wording, "quote")] if wording else []
    blocks += [Paragraph(next(sentences), "lead"), *map(Paragraph, sentences), Facts(facts)]
    blocks.append(Figure([figures.item_plot(view, row)]))
    if steps := tables.steps(view, row):
        blocks.append(Folded("Each step of the scale", [steps]))
    grade = row["severity"]
    return Card(view.titled(row["item"]), blocks, f"{grade} · {SEVERITY_WORDS[grade]}", grade)


def _total_score(views: Sequence[Comparison]) -> Iterator[Block]:
    sentences = [block for view in views for block in _prose(findings.score_effect(view))]
    if sentences:
        yield Heading("What it does to scores")
        yield from sentences
        if any(view.flagged for view in views):
            yield Paragraph(
                "Items are flagged partly because chance made their effects look larger, so the estimate "
                "tends to be too large. The interval allows for that.",
                "note",
            )
        if total := figures.total_figure(views):
            yield total


def _settings(record: AnalysisRecord) -> Iterator[tuple[str, str]]:
    for name, value in record.settings.model_dump().items():
        if value is not None and value is not False and value != ():
            yield flag(name), "yes" if value is True else write_up.typed(value)
