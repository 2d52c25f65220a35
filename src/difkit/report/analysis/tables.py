"""The tables of an analysis that a committee reads: the items, the groups, and what the options add."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from difkit.analysis.followups.agreement import KEYS
from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis.comparison import (
    SIDES,
    Comparison,
    Row,
    comparison_titles,
    group_names,
    is_ordered,
)
from difkit.report.analysis.findings import short_finding
from difkit.report.declared import shown, title
from difkit.report.model.document import Block, Column, Heading, Paragraph, Table, in_words, p_in_words

ITEM = Column("item", "Item")
_FINDINGS_NOTE = (
    "A is negligible, B moderate and C large. Cleared: moderate DIF is ruled out. Cannot tell: the data "
    "are too thin for that."
)


def keyed(record: AnalysisRecord, table: Table) -> Table:
    """Return the table with a second column that names the comparison, if there are several."""
    if record.comparisons.height == 1:
        return table
    titles = list(map(comparison_titles(record).get, table.frame.select(KEYS).iter_rows()))
    frame = table.frame.with_columns(comparison=pl.Series(titles, dtype=pl.String))
    first, *rest = table.columns
    return replace(table, frame=frame, columns=[first, Column("comparison", "Comparison"), *rest])


def verdicts(record: AnalysisRecord, rows: Sequence[Row]) -> Table:
    """Return these items' verdicts."""
    ordered, names = "ordered" in record.procedure.steps, group_names(record)
    frame = pl.DataFrame(rows, record.items.schema).with_columns(
        favors=pl.Series([_favoured(row, names) for row in rows], dtype=pl.String),
        finding=pl.Series([short_finding(row) for row in rows], dtype=pl.String),
        gap=pl.col("difference") * (1 if ordered else 100),
    )
    columns = [
        ITEM,
        Column("severity", "Class", "class"),
        Column("finding", "Finding"),
        Column("favors", "Favours"),
        Column("gap", "Gap", "+.2f" if ordered else "+.1f"),
        Column("effect", "Effect", "+.2f"),
        Column("effect_low", "95% low", "+.2f"),
        Column("effect_high", "95% high", "+.2f"),
    ]
    unit = "points of the item's scale" if ordered else "percentage points"
    references = {names[pair] for pair in record.comparisons.select("group", "reference").iter_rows()}
    reference = references.pop() if len(references) == 1 else "reference"
    note = (
        f"Gap: {unit} at equal ability. Effect: log odds ratio, with its interval. Both are positive where "
        f"the item favours the {reference} group."
    )
    return Table(frame, columns, note=note)


def _favoured(row: Row, names: dict[tuple[str, str], str]) -> str | None:
    if row["favors"] is not None:
        return names[row["group"], row["favors"]]
    return "(varies)" if row["dif_type"] == "nonuniform" else None


def all_items(record: AnalysisRecord, views: Sequence[Comparison]) -> Table:
    table = verdicts(record, [row for view in views for row in view.items])
    columns = [*table.columns, Column("mh_delta", "MH delta", "+.2f")]
    if record.cutoffs is not None:
        columns.append(shown("calibrated_p"))
    note = f"{_FINDINGS_NOTE} {table.note}"
    return keyed(record, Table(table.frame, columns, "The verdict on each item", note, searchable=True))


def groups(record: AnalysisRecord) -> Table:
    columns = [Column("group", "Grouping")]
    score, form = "the total score", ".1f"
    if record.procedure.matched_on == "outside":
        score, form = f"the outside score '{record.settings.match}'", ".2f"
    elif record.lowest_code:
        score += f", with answers counted from 0, which stands for the file's {record.lowest_code}"
    for side in SIDES:
        over = side.capitalize()
        columns += [
            Column(side, "Group", over=over),
            Column(f"n_{side}", "n", ",", over),
            Column(f"mean_{side}", "Mean", form, over),
            Column(f"sd_{side}", "SD", form, over),
        ]
        if any((record.comparisons[f"blank_rate_{each}"] > 0).any() for each in SIDES):
            columns.append(Column(f"blank_rate_{side}", "Blank", ".1%", over))
    columns += [Column("gap", "d", "+.2f"), Column("alpha", "Alpha", ".2f")]
    note = (
        f"Mean and SD are of {score}. d is the reference group's lead in standard deviations, which "
        "is no sign of unfairness in itself. Alpha is the test's reliability."
    )
    return Table(record.comparisons, columns, "The groups and their scores", note)


