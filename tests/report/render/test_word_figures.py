"""Word's shapes are where the data put them."""

from itertools import count
from xml.etree import ElementTree

import numpy as np
import pytest

import difkit
from difkit.report.analysis import report
from difkit.report.model.figure import Axis, Figure, Line, Plot, Points
from difkit.report.render import geometry, word_figures


def drawn(figure):
    return [ElementTree.fromstring(run) for run in word_figures.runs(figure, 6, count(1))]


def box(element):
    (x, y), (width, height) = (map(int, element.find(f".//{{*}}{n}").attrib.values()) for n in ("off", "ext"))
    return x, y, width, height


def test_marks_stand_at_their_ticks():
    marks = [Line([2, 8], [10, 30], "#111111"), Points([8], [10], "#222222", shape="square")]
    x, y = Axis("", (0, 10), [(2, "two"), (8, "eight")]), Axis("", (0, 40), [(10, "ten"), (30, "thirty")])
    [group] = drawn(Figure([Plot(marks, x, y)]))
    middles, points = {}, {}
    for shape in group.findall(".//{*}wsp"):
        left, top, width, height = box(shape)
        if text := shape.findtext(".//{*}t"):
            middles[text] = left + width / 2, top + height / 2
        else:
            corners = [[int(point.get(name)) for name in "xy"] for point in shape.findall(".//{*}pt")]
            points[shape.find(".//{*}srgbClr").get("val")] = np.array(corners)
    (two, _), (eight, _), (_, ten), (_, thirty) = map(middles.get, ("two", "eight", "ten", "thirty"))
    assert two < eight and thirty < ten
    assert points["111111"] == pytest.approx(np.array([[two, ten], [eight, thirty]]), abs=2)
    assert points["222222"].mean(0) == pytest.approx([eight, ten], abs=2)


@pytest.mark.parametrize("name", ["overview", "test-curves", "Q1"])
def test_no_shape_leaves_its_group(name):
    exam = difkit.simulate(items=12, dif="uniform,count=2,shift=1").responses.rename({"Q2": "W" * 80})
    result = difkit.analyze(exam, group="group", items="*")
    for group in drawn(report.figure(result, name)):
        _, _, right, bottom = box(group)
        for x, y, width, height in map(box, group.findall(".//{*}wsp")):
            assert 0 <= x < x + width <= right + 1 and 0 <= y < y + height <= bottom + 1


def test_a_line_is_cut_where_it_leaves_the_axes():
    plot = Plot((), Axis(limits=(0, 10)), Axis(limits=(0, 1)))
    line = Line([0, 2, 4, 6, None, 8, 9], [0.5, 1.5, 1.5, 0.5, None, 0, 1])
    expected = [[(0, 50), (10, 0)], [(50, 0), (60, 50)], [(80, 100), (90, 0)]]
    assert np.array(list(geometry.strokes(line, plot))) == pytest.approx(np.array(expected), abs=0.02)
