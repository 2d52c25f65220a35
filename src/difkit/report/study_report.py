"""The report of a Monte Carlo study."""

import shlex
from collections.abc import Sequence

import polars as pl

from difkit.errors import InputError, suggestion
from difkit.report import study_figures
from difkit.report.document import Block, Column, Document, Facts, Folded, Heading, Paragraph, Table, counted
from difkit.report.figure import Figure
from difkit.report.study_figures import final_stage
from difkit.settings.reporting import ReportSettings
from difkit.studies.record import StudyRecord

# Longer tables are shown in the terminal only with --all.
MOST_TERMINAL_ROWS = 40
MOST_PAGE_ROWS = 3000
_RATES_NOTE = "Where the true DIF is none, the rate is of false positives; elsewhere it is power."


def main_table(record: StudyRecord) -> pl.DataFrame:
    return record.rates


def summary(record: StudyRecord, all_items: bool) -> list[Block]:
    blocks: list[Block] = [
        Heading(record.spec.title),
        *_opening(record),
        *_overall(record),
        *_published(record),
    ]
    longer = [*_by_factor(record), *_distributions(record), *_anova(record, main_effects=not all_items)]
    if record.n_conditions > 1 and len(record.factors) > 1:
        longer.append(_by_condition(record))
    shown = [table for table in longer if all_items or len(table.frame) <= MOST_TERMINAL_ROWS]
    if len(shown) < len(longer):
        return [
            *blocks,
            *shown,
            Paragraph("--all shows the longer tables too, and --out saves everything.", "note"),
        ]
    return [*blocks, *shown]


def document(record: StudyRecord, settings: ReportSettings) -> Document:
    figures = study_figures.figures(record)
    nulls = [figures.pop(name) for name in list(figures) if name.startswith("null")]
    blocks: list[Block] = [*_opening(record), figures.pop("rates")(), *_overall(record)]
    sections: dict[str, Sequence[Block]] = {
        "Beside the paper": _published(record),
        "Each factor": [*(draw() for draw in figures.values()), *_by_factor(record)],
        "Null distributions": [*(draw() for draw in nulls), *_distributions(record)],
        "Analysis of variance": [
            *_anova(record, main_effects=True),
            *(Folded("With the interactions", [table]) for table in _anova(record, main_effects=False)),
        ],
        "Details": _details(record),
    }
    for title, parts in sections.items():
        blocks += [Heading(title), *parts] if parts else []
    return Document(record.spec.title, blocks, f"A Monte Carlo study with difkit {record.version}")


def figure(record: StudyRecord, name: str | None) -> Figure:
    figures = study_figures.figures(record)
    if name is not None and name not in figures:
        raise InputError(f"This study has no plot '{name}'. {suggestion(name, figures)}")
    return figures[name or study_figures.chief(record, figures)]()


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
    return [
        *[Paragraph(spec.description)] * bool(spec.description),
        Paragraph(f"{run} {failed if failures else 'No fit failed.'}"),
    ]


def _across(rows: pl.DataFrame, on: str, keys: list[str], caption: str) -> Table:
    """Return the rates with a column for each value of `on`."""
    wide = rows.with_columns(pl.format("rate {}", on).alias(on)).pivot(on, index=keys, values="rate")
    columns = [*map(Column, keys), *(Column(name, name[5:], ".3f") for name in wide.columns[len(keys) :])]
    largest = rows.select(pl.max("se")).item()
    note = "" if largest is None else f"The largest Monte Carlo standard error is {largest:.3f}."
    return Table(wide, columns, caption, note)


def _overall(record: StudyRecord) -> list[Block]:
    rows = record.means.filter(pl.col("factor").is_null()).sort(
        pl.col("stage") != "final", maintain_order=True
    )
    keys = ["test", "stage"] if rows["stage"].n_unique() > 1 else ["test"]
    caption = f"Share of items flagged, by their true DIF{' over all conditions' * (record.n_conditions > 1)}"
    stages = " Stage first is before purification." * (len(keys) > 1)
    return [_across(rows, "dif_type", keys, caption), Paragraph(_RATES_NOTE + stages, "note")]


def _by_factor(record: StudyRecord) -> list[Table]:
    rows = final_stage(record.means).filter(pl.col("factor").is_not_null())
    return [
        _across(part, "test", ["factor", "level"], f"Means by factor, true DIF {dif_type}")
        for (dif_type,), part in rows.partition_by("dif_type", as_dict=True).items()
    ]


def _by_condition(record: StudyRecord) -> Table:
    return _across(final_stage(record.rates), "test", [*record.factors, "dif_type"], "Each condition")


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
        *map(Column, record.factors),
        Column("mean", "Mean", ".2f"),
        Column("sd", "SD", ".2f"),
        Column("ks", "KS", ".2f"),
        Column("ks_p", "p", "p"),
        Column("above_95", ">95%"),
        Column("above_99", ">99%"),
    ]
    tables = []
    for (test, df), rows in (
        final_stage(record.distributions).partition_by("test", "df", as_dict=True).items()
    ):
        note = (
            f"That chi-square has mean {df} and SD {(2 * df) ** 0.5:.2f}. KS is the Kolmogorov-Smirnov "
            "distance from it. "
            "The last columns count values above its percentiles, of up to "
            f"{rows.select(pl.max('n')).item():,}."
        )
        tables.append(
            Table(rows, columns, f"{test} on fair items, against the chi-square with {df} df", note)
        )
    return tables


def _anova(record: StudyRecord, *, main_effects: bool) -> list[Table]:
    if record.anova is None:
        return []
    rows = final_stage(record.anova)
    if main_effects:
        rows = rows.filter(~pl.col("term").str.contains(" x ", literal=True))
    wide = rows.pivot("test", index=["dif_type", "term", "df"], values=["f", "p", "share"], separator=" ")
    columns = [Column("dif_type"), Column("term"), Column("df")]
    for test in rows["test"].unique(maintain_order=True):
        columns += [Column(f"f {test}", "F", ".1f", test), Column(f"p {test}", "p", "p", test)]
        columns += [Column(f"share {test}", "share", ".0%", test)]
    note = "Type II sums of squares; share is of the total. Mixed DIF counts as a type of non-uniform item."
    return [Table(wide, columns, "Analysis of variance of the rates", note)]


def _details(record: StudyRecord) -> list[Block]:
    spec = record.spec
    every = Table(
        record.rates.head(MOST_PAGE_ROWS),
        note=f"The first {MOST_PAGE_ROWS:,} rows; a .csv holds all." * (len(record.rates) > MOST_PAGE_ROWS),
        searchable=True,
    )
    parts = spec.model_dump(include={"data", "factors", "analysis"})
    design = [
        (f"{part}: {key}", _in_words(value)) for part, table in parts.items() for key, value in table.items()
    ]
    blocks: list[Block] = [
        Folded("Every rate", [every]),
        *[Folded("The design", [Facts(design)])] * bool(design),
    ]
    for name in record.source:
        command = f"difkit study {shlex.quote(name)} --replications {spec.replications} --seed {spec.seed}"
        blocks += [Paragraph("To run it again:"), Paragraph(command, "code")]
    return blocks


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{key} = {_in_words(part)}" for key, part in value.items()) + ")"
    return ", ".join(map(_in_words, value)) if isinstance(value, list | tuple) else str(value)
