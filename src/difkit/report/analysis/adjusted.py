"""The effects of an analysis with covariates, as one table for a paper."""

from collections.abc import Iterator, Sequence

import polars as pl

from difkit.report.analysis.comparison import FLAGS, Comparison
from difkit.report.analysis.findings import span
from difkit.report.analysis.tables import ITEM
from difkit.report.model.document import Block, Column, Heading, Table

# Beyond this many rows, only the flags are listed.
_MOST_ROWS = 100
_NOTE = (
    "Each effect is adjusted for the other variables. The uniform effect is a log odds ratio at equal true score, "
    "positive where the second-named group scores higher. The non-uniform effect is its change for each SD of true "
    "score. The p-values are from Wald tests{adjusted}."
)


def section(views: Sequence[Comparison]) -> Iterator[Block]:
    judged = [
        (view, row)
        for view in views
        if view.record.settings.covariate
        for row in view.items
        if row["effect"] is not None
    ]
    shown = [(view, row) for view, row in judged if len(judged) <= _MOST_ROWS or row["severity"] in FLAGS]
    if not shown:
        return
    adjust = all(view.record.settings.adjust for view, _ in shown)
    made = {
        "test": [view.part_name.test for view, _ in shown],
        "comparison": [view.title for view, _ in shown],
        "interval": [span(row["effect_low"], row["effect_high"]) for _, row in shown],
    }
    p = "p_adjusted" if adjust else "p"
    columns = [
        Column("comparison", "Comparison"),
        ITEM,
        Column("effect", "Effect", "+.2f", "Uniform"),
        Column("interval", "95% interval", over="Uniform"),
        Column(f"effect_{p}", "p", "p", "Uniform"),
        Column("crossing_effect", "Effect", "+.2f", "Non-uniform"),
        Column(f"crossing_{p}", "p", "p", "Non-uniform"),
        Column("severity", "Class", "class"),
    ]
    stored = {c.name: [row[c.name] for _, row in shown] for c in columns if c.name not in made}
    caption = "Adjusted effects" if len(shown) == len(judged) else "Adjusted effects of the flagged items"
    note = _NOTE.format(adjusted=", adjusted for the number of items" if adjust else "")
    yield Heading("Each variable adjusted for the others")
    yield Table(pl.DataFrame(made | stored), columns, caption, note)
