"""A picture that borrows another's axes is the one that it would have been alone."""

import io

from matplotlib.image import imread

from difkit.report.model.figure import Axis, Figure, Line, Plot, Points
from difkit.report.render.drawing import Pictures, render


def figure(y, top=1, color="#1f5fa8"):
    marks = [Line([0, 5, 10], y, color, "one"), Points([0, 5, 10], y, color, "one")]
    return Figure([Plot(marks, Axis("Score"), Axis("Share", limits=(0, top)))])


def test_each_of_a_series_equals_its_own_drawing():
    pictures = Pictures()
    rising, falling = [0.2, 0.5, 0.9], [0.8, 0.3, 0.1]
    for one in (figure(rising), figure(falling), figure(falling, top=1.1), figure(rising, color="#c2571a")):
        shared, alone = (imread(io.BytesIO(png)) for png in (pictures.png(one, 200), render(one, "png")))
        assert (abs(shared - alone) > 0.1).mean() < 1e-4
