"""Paint paths and text into a PNG file, with matplotlib's rasteriser alone. Lengths are in a page's pixels."""

import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from PIL import Image

from difkit.report.model.document import printable
from difkit.report.render.fonts import families
from difkit.report.render.geometry import CORNERS, DASHES, Place

_DOTS_A_PIXEL = 2
_TEXT_PIXELS, _BASELINE = 11.5, 4
# The share of a text that is to the left of its place.
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
_MARKERS = {shape: Path([*corners, corners[0]], closed=True) for shape, corners in CORNERS.items()}
_CIRCLE = Path.circle(radius=0.5)


class Canvas:
    """A white picture. Places are from its left and its top."""

    def __init__(self, width: float, height: float) -> None:
        across, down = round(width * _DOTS_A_PIXEL), round(height * _DOTS_A_PIXEL)
        # At this resolution a point, in which lines are measured, is a pixel.
        self._renderer: Any = RendererAgg(across, down, 72 * _DOTS_A_PIXEL)  # type: ignore[no-untyped-call]
        self._to_dots = np.array([[_DOTS_A_PIXEL, 0, 0], [0, -_DOTS_A_PIXEL, down], [0, 0, 1]])
        self._dots = np.asarray(self._renderer.buffer_rgba())  # type: ignore[no-untyped-call]
        self._dots.fill(255)

    def lines(self, strokes: Iterable[Sequence[Place]], color: str, width: float, dash: str) -> None:
        if paths := [Path(stroke) for stroke in strokes]:
            self._paint(Path.make_compound_path(*paths), None, (color, width, dash))

    def box(self, left: float, top: float, right: float, bottom: float, color: str) -> None:
        self._paint(Path([(left, top), (right, top), (right, bottom), (left, bottom)]), color)

    def marker(self, shape: str, place: Place, size: float, color: str) -> None:
        fill, pen = ("white", (color, 1.25, "solid")) if shape == "ring" else (color, None)
        self._paint(_MARKERS.get(shape, _CIRCLE), fill, pen, place, size)

    def text(self, text: str, place: Place, color: str, anchor: str = "start") -> None:
        outline, width = _outline(text)
        self._paint(outline, color, None, (place[0] - _ANCHORS[anchor] * width, place[1] + _BASELINE))

    def png(self) -> bytes:
        buffer = io.BytesIO()
        Image.fromarray(self._dots).convert("RGB").save(buffer, "png", compress_level=2)
        return buffer.getvalue()

    def _paint(
        self,
        path: Path,
        fill: str | None,
        pen: tuple[str, float, str] | None = None,
        place: Place = (0, 0),
        size: float = 1,
    ) -> None:
        """`pen` is the outline's colour, width and dash."""
        color, width, dash = pen or ("none", 0, "solid")
        style = self._renderer.new_gc()
        style.set_foreground(color)
        style.set_linewidth(width)
        style.set_dashes(0, DASHES[dash] or None)
        # Lines and boxes are sharper on whole dots, but that would bend small shapes.
        style.set_snap(None if place == (0, 0) else False)
        moved = self._to_dots @ [[size, 0, place[0]], [0, size, place[1]], [0, 0, 1]]
        self._renderer.draw_path(style, path, Affine2D(moved), to_rgba(fill) if fill else None)


@lru_cache(maxsize=1024)
def _outline(text: str) -> tuple[Path, float]:
    """Return the shape of a text that starts at the origin, and its width. Most labels come again and again."""
    text = printable(text)
    names = families(frozenset(letter for letter in text if not letter.isascii()))
    font = FontProperties(family=names, style="normal", variant="normal", weight="normal", stretch="normal")
    places, codes = text_to_path.get_text_path(font, text)
    scale = _TEXT_PIXELS / text_to_path.FONT_SCALE
    corners = np.reshape(places, (-1, 2)) * [scale, -scale]
    return Path(corners, codes), corners[:, 0].max(initial=0)
