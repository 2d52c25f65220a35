import numpy as np
import pytest

import difkit

from support import as_frame, exam

AWKWARD_ITEMS = [
    "<b>x</b> & y",
    "=1+1",
    r"$5 \or $6",
    "[/red]",
    "پرسش ۳",
    "阅读理解",
    "<r>x</r>",
    "a\x1b[31mb",
]
AWKWARD_GROUPS = ["@SUM(1)", "<script>f()</script>"]


@pytest.fixture(scope="session")
def frame():
    """Q1 is much harder for the focal group, and Q2 easier."""
    return as_frame(*exam(900, 14, seed=3, harder=[0.9, -0.55]))


@pytest.fixture(scope="session")
def result(frame):
    return difkit.analyze(frame, group="group", reference="ref")


@pytest.fixture(scope="session")
def rich():
    """Three groups on a rating scale, with the optional tables."""
    scores, group = exam(600, 8, seed=5, harder=[0.9], categories=4)
    group = np.where((group == "ref") & (np.arange(1200) % 3 == 0), "third", group)
    return difkit.analyze(
        as_frame(scores + 1, group),
        group="group",
        reference="ref",
        adjust="bh",
        cut_score=20,
        bundle="pair=Q2,Q3",
    )


@pytest.fixture(scope="session")
def awkward():
    """(result, item names, group labels), where the awkwardly named items are all flagged."""
    scores, group = exam(1200, 30, seed=4, harder=[0.9, -0.9] * 4)
    data = as_frame(scores, np.where(group == "ref", *AWKWARD_GROUPS))
    data = data.rename({f"Q{number}": name for number, name in enumerate(AWKWARD_ITEMS, 1)})
    result = difkit.analyze(data, group="group", reference=AWKWARD_GROUPS[0], items="*")
    return result, AWKWARD_ITEMS, AWKWARD_GROUPS
