"""Check that an outside score has to do with the items."""

from collections.abc import Sequence

import numpy as np

from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.panel import Panel, standardized
from difkit.errors import Remedy

# Unrelated is a correlation with the total under the first figure, whose upper limit is under the second.
_WEAK, _UPPER = 0.15, 0.3
# In an adaptive test, the upper limit for the mean correlation with an item.
_UPPER_FOR_ITEMS = 0.08


def is_unrelated(case: Case, panel: Panel) -> bool:
    """Return whether the outside score clearly says next to nothing about the answers."""
    if panel.outside is not None:
        n = float(panel.n.sum())
        return abs(float(panel.correlations @ panel.n)) / n + 2.5 / n**0.5 < _UPPER_FOR_ITEMS
    assert case.people.match is not None
    total = panel.unit @ (panel.signs * panel.counts)
    took = np.flatnonzero(total)
    # Ranks, so that a few wild values hide nothing.
    ranks = np.sort(case.people.match[took]).searchsorted(case.people.match[took])
    first, second = standardized(np.column_stack([ranks, total[took]])).T
    correlation = abs(float(first @ second)) / max(len(took), 1)
    # A few items measure little, and so correlate less with anything.
    room = min(1, np.count_nonzero(panel.counts) / 8) ** 0.5
    return correlation < _WEAK * room and correlation + 2 / max(len(took), 1) ** 0.5 < _UPPER * room


def unrelated_score(case: Case, panels: Sequence[Panel]) -> Caution:
    """Describe an outside score that is unrelated to these panels."""
    names = case.names(np.concatenate([panel.items for panel in panels]))
    scales = " of some scales" if len(names) < len(case.responses.items) and case.responses.scales else ""
    own_score = Remedy("To match on the test's own score instead", {"match": None})
    return Caution(
        f"The outside score '{case.settings.match}' is unrelated to the items{scales}, so it does not match people "
        "of equal ability. Check that it is the right column, and was not sorted apart from its rows.",
        names if scales else (),
        (own_score,) if panels[0].outside is None else (),
        stops=True,
    )
