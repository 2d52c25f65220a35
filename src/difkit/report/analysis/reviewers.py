"""The likelihood-ratio tests and effect sizes, as a journal's reviewers expect them of a questionnaire."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from difkit.report.analysis.comparison import Comparison
from difkit.report.analysis.findings import short_finding
from difkit.report.analysis.tables import ITEM
from difkit.report.model.document import Block, Column, Folded, Heading, Later, Paragraph, Table

_LIKELIHOOD_RATIOS = {"lrt_uniform": "Uniform", "lrt_nonuniform": "Non-uniform", "lrt_joint": "Any DIF"}
# Paper gets every item up to this many rows in all, and beyond that the flagged ones.
_MOST_PRINTED = 200


def section(views: Sequence[Comparison]) -> Iterator[Block]:
    """Yield a questionnaire's tables, which are among its results."""
    if views[0].wording == "exam" or not (tested := _tested(views)):
        return
    yield Heading("Tests and effect sizes")
    if sum(len(view.items) for view in tested) <= _MOST_PRINTED:
        yield from (replace(_tests(view), note="") for view in tested[:-1])
        yield _tests(tested[-1])
        return
    for view in tested:
        if view.flagged:
            table = _tests(view)
            flagged = table.frame.filter(pl.col("severity") != "A")
            yield replace(table, frame=flagged, caption=f"{table.caption}, the flagged items", note="")
    yield Paragraph(_note(views[0]), "note")
    yield Folded("Every item", Later(lambda: map(_tests, tested)), screen_only=True)


def for_exams(views: Sequence[Comparison]) -> Iterator[Block]:
    """Yield an exam's tables, which are technical detail."""
    if views[0].wording == "exam" and (tested := _tested(views)):
        yield Folded("Likelihood-ratio tests and effect sizes", Later(lambda: map(_tests, tested)))


def _tested(views: Sequence[Comparison]) -> list[Comparison]:
    return [view for view in views if any(row["lrt_joint_p"] is not None for row in view.items)]


def _tests(view: Comparison) -> Table:
    frame = view.part(view.record.items).with_columns(
        finding=pl.Series(list(map(short_finding, view.items))), test=pl.lit(view.part_name.test, pl.String)
    )
    p = "p_adjusted" if view.record.settings.adjust else "p"
    columns = [
        ITEM,
        *(
            Column(f"{test}_{p}", name, "p", "Likelihood-ratio p")
            for test, name in _LIKELIHOOD_RATIOS.items()
        ),
        Column("delta_mcfadden_total", "McFadden ΔR²", ".4f"),
        Column("beta1_change_pct", "Change in b1 (%)", ".1f"),
        Column("severity", "Class", "class", "Verdict"),
        Column("finding", "Evidence", over="Verdict"),
    ]
    return Table(frame, columns, f"Logistic regression{view.unadjusted}: {view.title}", _note(view))


def _note(view: Comparison) -> str:
    note = (
        "Model 1 has the matching score, whose coefficient is b1; Model 2 adds the group, and Model 3 their "
        "interaction. The tests compare Models 2 and 1, 3 and 2, and 3 and 1. ΔR² is from Model 1 to 3, and the "
        "change in b1 from Model 1 to 2."
    )
    if view.record.settings.adjust:
        note += " The p-values are adjusted for the number of items."
    if view.record.settings.covariate:
        note += " These tests take one variable at a time; the verdict is adjusted for the others."
    return note
