"""Find columns that are made from the other items: a pass mark, a grade, a subscore, a copy.

Each is a sum of items, cut into bands or not. So nobody with a higher sum has a lower value, whereas on a real
item, however steep, some do.
"""

from collections.abc import Iterator
from math import comb, log

import numpy as np
from scipy.special import expit, ndtri, xlogy

from difkit.arrays import Array, Floats, Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.ordering import MOST_CODES
from difkit.checks.panel import Panel, standardized
from difkit.errors import listing

# Shares of what other items could explain of a column. By a rough estimate, the first starts a search. A column is
# then tried from the second on, and tried harder from the third.
_SUSPECT, _EXPLAINED, _NEARLY_ALL = 0.85, 0.7, 0.9
_MOST_TRIED = 6
# It is set against a real item with at least this logit slope for each SD of the sum, and so many times the usual.
_STEEP, _STEEPER = 3.0, 1.5
# Its exceptions must be that much less likely for such an item, as a natural logarithm.
_EVIDENCE = 9.0
# A pass mark may weigh the items unequally, so against the total it may have this share of such an item's exceptions.
_TOLERATED = 0.35
_RIDGE, _SHRINKAGE, _STEPS = 1e-3, 0.1, 7


def derived_columns(case: Case, panel: Panel) -> Caution | None:
    """Describe the scored columns that follow from others."""
    panel = panel.scored
    if panel.outside is not None or len(panel.items) < 3:
        return None
    ceilings = _ceilings(panel)
    found = dict(sorted(_search(panel, ceilings))) if _worth_searching(panel, ceilings) else {}
    if not found:
        return None
    names = case.names(panel.items[list(found)])
    sources = "; ".join(
        f"{name} follows from {listing(case.names(panel.items[parts]), 4)}"
        for name, parts in zip(names[:4], found.values(), strict=False)
    )
    are, it = ("is", "it") if len(names) == 1 else ("are", "them")
    text = (
        f"{listing(names)} {are} made from other items, as a pass mark, a grade, a subscore or a copy is: "
        f"{sources}. The same answers would count twice."
    )
    return Caution(text, names, (case.without(names, f"Leave {it} out of the score"),), stops=True)


def _ceilings(panel: Panel) -> Floats:
    """Return the correlation that each item would have with the total, were it the total cut into bands."""
    if panel.top > MOST_CODES:
        return np.ones(len(panel.items))
    n, total = len(panel.total), np.sort(panel.total)
    gains, (share, square, covariance) = -total.cumsum(), np.zeros((3, len(panel.items)))
    for code in range(panel.top):
        above = (np.ones(n, np.float32) @ (panel.scores > code) if code else panel.with_points) / panel.n
        below = 1 - above if panel.rise_together else np.where(panel.signs > 0, 1 - above, above)
        share, square = share + above, square + (2 * code + 1) * above
        covariance += gains[(below * n).astype(np.intp) - 1]
    # An answer that few give can follow anything by chance.
    return np.maximum(covariance / np.sqrt((square - share**2) * n * float(total @ total) + 1e-9), 0.4)


def _with_total(panel: Panel, ceilings: Floats) -> Floats:
    """Return how much of each item's variance the total explains, as a share of the most that it could."""
    total = panel.total
    return (total @ panel.unit / ceilings) ** 2 / (panel.n * (float(total @ total) + 1e-9))


def _worth_searching(panel: Panel, ceilings: Floats) -> bool:
    """Say, without the cost of a regression, whether the total and some single items explain most of a column."""
    explained = _with_total(panel, ceilings)
    if pairs := panel.pairs:
        beyond_chance = np.maximum(pairs.excess - pairs.noise * (2 * len(ceilings)) ** 0.5, 0)
        explained += 2 * beyond_chance / max(1 - pairs.level, 0.1)
    return bool(explained.max() > _SUSPECT)


def _search(panel: Panel, ceilings: Floats) -> Iterator[tuple[int, Ints]]:
    """Yield each such column, and those that it is made from. Once found, it is part of no other's sum."""
    shares, left = _with_total(panel, ceilings), np.arange(len(panel.items))
    usual = min(float(np.median(np.abs(panel.correlations) / ceilings)), 0.99)
    slope = max(_STEEP, _STEEPER * 1.7 * usual / (1 - usual**2) ** 0.5)
    while len(left) > 2:
        scores = panel.scores[:, left]
        suspects = (j for j in _best(shares[left]) if _follows_total(scores, j, slope))
        found = _of_some(scores, ceilings[left], slope) if panel.pairs else None
        found = found or next(((j, np.delete(np.arange(len(left)), j)) for j in suspects), None)
        if not found:
            return
        yield int(left[found[0]]), left[found[1]]
        left = np.delete(left, found[0])


def _best(shares: Floats) -> list[int]:
    """Return the columns worth trying. Of two copies, the later is taken for the copy."""
    order = shares.clip(max=1).argsort(kind="stable")[::-1][:_MOST_TRIED]
    return order[shares[order] > _EXPLAINED].tolist()


