"""A figure as inline SVG.

Places are percentages and sizes are pixels, so a plot stretches to any screen while its text keeps its size.
matplotlib cannot do that, and its import alone takes as long as a small analysis.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from difkit.report.model.figure import (
    GRID,
    MUTED,
    Axis,
    Boxes,
    Figure,
    Label,
    Line,
    Mark,
    Plot,
    Points,
    settled,
)
from difkit.report.render.markup import Markup, tag
from difkit.report.render.terminal import width

_DASHES = {"solid": None, "dashed": "6 4", "dotted": "1.5 3.5"}
_CIRCLE = "M-.5 0a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0"
_SHAPES = {
    "circle": _CIRCLE,
    "ring": _CIRCLE,
    "square": "M-.45-.45h.9v.9h-.9z",
    "triangle": "M0-.65L.62.45H-.62z",
    "diamond": "M0-.65L.65 0L0 .65L-.65 0z",
}
_LETTER_PIXELS = 7.2


def render(figure: Figure) -> Markup:
    legend = [tag("span", _swatch(marks), tag("bdi", label)) for label, marks in figure.legend().items()]
    plots = [_plot(settled(p), p.title or figure.title or figure.caption or "Plot") for p in figure.plots]
    return tag(
        "figure",
        tag("p", figure.title, class_="title") if figure.title else "",
        tag("div", legend, class_="legend") if legend else "",
        tag("div", plots, class_="plots", style=f"--columns:{figure.columns}"),
        tag("figcaption", figure.caption) if figure.caption else "",
    )


def _plot(plot: Plot, description: str) -> Markup:
    x_ticks, y_ticks = plot.x.ticks or (), plot.y.ticks or ()
    assert plot.x.limits and plot.y.limits
    left, bottom = plot.x.limits[0], plot.y.limits[0]
    grid: list[Mark] = [
        *(Line([at, at], plot.y.limits, GRID, width=1) for at, _ in x_ticks if plot.x.grid),
        *(Line(plot.x.limits, [at, at], GRID, width=1) for at, _ in y_ticks if plot.y.grid),
    ]
    ticks = [
        *(Label(at, bottom, text, MUTED, "middle", (0, -13)) for at, text in x_ticks),
        *(Label(left, at, text, MUTED, "end", (-7, 0)) for at, text in y_ticks),
    ]
    margin = 10 + _LETTER_PIXELS * max((width(text) for _, text in y_ticks), default=0)
    shapes = (_shapes(mark, plot) for mark in [*grid, *plot.marks, *ticks])
    axes = tag("svg", shapes, class_="axes", height=f"{plot.height:g}", role="img", aria_label=description)
    return tag(
        "div",
        tag("p", plot.title, class_="name") if plot.title else "",
        tag("p", plot.y.label, class_="y") if plot.y.label else "",
        tag("div", axes, tag("p", plot.x.label, class_="x"), style=f"padding-left:{margin:.0f}px"),
        class_="plot",
    )


def _swatch(marks: list[Mark]) -> Markup:
    samples: list[Mark] = []
    for mark in marks:
        if isinstance(mark, Points):
            samples.append(replace(mark, x=[0.5], y=[0.5], size=8, tips=()))
        elif isinstance(mark, Boxes):
            samples.append(replace(mark, boxes=[(0.2, 0.8, 0, 1)]))
        elif not isinstance(mark, Label):
            samples.append(Line([0, 1], [0.5, 0.5], mark.color, dash=mark.dash))
    unit = Plot((), Axis(limits=(0, 1)), Axis(limits=(0, 1)))
    return tag("svg", (_shapes(mark, unit) for mark in samples), width=26, height=12, aria_hidden="true")


def _place(plot: Plot, x: float | None, y: float | None) -> tuple[float, float] | None:
    """Return the percentages from the left and from the top."""
    if x is None or y is None or not math.isfinite(x + y):
        return None
    assert plot.x.limits and plot.y.limits
    (left, right), (bottom, top) = plot.x.limits, plot.y.limits
    return round(100 * (x - left) / (right - left), 2), round(100 * (top - y) / (top - bottom), 2)


def _shapes(mark: Mark, plot: Plot) -> Iterator[Markup]:
    match mark:
        case Line():
            yield _line(mark, plot)
        case Points():
            yield _points(mark, plot)
        case Boxes(boxes, color):
            for left, right, bottom, top in boxes:
                if (one := _place(plot, left, bottom)) and (other := _place(plot, right, top)):
                    (x0, x1), (y0, y1) = map(sorted, zip(one, other, strict=True))
                    size = {"width": f"{x1 - x0:.2f}%", "height": f"{y1 - y0:.2f}%"}
                    yield tag("rect", x=f"{x0}%", y=f"{y0}%", fill=color, **size)
        case Label(x, y, text, color, anchor, (right, up)) if place := _place(plot, x, y):
            at = {"x": f"{place[0]}%", "y": f"{place[1]}%", "dx": right or None, "dy": 4 - up}
            yield tag("text", text, fill=color, text_anchor=anchor, **at)


def _line(line: Line, plot: Plot) -> Markup:
    places = [_place(plot, x, y) for x, y in zip(line.x, line.y, strict=True)]
    path = "".join(
        f"{'L' if before else 'M'}{place[0]:g} {place[1]:g}"
        for before, place in pairwise([None, *places])
        if place
    )
    stroke = {"stroke": line.color, "stroke_width": line.width, "stroke_dasharray": _DASHES[line.dash]}
    # Clipping halves a line that runs along the edge, so only a line that leaves the plot is clipped.
    classes = "line" if all(map(_inside, filter(None, places))) else "line clipped"
    stretched = {"viewBox": "0 0 100 100", "preserveAspectRatio": "none"}
    return tag("svg", tag("path", d=path, **stroke), class_=classes, **stretched)


def _inside(place: tuple[float, float]) -> bool:
    return 0 <= min(place) <= max(place) <= 100


def _points(points: Points, plot: Plot) -> Markup:
    tips = points.tips or [""] * len(points.x)
    markers = []
    for x, y, size, tip in zip(points.x, points.y, points.sizes(), tips, strict=True):
        if (place := _place(plot, x, y)) and _inside(place):
            title = tag("title", tip) if tip else ""
            shape = tag("path", title, d=_SHAPES[points.shape], transform=f"scale({size:.1f})")
            markers.append(tag("svg", shape, x=f"{place[0]}%", y=f"{place[1]}%"))
    if points.shape == "ring":
        return tag("g", markers, fill="#fff", stroke=points.color, stroke_width=0.18)
    return tag("g", markers, fill=points.color)
