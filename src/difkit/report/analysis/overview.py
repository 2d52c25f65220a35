"""The figure of every item's effect and interval."""

import math
from collections.abc import Iterator, Sequence

from difkit.report.analysis.comparison import FLAGS, SEVERITY_WORDS, Comparison, varies
from difkit.report.analysis.findings import span
from difkit.report.analysis.rows import Row
from difkit.report.model.document import as_text
from difkit.report.model.figure import (
    CLASS_COLORS,
    CLASS_SHAPES,
    FAINT,
    INK,
    Axis,
    Boxes,
    Figure,
    Label,
    Line,
    Mark,
    Plot,
    Points,
    Rule,
    intervals,
    shortened,
)

# A longer test's items stand side by side, and only the flagged ones are named.
_MOST_ROWS = 40
_WIDEST_EFFECT = 3.0
_EFFECT_AND_INTERVAL = ("effect", "effect_low", "effect_high")
_BAND_TINTS = {"B": "#fdf5df", "C": "#fcf3f1"}


def figure(views: Sequence[Comparison]) -> Figure:
    """Return every item's effect and interval against the bands of the classes."""
    rows = [row for view in views for row in view.items if _drawn(row)]
    ends = sorted(abs(row[end] or 0) for row in rows for end in ("effect_low", "effect_high"))
    # A few very wide intervals must not squeeze the rest.
    usual = ends[int(0.97 * len(ends))] if ends else 0
    flagged = (_tip(row, math.copysign(1, row["effect"])) for row in rows if row["severity"] in FLAGS)
    limit = min(_WIDEST_EFFECT, 1.08 * max(0.9, usual, *flagged, *(abs(row["effect"]) for row in rows)))
    listed = len(views) <= 4 and max(len(view.items) for view in views) <= _MOST_ROWS
    caption = " ".join(_caption(views, rows, limit))
    plots = [(_listed if listed else _in_order)(view, limit) for view in views]
    beside, stacked = len(views) if len(views) < 4 else 2, 2 if len(views) > 4 else 1
    return Figure(plots, views[0].say("overview"), caption, beside if listed else stacked)


def _caption(views: Sequence[Comparison], rows: Sequence[Row], limit: float) -> Iterator[str]:
    judged = any(not view.withheld for view in views)
    yield "Each mark is an item, and its line the 95% interval."
    if any(view.withheld for view in views):
        yield "Where either of two sets of items could be the fair one, only the distance between them is known."
    if judged and views[0].classes_effect:
        yield (
            "An effect in the shaded bands is moderate (B) or large (C) in size, but an item is flagged only if "
            "the evidence is also strong enough."
        )
    elif judged:
        yield "The classes come from a rule that goes by another statistic."
    if views[0].record.settings.verdict == "corrected" and any(
        row["evidence"] == "inconclusive" for row in rows
    ):
        yield "It is cleared only if the data rule out moderate DIF, including curves that cross."
    if any(row["severity"] in FLAGS and varies(row) for row in rows):
        yield "An item whose curves cross can be flagged although its average effect is small."
    if "ordered" in views[0].record.procedure.steps and views[0].wording == "exam":
        yield "An item favours the group that scores higher on it."
    if any(abs(row["effect"]) > limit for row in rows):
        yield "Effects beyond the scale are drawn on its edge."


def _drawn(row: Row) -> bool:
    return row["effect"] is not None and (row["severity"] is not None or row["evidence"] == "withheld")


def _effect_label(view: Comparison) -> str:
    return f"Effect {view.say('matched')} (log odds ratio)"


def _towards(view: Comparison, name: str, letters: int = 24) -> str:
    return view.say("favours", name=shortened(name, letters))


def _bands(view: Comparison, limit: float, upright: bool) -> Iterator[Mark]:
    """Yield the classes' bands, and their letters."""
    zero = Rule(y=0, dash="solid") if upright else Rule(x=0, dash="solid")
    if view.withheld or not view.classes_effect:
        yield zero
        return
    moderate, large = view.record.procedure.limits["ets"]
    for grade, near, far in (("B", moderate, large), ("C", large, math.inf)):
        spans = [(near, far), (-far, -near)]
        whole = (-math.inf, math.inf)
        yield Boxes([(*whole, *s) if upright else (*s, *whole) for s in spans], _BAND_TINTS[grade])
    yield zero
    b, c = (moderate + large) / 2, (large + limit) / 2
    for at, grade in ((-b, "B"), (-c, "C"), (b, "B"), (c, "C"), (0, "A")):
        if upright:
            yield Label(math.inf, at, grade, CLASS_COLORS[grade], "start", (3, 0))
        else:
            yield Label(at, -1.2, grade, CLASS_COLORS[grade], shift=(7 if grade == "A" else 0, 0))


