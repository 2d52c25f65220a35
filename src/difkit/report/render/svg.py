"""A figure as inline SVG.

Places are percentages and sizes are pixels, so a plot stretches to any screen while its text keeps its size.
matplotlib cannot do that, and its import alone takes as long as a small analysis.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

from difkit.report.model.figure import Axis, Boxes, Figure, Label, Line, Mark, Plot, Points, settled
from difkit.report.render import geometry
from difkit.report.render.markup import Markup, escaped, tag

_DASHES = {name: " ".join(map(str, lengths)) or "none" for name, lengths in geometry.DASHES.items()}
_CIRCLE = "M-.5 0a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0"
_POLYGONS = {
    shape: f"M{'L'.join(f'{x} {y}' for x, y in corners)}z" for shape, corners in geometry.CORNERS.items()
}
# A page's policy forbids style attributes, so each number of columns and each margin is a class.
_MOST_ACROSS, _MARGIN_STEP, _MOST_STEPS = 6, 8, 40
STYLE = "".join(
    [
        *(f".difkit .across-{n}{{--columns:{n}}}" for n in range(1, _MOST_ACROSS + 1)),
        *(f".difkit .margin-{n}{{padding-left:{n * _MARGIN_STEP}px}}" for n in range(1, _MOST_STEPS + 1)),
    ]
)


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
    (x_grid, x_ticks), (y_grid, y_ticks) = _axis(plot.x, upright=False), _axis(plot.y, upright=True)
    shapes = x_grid + y_grid + _marks(plot) + x_ticks + y_ticks
    # An image's parts are hidden from a screen reader, so it may hold no links.
    role = "group" if "<a " in shapes else "img"
    axes = tag(
        "svg", Markup(shapes), class_="axes", height=f"{plot.height:g}", role=role, aria_label=description
    )
    steps = min(math.ceil(geometry.margin(plot) / _MARGIN_STEP), _MOST_STEPS)
    return tag(
        "div",
        tag("p", plot.title, class_="name") if plot.title else "",
        tag("p", plot.y.label, class_="y") if plot.y.label else "",
        tag("div", axes, tag("p", plot.x.label, class_="x"), class_=f"margin-{steps}"),
        class_="plot",
    )


@lru_cache(maxsize=256)
def _axis(axis: Axis, *, upright: bool) -> tuple[str, ...]:
    """The plots of a report's cards share a few axes."""
    return tuple(map(_marks, geometry.of_axis(axis, upright=upright)))


def _swatch(marks: list[Mark]) -> Markup:
    width, height = geometry.SAMPLE_PIXELS
    return tag("svg", Markup(_marks(geometry.sample(marks))), width=width, height=height, aria_hidden="true")


def _marks(plot: Plot) -> str:
    return "".join([shape for mark in plot.marks for shape in _shapes(mark, plot)])


# A report can have thousands of plots, so their marks are written as plain strings.
def _shapes(mark: Mark, plot: Plot) -> Iterator[str]:
    match mark:
        case Line():
            yield _line(mark, plot)
        case Points():
            yield _points(mark, plot)
        case Boxes():
            for left, right, top, bottom in geometry.rectangles(mark, plot):
                size = f'width="{right - left:.2f}%" height="{bottom - top:.2f}%"'
                yield f'<rect x="{left:.2f}%" y="{top:.2f}%" {size} fill="{mark.color}"/>'
        case Label(x, y, text, color, anchor, (right, up), link):
            if place := geometry.places(plot, [x], [y])[0]:
                at = f'x="{place[0]:.1f}%" y="{place[1]:.1f}%" dx="{right:g}" dy="{4 - up:g}"'
                yield _linked(
                    f'<text {at} fill="{color}" text-anchor="{anchor}">{escaped(text)}</text>', link
                )


def _linked(shape: str, address: str) -> str:
    """The keyboard reaches the cards through the tables, and need not pass every mark."""
    return f'<a href="#{escaped(address)}" tabindex="-1">{shape}</a>' if address else shape


def _line(line: Line, plot: Plot) -> str:
    path = "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in run) for run in geometry.strokes(line, plot))
    stroke = f'stroke="{line.color}" stroke-width="{line.width:g}" stroke-dasharray="{_DASHES[line.dash]}"'
    stretched = 'viewBox="0 0 100 100" preserveAspectRatio="none"'
    return f'<svg class="line" {stretched}><path d="{path}" {stroke}/></svg>'


def _points(points: Points, plot: Plot) -> str:
    outline, markers = _POLYGONS.get(points.shape, _CIRCLE), []
    for index, (x, y), size in geometry.markers(points, plot):
        shape = f'<path d="{outline}" transform="scale({size:.0f})"/>'
        if points.tips:
            shape = f"<title>{escaped(points.tips[index])}</title>{shape}"
        if points.links:
            shape = _linked(f'{shape}<circle r="8" fill="transparent" stroke="none"/>', points.links[index])
        markers.append(f'<svg x="{x:.1f}%" y="{y:.1f}%">{shape}</svg>')
    paint = f'fill="{points.color}"'
    if points.shape == "ring":
        paint = f'fill="#fff" stroke="{points.color}" stroke-width=".18"'
    return f"<g {paint}>{''.join(markers)}</g>"
