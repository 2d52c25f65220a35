"""The curves of an item, and of the whole test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from difkit.columns import SIDES
from difkit.report.analysis.comparison import Comparison, crosses, is_ordered
from difkit.report.analysis.items import Finding
from difkit.report.analysis.rows import Row
from difkit.report.model.figure import (
    FOCAL,
    INK,
    REFERENCE,
    Axis,
    Figure,
    Label,
    Line,
    Mark,
    Plot,
    Points,
    Rule,
    series_style,
    shortened,
)


def _score_axis(view: Comparison, row: Row | None = None) -> Axis:
    if view.record.procedure.matched_on == "outside":
        return Axis(f"Matching score ({shortened(str(view.record.settings.match))})")
    if view.record.procedure.matched_on == "irt":
        return Axis(f"Estimate of {view.say('trait')} (SD)")
    if view.counts_from_zero:
        return Axis("Matching score (answers counted from 0)")
    # A purified score stops short of the total.
    if not view.record.settings.form and (used := view.items_in_score(row)) < view.scored_items:
        return Axis(f"Matching score ({used:,} of {view.scored_items:,} items)")
    return Axis("Matching score")


def item_plot(view: Comparison, row: Row, title: str = "") -> Plot:
    """Return both groups' observed means and fitted curves on one item. With a `title` it names them itself."""
    bins, codes = view.curves[row["item"]], view.codes(row)
    lowest, top = view.record.lowest_code if is_ordered(row) else 0, (row["n_categories"] or 2) - 1
    scores = [b["score"] + codes for b in bins]
    most = max((b[f"n_{side}"] or 0 for b in bins for side in SIDES), default=0) or 1
    marks: list[Mark] = []
    for index, (side, name) in enumerate(zip(SIDES, (view.reference, view.focal), strict=True)):
        color, shape, dash = series_style(index)
        fitted, observed = (
            [None if b[column] is None else b[column] + lowest for b in bins]
            for column in (f"fitted_{side}", f"observed_{side}")
        )
        sizes = [4 + 5 * math.sqrt((b[f"n_{side}"] or 0) / most) for b in bins]
        label = "" if title else shortened(name, 32)
        marks += [
            Line(scores, fitted, color, label, dash),
            Points(scores, observed, color, label, shape, sizes),
        ]
    if crosses(row):
        marks.append(Rule(x=row["crossing_score"] + codes, color=INK, label="curves cross", dash="dotted"))
    limits = (lowest - 0.02 * top, lowest + (1.15 if title else 1.02) * top)
    form = ",g" if is_ordered(row) else ".0%"
    step = math.ceil(top / 6) if is_ordered(row) else 0.25
    ticks = [(lowest + n * step, format(lowest + n * step, form)) for n in range(int(top / step) + 1)]
    y = Axis(view.say("item_axis", row), limits, ticks, grid=True)
    return Plot([*marks, *(group_labels(view) if title else ())], _score_axis(view, row), y, title, 190)


def group_labels(view: Comparison) -> list[Mark]:
    """Return the groups' names along a plot's top, since one legend cannot serve several comparisons."""
    return [
        Label(-math.inf, math.inf, f"● {shortened(view.reference, 18)}", REFERENCE, "start", (4, -5)),
        Label(math.inf, math.inf, f"▲ {shortened(view.focal, 18)}", FOCAL, "end", (-4, -5)),
    ]


def side_by_side(findings: Sequence[Finding]) -> Figure:
    """Return one item's curves in several comparisons."""
    plots = [replace(item_plot(view, row, view.contrast), height=150) for view, row in findings]
    return Figure(plots, columns=2 if len(plots) in (1, 2, 4) else 3)


def item_figure(views: Sequence[Comparison], item: str) -> Figure:
    """Return an item's curves in each comparison, to stand on their own."""
    found = [(view, row) for view in views for row in view.items if row["item"] == item]
    if len(found) == 1:
        return Figure([replace(item_plot(*found[0]), height=300)], item)
    return Figure([item_plot(view, row, view.title) for view, row in found], item, columns=2)


def total_figure(views: Sequence[Comparison]) -> Figure | None:
    """Return the two test curves and the gap between them, which is often too small to see in them."""
    plots = [plot for view in views for plot in _total_plots(view)]
    caption = "On a fair test the curves lie on each other. Items that lean different ways can cancel out."
    return Figure(plots, f"The total score {views[0].say('matched')}", caption, 2) if plots else None


def _total_plots(view: Comparison) -> Iterator[Plot]:
    rows = view.rows("test_curves")
    rows = [row for row in rows if None not in (row["expected_reference"], row["expected_focal"])]
    if not rows:
        return
    scores, cut = [row["score"] + view.codes() for row in rows], view.record.settings.cut_score
    curves: list[Mark] = [] if cut is None else [Rule(y=cut, color=INK, label=view.say("cut"), dash="dotted")]
    for index, (side, name) in enumerate((("reference", view.reference), ("focal", view.focal))):
        color, _, dash = series_style(index)
        label = shortened(name) if view.alone else ""
        curves.append(Line(scores, [row[f"expected_{side}"] for row in rows], color, label, dash))
    if not view.alone:
        curves += group_labels(view)
    total = Axis("Expected total score", grid=True)
    yield Plot(curves, _score_axis(view), total, "The two test curves" if view.alone else view.title, 200)
    gaps = [row["expected_reference"] - row["expected_focal"] for row in rows]
    reach = 1.15 * max(0.5, *map(abs, gaps))
    label = f"Points: {shortened(view.reference)} minus {shortened(view.focal)}"
    marks: list[Mark] = [Rule(y=0, dash="solid"), Line(scores, gaps)]
    yield Plot(marks, _score_axis(view), Axis(label, (-reach, reach), grid=True), "The gap between them", 200)
