"""Where a settled plot's marks fall, in percentages of its axes from the left and from the top."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from difkit.report.model.figure import (
    FAINT,
    GRID,
    MUTED,
    Axis,
    Boxes,
    Label,
    Line,
    Mark,
    Plot,
    Points,
    Values,
    intervals,
)
from difkit.report.render.terminal import width

Place = tuple[float, float]

# The corners of the markers that are not round, about their centres, for a size of 1.
CORNERS = {
    "square": [(-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)],
    "triangle": [(0, -0.65), (0.62, 0.45), (-0.62, 0.45)],
    "diamond": [(0, -0.65), (0.65, 0), (0, 0.65), (-0.65, 0)],
}
# The pixels of a dash and of the gap after it.
DASHES: dict[str, tuple[float, ...]] = {"solid": (), "dashed": (6, 4), "dotted": (1.5, 3.5)}
SAMPLE_PIXELS = 26, 12
# Text is 12 pixels high. These widths are on the generous side.
LETTER_PIXELS, _CAPITAL_PIXELS = 7.2, 9.2
_LOW, _HIGH = -0.01, 100.01


def text_pixels(text: str) -> float:
    return LETTER_PIXELS * width(text) + (_CAPITAL_PIXELS - LETTER_PIXELS) * sum(map(str.isupper, text))


def margin(plot: Plot) -> float:
    """Return the pixels that the ticks need to the left of the axes."""
    return 10 + max((text_pixels(text) for _, text in plot.y.ticks or ()), default=0)


def of_axis(axis: Axis, *, upright: bool) -> tuple[Plot, Plot]:
    """Return what a settled axis draws under the marks and over them. Neither depends on the other axis."""
    ticks, unit = axis.ticks or (), Axis(limits=(0, 1))
    at = [value for value, _ in ticks if axis.grid]
    grid = replace(intervals(at, [0] * len(at), [1] * len(at), GRID, upright=not upright), width=1)
    over: list[Mark]
    if upright:
        over = [Label(0, y, text, MUTED, "end", (-7, 0), axis.links.get(y, "")) for y, text in ticks]
    else:
        assert axis.limits
        over = [Label(x, 0, text, MUTED, "middle", (0, -13)) for x, text in ticks]
        over.append(Line(axis.limits, [0, 0], FAINT, width=1))
    axes = (unit, axis) if upright else (axis, unit)
    return Plot([grid] if at else [], *axes), Plot(over, *axes)


def sample(marks: Iterable[Mark]) -> Plot:
    """Return what stands for the marks in a legend, to draw at SAMPLE_PIXELS."""
    samples: list[Mark] = []
    for mark in marks:
        if isinstance(mark, Points):
            samples.append(replace(mark, x=[0.5], y=[0.5], size=8, tips=(), links=()))
        elif isinstance(mark, Boxes):
            samples.append(replace(mark, boxes=[(0.2, 0.8, 0, 1)]))
        elif not isinstance(mark, Label):
            samples.append(Line([0, 1], [0.5, 0.5], mark.color, dash=mark.dash))
    return Plot(samples, Axis(limits=(0, 1)), Axis(limits=(0, 1)))


def places(plot: Plot, xs: Values, ys: Values) -> list[Place | None]:
    assert plot.x.limits and plot.y.limits
    (left, right), (bottom, top) = plot.x.limits, plot.y.limits
    across, down = 100 / (right - left), 100 / (top - bottom)
    return [
        None
        if x is None or y is None or not math.isfinite(x + y)
        else ((x - left) * across, (top - y) * down)
        for x, y in zip(xs, ys, strict=True)
    ]


def markers(points: Points, plot: Plot) -> Iterator[tuple[int, Place, float]]:
    """Yield the index, place and size of each point that is within the axes."""
    for index, (place, size) in enumerate(zip(places(plot, points.x, points.y), points.sizes(), strict=True)):
        if place and _inside(place):
            yield index, place, size


def rectangles(boxes: Boxes, plot: Plot) -> Iterator[tuple[float, float, float, float]]:
    """Yield each box's left, right, top and bottom."""
    for left, right, bottom, top in boxes.boxes:
        one, other = places(plot, [left, right], [bottom, top])
        if one and other:
            (x0, x1), (y0, y1) = map(sorted, zip(one, other, strict=True))
            yield x0, x1, y0, y1


def strokes(line: Line, plot: Plot) -> Iterator[list[Place]]:
    """Yield the unbroken parts of a line that are within the axes."""
    for _, group in groupby(places(plot, line.x, line.y), bool):
        run = list(filter(None, group))
        if len(run) > 1:
            yield from [run] if all(map(_inside, run)) else _clipped(run)


def _inside(place: Place) -> bool:
    return _LOW <= place[0] <= _HIGH and _LOW <= place[1] <= _HIGH


def _clipped(run: list[Place]) -> list[list[Place]]:
    parts: list[list[Place]] = []
    for start, end in pairwise(run):
        # The shares of the way from start to end at which the line enters and leaves the axes.
        enters, leaves = 0.0, 1.0
        for first, last in zip(start, end, strict=True):
            if first != last:
                near, far = sorted((edge - first) / (last - first) for edge in (_LOW, _HIGH))
                enters, leaves = max(enters, near), min(leaves, far)
            elif not _LOW <= first <= _HIGH:
                leaves = 0
        if enters < leaves:
            if not parts or not _inside(start):
                parts.append([_between(start, end, enters)])
            parts[-1].append(_between(start, end, leaves))
    return parts


def _between(start: Place, end: Place, share: float) -> Place:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
