"""The tables that an analysis's options add."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from difkit.analysis.followups.agreement import KEYS
from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis.comparison import FLAGS, Comparison, is_ordered
from difkit.report.analysis.group_names import comparison_titles
from difkit.report.analysis.rows import Row
from difkit.report.declared import title
from difkit.report.model.document import (
    Block,
    Column,
    Folded,
    Heading,
    Paragraph,
    Table,
    in_words,
    p_in_words,
)

ITEM = Column("item", "Item")


def keyed(record: AnalysisRecord, table: Table) -> Table:
    """Return the table with a second column that names the comparison, if there are several."""
    if record.comparisons.height == 1:
        return table
    titles = list(map(comparison_titles(record).get, table.frame.select(KEYS).iter_rows()))
    frame = table.frame.with_columns(comparison=pl.Series(titles, dtype=pl.String))
    first, *rest = table.columns
    return replace(table, frame=frame, columns=[first, Column("comparison", "Comparison"), *rest])


def steps(view: Comparison, row: Row) -> Iterator[Block]:
    """Yield a flagged ordered item's effect at each step of its scale."""
    if view.record.steps is None or not is_ordered(row) or row["severity"] not in FLAGS:
        return
    frame = view.part(view.record.steps).filter(item=row["item"])
    lowest = view.record.lowest_code
    frame = frame.with_columns(answers=pl.format("{} or more", pl.col("step") + lowest))
    columns = [
        Column("answers", "Answer"),
        Column("log_or", "Log odds ratio", "+.2f"),
        Column("log_or_se", "SE", ".2f"),
        Column("p", "p", "p"),
    ]
    note = f"Positive values mean higher scores in {view.the(view.about['reference'])}."
    if (p := row.get("steps_p_adjusted", row["steps_p"])) is not None:
        verb = "differ" if p < view.record.settings.alpha else "do not differ"
        note += f" The steps {verb} significantly from one another ({p_in_words(p)})."
    yield Folded(
        f"Each step of the scale{view.unadjusted}", [Table(frame, columns, note=note)], screen_only=True
    )


def omnibus(record: AnalysisRecord, brief: bool) -> Iterator[Block]:
    if (frame := record.omnibus) is None:
        return
    yield Heading("All groups at once")
    tests = {"lrt_joint": "Logistic, any DIF", "lrt_uniform": "Logistic, uniform", "gmh": "Generalized MH"}
    p = "p_adjusted" if "gmh_p_adjusted" in frame.columns else "p"
    for (group,), part in frame.group_by("group", maintain_order=True):
        names = part.filter(pl.col(f"lrt_joint_{p}") < record.settings.alpha)["item"].to_list()
        yield Paragraph(
            f"The logistic test finds a significant difference among the {part['n_groups'].max()!s} groups "
            f"of {group} on {in_words(names, 12) or 'no item'}. Significance alone flags nothing."
        )
    if not brief:
        parts = (("chi2", "χ²", ".1f"), ("df", "df", ".4g"), (p, p.replace("_", " "), "p"))
        columns = [
            Column(f"{test}_{end}", name, form, over)
            for test, over in tests.items()
            for end, name, form in parts
            if test != "gmh" or record.survey is None
        ]
        if "delta_r2_total" in frame.columns:
            columns.insert(0, Column("delta_r2_total", "ΔR² total", ".3f"))
        grouping = [Column("group", "Grouping")] if frame["group"].n_unique() > 1 else []
        yield Table(frame, [ITEM, *grouping, *columns], "Tests of all groups at once", searchable=True)


def bundles(record: AnalysisRecord, brief: bool) -> Iterator[Block]:
    if (frame := record.bundles) is None:
        return
    yield Heading("Bundles")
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
    yield keyed(record, Table(frame, columns, "" if brief else "Items tested together by SIBTEST", note))


def cutoffs(record: AnalysisRecord, brief: bool) -> Iterator[Block]:
    if record.cutoffs is None:
        return
    yield Heading("Cut-offs for this test")
    frame = record.cutoffs.drop_nulls("chance_flags")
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
    yield keyed(record, Table(frame, columns, caption, note))
