"""A figure as groups of Word's own shapes, which Word 2010 introduced. One group holds a row of plots.

They stay sharp, Word finds a font for every script, and matplotlib need not be loaded. Lengths are in pixels.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from difkit.report.model.document import printable
from difkit.report.model.figure import INK, MUTED, Boxes, Figure, Label, Line, Mark, Plot, Points, settled
from difkit.report.render import geometry
from difkit.report.render.geometry import Place, text_pixels
from difkit.report.render.markup import escaped
from difkit.report.render.terminal import wrap

# The paragraph style of all the text. A pixel is this many English Metric Units, so that 12 are 7.5 points.
TEXT_STYLE, TEXT_POINTS, _EMU = "Plot", 7.5, 7938
_LINE, _ABOVE_AXES, _BELOW_AXES, _GUTTER = 15, 17, 22, 14
_DASHES = {"solid": "solid", "dashed": "dash", "dotted": "sysDot"}
# Word's name for an anchor, and the share of the text that is to its left.
_ANCHORS = {"start": ("left", 0), "middle": ("center", 0.5), "end": ("right", 1)}
_WHITE, _FULL_TURN = "#ffffff", 21_600_000
_GROUPS = "http://schemas.microsoft.com/office/word/2010/wordprocessingGroup"
_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    f'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape" xmlns:wpg="{_GROUPS}"'
)


def runs(figure: Figure, inches: float, ids: Iterator[int]) -> Iterator[str]:
    """Yield the XML of a run for each row of plots, so that a page can end between them.

    `ids` numbers the shapes of the whole document.
    """
    width, columns = inches * 914_400 / _EMU, min(figure.columns, len(figure.plots))
    for start in range(0, len(figure.plots), columns):
        plots = [settled(plot) for plot in figure.plots[start : start + columns]]
        frames = _frames(plots, width / columns)
        height = max(frame.end for frame in frames)
        last = start + columns >= len(figure.plots)
        legend = list(_legend(figure, width, height + _LINE)) if last else []
        canvas = _Canvas(width, legend[-1][0][1] + _LINE / 2 if legend else height, ids)
        for frame in frames:
            canvas.plot(frame)
        for (x, y), label, marks in legend:
            (across, down), sample = geometry.SAMPLE_PIXELS, geometry.sample(marks)
            canvas.marks(sample, _Frame(replace(sample, height=down), x, y - down / 2, across))
            canvas.text(label, (x + across + 5, y), INK)
        yield canvas.run(". ".join(filter(None, [figure.title, *map(_description, plots)])))


def _description(plot: Plot) -> str:
    axes = " by ".join(filter(None, [plot.y.label, plot.x.label]))
    return ": ".join(filter(None, [plot.title, axes]))


@dataclass(frozen=True)
class _Frame:
    """Where a plot's axes are, and the lines of text (words, place, colour, anchor) that are around them."""

    plot: Plot
    left: float
    top: float
    width: float
    texts: Sequence[tuple[str, Place, str, str]] = ()
    end: float = 0

    def at(self, place: Place) -> Place:
        return self.left + place[0] * self.width / 100, self.top + place[1] * self.plot.height / 100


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
            *((line, (edge, _LINE * (n + 1)), color, "start") for n, (line, color) in enumerate(head)),
            *((line, (middle, below + _LINE * (n + 0.5)), MUTED, "middle") for n, line in enumerate(foot)),
        ]
        frames.append(_Frame(plot, edge + margin, top, width, texts, below + _LINE * len(foot)))
    return frames


def _lines(text: str, room: float) -> list[str]:
    return wrap(text, int(room / geometry.LETTER_PIXELS)) if text else []


