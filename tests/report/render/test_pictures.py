"""Word's pictures put marks and labels where the data say."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from difkit.report.analysis import report
from difkit.report.model.figure import MUTED, Axis, Boxes, Figure, Line, Plot, Points
from difkit.report.render import geometry, pictures


def drawn(figure):
    [(png, _)] = pictures.render(figure, 6)
    return imread(io.BytesIO(png))[..., :3]


def where(picture, color):
    """Return the columns and the rows of the dots of a colour."""
    return np.nonzero((abs(picture - to_rgb(color)) < 0.02).all(-1))[::-1]


def test_marks_stand_at_their_values_and_beside_their_ticks():
    marks = [Boxes([(0, 10, 0, 40)], "#ffff00"), Points([8], [10], "#ff0000", shape="square")]
    x, y = Axis("", (0, 10), [(2, ""), (4, " "), (8, "H")]), Axis("", (0, 40), [(10, "H")])
    picture = drawn(Figure([Plot(marks, x, y)]))
    (left, top), (right, bottom) = (end(where(picture, "#ffff00"), 1) for end in (np.min, np.max))
    across, down = np.mean(where(picture, "#ff0000"), 1)
    assert (across - left) / (right - left) == pytest.approx(0.8, abs=0.003)
    assert (bottom - down) / (bottom - top) == pytest.approx(0.25, abs=0.003)
    columns, rows = where(picture, MUTED)
    assert columns[rows > bottom].mean() == pytest.approx(across, abs=4)
    assert rows[columns < left].mean() == pytest.approx(down, abs=3)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["overview", "test-curves"])
def test_nothing_runs_off_the_picture(awkward, name):
    picture = drawn(report.figure(awkward[0], name))
    assert (picture[[0, -1]] == 1).all() and (picture[:, [0, -1]] == 1).all()


def test_a_line_is_cut_where_it_leaves_the_axes():
    plot = Plot((), Axis(limits=(0, 10)), Axis(limits=(0, 1)))
    line = Line([0, 2, 4, 6, None, 8, 9], [0.5, 1.5, 1.5, 0.5, None, 0, 1])
    expected = [[(0, 50), (10, 0)], [(50, 0), (60, 50)], [(80, 100), (90, 0)]]
    assert np.array(list(geometry.strokes(line, plot))) == pytest.approx(np.array(expected), abs=0.02)
