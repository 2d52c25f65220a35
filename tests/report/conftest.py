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


def _many_groups(items, comparisons, flags, n=1500):
    """Item k is much harder for the kth focal group, for the first `flags` items."""
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(comparisons + 1), n)
    logit = rng.normal(size=(len(group), 1)) - rng.uniform(-1, 1, items)
    logit[:, :flags] -= 1.0 * (group[:, None] == np.arange(flags) % comparisons + 1)
    labels = np.array(["Reference people", *(f"People number {k}" for k in range(1, comparisons + 1))])
    scores = (rng.logistic(size=logit.shape) < logit).astype(int)
    return difkit.analyze(as_frame(scores, labels[group]), group="group", reference=labels[0])


@pytest.fixture(scope="session")
def many_groups():
    return _many_groups


@pytest.fixture(scope="session")
def eleven():
    """44 items in 11 comparisons, with 10 flags."""
    result = _many_groups(44, 11, 10)
    assert (result.items["severity"] != "A").sum() == 10
    return result