def _effects(
    view: Comparison, placed: Sequence[tuple[int, Row]], limit: float, size: float, upright: bool
) -> Iterator[Mark]:
    kinds: dict[str, tuple[str | None, str]] = {
        "A, cleared": ("A", "ruled_out"),
        "A, cannot tell": ("A", "inconclusive"),
        "A, not flagged": ("A", "not_flagged"),
        "not judged": (None, "withheld"),
        **{f"{grade}, {SEVERITY_WORDS[grade]} DIF": (grade, "flagged") for grade in FLAGS},
    }
    for label, (grade, evidence) in kinds.items():
        chosen = {at: row for at, row in placed if (row["severity"], row["evidence"]) == (grade, evidence)}
        if not chosen:
            continue
        places, rows = list(chosen), chosen.values()
        effect, low, high = ([_within(limit, row[name]) for row in rows] for name in _EFFECT_AND_INTERVAL)
        tips = [
            f"{r['item']}: {as_text(r['effect'], '+.2f')} ({span(r['effect_low'], r['effect_high'])})"
            for r in rows
        ]
        grade = grade or "A"
        shape = "ring" if evidence in ("inconclusive", "withheld") else CLASS_SHAPES[grade]
        color = CLASS_COLORS[grade]
        faint = FAINT if size > 5 else "#cbd2d9"
        yield intervals(places, low, high, faint if grade == "A" else color, upright=upright)
        x, y = (places, effect) if upright else (effect, places)
        yield Points(
            x,
            y,
            color,
            label,
            shape,
            size if grade == "A" else max(7, size + 2),
            tips,
            list(map(view.link, rows)),
        )


def _within(limit: float, value: float | None) -> float | None:
    return None if value is None else max(-limit, min(limit, value))


def _listed(view: Comparison, limit: float) -> Plot:
    rows = sorted(filter(_drawn, view.items), key=lambda row: -row["effect"])
    letters = 18 if view.alone else 12
    marks = [
        *_bands(view, limit, upright=False),
        *(
            Line([-limit, row["effect"]], [at, at], FAINT, dash="dotted", width=1)
            for at, row in enumerate(rows)
            if row["severity"] in FLAGS
        ),
        *_effects(view, list(enumerate(rows)), limit, 7, upright=False),
    ]
    if view.alone:
        marks += [
            Label(-limit, len(rows) + 0.2, f"← {_towards(view, view.focal, 18)}", INK, "start", (5, 0)),
            Label(limit, len(rows) + 1.2, f"{_towards(view, view.reference, 18)} →", INK, "end", (-5, 0)),
        ]
    names = [(at, shortened(row["item"], letters)) for at, row in enumerate(rows)]
    label = (
        _effect_label(view) if view.alone else f"Log odds ratio. Above 0: {_towards(view, view.reference)}"
    )
    links = {float(at): view.link(row) for at, row in enumerate(rows)}
    reach = math.floor(limit) or 0.5
    x = Axis(label, (-limit, limit), [(at * reach / 2, f"{at * reach / 2:g}") for at in range(-2, 3)])
    y = Axis("", (len(rows) + 2 if view.alone else len(rows), -2), names, links=links)
    return Plot(marks, x, y, "" if view.alone else view.title, 17 * (len(rows) + 4))


def _in_order(view: Comparison, limit: float) -> Plot:
    placed = [(at, row) for at, row in enumerate(view.items, 1) if _drawn(row)]
    count, height = len(view.items), 400 if view.alone else 340
    # Effects on the edge of the scale need room for their names.
    top = (1.27 if limit == _WIDEST_EFFECT else 1.17) * limit
    marks = [
        *_bands(view, limit, upright=True),
        *_effects(view, placed, limit, 6 if count <= 120 else 4, upright=True),
        *_names(view, placed, top, 330 / count, height / (2 * top)),
        Label(-math.inf, top, f"↑ {_towards(view, view.reference)}", INK, "start", (6, -11)),
        Label(-math.inf, -top, f"↓ {_towards(view, view.focal)}", INK, "start", (6, 11)),
    ]
    x = Axis("Items, in the order of the test", (0.5 - count / 100, count + 0.5 + count / 100))
    return Plot(marks, x, Axis(_effect_label(view), (-top, top)), "" if view.alone else view.title, height)


def _names(
    view: Comparison, placed: Sequence[tuple[int, Row]], top: float, x_pixels: float, y_pixels: float
) -> Iterator[Mark]:
    """Name the flagged items beyond their intervals, largest first, as far as there is room on a phone."""
    flagged = sorted(
        (pair for pair in placed if pair[1]["severity"] in FLAGS), key=lambda p: -abs(p[1]["effect"])
    )
    taken: list[tuple[float, float, float]] = []
    for at, row in flagged:
        name, sign = shortened(row["item"], 14), math.copysign(1, row["effect"])
        if row["dif_type"] == "nonuniform":
            name += " (crossing)"
        reach = 7 * len(name) / x_pixels
        # Near either end of the axis the name leans inwards.
        share = 0 if at < reach / 2 else 1 if at > placed[-1][0] - reach / 2 else 0.5
        left, right = at - share * reach, at + (1 - share) * reach
        under = [_tip(other, sign) for place, other in flagged if left <= place <= right]
        # Names also clear the other items' intervals, unless those are very long.
        crowd = (_tip(other, sign) for place, other in placed if left <= place <= right)
        y = max([*under, *(tip for tip in crowd if tip < top / 2)]) + 9 / y_pixels
        while any(
            left < end and right > start and abs(sign * y - at_y) * y_pixels < 12
            for start, end, at_y in taken
        ):
            y += 13 / y_pixels
        if y < top - (24 if left < 0.4 * len(placed) else 8) / y_pixels:
            taken.append((left, right, sign * y))
            yield Line(
                [at, at], [sign * _tip(row, sign), sign * (y - 7 / y_pixels)], FAINT, dash="dotted", width=1
            )
            yield Label(
                at,
                sign * y,
                name,
                INK,
                "start" if share == 0 else "end" if share == 1 else "middle",
                link=view.link(row),
            )


def _tip(row: Row, sign: float) -> float:
    """Return how far an item's interval is drawn in one direction."""
    return float(min(_WIDEST_EFFECT, max(sign * (row[end] or 0) for end in _EFFECT_AND_INTERVAL)))
