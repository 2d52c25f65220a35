"""Plots keep their look whatever the caller's settings, and leave those as they were."""

import io
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import matplotlib.image
import matplotlib.style
import numpy as np
import pytest

from difkit.report.model.figure import Axis, Figure, Line, Plot
from difkit.report.render import drawing, fonts


def figure(label="science"):
    line = Line([0, 1], [0, 1], "#123456", label)
    return Figure([Plot([line], Axis(label), Axis("y", ticks=[(0.5, label)]), label, 80)], label)


def test_the_callers_style_changes_nothing():
    plain = drawing.render(figure(), "png")
    with matplotlib.style.context(["dark_background", {"savefig.bbox": "tight", "axes.grid": True}]):
        assert drawing.render(figure(), "png") == plain
        drawing.draw(figure()).savefig(own := io.BytesIO(), dpi=200, bbox_inches=None)
    pixels = matplotlib.image.imread(io.BytesIO(own.getvalue()))
    assert np.median(pixels) == pixels[0, 0, 0] == 1


def test_threads_leave_the_settings_alone():
    plain, before = drawing.render(figure(), "png"), matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: drawing.render(figure(), "png"), range(8))) == {plain}
    assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.filterwarnings("error")
def test_an_installed_font_gives_the_letters_that_ours_lacks(caplog):
    if len(fonts.families(frozenset("男女"))) == 1:
        pytest.skip("no font with Chinese is installed")
    assert drawing.render(figure("男"), "png") != drawing.render(figure("女"), "png")
    assert drawing.render(figure("男"), "pdf")
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
