"""Find blocks of items that are all 0 for people who do well on the rest, as when items not given were filled in."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.panel import Panel
from difkit.data.remedies import as_blank
from difkit.errors import Remedy, listing

_SMALLEST_BLOCK, _FEWEST_PEOPLE, _MOST_TRIED = 3, 10, 6
_WIDTHS = (4, 8, 16)
_MOST_WINDOWS = 150


def zero_block(case: Case, panel: Panel, clusters: Sequence[Ints]) -> Caution | None:
    """Try runs of neighbouring items, and the clusters that such zeros would make."""
    if panel.outside is not None or len(panel.items) < 2 * _SMALLEST_BLOCK:
        return None
    for seed in (*_spiked_windows(panel), *clusters):
        block = _widened(panel, seed)
        if block is not None and _is_filled(panel, block):
            return filled_caution(case, panel, block, "many people who do well on the other items")
    return None


def filled_caution(case: Case, panel: Panel, block: Bools, whom: str) -> Caution:
    """Describe a block of items that is 0 for some people."""
    names, lowest = case.names(panel.items[block]), case.lowest_code(panel.items[block])
    are = "is" if len(names) == 1 else "are all"
    text = (
        f"{listing(names, 20)} {are} {lowest} for {whom}, as if items that were not given had been filled in."
    )
    remedies = []
    if case.responses.missing == "wrong":
        label = "If those are blanks for items not given, do not count them wrong"
        remedies.append(Remedy(label, {"missing": "match"}))
    elif _only_in_blocks(panel, block) and not (case.settings.levels or case.settings.recode):
        remedies += as_blank([lowest], case.settings)
    else:
        text += " If so, leave those cells empty in the data, and name any booklet column with --form."
    if 2 * len(names) <= len(panel.items):
        remedies.append(case.without(names, "To judge the other items without them"))
    # Whoever asks for blanks to count as wrong has chosen these zeros.
    return Caution(text, names, tuple(remedies), stops=case.settings.missing != "wrong")


@lru_cache(8)
def _windows(n_items: int) -> Array:
    """Return (item, window): runs of items that overlap by half."""
    runs = [
        (min(start, n_items - width), width)
        for width in _WIDTHS
        if 3 * width <= 2 * n_items
        for start in range(0, n_items - width // 2, max(width // 2, 3 * n_items // _MOST_WINDOWS))
    ]
    starts, widths = np.array(runs).T
    place = np.arange(n_items)[:, None]
    return ((place >= starts) & (place < starts + widths)).astype(np.float32)


def _spiked_windows(panel: Panel) -> Iterator[Ints]:
    """Yield the windows in which those who do well elsewhere have no points far more often than one."""
    points, windows = panel.points, _windows(len(panel.items))
    totals = points @ np.ones(len(windows), np.float32)
    usual = totals.sum() / len(totals) - panel.with_points @ windows / len(totals)
    rows = (totals >= usual.min()).nonzero()[0]
    inside = points.take(rows, 0) @ windows
    good = totals[rows, None] - inside >= usual
    if panel.answered is not None:
        good &= panel.answered[rows].astype(np.float32) @ windows == windows.sum(0)
    none, one = (np.ones(len(rows), np.float32) @ (good & (inside == total)) for total in (0, 1))
    excess = (none >= _FEWEST_PEOPLE) * (none - 1.5 * one) / np.sqrt(none + 1)
    for window in (-excess).argsort()[: min(_MOST_TRIED, np.count_nonzero(excess > 1.5))]:
        yield np.flatnonzero(windows[:, window])


def _sides(panel: Panel, block: Array) -> tuple[Bools, Array]:
    """Return who answered the block and does well on the rest, and everyone's points in the block."""
    inside = panel.points[:, block].sum(1)
    rest = panel.points.sum(1) - inside
    took = np.ones(len(rest), bool)
    if panel.answered is not None:
        given = panel.answered[:, block]
        took = given.sum(1) >= max(_SMALLEST_BLOCK, 0.75 * given.shape[1])
        rest = rest / np.maximum(panel.answered.sum(1) - given.sum(1), 1)
    return took & (rest >= rest[took].sum() / max(took.sum(), 1)) & (rest > 0), inside


def _widened(panel: Panel, seed: Ints) -> Bools | None:
    """Return every item on which those with no points in the seed have next to none either."""
    block: Array = seed
    for share in (0.35, 0.1):
        good, inside = _sides(panel, block)
        empty, others = good & (inside == 0), good & (inside > 0)
        if min(empty.sum(), others.sum()) < _FEWEST_PEOPLE:
            return None
        block = panel.points[empty].mean(0) < share * panel.points[others].mean(0)
        if panel.answered is not None:
            block &= panel.answered[empty].mean(0) > 0.5
        if block.sum() < _SMALLEST_BLOCK:
            return None
    return block


def _is_filled(panel: Panel, block: Bools) -> bool:
    """Return whether people have either no points or many. At a floor, or short of time, they have any number."""
    good, inside = _sides(panel, block)
    empty, some = good & (inside == 0), inside[good & (inside > 0)]
    if min(empty.sum(), len(some)) < _FEWEST_PEOPLE or np.median(some) < 3:
        return False
    few = np.count_nonzero(some <= max(np.median(some) / 3, 1))
    if few + 3 * np.sqrt(few + 1) > min(0.4 * empty.sum(), 0.2 * len(some)):
        return False
    if not block[-1] or block.all():
        return True
    # Those who ran out of time stop at different items, so their zeros begin before a closing block.
    before = panel.points[:, np.flatnonzero(~block)[-2:]]
    return bool(before[empty].mean() > 0.75 * before[good & (inside > 0)].mean())


def _only_in_blocks(panel: Panel, block: Bools) -> bool:
    """Return whether the lowest code is no answer at all: whoever has it on the block has nothing else there."""
    scores = panel.scores[:, block]
    return bool(scores.max() > 2 and (scores[scores.max(1) > 0] == 0).mean() < 0.01)
