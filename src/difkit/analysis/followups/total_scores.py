"""The tables that say whether the DIF matters: the score effect, the two test curves, and pass rates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.followups.score_effect import ScoreEffect, score_effect
from difkit.analysis.tabulate import by_comparison
from difkit.arrays import Bools, Floats, Ints
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.tables.counter import Counter
from difkit.tables.profile import total_scores
from difkit.tables.table import FOCAL, REFERENCE

POINTS_ON_CURVE = 25
_RATES = ("pass_rate_reference", "pass_rate_focal", "fair_pass_rate_reference", "fair_pass_rate_focal")
_EFFECT_COLUMNS = (
    ColumnSpec("n_flagged", Kind.INTEGER, "Flagged"),
    *(number(name, name) for name in ("points", "points_low", "points_high", "cut_score", *_RATES)),
)
_CURVES = ("score", "expected_reference", "expected_focal")
_CURVE_COLUMNS = tuple(number(name, name) for name in _CURVES)


class _Totals(NamedTuple):
    """One group's examinees by their score on the whole test. Arrays are (cell,)."""

    share: Floats
    # Points from 0, on the items answered, and the share of the form that those are.
    points: Ints
    answered: Floats
    # What the file's codes add to a total on that form.
    codes: Ints
    # (category, item)
    item_counts: Floats

    def read_off(self, totals: Floats, values: Floats) -> Floats:
        """Return a curve's value at each cell's prorated total."""
        return np.interp(self.points / self.answered + self.codes, np.maximum.accumulate(totals), values)

    def pass_rate(self, cut: float, gain: Floats | float = 0.0) -> float:
        """A gain of 0.3 points carries three in ten examinees up by one point."""
        margin = self.points - np.ceil((cut - self.codes) * self.answered - 1e-9)
        return self.share @ (margin + 1 + gain * self.answered).clip(0, 1) if len(self.share) else np.nan


# Each comparison's reference and focal group.
_Pairs = list[list[_Totals]]


def total_score_tables(outcome: Outcome, groups: Columns, cut: float | None) -> dict[str, pl.DataFrame]:
    """Return `score_effects`, and `test_curves` for the comparisons that have a flag."""
    comparisons, effect = outcome.job.start.comparisons, score_effect(outcome, groups)
    totals = cache(lambda: _count_totals(outcome.job.start.counter.on_total()))
    shown = np.flatnonzero(effect.flagged.any(1)).tolist()
    curves = {c: _test_curves(outcome, effect, c, totals) for c in shown}
    rates = np.full((len(comparisons), len(_RATES)), np.nan)
    if cut is not None:
        for c, (reference, focal) in enumerate(totals()):
            rates[c] = [reference.pass_rate(cut), focal.pass_rate(cut)] * 2
            if c in curves:
                _, fair, real = curves[c]
                rates[c, -1] = focal.pass_rate(cut, focal.read_off(real, fair - real))
        rates[np.isnan(effect.columns["points"]), 2:] = np.nan
    passing = {"cut_score": np.full(len(comparisons), cut, float), **dict(zip(_RATES, rates.T, strict=True))}
    stacked = np.reshape(list(curves.values()), (-1, len(_CURVES), POINTS_ON_CURVE)).swapaxes(0, 1)
    flagged = replace(comparisons, pairs=comparisons.pairs[shown])
    return {
        "score_effects": by_comparison(comparisons, _EFFECT_COLUMNS, effect.columns | passing),
        "test_curves": by_comparison(flagged, _CURVE_COLUMNS, dict(zip(_CURVES, stacked, strict=True))),
    }


