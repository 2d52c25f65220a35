"""Check that the items rise together: none against the rest, none apart from it, and not all unrelated."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from difkit.arrays import Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.panel import Panel
from difkit.checks.scales import SMALLEST, as_scales
from difkit.data.remedies import as_spec
from difkit.errors import Remedy, listing

# Standard errors below 0 at which an item runs against the rest, and at which it joins others that do.
_AGAINST, _LEANING = 3.0, 1.0
_WEAKEST = 0.1
# Items hardly correlate if even the upper limits of alpha, and of their mean correlation, are below these.
_LOW_ALPHA, _LOW_CORRELATION = 0.4, 0.05
# Reverse-worded items go with the rest of their scale, negatively, over this share as closely as the two sides go
# with themselves. The excess, times the root of the number of answers to them, must reach the second figure.
_MIRRORED, SURE = 0.65, 4.5


def hardly_correlate(panel: Panel, *, turned: bool = False) -> bool:
    """Return whether the total of the items, as they are or with those against the rest turned, is noise."""
    if panel.outside is not None or panel.rise_together or panel.z.min() > _AGAINST:
        return False
    against = turned & (panel.z < -_AGAINST)
    unit = panel.unit * np.where(against, -1, 1).astype(np.float32) if against.any() else panel.unit
    mean, error, length = panel.mean_correlation(unit)
    upper = max(mean + 2.5 * error, 0)
    return upper < _LOW_CORRELATION and length * upper / (1 + (length - 1) * upper) < _LOW_ALPHA


def unrelated_items(case: Case, panel: Panel) -> Caution:
    """Describe items that hardly correlate."""
    names = case.names(panel.items[panel.counts])
    if case.marked:
        advice = "Check that the key belongs to this form of the test, and is in the items' order."
    else:
        advice = (
            "If they are raw answers, give their key with --key. Otherwise check that these columns are "
            "the items of one scale, and that none was sorted apart from its rows."
        )
    mean = panel.mean_correlation(panel.unit)[0]
    text = f"The items {listing(names, 4)} hardly correlate ({mean:.2f} on average), so their total measures little."
    return Caution(f"{text} {advice}", names, stops=True)


def against_the_rest(panel: Panel) -> Ints:
    """Return the scored items that should be turned, if they are enough to spoil the total."""
    none = panel.items[:0]
    if panel.rise_together or panel.z.min() >= 0:
        return none
    clear = panel.counts & (panel.z < -_AGAINST) & (panel.correlations < -_WEAKEST)
    leaning = panel.counts & (panel.z < -_LEANING)
    several = clear.sum() >= 3 or (clear.sum() == 2 and leaning.sum() >= 0.1 * panel.counts.sum())
    if several or (clear.any() and hardly_correlate(panel)):
        return panel.items[leaning]
    return none


def mirroring(found: Sequence[tuple[Panel, Ints]]) -> float:
    """Return the evidence that the items against each panel measure what its others do. Below 0, they do not."""
    excess = answers = 0.0
    for panel, items in found:
        if (pairs := panel.scored.pairs) is None:
            return np.inf
        against = np.isin(panel.scored.items, items)
        across, own = against[:, None] != against, float(panel.scored.n[against].sum())
        within = pairs.correlation[~across].sum() / max((~across).sum() - len(against), 1)
        excess += own * (-pairs.correlation[across].mean() / max(within, 0.01) - _MIRRORED)
        answers += own
    return float(excess / answers**0.5)


def reversed_or_apart(case: Case, found: Sequence[tuple[Panel, Ints]]) -> Caution:
    """Describe items that run against a cluster into which they may have been sorted by mistake."""
    names = case.names(np.concatenate([items for _, items in found]))
    return Caution(
        f"Scores on {listing(names, 40)} fall as those on some other items rise. They may be worded the other way "
        "round, or measure something else. Name the scales with --scale, and each is checked by itself.",
        names,
    )


def reversed_items(case: Case, found: Sequence[tuple[Panel, Ints]]) -> Caution:
    """Describe the items that run against the rest of each of these panels."""
    against = np.concatenate([items for _, items in found])
    names = case.names(against)
    text = f"Scores on {listing(names, 40)} fall as the other items' rise, which spoils the total."
    stops = not case.drops_weak_items or 4 * len(against) > sum(panel.counts.sum() for panel, _ in found)
    label = "If they were marked with a wrong key that you cannot mend, leave them out of the score"
    leaving = case.without(names, label)
    if case.marked:
        return Caution(f"{text} Check their key.", names, (leaving,), stops)
    remedies = _turning(case, against, "If they are worded the other way round, turn them")
    panel = found[0][0]
    others = np.setdiff1d(panel.items[panel.counts], against)
    if len(found) == 1 and 1.5 * len(against) >= len(others):
        remedies += _turning(case, others, "If it is the other items that are, turn those")
    if case.responses.top[against].max() == 1:
        remedies.append(leaving)
    whole = len(panel.items) == len(case.responses.items)
    if whole and min(len(against), len(others)) >= SMALLEST and mirroring(found) < 0:
        label = "If they measure something else, as it seems, match each set on its own items"
        remedies[:0] = as_scales(case, [case.names(others), names], label)
    if case.turned[against].any():
        text += (
            f" Check whether {listing(case.names(against[case.turned[against]]))} should have been reversed."
        )
    elif not case.responses.scales:
        text += " If they measure something else, give them a scale of their own with --scale."
    return Caution(text, names, tuple(remedies), stops)


def not_rising(panel: Panel) -> Ints:
    """Return the items that fall with the others, or are clearly far weaker and show no rise."""
    correlation, error = panel.correlations, 1 / np.sqrt(np.maximum(panel.n, 1))
    flat = correlation < _WEAKEST / 2 + error / 2
    if not flat.any():
        return panel.items[:0]
    flat &= correlation + 2.5 * error < 0.6 * _usual(panel)
    # An answer that nearly everyone gives can correlate with nothing.
    flat[flat] = np.abs(panel.unit[:, flat]).max(0) < 4
    return panel.items[panel.varies & (flat | (panel.z < -_AGAINST))]


def falling(panel: Panel) -> Ints:
    """Return the items that fall about as steeply as the others rise, as a reverse-worded one does."""
    return panel.items[(panel.z < -_AGAINST) & (panel.correlations < -_usual(panel) / 2)]


def _usual(panel: Panel) -> float:
    return float(median(np.abs(panel.correlations[panel.varies]).tolist()))


def stray_items(case: Case, items: Ints, falling: Ints) -> Caution:
    """Describe items that do not rise with the score, of which some clearly fall."""
    names = case.names(items)
    does, it = ("does", "it") if len(names) == 1 else ("do", "them")
    causes = "a wrong key" if case.marked else "a wrong key, reversed wording, or a column that is no item"
    scored = tuple(name for name in names if name not in case.responses.field_test)
    remedies = [case.without(scored, f"To judge the other items without {it}")] if scored else []
    if len(falling) and not case.marked:
        label = f"If the wording of {listing(case.names(falling))} is reversed, turn it round"
        turning = _turning(case, falling, label)
        remedies = remedies + turning if case.responses.top[falling].max() == 1 else turning + remedies
    text = f"{listing(names, 20)} {does} not rise with the score. Look for {causes}."
    return Caution(text, names, tuple(remedies))


def _turning(case: Case, items: Ints, label: str) -> list[Remedy]:
    """Return the remedy that turns these items, unless it would have to undo what the item map says."""
    if case.settings.item_map and case.turned[items].any():
        return []
    turned = case.turned.copy()
    turned[items] ^= True
    return [Remedy(label, {"reverse": as_spec(case.names(np.flatnonzero(turned))) or None})]