def _apart(scores: Array, column: int) -> tuple[Ints, Array]:
    """Return the column's values numbered from 0, and the other scores, for those who have a value."""
    took = scores[scores[:, column] >= 0]
    return np.unique(took[:, column], return_inverse=True)[1], np.delete(took, column, 1)


def _follows_total(scores: Array, column: int, slope: float) -> bool:
    """Say whether the column cuts the total of all the others, with blanks as 0 or prorated."""
    bands, others = _apart(scores, column)
    totals = [others.clip(0).sum(1)]
    if others.min() < 0:
        totals.append(totals[0] * 4 * others.shape[1] // np.maximum((others >= 0).sum(1), 1))
    for total in totals:
        rising = total @ (bands - bands.mean()) > 0
        ordered = bands if rising else bands.max() - bands
        seen, expected = _exceptions(total, ordered, slope)
        # After a gate question, those with no points were asked nothing more, so they vouch only for an exact rule.
        if seen and (asked := total > 0).any():
            seen, expected = _exceptions(total[asked], ordered[asked], slope)
        if seen < _TOLERATED * expected and expected - seen + xlogy(seen, seen / expected) > _EVIDENCE:
            return True
    return False


def _of_some(scores: Array, ceilings: Floats, slope: float) -> tuple[int, Ints] | None:
    """Return a column that a sum of some others decides without exception, and those others."""
    unit, (n, k) = standardized(scores.clip(0)), scores.shape
    if n < 2 * k:
        return None
    precision = np.linalg.inv(unit.T @ unit / n + _RIDGE * np.eye(k))
    shares = (1 - (n - 1) / (n - k) / precision.diagonal()) / ceilings**2
    weights = (np.diag(precision.diagonal()) - precision) / np.maximum(scores.clip(0).std(0), 1e-9)
    # A part is its sum less the other parts, and so has weights of both signs.
    lean = (weights.max(1) + weights.min(1)) / np.maximum(np.abs(weights).max(1), 1e-9)
    for column in _best(shares * (np.abs(lean) > 0.2)):
        bands, others = _apart(scores, column)
        bands, others = bands if lean[column] > 0 else bands.max() - bands, others.clip(0)
        parts = _deciding(bands, others, np.delete(weights[column], column) * lean[column], slope)
        if parts is None and shares[column] > _NEARLY_ALL:
            parts = _deciding(bands, others, _sharpened(bands, others), slope)
        if parts is not None:
            return column, parts + (parts >= column)
    return None


def _deciding(bands: Ints, others: Array, weights: Floats, slope: float) -> Ints | None:
    """Return the fewest of the weightiest others whose sum decides the bands."""
    order, sizes = np.argsort(-weights), np.bincount(bands)
    sums, starts = others[:, order].cumsum(1, dtype=np.int32), sizes.cumsum() - sizes
    ranked = sums[bands.argsort()]
    gaps = np.minimum.reduceat(ranked, starts)[1:] - np.maximum.reduceat(ranked, starts)[:-1]
    decides = gaps.min(0) > 0
    last = int(decides.argmax())
    # The parts were chosen on these same answers.
    needed = _EVIDENCE + log(comb(len(order), last + 1)) / 2
    return (
        order[: last + 1] if decides[last] and _exceptions(sums[:, last], bands, slope)[1] > needed else None
    )


def _sharpened(bands: Ints, others: Array) -> Floats:
    """Return the others' logistic weights for the middle cut. Unlike linear ones, they rest on those close to it."""
    above = bands > min(np.median(bands), bands.max() - 1)
    design = np.column_stack([others - others.mean(0), np.ones(len(bands))])
    weights = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        chance = expit(design @ weights)
        information = (design.T * (chance * (1 - chance))) @ design + _SHRINKAGE * np.eye(len(weights))
        weights += np.linalg.solve(information, (above - chance) @ design - _SHRINKAGE * weights)
    return weights[:-1]


def _exceptions(sums: Array, bands: Ints, slope: float) -> tuple[float, float]:
    """Return how many are on the wrong side of the best cuts of the sum, and how many a real item would have there."""
    width = int(bands.max()) + 1
    table = np.bincount(sums * width + bands, minlength=(sums.max() + 1) * width).reshape(-1, width)
    table = table[table.any(1)]
    # From here on, arrays are (sum, cut).
    sizes, low = table.sum(1, keepdims=True), table.cumsum(1)[:, :-1]
    wrong = (sizes - 2 * low).cumsum(0) + low.sum(0)
    shares = sizes.cumsum(0) / len(sums)
    distance = ndtri(shares - sizes / len(sums) / 2) - ndtri(shares[wrong.argmin(0), 0])
    chances = sizes * expit(-slope * np.abs(distance))
    # An item as rare as this one would not split the two sides' chances evenly.
    expected = 2 * np.sqrt((chances * (distance < 0)).sum(0) * (chances * (distance > 0)).sum(0))
    return float(wrong.min(0).sum()), float(expected.sum())
