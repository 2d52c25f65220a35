"""A figure drawn by matplotlib: for Python, and for PNG, SVG and PDF files."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure as Drawing
from matplotlib.patches import Patch
from matplotlib.text import Text

from difkit.report.model.document import printable
from difkit.report.model.figure import (
    FAINT,
    GRID,
    INK,
    MUTED,
    Boxes,
    Figure,
    Label,
    Line,
    Mark,
    Plot,
    Points,
    Values,
    settled,
)
from difkit.report.render.fonts import OWN_FONT, families

_WIDTH_INCHES = 6.5
_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 0.75
_DASHES: dict[str, Any] = {"solid": "-", "dashed": (0, (4, 2.5)), "dotted": (0, (1, 2))}
_MARKERS = {"circle": "o", "ring": "o", "square": "s", "triangle": "^", "diamond": "D"}
_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}
_STYLE = {
    "font.family": OWN_FONT,
    "font.size": 8.5,
    # Dollar signs in an item's name are not mathematics.
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
    # An SVG keeps its text as text, and a PDF embeds TrueType, as journals ask.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_ONE_AT_A_TIME = RLock()


class _Drawing(Drawing):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        # The caller's style would otherwise put its own background behind our dark text.
        if not options.get("transparent"):
            options.setdefault("facecolor", "auto")
        super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        # Without this, Jupyter shows a figure only once pyplot has been imported.
        return _saved(self, "png", 110)


def draw(figure: Figure) -> Drawing:
    """Return the figure with ordinary axes, in the data's units. pyplot and its windows are not involved."""
    columns = min(figure.columns, len(figure.plots))
    rows = [figure.plots[start : start + columns] for start in range(0, len(figure.plots), columns)]
    heights = [max(plot.height for plot in row) for row in rows]
    labels = list(figure.legend())
    across = max(1, min(len(labels), 95 // (max(map(len, labels), default=0) + 7)))
    title_pixels = 24 if figure.title else 0
    pixels = sum(heights) + 70 * len(rows) + 22 * math.ceil(len(labels) / across) + title_pixels
    with _our_look():
        drawing = _Drawing((_WIDTH_INCHES, pixels / _PIXELS_PER_INCH), layout="constrained")
        grid = drawing.add_gridspec(len(rows), columns, height_ratios=heights)
        handles: dict[str, dict[type, Any]] = {label: {} for label in labels}
        for place, plot in enumerate(map(settled, figure.plots)):
            axes = drawing.add_subplot(grid[divmod(place, columns)])
            for order, mark in enumerate(plot.marks):
                handle = _mark(axes, mark, 2 + order / len(plot.marks))
                handles.get(getattr(mark, "label", ""), {}).setdefault(type(mark), handle)
            _frame(axes, plot, 92 // columns)
        if labels:
            entries: list[Any] = [tuple(marks.values()) for marks in handles.values()]
            drawing.legend(entries, map(printable, labels), loc="outside lower center", ncols=across)
        if figure.title:
            drawing.suptitle(_wrapped(figure.title, 72), x=0.01, ha="left", size=10, weight="bold")
        _choose_fonts(drawing)
    return drawing


def render(figure: Figure, extension: str) -> bytes:
    """Return the figure as a "png", "svg" or "pdf" file."""
    return _saved(draw(figure), extension, 200)


def _saved(drawing: Drawing, extension: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with _our_look():
        drawing.savefig(buffer, format=extension, dpi=dpi)
    return buffer.getvalue()


@contextmanager
def _our_look() -> Iterator[None]:
    """matplotlib's settings are the whole process's, so threads take turns to set and restore them."""
    with _ONE_AT_A_TIME, matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # One warning for each use of a letter that no font has would bury the output.
        warnings.filterwarnings("once", "Glyph .* missing")
        yield


def _choose_fonts(drawing: Drawing) -> None:
    texts = drawing.findobj(Text)
    if letters := frozenset(letter for text in texts for letter in text.get_text() if not letter.isascii()):
        names = families(letters)
        # Many fonts for other scripts have no bold.
        for text in texts if len(names) > 1 else ():
            text.set(fontfamily=names, fontweight="normal")


def _wrapped(text: str, letters: int) -> str:
    return textwrap.fill(printable(text), letters)


def _numbers(values: Values) -> Any:
    return np.array(values, dtype=float)


def _mark(axes: Axes, mark: Mark, order: float) -> Any:
    """Draw the mark, and return what stands for it in a legend."""
    match mark:
        case Line(x, y, color, _, dash, width):
            line: dict[str, Any] = {"color": color, "ls": _DASHES[dash], "lw": width * _POINTS_PER_PIXEL}
            return axes.plot(_numbers(x), _numbers(y), zorder=order, **line)[0]
        case Points(x, y, color, _, shape):
            areas = (_numbers(mark.sizes()) * _POINTS_PER_PIXEL * (0.85 if shape == "diamond" else 1)) ** 2
            fill, edge = ("white", 1) if shape == "ring" else (color, 0)
            marker: dict[str, Any] = {"marker": _MARKERS[shape], "facecolors": fill, "edgecolors": color}
            return axes.scatter(_numbers(x), _numbers(y), areas, linewidths=edge, zorder=order, **marker)
        case Boxes(boxes, color):
            corners = [[(a, c), (b, c), (b, d), (a, d)] for a, b, c, d in boxes]
            axes.add_collection(PolyCollection(corners, facecolors=color, linewidths=0, zorder=order))
            return Patch(color=color)
        case Label(x, y, text, color, anchor, (right, up)):
            shift = (right * _POINTS_PER_PIXEL, up * _POINTS_PER_PIXEL)
            place: dict[str, Any] = {"textcoords": "offset points", "ha": _ALIGNMENT[anchor], "va": "center"}
            axes.annotate(printable(text), (x, y), shift, color=color, annotation_clip=False, **place)
    return None


def _frame(axes: Axes, plot: Plot, letters: int) -> None:
    for axis, side, room in ((plot.x, axes.xaxis, letters), (plot.y, axes.yaxis, int(plot.height / 6) + 5)):
        ticks = axis.ticks or ()
        side.set_ticks([at for at, _ in ticks], [printable(text) for _, text in ticks])
        side.set_label_text(_wrapped(axis.label, room))
        side.set_tick_params(length=0, pad=5, labelcolor=MUTED, gridOn=axis.grid, grid_color=GRID)
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits, axisbelow=True)
    axes.set_title(_wrapped(plot.title, letters - 8), loc="left", size=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
