"""The report of a Monte Carlo study."""

from collections.abc import Sequence

import polars as pl

from difkit.errors import InputError, suggestion
from difkit.report.model.document import (
    Block,
    Column,
    Document,
    Facts,
    Folded,
    Heading,
    Paragraph,
    Table,
    counted,
)
from difkit.report.model.figure import Figure
from difkit.report.study import figures
from difkit.report.study.figures import final_stage
from difkit.report.study.findings import findings
from difkit.report.study.names import meaning_of, named, names_of
from difkit.settings.reporting import ReportSettings
from difkit.settings.spelling import quoted
from difkit.studies.record import StudyRecord

# Longer tables are shown in the terminal only with --all.
MOST_TERMINAL_ROWS = 40
MOST_PAGE_ROWS = 400
_RATES_NOTE = "Where the true DIF is none, the rate is of false positives; elsewhere it is power."


def main_table(record: StudyRecord) -> pl.DataFrame:
    return record.rates


def summary(record: StudyRecord, all_items: bool) -> list[Block]:
    record = named(record)
    blocks = [Heading(record.spec.title), *_opening(record), *_overall(record), *_published(record)]
    means, conditions = _by_factor(record), _by_condition(record) if len(record.factors) > 1 else []
    others = [*_distributions(record), *_anova(record, main_effects=not all_items)]
    if all_items:
        return [*blocks, *means, *conditions, *others, _glossary(record)]
    few_conditions = 0 < sum(len(table.frame) for table in conditions) <= MOST_TERMINAL_ROWS
    rates = [] if _distributions(record) else conditions if few_conditions else means
    shown = [table for table in (*rates, *others) if len(table.frame) <= MOST_TERMINAL_ROWS]
    blocks += [*shown, _glossary(record)]
    if record.factors:
        blocks.append(Paragraph("--all shows more tables, and --out saves everything.", "note"))
    return blocks


def document(record: StudyRecord, settings: ReportSettings) -> Document:
    record = named(record)
    drawers = figures.by_name(record)
    nulls = [drawers.pop(name) for name in list(drawers) if name.startswith("null")]
    blocks: list[Block] = [*_opening(record), drawers.pop("rates")(), *_overall(record), _glossary(record)]
    interactions = _anova(record, main_effects=False)
    sections: dict[str, Sequence[Block]] = {
        "Beside the paper": _published(record),
        "Each factor": [*(draw() for draw in drawers.values()), *_by_factor(record)],
        "Null distributions": [*(draw() for draw in nulls), *_distributions(record)],
        "Analysis of variance": [
            *_anova(record, main_effects=True),
            *([Folded("With the interactions", interactions)] if record.anova is not None else []),
        ],
        "Details": _details(record),
    }
    for title, parts in sections.items():
        if parts:
            blocks += [Heading(title), *parts]
    return Document(record.spec.title, blocks, f"Simulated with difkit {record.version}")


def figure(record: StudyRecord, name: str | None) -> Figure:
    drawers = figures.by_name(named(record))
    if name is not None and name not in drawers:
        raise InputError(f"This study has no plot '{name}'. {suggestion(name, drawers)}")
    return drawers[name or figures.chief(drawers)]()


def _opening(record: StudyRecord) -> list[Block]:
    spec = record.spec
    run = (
        f"{counted(record.n_conditions, 'condition')} x {counted(spec.replications, 'replication')}: "
        f"{counted(record.n_analyses, 'analysis', 'analyses')}, seed {spec.seed}."
    )
    overall = final_stage(record.means).filter(pl.col("factor").is_null())
    totals = overall.group_by("test", maintain_order=True).agg(pl.col("n", "failures").sum())
    test, judged, failures = totals.sort("failures", descending=True, maintain_order=True).row(0)
    failed = f"Up to {failures:,} of {judged + failures:,} fits failed ({test}); rates leave them out."
    texts = (spec.description, f"{run} {failed if failures else 'No fit failed.'}")
    return [
        *findings(record),
        *(Paragraph(text) for text in texts if text),
        *(Paragraph(note, "note") for note in record.notes),
    ]


def _glossary(record: StudyRecord) -> Facts:
    return Facts([(name, f"{meaning_of(test)} ({test})") for test, name in names_of(record).items()])


def _keys(rows: pl.DataFrame, names: list[str]) -> list[Column]:
    return [Column(name, format="g" if rows[name].dtype.is_float() else "") for name in names]


def _across(rows: pl.DataFrame, on: str, keys: list[str], caption: str) -> Table:
    """Return the rates with a column for each value of `on`."""
    wide = rows.with_columns(pl.format("rate {}", on).alias(on)).pivot(
        on, index=keys, values="rate", aggregate_function="first"
    )
    columns = [*_keys(rows, keys), *(Column(name, name[5:], ".3f") for name in wide.columns[len(keys) :])]
    largest = rows.select(pl.max("se")).item()
    note = "" if largest is None else f"The largest Monte Carlo standard error is {largest:.3f}."
    return Table(wide, columns, caption, note)