def steps(view: Comparison, row: Row) -> Table | None:
    """Return an ordered item's effect at each step of its scale."""
    if view.record.steps is None or not is_ordered(row):
        return None
    frame = view.part(view.record.steps).filter(item=row["item"])
    lowest = view.record.lowest_code
    frame = frame.with_columns(answers=pl.format("{} or more", pl.col("step") + lowest))
    columns = [
        Column("answers", "Answer"),
        Column("log_or", "Log odds ratio", "+.2f"),
        Column("log_or_se", "SE", ".2f"),
        Column("p", "p", "p"),
    ]
    note = f"Positive values favour the {view.reference} group."
    if (p := row.get("steps_p_adjusted", row["steps_p"])) is not None:
        verb = "differ" if p < view.record.settings.alpha else "do not differ"
        note += f" The steps {verb} significantly from one another ({p_in_words(p)})."
    return Table(frame, columns, note=note)


def further_sections(record: AnalysisRecord, brief: bool) -> Iterator[Block]:
    """Yield the sections on several groups at once, bundles and calibration. `brief` is for the terminal."""
    if record.omnibus is not None:
        yield Heading("All groups at once")
        yield from _omnibus(record, record.omnibus, brief)
    if record.bundles is not None:
        yield Heading("Bundles")
        yield _bundles(record, record.bundles, brief)
    if record.cutoffs is not None:
        yield Heading("Cut-offs for this test")
        yield _cutoffs(record, record.cutoffs, brief)


def _omnibus(record: AnalysisRecord, frame: pl.DataFrame, brief: bool) -> Iterator[Block]:
    tests = {"lrt_joint": "Logistic, any DIF", "lrt_uniform": "Logistic, uniform", "gmh": "Generalized MH"}
    p = "p_adjusted" if "gmh_p_adjusted" in frame.columns else "p"
    for (group,), part in frame.group_by("group", maintain_order=True):
        names = part.filter(pl.col(f"lrt_joint_{p}") < record.settings.alpha)["item"].to_list()
        yield Paragraph(
            f"The logistic test finds a significant difference among the {part['n_groups'].max()!s} groups "
            f"of {group} on {in_words(names, 12) or 'no item'}. Significance alone flags nothing."
        )
    if not brief:
        parts = (("chi2", "χ²", ".1f"), ("df", "df", "g"), (p, p.replace("_", " "), "p"))
        columns = [
            Column(f"{test}_{end}", name, form, over)
            for test, over in tests.items()
            for end, name, form in parts
        ]
        grouping = [Column("group", "Grouping")] if frame["group"].n_unique() > 1 else []
        yield Table(frame, [ITEM, *grouping, *columns], "Tests of all groups at once", searchable=True)


def _bundles(record: AnalysisRecord, frame: pl.DataFrame, brief: bool) -> Table:
    columns = [
        Column("bundle", "Bundle"),
        *([] if brief else [Column("items", "Items")]),
        Column("class", "Class", "class"),
        Column("beta", "Beta", "+.3f"),
        Column("beta_se", "SE", ".3f"),
        Column("p", "p", "p"),
        Column("crossing_beta", "beta", ".3f", "Crossing"),
        Column("crossing_p", "p", "p", "Crossing"),
    ]
    note = "Beta is the reference group's advantage on the bundle at equal ability, in score points."
    return keyed(record, Table(frame, columns, "" if brief else "Items tested together by SIBTEST", note))


def _cutoffs(record: AnalysisRecord, frame: pl.DataFrame, brief: bool) -> Table:
    frame = frame.drop_nulls("chance_flags")
    if not brief:
        frame = frame.with_columns(
            pl.col("statistic").replace({name: title(name) for name in frame["statistic"]})
        )
    columns = [
        Column("statistic", "Statistic"),
        Column("cutoff", "calibrated", ".3f", "Cut-off"),
        Column("published_cutoff", "published", ".3f", "Cut-off"),
        Column("chance_flags", "by chance", ".1f", "Items"),
        Column("observed_flags", "found", ".0f", "Items"),
    ]
    note = (
        f"In simulations of this test without DIF, {100 * record.settings.alpha:g}% of items pass the "
        "calibrated cut-off. The counts are of items past the published cut-off, or flagged by the rule."
    )
    caption = "" if brief else "What chance alone gives on a test like this one"
    return keyed(record, Table(frame, columns, caption, note))