def _legend(figure: Figure, width: float, y: float) -> Iterator[tuple[Place, str, list[Mark]]]:
    """Yield each entry with its place, in centred lines from `y` down."""
    entries = figure.legend()
    rooms = {label: geometry.SAMPLE_PIXELS[0] + text_pixels(label) + _GUTTER for label in entries}
    lines: list[list[str]] = []
    for label in entries:
        if not lines or sum(map(rooms.__getitem__, [*lines[-1], label])) > width:
            lines.append([])
        lines[-1].append(label)
    for number, line in enumerate(lines):
        x = max(0, width - sum(map(rooms.__getitem__, line))) / 2
        for label in line:
            yield (x, y + number * _LINE), label, entries[label]
            x += rooms[label]


class _Canvas:
    """One group of shapes. A report can have thousands, so they are written as plain strings."""

    def __init__(self, width: float, height: float, ids: Iterator[int]) -> None:
        self.width, self.height, self.ids = width, height, ids
        self.shapes: list[str] = []
        # A group is as large as its shapes, and this also keeps the text legible on a dark page.
        self.outlines([_polygon([(0, 0), (width, 0), (width, height), (0, height)])], _fill(_WHITE))

    def plot(self, frame: _Frame) -> None:
        x_grid, x_ticks = geometry.of_axis(frame.plot.x, upright=False)
        y_grid, y_ticks = geometry.of_axis(frame.plot.y, upright=True)
        for layer in (x_grid, y_grid, frame.plot, x_ticks, y_ticks):
            self.marks(layer, frame)
        for text in frame.texts:
            self.text(*text)

    def marks(self, plot: Plot, frame: _Frame) -> None:
        at = frame.at
        for mark in plot.marks:
            match mark:
                case Line(color=color):
                    paths = [_path(map(at, stroke)) for stroke in geometry.strokes(mark, plot)]
                    self.outlines(paths, "<a:noFill/>", _pen(color, mark.width, _DASHES[mark.dash]))
                case Points(color=color, shape=shape):
                    paths = [
                        _marker(shape, at(place), size) for _, place, size in geometry.markers(mark, plot)
                    ]
                    paint = (_fill(_WHITE), _pen(color, 1.25)) if shape == "ring" else (_fill(color),)
                    self.outlines(paths, *paint)
                case Boxes(color=color):
                    boxes = (
                        [(a, c), (b, c), (b, d), (a, d)] for a, b, c, d in geometry.rectangles(mark, plot)
                    )
                    self.outlines([_polygon(map(at, corners)) for corners in boxes], _fill(color))
                case Label(x, y, text, color, anchor, (right, up)) if place := geometry.places(
                    plot, [x], [y]
                )[0]:
                    across, down = at(place)
                    self.text(text, (across + right, down - up), color, anchor)

    def outlines(self, paths: Sequence[str], fill: str, pen: str = "<a:ln><a:noFill/></a:ln>") -> None:
        """Add one shape. Each outline is a path of its own, since those of one path cancel where they overlap."""
        if not paths:
            return
        start = f'<a:path w="{_emu(self.width)}" h="{_emu(self.height)}">'
        listed = "".join(f"{start}{path}</a:path>" for path in paths)
        self.shapes.append(
            f'<wps:wsp><wps:cNvPr id="{next(self.ids)}" name="Marks"/><wps:cNvSpPr/><wps:spPr>'
            f"<a:xfrm>{_box(0, 0, self.width, self.height)}</a:xfrm>"
            '<a:custGeom><a:avLst/><a:gdLst/><a:ahLst/><a:cxnLst/><a:rect l="l" t="t" r="r" b="b"/>'
            f"<a:pathLst>{listed}</a:pathLst></a:custGeom>{fill}{pen}</wps:spPr><wps:bodyPr/></wps:wsp>"
        )

    def text(self, text: str, place: Place, color: str, anchor: str = "start") -> None:
        """Add a line of text. Word hides what a box cannot hold, so it has room to spare where the group has."""
        (x, y), (align, share) = place, _ANCHORS[anchor]
        sides = ((x, share), (self.width - x, 1 - share))
        width = min(1.5 * text_pixels(printable(text)) + 8, *(room / part for room, part in sides if part))
        half = min(_LINE, y, self.height - y)
        self.shapes.append(
            f'<wps:wsp><wps:cNvPr id="{next(self.ids)}" name="Text"/><wps:cNvSpPr txBox="1"/><wps:spPr>'
            f"<a:xfrm>{_box(x - share * width, y - half, max(width, 1), max(2 * half, 1))}</a:xfrm>"
            '<a:prstGeom prst="rect"><a:avLst/></a:prstGeom><a:noFill/><a:ln><a:noFill/></a:ln></wps:spPr>'
            f'<wps:txbx><w:txbxContent><w:p><w:pPr><w:pStyle w:val="{TEXT_STYLE}"/><w:jc w:val="{align}"/>'
            f'</w:pPr><w:r><w:rPr><w:color w:val="{color[1:]}"/></w:rPr><w:t>{escaped(text)}</w:t></w:r></w:p>'
            '</w:txbxContent></wps:txbx><wps:bodyPr wrap="square" lIns="0" tIns="0" rIns="0" bIns="0" '
            'anchor="ctr"><a:noAutofit/></wps:bodyPr></wps:wsp>'
        )

    def run(self, description: str) -> str:
        """Return the group in line with the text. A program that cannot draw it shows the description."""
        number, said = next(self.ids), escaped(description)
        size = f'cx="{_emu(self.width)}" cy="{_emu(self.height)}"'
        return (
            f'<w:r {_NAMESPACES}><mc:AlternateContent><mc:Choice Requires="wpg"><w:drawing>'
            f'<wp:inline distT="0" distB="0" distL="0" distR="0"><wp:extent {size}/>'
            f'<wp:effectExtent l="0" t="0" r="0" b="0"/><wp:docPr id="{number}" name="Plot" descr="{said}"/>'
            f'<wp:cNvGraphicFramePr/><a:graphic><a:graphicData uri="{_GROUPS}"><wpg:wgp><wpg:cNvGrpSpPr/>'
            f'<wpg:grpSpPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/><a:chOff x="0" y="0"/><a:chExt {size}/>'
            f"</a:xfrm></wpg:grpSpPr>{''.join(self.shapes)}</wpg:wgp></a:graphicData></a:graphic></wp:inline>"
            f"</w:drawing></mc:Choice><mc:Fallback><w:t>[Plot: {said}]</w:t></mc:Fallback>"
            "</mc:AlternateContent></w:r>"
        )