def _overall(record: StudyRecord) -> list[Block]:
    rows = record.means.filter(pl.col("factor").is_null()).sort(
        pl.col("stage") != "final", maintain_order=True
    )
    fair = record.rates.filter(dif_type="none").drop_nulls("rate")
    if len(fair) > fair.n_unique(["test", "stage"]):
        worst = fair.group_by("test", "stage", maintain_order=True).agg(
            pl.col("rate", "se").get(pl.col("rate").arg_max()), dif_type=pl.lit("none, at worst")
        )
        rows = pl.concat(
            [rows.filter(dif_type="none"), worst, rows.filter(pl.col("dif_type") != "none")], how="diagonal"
        )
    keys = ["test", "stage"] if rows["stage"].n_unique() > 1 else ["test"]
    caption = "Share of items flagged, by their true DIF"
    if record.n_conditions > 1:
        caption += " over all conditions"
    stages = " Stage first is before purification." if "stage" in keys else ""
    return [_across(rows, "dif_type", keys, caption), Paragraph(_RATES_NOTE + stages, "note")]


def _by_factor(record: StudyRecord) -> list[Table]:
    varies = pl.col("level").n_unique().over("factor", "dif_type") > 1
    rows = final_stage(record.means).filter(varies).with_columns(level=pl.format("{} {}", "factor", "level"))
    return [
        _across(part, "test", ["level"], f"Means by factor, true DIF {dif_type}")
        for (dif_type,), part in rows.partition_by("dif_type", as_dict=True).items()
    ]


def _by_condition(record: StudyRecord) -> list[Table]:
    """Return a table for each few tests, so that every one has the factors beside it in a terminal."""
    keys, tests = [*record.factors, "dif_type"], list(names_of(record).values())
    most, rows = max(2, 8 - len(keys)), final_stage(record.rates)
    return [
        _across(rows.filter(pl.col("test").is_in(tests[k : k + most])), "test", keys, "Each condition")
        for k in range(0, len(tests), most)
    ]


def _published(record: StudyRecord) -> list[Table]:
    if record.published is None or record.published.is_empty():
        return []
    paper = [says or f"{value:.3f}" for value, says in record.published.select("published", "says").rows()]
    rows = record.published.with_columns(
        what=pl.when(pl.col("what").is_first_distinct()).then("what").otherwise(pl.lit("")),
        paper=pl.Series(paper),
    )
    columns = [
        Column("what", "Figure"),
        Column("test"),
        Column("paper", "Paper"),
        Column("ours", "Ours"),
        Column("se", "SE"),
    ]
    return [Table(rows, columns, "The published figures beside ours")]


def _distributions(record: StudyRecord) -> list[Table]:
    if record.distributions is None or record.distributions.is_empty():
        return []
    columns = [
        *_keys(record.rates, record.factors),
        Column("mean", "Mean", ".2f"),
        Column("sd", "SD", ".2f"),
        Column("ks", "KS", ".2f"),
        Column("ks_p", "p", "p"),
        Column("above_95", ">95%"),
        Column("above_99", ">99%"),
    ]
    tables = []
    for (test, df), rows in final_stage(record.distributions).group_by("test", "df", maintain_order=True):
        note = (
            f"That chi-square has mean {df} and SD {(2 * df) ** 0.5:.2f}. KS is the Kolmogorov-Smirnov "
            "distance from it. The last columns count values above its percentiles, of up to "
            f"{rows.select(pl.max('n')).item():,}."
        )
        caption = f"{test} on fair items, against the chi-square with {df} df"
        tables.append(Table(rows, columns, caption, note))
    return tables


def _anova(record: StudyRecord, *, main_effects: bool) -> list[Table]:
    if record.anova is None:
        return []
    rows = final_stage(record.anova)
    if main_effects:
        rows = rows.filter(~pl.col("term").str.contains(" x ", literal=True))
    columns = [Column("term"), Column("df")]
    for test in rows["test"].unique(maintain_order=True):
        columns += [Column(f"f {test}", "F", ".1f", test), Column(f"p {test}", "p", "p", test)]
        columns += [Column(f"share {test}", "share", ".0%", test)]
    return [
        Table(
            part.pivot(
                "test",
                index=["term", "df"],
                values=["f", "p", "share"],
                separator=" ",
                aggregate_function="first",
            ),
            columns,
            f"Analysis of variance, true DIF {dif_type}{' or mixed' if dif_type == 'nonuniform' else ''}",
            "Share is of the total sum of squares (Type II).",
        )
        for (dif_type,), part in rows.partition_by("dif_type", as_dict=True).items()
    ]


def _details(record: StudyRecord) -> list[Block]:
    spec = record.spec
    every: Block = Table(record.rates, searchable=True)
    if len(record.rates) > MOST_PAGE_ROWS:
        every = Paragraph(f"For all {len(record.rates):,} rates, save the study as .csv or .xlsx.")
    parts = spec.model_dump(include={"data", "factors", "analysis"})
    design = [
        (f"{part}: {key}", _in_words(value)) for part, table in parts.items() for key, value in table.items()
    ]
    blocks: list[Block] = [Folded("Every rate", [every])]
    if design:
        blocks.append(Folded("The design", [Facts(design)]))
    for name in record.source:
        command = f"difkit study {quoted(name)} --replications {spec.replications} --seed {spec.seed}"
        blocks += [Paragraph("To run it again:"), Paragraph(command, "code")]
    return blocks


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{key} = {_in_words(part)}" for key, part in value.items()) + ")"
    return ", ".join(map(_in_words, value)) if isinstance(value, list | tuple) else str(value)