def _test_curves(
    outcome: Outcome, effect: ScoreEffect, comparison: int, totals: Callable[[], _Pairs]
) -> Floats:
    """Return _CURVES: (3, point). The two curves differ only through the flagged items."""
    responses, exposure = outcome.job.start.responses, effect.exposure[comparison]
    score, focal_share, curves = _item_curves(outcome, effect.flagged[comparison], comparison)
    grid, (level, gap, room) = _added_up(score, curves, exposure)
    level += responses.lowest_code * exposure.sum()
    mean_gap, mean_room = np.vecdot(curves[1:], focal_share) @ exposure
    # The bins know neither the weights nor an item that could not be fitted.
    unfitted = np.isnan(score).all(1)
    if responses.matched_on.has_totals and (unfitted.any() or responses.survey):
        reference, focal = totals()[comparison]
        counts = reference.item_counts + focal.item_counts
        level += (np.arange(len(counts)) @ counts / counts.sum(0).clip(1e-100) * exposure) @ unfitted
        if responses.survey:
            mean_gap, mean_room = (focal.share @ focal.read_off(level, values) for values in (gap, room))
    # Model 3 gives the gap its shape. Its mean over the focal group is brought to the score effect.
    gap += room * (effect.columns["points"][comparison] - mean_gap) / max(mean_room, 1e-100)
    return np.array([grid, level + gap, level])


def _item_curves(outcome: Outcome, flagged: Bools, comparison: int) -> tuple[Floats, Floats, Floats]:
    """Return, by item and bin, the anchor's score, the share of the focal group, and three curves.

    They are the focal group's item score; and for flagged items, the gap and the room that the curve has to move.
    """
    top = outcome.job.start.responses.top[:, None]
    bins = outcome.columns["curves"][comparison]
    score = np.where(outcome.job.start.counter.scored[comparison, :, None], bins["score"], np.nan)
    heads, observed, fitted = (
        np.array([bins[f"{name}_reference"], bins[f"{name}_focal"]]) for name in ("n", "observed", "fitted")
    )
    heads, fitted = np.where(np.isnan(score), 0, [heads, fitted])
    gap, room = flagged[:, None] * [fitted[REFERENCE] - fitted[FOCAL], fitted[FOCAL] * (top - fitted[FOCAL])]
    # Fitted curves bend where their sum cannot, so the level is the observed one.
    share = heads / np.maximum(heads.sum(0), 1)
    both = (share * np.where(np.isnan(observed), fitted, observed)).sum(0)
    if not outcome.job.start.responses.matched_on.estimated:
        # An item outside the anchor was matched on the anchor and itself.
        score = score - both * ~outcome.purified["lr"].anchors[comparison, :, None]
    focal_share = heads[FOCAL] / np.maximum(heads[FOCAL].sum(1, keepdims=True), 1)
    return score, focal_share, np.array([both - share[REFERENCE] * gap, gap, room])


def _added_up(score: Floats, curves: Floats, exposure: Floats) -> tuple[Floats, list[Floats]]:
    """Return evenly spaced scores, and there the sum over items of each of `curves` (curve, item, bin)."""
    first, last = np.fmin.reduce(score, axis=1), np.fmax.reduce(score, axis=1)
    filled, fitted = ~np.isnan(score), ~np.isnan(first)
    grid = np.linspace(first[fitted].min(), last[fitted].max(), POINTS_ON_CURVE)
    # One interpolation serves all items, once their scores are laid end to end.
    offsets = (grid[-1] - grid[0] + 1) * np.arange(len(score))[:, None]
    wanted, known = (grid.clip(first[:, None], last[:, None]) + offsets)[fitted], (score + offsets)[filled]
    return grid, [exposure[fitted] @ np.interp(wanted, known, values[filled]) for values in curves]


def _count_totals(counter: Counter) -> _Pairs:
    """Return each comparison's two groups. They are already counted, unless matched on an outside score."""
    found = total_scores(counter)
    codes = counter.comparisons.responses.lowest_code * found.length
    edges = found.group.searchsorted(np.arange(len(found.item_counts) + 1))
    groups = []
    for own, counts in zip(map(slice, edges, edges[1:]), found.item_counts, strict=True):
        share = found.weight[own] / found.weight[own].sum()
        groups.append(_Totals(share, found.points[own], found.answered[own], codes[own], counts.sum(0)))
    return [[groups[group] for group in pair] for pair in found.pairs]
