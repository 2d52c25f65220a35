"""The screening's tables, as a reader sees them."""

import polars as pl

from difkit.report.model.document import Column, Facts, Table, as_text, in_words
from difkit.report.screening.words import is_ordered, total_codes
from difkit.screening.record import Detect, Dimtest, ScreeningRecord

# A page with more rows than this is too slow to open. The workbook and the saved result hold them all.
MOST_ROWS = 5000


def items(record: ScreeningRecord, rows: pl.DataFrame) -> Table:
    columns = [Column("item", "Item"), *_statistics(record)]
    if record.dropped:
        columns.append(Column("dropped", "Dropped"))
    return _long(_in_own_codes(record, rows), columns)


def items_by_group(record: ScreeningRecord) -> Table:
    names = [Column("item", "Item"), *_if_several(record.items_by_group, "group"), Column("label", "Group")]
    by_item = record.items.select("item").join(record.items_by_group, on="item", maintain_order="left_right")
    return _long(_in_own_codes(record, by_item), [*names, *_statistics(record)])


def options(chosen: pl.DataFrame, of: pl.DataFrame) -> Table:
    rows = chosen.join(of.select("item"), on="item", how="semi", maintain_order="left")
    shares = (("share", "All"), ("share_low", "Low third"), ("share_high", "High third"))
    columns = [Column("item", "Item"), Column("option", "Option"), Column("keyed", "Key"), Column("n", "N")]
    return _long(rows, columns + [Column(name, title, ".0%") for name, title in shares])


def reliability(record: ScreeningRecord) -> Table:
    columns = [*_if_several(record.reliability, "group"), Column("label", "Group"), Column("n", "N")]
    columns.append(Column("alpha", "Alpha", ".3f"))
    if record.reliability["alpha_low"].count():
        columns += [Column(f"alpha_{end}", end, ".3f", "95% interval") for end in ("low", "high")]
    rows = record.reliability.with_columns(pl.col("label").fill_null("Everyone"))
    return Table(rows, [*columns, Column("sem", "SEM", ".2f")], "Reliability by group")


def impact(record: ScreeningRecord) -> list[Table]:
    """Return each group's mean and SD, and the tests of their differences."""
    rows = record.impact
    keys = _if_several(rows, "group")
    if rows["form"].count():
        keys.append(Column("form", "Booklet"))
    sides = [
        rows.with_row_index().select(
            "index", "group", "form", label=side, **{name: f"{name}_{side}" for name in ("n", "mean", "sd")}
        )
        for side in ("reference", "focal")
    ]
    groups = pl.concat(sides).sort("index", maintain_order=True).drop("index").unique(maintain_order=True)
    groups = groups.with_columns(pl.col("mean") + total_codes(record))
    moments = [Column("n", "N"), Column("mean", "Mean", ".2f"), Column("sd", "SD", ".2f")]
    tests = [Column("focal", "Focal group"), Column("cohen_d", "Cohen's d", ".2f"), Column("r2", "R²", ".2%")]
    welch = bool(rows["welch_t"].count())
    for stem, over in (("", "Student"), ("welch_", "Welch")) if welch else (("", ""),):
        formats = (("t", ".2f"), ("df", ",.0f"), ("p", "p"))
        tests += [Column(stem + name, name, form, over) for name, form in formats]
    references = in_words(
        [f"{g} '{r}'" for g, r in rows.select("group", "reference").unique(maintain_order=True).rows()]
    )
    note = f"d and t are positive where the reference group ({references}) has the higher mean."
    scores = Table(groups, [*keys, Column("label", "Group"), *moments], "Scores by group")
    return [scores, Table(rows, keys + tests, "Differences", note)]


def clusters(found: Detect, most: int | None) -> Table:
    assert found.exploratory
    rows = [
        (str(number), len(members), in_words(members, most or len(members)))
        for number, members in enumerate(found.exploratory.clusters, start=1)
    ]
    return Table(pl.DataFrame(rows, ["Cluster", "Size", "Items"], orient="row"), caption="DETECT's clusters")


def detect(found: Detect) -> Table:
    kinds = {
        "Cross-validated": found.cross_validated,
        "Exploratory maximum": found.exploratory,
        "Confirmatory": found.confirmatory,
    }
    rows = [(kind, len(i.clusters), i.value, i.assi, i.idn, i.ratio) for kind, i in kinds.items() if i]
    return Table(
        pl.DataFrame(rows, ["DETECT", "Clusters", "D", "ASSI", "IDN", "Ratio"], orient="row"),
        note=f"On {found.n:,} examinees. Noise inflates the maximum, so the thresholds do not apply to it."
        " ASSI above 0.25 or a ratio above 0.36 marks a real departure, and a ratio near 1 clean clusters.",
    )


def dimtest(found: Dimtest) -> Facts:
    chosen = "named beforehand" if found.named else "chosen on another third of the examinees"
    subtest = found.assessment_subtest
    return Facts(
        [
            ("DIMTEST", f"T = {as_text(found.statistic)}, p {as_text(found.p, 'p')}, {found.form} form"),
            ("Before correction", f"{as_text(found.uncorrected)}; with one ability, {as_text(found.bias)}"),
            (
                "Examinees tested",
                f"{found.n:,}, of whom {as_text(found.share_kept, '.0%')} in usable score groups",
            ),
            ("Assessment subtest", f"{in_words(subtest, len(subtest))} ({chosen})"),
        ]
    )


def _in_own_codes(record: ScreeningRecord, items: pl.DataFrame) -> pl.DataFrame:
    return items.with_columns(pl.col("mean") + record.lowest_code)


def _statistics(record: ScreeningRecord) -> list[Column]:
    ordered = [Column("mean", "Mean", ".2f"), Column("sd", "SD", ".2f")]
    columns = [
        Column("n", "N"),
        *(ordered if is_ordered(record) else [Column("proportion", "Correct", ".0%")]),
    ]
    if (record.items["blank_rate"] > 0).any():
        columns.append(Column("blank_rate", "Blank", ".1%"))
    columns.append(Column("correlation", "Correlation", ".3f"))
    if record.items["alpha_without"].count():
        columns.append(Column("alpha_without", "Alpha without", ".3f"))
    return columns


def _if_several(rows: pl.DataFrame, name: str) -> list[Column]:
    return [Column(name, "Column")] if rows[name].drop_nulls().n_unique() > 1 else []


def _long(rows: pl.DataFrame, columns: list[Column]) -> Table:
    cut = f"The first {MOST_ROWS:,} of {rows.height:,} rows. An .xlsx or .json output holds them all."
    note = cut if rows.height > MOST_ROWS else ""
    return Table(rows.head(MOST_ROWS), columns, note=note, searchable=rows.height > 12)
