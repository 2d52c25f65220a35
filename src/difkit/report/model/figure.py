"""A figure as plain data: marks in the data's own units, which each renderer puts on its page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Values = Sequence[float | None]
Shape = Literal["circle", "square", "triangle", "diamond", "ring"]
Dash = Literal["solid", "dashed", "dotted"]

INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b7a", "#9aa5b1", "#e4e7eb"
REFERENCE, FOCAL = "#1f5fa8", "#c2571a"
CLASS_COLORS = {"A": "#7b8794", "B": "#a86400", "C": "#b3261e"}
CLASS_TINTS = {"A": "#f1f3f5", "B": "#fdf1d6", "C": "#fbe4e1"}
CLASS_SHAPES: dict[str, Shape] = {"A": "circle", "B": "diamond", "C": "square"}
_COLORS = (REFERENCE, FOCAL, "#1b7f5c", "#8a4fa3", "#a88400", "#3a9bc1", "#b3261e", INK)
_SHAPES: tuple[Shape, ...] = ("circle", "triangle", "square", "diamond", "ring")
_DASHES: tuple[Dash, ...] = ("solid", "dashed", "dotted")


def series_style(index: int) -> tuple[str, Shape, Dash]:
    """Return the colour, shape and dash of a plot's nth series. Colour is never the only difference."""
    return _COLORS[index % len(_COLORS)], _SHAPES[index % len(_SHAPES)], _DASHES[index % len(_DASHES)]


@dataclass(frozen=True)
class Line:
    """A line through the points; None breaks it. A mark with a `label` is in the legend."""

    x: Values
    y: Values
    color: str = INK
    label: str = ""
    dash: Dash = "solid"
    width: float = 2


@dataclass(frozen=True)
class Points:
    """Markers `size` pixels across, with `tips` on hover. They share a legend with a line of their label."""

    x: Values
    y: Values
    color: str = INK
    label: str = ""
    shape: Shape = "circle"
    size: float | Sequence[float] = 7
    tips: Sequence[str] = ()
    # The address of each one's card.
    links: Sequence[str] = ()

    def sizes(self) -> Sequence[float]:
        return [self.size] * len(self.x) if isinstance(self.size, int | float) else self.size


@dataclass(frozen=True)
class Boxes:
    """Bars or bands, each (left, right, bottom, top). An infinite side lies on the plot's edge."""

    boxes: Sequence[tuple[float, float, float, float]]
    color: str = GRID
    label: str = ""


@dataclass(frozen=True)
class Rule:
    """A line across the whole plot, at `x` or at `y`."""

    x: float | None = None
    y: float | None = None
    color: str = FAINT
    label: str = ""
    dash: Dash = "dashed"


@dataclass(frozen=True)
class Label:
    """Text at a point, moved by `shift` pixels (right, up). An infinite coordinate is the plot's edge."""

    x: float
    y: float
    text: str
    color: str = MUTED
    anchor: Literal["start", "middle", "end"] = "middle"
    shift: tuple[float, float] = (0, 0)
    link: str = ""


Mark = Line | Points | Boxes | Rule | Label


@dataclass(frozen=True)
class Axis:
    """Limits and ticks (value, text) follow the data unless given. Limits may run from high to low."""

    label: str = ""
    limits: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    format: str = ",g"
    grid: bool = False
    # The address of the card that a tick names, by its value.
    links: Mapping[float, str] = field(default_factory=dict, hash=False)

    def clamp(self, value: float) -> float:
        assert self.limits
        return min(max(value, min(self.limits)), max(self.limits))


@dataclass(frozen=True)
class Plot:
    """One pair of axes, `height` pixels high. Marks are drawn in order."""

    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis(grid=True)
    title: str = ""
    height: float = 220


@dataclass(frozen=True)
class Figure:
    """Plots in rows of `columns`, under one title and legend. The caption says how to read them."""

    plots: Sequence[Plot]
    title: str = ""
    caption: str = ""
    columns: int = 1

    def legend(self) -> dict[str, list[Mark]]:
        """Return, for each label, one mark of each kind that has it."""
        entries: dict[str, dict[type, Mark]] = {}
        for mark in (mark for plot in self.plots for mark in plot.marks):
            if not isinstance(mark, Label) and mark.label:
                entries.setdefault(mark.label, {}).setdefault(type(mark), mark)
        return {label: list(marks.values()) for label, marks in entries.items()}


def intervals(at: Values, low: Values, high: Values, color: str, *, upright: bool = True) -> Line:
    """Return error bars from `low` to `high`, upright at each x or lying at each y."""
    places = [value for place in at for value in (place, place, None)]
    ends = [value for pair in zip(low, high, strict=True) for value in (*pair, None)]
    x, y = (places, ends) if upright else (ends, places)
    return Line(x, y, color, width=1.25)


def shortened(text: str, most: int = 24) -> str:
    """Return a name that fits a plot. The middle goes, because names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def settled(plot: Plot) -> Plot:
    """Return the plot with limits and ticks on both axes, and rules, boxes and labels inside them."""
    x, y = (_settle(axis, plot.marks, side) for side, axis in enumerate((plot.x, plot.y)))
    assert x.limits and y.limits
    marks: list[Mark] = []
    for mark in plot.marks:
        if isinstance(mark, Rule):
            xs: Values = x.limits if mark.x is None else [mark.x] * 2
            ys: Values = y.limits if mark.y is None else [mark.y] * 2
            mark = Line(xs, ys, mark.color, mark.label, mark.dash, 1)
        elif isinstance(mark, Boxes):
            boxes = [(x.clamp(a), x.clamp(b), y.clamp(c), y.clamp(d)) for a, b, c, d in mark.boxes]
            mark = replace(mark, boxes=boxes)
        elif isinstance(mark, Label):
            mark = replace(mark, x=x.clamp(mark.x), y=y.clamp(mark.y))
        marks.append(mark)
    return replace(plot, marks=marks, x=x, y=y)


def _extent(marks: Sequence[Mark], side: int) -> list[float]:
    def values() -> Iterator[float | None]:
        for mark in marks:
            if isinstance(mark, Boxes):
                yield from (edge for box in mark.boxes for edge in box[2 * side : 2 * side + 2])
            elif isinstance(mark, Line | Points):
                yield from (mark.x, mark.y)[side]
            else:
                yield (mark.x, mark.y)[side]

    return [value for value in values() if value is not None and math.isfinite(value)]


def _settle(axis: Axis, marks: Sequence[Mark], side: int) -> Axis:
    limits = axis.limits
    if limits is None or limits[0] == limits[1]:
        values = limits or _extent(marks, side) or (0, 1)
        low, high = min(values), max(values)
        margin = 0.04 * (high - low) or 0.5
        limits = (low - margin, high + margin)
    low, high = sorted(limits)
    if axis.ticks is not None:
        return replace(axis, limits=limits, ticks=tuple(t for t in axis.ticks if low <= t[0] <= high))
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 6.5)
    places = [n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    return replace(axis, limits=limits, ticks=tuple((at, format(at, axis.format)) for at in places))
