"""The tables that say whether the DIF matters: the score effect, the two test curves, and pass rates."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.frames import Tabulator
from difkit.analysis.score_effect import ScoreEffect, score_effect
from difkit.arrays import Floats
from difkit.data.responses import Responses
from difkit.errors import InputError
from difkit.methods import score_bins
from difkit.methods.method import Columns
from difkit.tables.counter import WEIGHTED, Counter
from difkit.tables.matching import counts_by_form
from difkit.tables.tally import Tally

POINTS_ON_CURVE = 25
_RATES = ("pass_rate_reference", "pass_rate_focal", "fair_pass_rate_reference", "fair_pass_rate_focal")
_CURVES = ("score", "expected_reference", "expected_focal")


class _Totals(NamedTuple):
    """Each group's examinees by their score on the whole test."""

    counter: Counter
    # (comparison, group)
    tallies: list[list[Tally]]
    # (comparison, group, form, category, item)
    item_counts: Floats


def check_cut_score(responses: Responses, cut: float | None) -> None:
    """Refuse a pass mark that no total can be set against."""
    if cut is None:
        return
    if responses.bank:
        raise InputError("--cut-score needs each examinee's total, which an item bank lacks. Leave it out.")
    # A form may hold only some of the items.
    least = responses.lowest_code * len(responses.items)
    most = least + int(responses.top.sum())
    if not (min(least, 0) if responses.forms else least) < cut <= most:
        raise InputError(
            f"--cut-score {cut:g} would pass everyone or no one: totals run from {least} to {most}. "
            "Give the lowest total that passes, in points."
        )


def total_score_tables(outcome: Outcome, groups: Columns, cut: float | None) -> dict[str, pl.DataFrame]:
    """Return `score_effects`, and `test_curves` for the comparisons that have a flag."""
    comparisons = outcome.start.comparisons
    responses, effect = comparisons.responses, score_effect(outcome, groups)
    totals = cache(lambda: _count_totals(outcome))
    shown = np.flatnonzero(effect.flagged.any(1))
    curves = np.empty((len(_CURVES), len(shown), POINTS_ON_CURVE))
    for place, comparison in enumerate(shown.tolist()):
        curves[:, place] = _test_curves(outcome, effect, comparison)
        unfitted = np.isnan(outcome.final["_curves"][comparison, :, 0]).all(-1)
        if unfitted.any() and not responses.bank:
            counts = totals().item_counts[comparison].sum((0, 1))
            means = np.arange(len(counts)) @ counts / np.maximum(counts.sum(0), 1e-100)
            curves[1:, place] += (means * effect.exposure[comparison]) @ unfitted
    curves[1:] += responses.lowest_code * effect.exposure[shown].sum(1)[:, None]

    rates = np.full((len(_RATES), len(comparisons)), np.nan)
    if cut is not None:
        losses = dict(zip(shown.tolist(), curves.swapaxes(0, 1), strict=True))
        rates = np.transpose([_pass_rates(totals(), c, cut, losses.get(c)) for c in range(len(comparisons))])
        rates[2:, np.isnan(effect.columns["points"])] = np.nan
    cuts = {"cut_score": np.full(len(comparisons), np.nan if cut is None else float(cut))}
    flagged = Tabulator(replace(comparisons, pairs=comparisons.pairs[shown]))
    return {
        "score_effects": Tabulator(comparisons).by_comparison(
            effect.columns | cuts | dict(zip(_RATES, rates, strict=True))
        ),
        "test_curves": flagged.by_comparison(dict(zip(_CURVES, curves, strict=True))),
    }


def _test_curves(outcome: Outcome, effect: ScoreEffect, comparison: int) -> Floats:
    """Return _CURVES, (3, point), from Model 3's item curves. They differ only through the flagged items."""
    responses = outcome.start.counter.comparisons.responses
    bins = dict(zip(score_bins.FIELDS, outcome.final["_curves"][comparison].swapaxes(0, 1), strict=True))
    filled = ~np.isnan(bins["score"])
    heads, reference, focal = np.where(
        filled, [bins[n] for n in ("n_focal", "fitted_reference", "fitted_focal")], 0
    )
    # Model 3 gives the shape of an item's gap. Its mean over the focal group is brought to the item's loss.
    gap, room = reference - focal, focal * (responses.top[:, None] - focal)
    short = effect.loss[comparison] * heads.sum(1) - np.vecdot(heads, gap)
    gap += room * (short / np.maximum(np.vecdot(heads, room), 1e-100))[:, None]
    gap *= effect.flagged[comparison, :, None]
    # An item outside the anchor was matched on the anchor and itself.
    outside = ~outcome.purified["lr"].anchors[comparison, :, None]
    score = bins["score"] - outside * (reference + focal) / 2

    # One interpolation serves all items, once their scores are laid end to end.
    first, last = np.fmin.reduce(score, axis=1), np.fmax.reduce(score, axis=1)
    fitted = ~np.isnan(first)
    grid = np.linspace(first[fitted].min(), last[fitted].max(), POINTS_ON_CURVE)
    offsets = (grid[-1] - grid[0] + 1) * np.arange(len(score))[:, None]
    wanted = (grid.clip(first[:, None], last[:, None]) + offsets)[fitted]
    level, gaps = (
        effect.exposure[comparison, fitted] @ np.interp(wanted, (score + offsets)[filled], values[filled])
        for values in (focal, gap)
    )
    return np.array([grid, level + gaps, level])


def _count_totals(outcome: Outcome) -> _Totals:
    """The analysis has already counted these, unless it matched on an outside score."""
    counter = outcome.start.counter.on_total()
    responses, pairs = counter.comparisons.responses, counter.comparisons.pairs
    everything = np.ones(len(responses.items), bool).tobytes()
    tallies = counter.tallies([(label, everything) for label in pairs.ravel().tolist()])
    counts = counts_by_form(tallies, counter.grid)
    by_pair = [tallies[start : start + 2] for start in range(0, len(tallies), 2)]
    return _Totals(counter, by_pair, counts.reshape(-1, 2, *counts.shape[1:]))


def _pass_rates(totals: _Totals, comparison: int, cut: float, curves: Floats | None) -> list[float]:
    """Return _RATES. A total is prorated over blanks to the items of the examinee's form."""
    grid = totals.counter.grid
    offered = totals.item_counts[comparison].any((0, 2))
    rates = []
    for tally in totals.tallies[comparison]:
        form, amount, level = grid.unpack(tally.cells)
        answered = (
            np.maximum(amount, 1) / np.maximum(offered @ grid.units, 1)[form] if grid.shape[1] > 1 else 1.0
        )
        codes = grid.responses.lowest_code * offered.sum(1)[form]
        # The points by which each cell clears the pass mark; -1 is a fail by one.
        margin = level - np.ceil((cut - codes) * answered - 1e-9)
        share = tally.sizes[:, WEIGHTED] / max(tally.sizes[:, WEIGHTED].sum(), 1e-100)
        rates.append(share @ (margin >= 0) if len(share) else np.nan)
    if curves is None:
        return rates * 2
    # A gain of 0.3 points carries three in ten of the focal group's examinees up by one point.
    gain = np.interp(level / answered + codes, np.maximum.accumulate(curves[2]), curves[1] - curves[2])
    return [*rates, rates[0], share @ (margin + 1 + gain * answered).clip(0, 1)]
