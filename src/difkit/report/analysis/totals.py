"""What the flagged items do to the total score."""

from collections.abc import Iterator, Sequence

import polars as pl

from difkit.columns import SIDES
from difkit.report.analysis import curves
from difkit.report.analysis.comparison import Comparison, one_contrast, row_names
from difkit.report.analysis.findings import span
from difkit.report.analysis.rows import Row
from difkit.report.model.document import Block, Column, Folded, Heading, Paragraph, Table, as_text

# More comparisons than this have a table in place of sentences.
_MOST_SENTENCES = 2


def in_brief(views: Sequence[Comparison]) -> Iterator[Block]:
    said = {view: text for view in views if (text := " ".join(_sentences(view)))}
    if len(said) > _MOST_SENTENCES:
        yield _table(list(said))
    else:
        yield from (
            Paragraph(text if view.alone else f"({view.title}) {text}") for view, text in said.items()
        )


def section(views: Sequence[Comparison]) -> Iterator[Block]:
    if not (blocks := list(in_brief(views))):
        return
    yield Heading("What it does to scores")
    yield from blocks
    if figure := curves.total_figure(views):
        yield Paragraph(
            "Items are flagged partly because chance made their effects look larger, so the estimate "
            "tends to be too large. The interval allows for that.",
            "note",
        )
        yield Folded("The test's curves", [figure], screen_only=not views[0].alone)


def _sentences(view: Comparison) -> Iterator[str]:
    focal = view.the(view.about["focal"])
    for row in view.rows("score_effects"):
        one = row["n_flagged"] == 1
        if row["n_flagged"] and row["points"] is not None:
            sign, phrase = (1, "total_lower") if row["points"] >= 0 else (-1, "total_higher")
            ends = sorted(sign * row[end] for end in ("points_low", "points_high") if row[end] is not None)
            interval = f" (95% interval {span(*ends)})" if len(ends) == 2 else ""
            subject, s = ("The flagged item", "s") if one else ("Together the flagged items", "")
            amount = f"{sign * row['points']:.2f}"
            yield view.say(phrase, subject=subject, s=s, focal=focal, amount=amount) + f"{interval}."
        if row["cut_score"] is not None and None not in (row["pass_rate_focal"], row["pass_rate_reference"]):
            yield view.say("rates", cut=row["cut_score"], rates=_rates(view, row))
            if row["n_flagged"] and row["fair_pass_rate_focal"] is not None:
                rate = as_text(row["fair_pass_rate_focal"], ".1%")
                yield view.say("fair_rate", items="item" if one else "items", rate=rate, focal=focal)
                if _turns_at_the_cut(row):
                    yield f"So near the {view.say('cut')} the effect runs the other way from its average."


def _turns_at_the_cut(row: Row) -> bool:
    """Return whether a group that loses points on average passes more often for it, or the reverse."""
    lost = round(row["fair_pass_rate_focal"], 3) - round(row["pass_rate_focal"], 3)
    return bool(lost * round(row["points"] or 0, 2) < 0)


def _rates(view: Comparison, row: Row) -> str:
    shares = (
        f"{as_text(row[f'pass_rate_{side}'], '.1%')} of {view.the(view.about[side])}" for side in SIDES[::-1]
    )
    return " and ".join(shares)


def gain(row: Row) -> float | None:
    """Return the points that the flagged items add to the focal group's total, from a row of `score_effects`."""
    return -row["points"] if row["n_flagged"] and row["points"] is not None else None


def _table(views: Sequence[Comparison]) -> Table:
    heading, names = row_names(views)
    rows = []
    for view, name in zip(views, names, strict=True):
        [row] = view.rows("score_effects")
        ends = [None if row[end] is None else -row[end] for end in ("points_high", "points_low")]
        flagged = row["n_flagged"] if any(item["severity"] for item in view.items) else None
        rows.append(
            {**row, "comparison": name, "n_flagged": flagged, "gain": gain(row), "interval": span(*ends)}
        )
    columns = [
        Column("comparison", heading),
        Column("n_flagged", "Flagged items"),
        Column("gain", "Points on the total", "+.2f"),
        Column("interval", "95% interval"),
    ]
    focal, labels = "the first-named group", ("first group", "second group")
    if one_contrast(views):
        focal, labels = views[0].the(views[0].about["focal"]), (views[0].focal, views[0].reference)
    note = f"What the flagged items add to the total score of {focal}, or take from it."
    if any(row["cut_score"] is not None for row in rows):
        over = views[0].say("rate_heading")
        columns += [
            Column("pass_rate_focal", labels[0], ".1%", over),
            Column("fair_pass_rate_focal", f"{labels[0]}, no DIF", ".1%", over),
            Column("pass_rate_reference", labels[1], ".1%", over),
        ]
    return Table(pl.DataFrame(rows, infer_schema_length=None), columns, note=note)
