"""A figure as inline SVG.

Places are percentages and sizes are pixels, so a plot stretches to any screen while its text keeps its size.
matplotlib cannot do that, and its import alone takes as long as a small analysis.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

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
    Values,
    intervals,
    settled,
)
from difkit.report.render.markup import Markup, escaped, tag
from difkit.report.render.terminal import width

_DASHES = {"solid": "none", "dashed": "6 4", "dotted": "1.5 3.5"}
_CIRCLE = "M-.5 0a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0"
_SHAPES = {
    "circle": _CIRCLE,
    "ring": _CIRCLE,
    "square": "M-.45-.45h.9v.9h-.9z",
    "triangle": "M0-.65L.62.45H-.62z",
    "diamond": "M0-.65L.65 0L0 .65L-.65 0z",
}
_LETTER_PIXELS = 7.2
# A page's policy forbids style attributes, so each number of columns and each margin is a class.
_MOST_ACROSS, _MARGIN_STEP, _MOST_STEPS = 6, 8, 40
STYLE = "".join(
    [
        *(f".difkit .across-{n}{{--columns:{n}}}" for n in range(1, _MOST_ACROSS + 1)),
        *(f".difkit .margin-{n}{{padding-left:{n * _MARGIN_STEP}px}}" for n in range(1, _MOST_STEPS + 1)),
    ]
)
Place = tuple[float, float]


def render(figure: Figure) -> Markup:
    legend = [tag("span", _swatch(marks), tag("bdi", label)) for label, marks in figure.legend().items()]
    plots = [_plot(settled(p), p.title or figure.title or p.y.label or "Plot") for p in figure.plots]
    return tag(
        "figure",
        tag("p", figure.title, class_="title") if figure.title else "",
        tag("div", legend, class_="legend") if legend else "",
        tag("div", plots, class_=f"plots across-{min(figure.columns, _MOST_ACROSS)}"),
        tag("figcaption", figure.caption) if figure.caption else "",
    )


def _plot(plot: Plot, description: str) -> Markup:
    x_ticks, y_ticks = plot.x.ticks or (), plot.y.ticks or ()
    assert plot.x.limits and plot.y.limits
    left, bottom = plot.x.limits[0], plot.y.limits[0]
    grid: list[Mark] = []
    if plot.x.grid:
        grid.append(_grid([at for at, _ in x_ticks], plot.y.limits, upright=True))
    if plot.y.grid:
        grid.append(_grid([at for at, _ in y_ticks], plot.x.limits, upright=False))
    ticks = [
        *(Label(at, bottom, text, MUTED, "middle", (0, -13)) for at, text in x_ticks),
        *(Label(left, at, text, MUTED, "end", (-7, 0), plot.y.links.get(at, "")) for at, text in y_ticks),
    ]
    margin = 10 + _LETTER_PIXELS * max((width(text) for _, text in y_ticks), default=0)
    shapes = "".join(shape for mark in [*grid, *plot.marks, *ticks] for shape in _shapes(mark, plot))
    # An image's parts are hidden from a screen reader, so it may hold no links.
    role = "group" if "<a " in shapes else "img"
    axes = tag(
        "svg", Markup(shapes), class_="axes", height=f"{plot.height:g}", role=role, aria_label=description
    )
    steps = min(math.ceil(margin / _MARGIN_STEP), _MOST_STEPS)
    return tag(
        "div",
        tag("p", plot.title, class_="name") if plot.title else "",
        tag("p", plot.y.label, class_="y") if plot.y.label else "",
        tag("div", axes, tag("p", plot.x.label, class_="x"), class_=f"margin-{steps}"),
        class_="plot",
    )


def _grid(at: Values, limits: tuple[float, float], *, upright: bool) -> Line:
    low, high = ([limit] * len(at) for limit in limits)
    return replace(intervals(at, low, high, GRID, upright=upright), width=1)


def _swatch(marks: list[Mark]) -> Markup:
    samples: list[Mark] = []
    for mark in marks:
        if isinstance(mark, Points):
            samples.append(replace(mark, x=[0.5], y=[0.5], size=8, tips=(), links=()))
        elif isinstance(mark, Boxes):
            samples.append(replace(mark, boxes=[(0.2, 0.8, 0, 1)]))
        elif not isinstance(mark, Label):
            samples.append(Line([0, 1], [0.5, 0.5], mark.color, dash=mark.dash))
    unit = Plot((), Axis(limits=(0, 1)), Axis(limits=(0, 1)))
    shapes = (Markup(shape) for mark in samples for shape in _shapes(mark, unit))
    return tag("svg", shapes, width=26, height=12, aria_hidden="true")


def _places(plot: Plot, xs: Values, ys: Values) -> list[Place | None]:
    """Return the percentages from the left and from the top."""
    assert plot.x.limits and plot.y.limits
    (left, right), (bottom, top) = plot.x.limits, plot.y.limits
    across, down = 100 / (right - left), 100 / (top - bottom)
    return [
        None
        if x is None or y is None or not math.isfinite(x + y)
        else ((x - left) * across, (top - y) * down)
        for x, y in zip(xs, ys, strict=True)
    ]


def _inside(place: Place) -> bool:
    return -0.01 <= place[0] <= 100.01 and -0.01 <= place[1] <= 100.01


# A report can have thousands of plots, so their marks are written as plain strings.
def _shapes(mark: Mark, plot: Plot) -> Iterator[str]:
    match mark:
        case Line():
            yield _line(mark, plot)
        case Points():
            yield _points(mark, plot)
        case Boxes(boxes, color):
            for left, right, bottom, top in boxes:
                one, other = _places(plot, [left, right], [bottom, top])
                if one and other:
                    (x0, x1), (y0, y1) = map(sorted, zip(one, other, strict=True))
                    size = f'width="{x1 - x0:.2f}%" height="{y1 - y0:.2f}%"'
                    yield f'<rect x="{x0:.2f}%" y="{y0:.2f}%" {size} fill="{color}"/>'
        case Label(x, y, text, color, anchor, (right, up), link) if place := _places(plot, [x], [y])[0]:
            at = f'x="{place[0]:.1f}%" y="{place[1]:.1f}%" dx="{right:g}" dy="{4 - up:g}"'
            yield _linked(f'<text {at} fill="{color}" text-anchor="{anchor}">{escaped(text)}</text>', link)


def _linked(shape: str, address: str) -> str:
    """The keyboard reaches the cards through the tables, and need not pass every mark."""
    return f'<a href="#{escaped(address)}" tabindex="-1">{shape}</a>' if address else shape


def _line(line: Line, plot: Plot) -> str:
    places, path, pen = _places(plot, line.x, line.y), [], "M"
    for place in places:
        if place:
            path.append(f"{pen}{place[0]:.1f} {place[1]:.1f}")
        pen = "L" if place else "M"
    stroke = f'stroke="{line.color}" stroke-width="{line.width:g}" stroke-dasharray="{_DASHES[line.dash]}"'
    # Clipping halves a line that runs along the edge, so only a line that leaves the plot is clipped.
    classes = "line" if all(map(_inside, filter(None, places))) else "line clipped"
    stretched = 'viewBox="0 0 100 100" preserveAspectRatio="none"'
    return f'<svg class="{classes}" {stretched}><path d="{"".join(path)}" {stroke}/></svg>'


def _points(points: Points, plot: Plot) -> str:
    none, outline, markers = [""] * len(points.x), _SHAPES[points.shape], []
    places = _places(plot, points.x, points.y)
    for place, size, tip, link in zip(
        places, points.sizes(), points.tips or none, points.links or none, strict=True
    ):
        if place and _inside(place):
            title = f"<title>{escaped(tip)}</title>" if tip else ""
            shape = f'<path d="{outline}" transform="scale({size:.0f})"/>'
            if link:
                shape += '<circle r="8" fill="transparent" stroke="none"/>'
            at = f'x="{place[0]:.1f}%" y="{place[1]:.1f}%"'
            markers.append(f"<svg {at}>{_linked(title + shape, link)}</svg>")
    paint = f'fill="{points.color}"'
    if points.shape == "ring":
        paint = f'fill="#fff" stroke="{points.color}" stroke-width=".18"'
    return f"<g {paint}>{''.join(markers)}</g>"
