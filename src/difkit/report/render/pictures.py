"""A figure as pictures for Word, from the same geometry as the page's. Lengths are in a page's pixels.

matplotlib's figures take too long to load and to lay out. Word's own shapes are quick to write, but LibreOffice
needs minutes to open a long report of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from difkit.report.model.figure import INK, MUTED, Boxes, Figure, Label, Line, Plot, Points, settled
from difkit.report.render import geometry
from difkit.report.render.canvas import Canvas
from difkit.report.render.geometry import Place, text_pixels
from difkit.report.render.terminal import wrap

# On paper, text of 12 pixels is then 7.5 points high.
_PIXELS_AN_INCH = 115
_LINE, _ABOVE_AXES, _BELOW_AXES, _GUTTER = 15, 17, 22, 14


def render(figure: Figure, inches: float) -> Iterator[tuple[bytes, str]]:
    """Yield a PNG file and its description for each row of plots, so that a page can end between them."""
    width, columns = inches * _PIXELS_AN_INCH, min(figure.columns, len(figure.plots))
    for start in range(0, len(figure.plots), columns):
        plots = [settled(plot) for plot in figure.plots[start : start + columns]]
        frames = _frames(plots, width / columns)
        if start + columns >= len(figure.plots):
            frames += _legend(figure, width, max(frame.end for frame in frames) + _LINE)
        canvas = Canvas(width, max(frame.end for frame in frames))
        for frame in frames:
            for layer in frame.layers:
                _draw(canvas, layer, frame.at)
            for text in frame.texts:
                canvas.text(*text)
        yield canvas.png(), ". ".join(filter(None, [figure.title, *map(_description, plots)]))


def _description(plot: Plot) -> str:
    axes = " by ".join(filter(None, [plot.y.label, plot.x.label]))
    return ": ".join(filter(None, [plot.title, axes]))


@dataclass(frozen=True)
class _Frame:
    """Plots that are drawn over one another, and the text (words, place, colour, anchor) around them."""

    layers: Sequence[Plot]
    # The left, top, width and height of the axes.
    box: tuple[float, float, float, float]
    texts: Sequence[tuple[str, Place, str, str]]
    end: float

    def at(self, place: Place) -> Place:
        left, top, width, height = self.box
        return left + place[0] * width / 100, top + place[1] * height / 100


def _frames(plots: Sequence[Plot], room: float) -> list[_Frame]:
    """Lay out plots side by side, each in `room`, with their axes level."""
    heads = [
        [(line, color) for text, color in ((p.title, INK), (p.y.label, MUTED)) for line in _lines(text, room)]
        for p in plots
    ]
    top, frames = _LINE * max(map(len, heads)) + _ABOVE_AXES, []
    for column, (plot, head) in enumerate(zip(plots, heads, strict=True)):
        edge, margin = column * room, min(geometry.margin(plot), room / 2)
        overhang = max((text_pixels(text) / 2 for _, text in (plot.x.ticks or ())[-1:]), default=0)
        width, below = room - margin - max(_GUTTER, min(overhang, room / 6)), top + plot.height + _BELOW_AXES
        foot, middle = _lines(plot.x.label, width), edge + margin + width / 2
        texts = [
            *((line, (edge + 2, _LINE * (n + 1)), color, "start") for n, (line, color) in enumerate(head)),
            *((line, (middle, below + _LINE * (n + 0.5)), MUTED, "middle") for n, line in enumerate(foot)),
        ]
        box = edge + margin, top, width, plot.height
        frames.append(_Frame(_layers(plot), box, texts, below + _LINE * len(foot)))
    return frames


def _layers(plot: Plot) -> list[Plot]:
    x_grid, x_ticks = geometry.of_axis(plot.x, upright=False)
    y_grid, y_ticks = geometry.of_axis(plot.y, upright=True)
    return [x_grid, y_grid, plot, x_ticks, y_ticks]


def _lines(text: str, room: float) -> list[str]:
    return wrap(text, int(room / geometry.LETTER_PIXELS)) if text else []


def _legend(figure: Figure, width: float, y: float) -> Iterator[_Frame]:
    """Yield the entries, in centred lines from `y` down."""
    entries, (across, down) = figure.legend(), geometry.SAMPLE_PIXELS
    rooms = {label: across + text_pixels(label) + _GUTTER for label in entries}
    lines: list[list[str]] = []
    for label in entries:
        if not lines or sum(map(rooms.__getitem__, [*lines[-1], label])) > width:
            lines.append([])
        lines[-1].append(label)
    for line in lines:
        x = max(0, width - sum(map(rooms.__getitem__, line))) / 2
        for label in line:
            text = label, (x + across + 5, y), INK, "start"
            yield _Frame(
                [geometry.sample(entries[label])], (x, y - down / 2, across, down), [text], y + _LINE / 2
            )
            x += rooms[label]
        y += _LINE


def _draw(canvas: Canvas, plot: Plot, at: Callable[[Place], Place]) -> None:
    for mark in plot.marks:
        match mark:
            case Line(color=color, width=width, dash=dash):
                canvas.lines((list(map(at, run)) for run in geometry.strokes(mark, plot)), color, width, dash)
            case Points(color=color, shape=shape):
                for _, place, size in geometry.markers(mark, plot):
                    canvas.marker(shape, at(place), size, color)
            case Boxes(color=color):
                for left, right, top, bottom in geometry.rectangles(mark, plot):
                    canvas.box(*at((left, top)), *at((right, bottom)), color)
            case Label(x, y, text, color, anchor, (shift, up)) if spot := geometry.places(plot, [x], [y])[0]:
                across, down = at(spot)
                canvas.text(text, (across + shift, down - up), color, anchor)
