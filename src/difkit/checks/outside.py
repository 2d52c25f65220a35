"""Check that an outside score has to do with the items."""

from collections.abc import Sequence

import numpy as np

from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.panel import Panel, standardized
from difkit.data.remedies import without_rows
from difkit.data.values import as_text
from difkit.errors import Remedy

# Unrelated is a correlation with the total under the first figure, whose upper limit is under the second.
_WEAK, _UPPER = 0.15, 0.3
# In an adaptive test, the upper limit for the mean correlation with an item.
_UPPER_FOR_ITEMS = 0.08
# Those at one end of the score are compared with at least this many of the next, and must differ by so many errors.
_FEWEST_AT_END, _NEIGHBOURS, _ERRORS = 5, 30, 4.5


def is_unrelated(case: Case, panel: Panel) -> bool:
    """Return whether the outside score clearly says next to nothing about the answers."""
    if panel.outside is not None:
        n = float(panel.n.sum())
        return abs(float(panel.correlations @ panel.n)) / n + 2.5 / n**0.5 < _UPPER_FOR_ITEMS
    assert case.people.match is not None
    took = np.flatnonzero(panel.total)
    # Ranks, so that a few wild values hide nothing.
    ranks = np.sort(case.people.match[took]).searchsorted(case.people.match[took])
    first, second = standardized(np.column_stack([ranks, panel.total[took]])).T
    correlation = abs(float(first @ second)) / max(len(took), 1)
    # A few items measure little, and so correlate less with anything.
    room = min(1, np.count_nonzero(panel.counts) / 8) ** 0.5
    return correlation < _WEAK * room and correlation + 2 / max(len(took), 1) ** 0.5 < _UPPER * room


def code_at_an_end(case: Case, panel: Panel) -> Caution | None:
    """Find a lowest or highest value whose holders do far more like everyone else than its neighbours do."""
    if panel.outside is not None or case.people.match is None or case.settings.match is None:
        return None
    order, total = case.people.match.argsort(), panel.total
    for scores, totals in ((case.people.match[way], total[way]) for way in (order, order[::-1])):
        n = int(np.count_nonzero(scores == scores[0]))
        if not _FEWEST_AT_END <= n <= len(scores) / 3:
            continue
        own, beside = totals[:n], totals[n : n + max(n, _NEIGHBOURS)]
        inwards = np.sign(totals[n:].mean() - beside.mean()) * (own.mean() - beside.mean())
        error = (total.var() / n + beside.var() / len(beside)) ** 0.5
        if inwards > _ERRORS * error:
            code = as_text(scores[0])
            return Caution(
                f"In '{case.settings.match}', {code} is out of order: those who have it do not do as its place at "
                "the end of the range would say. It may stand for a missing score.",
                remedies=(without_rows(case.settings.match, [code], case.settings),),
                stops=True,
            )
    return None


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