def _emu(pixels: float) -> int:
    return round(pixels * _EMU)


def _box(left: float, top: float, width: float, height: float) -> str:
    return f'<a:off x="{_emu(left)}" y="{_emu(top)}"/><a:ext cx="{_emu(width)}" cy="{_emu(height)}"/>'


def _fill(color: str) -> str:
    return f'<a:solidFill><a:srgbClr val="{color[1:].upper()}"/></a:solidFill>'


def _pen(color: str, width: float, dash: str = "solid") -> str:
    return f'<a:ln w="{_emu(width)}" cap="flat">{_fill(color)}<a:prstDash val="{dash}"/><a:round/></a:ln>'


def _path(places: Iterable[Place]) -> str:
    first, *rest = (f'<a:pt x="{_emu(x)}" y="{_emu(y)}"/>' for x, y in places)
    return f"<a:moveTo>{first}</a:moveTo>" + "".join(f"<a:lnTo>{point}</a:lnTo>" for point in rest)


def _polygon(corners: Iterable[Place]) -> str:
    return _path(corners) + "<a:close/>"


def _marker(shape: str, centre: Place, size: float) -> str:
    x, y = centre
    if shape in geometry.CORNERS:
        return _polygon((x + size * right, y + size * down) for right, down in geometry.CORNERS[shape])
    radius = _emu(size / 2)
    arc = f'<a:arcTo wR="{radius}" hR="{radius}" stAng="0" swAng="{_FULL_TURN}"/>'
    return f"{_path([(x + size / 2, y)])}{arc}<a:close/>"
