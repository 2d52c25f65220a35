"""What DIF does to people: their estimates before and after unfair items get their own parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.tabulate import by_comparison
from difkit.analysis.trait.estimates import Trait, everyone
from difkit.analysis.trait.person_scores import PersonScores
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import SIDES, Columns, ColumnSpec, Kind, number, place
from difkit.data.responses import NO_GROUP, Comparisons
from difkit.data.roles.labels import tally
from difkit.methods.classes import A
from difkit.methods.status import judged
from difkit.settings.analysis import AnalyzeSettings

# Each group is cut into bands of equal size, as many as leave each so many people.
BANDS, _FEWEST_IN_BAND = 10, 10
EFFECT_COLUMNS = (
    ColumnSpec("n_adjusted", Kind.INTEGER, "Items adjusted"),
    number("difference", "Difference before"),
    number("difference_adjusted", "Difference after"),
    *(ColumnSpec(f"moved_{side}", Kind.INTEGER, f"Moved ({side})") for side in SIDES),
)
BAND_COLUMNS = tuple(
    number(f"{name}_{side}", f"{name} ({side})") for side in SIDES for name in ("theta", "change")
)


class _People(NamedTuple):
    """Arrays are (person,)."""

    row: Ints
    # An index into the labels, or NO_GROUP.
    group: Ints
    weight: Floats
    theta: Floats
    se: Floats
    adjusted: Floats


def person_effects(outcome: Outcome, settings: AnalyzeSettings) -> dict[str, pl.DataFrame | PersonScores]:
    """Return the record's fields. The scores put everyone on one scale; a pooled comparison has its own."""
    comparisons, scored = outcome.job.start.comparisons, outcome.job.start.counter.scored
    if not scored.any():
        return {}
    responses, unfair = comparisons.responses, _unfair(outcome.columns, scored, settings)
    # Where the data cannot say which items are fair, there is nothing to adjust by.
    withheld = outcome.columns["agreeing_set"].max(axis=1) > 0
    unfair[withheld] = False

    def estimated(some: Comparisons, which: slice) -> _People:
        items, focal = np.flatnonzero(scored[which].any(axis=0)), some.pairs[:, 1]
        trait = everyone(some.responses, settings, some.grouping, items)
        if some is not comparisons:
            trait = replace(trait, labels=(*some.pairs[0], NO_GROUP))
        own = np.zeros((len(trait.labels), len(items)), bool)
        own[list(map(trait.labels.index, focal))] = unfair[which, items]
        people = _estimated(trait, own)
        people.adjusted[np.isin(people.group, focal[withheld[which]]) | withheld[which].all()] = np.nan
        return people

    people = estimated(comparisons, slice(None))
    if comparisons.pooled:
        columns: Columns = {}
        for at in np.flatnonzero(scored.any(axis=1)).tolist():
            merged = comparisons.merged(at)
            found = _compared(estimated(merged, slice(at, at + 1)), merged)
            place(columns, found, np.array([at]), len(comparisons))
    else:
        columns = _compared(people, comparisons)
    columns["n_adjusted"] = unfair.sum(axis=1)
    ids = None if responses.ids is None else responses.ids.rename(settings.id or [*settings.long, "id"][0])
    estimates = {"theta": people.theta, "theta_se": people.se, "theta_adjusted": people.adjusted}
    return {
        "person_effects": by_comparison(comparisons, EFFECT_COLUMNS, columns),
        "person_bands": by_comparison(comparisons, BAND_COLUMNS, columns),
        "people": PersonScores(comparisons.column.name, responses.n_rows, ids, people.row, estimates),
    }


def _unfair(final: Columns, scored: Bools, settings: AnalyzeSettings) -> Bools:
    """Return the scored items that are flagged, and any that the user's own rule put out of the anchor.

    If that would leave nothing to link the groups by, the anchor alone decides.
    """
    outside = scored & ~final["anchor_lr"] & judged(final["status"])
    unfair = scored & (final["severity"] > A)
    if settings.anchor or settings.purify_on == "significance":
        unfair |= outside
    return np.where((unfair == scored).all(axis=1, keepdims=True), outside, unfair)


def _estimated(trait: Trait, own: Bools) -> _People:
    models = trait.model(), trait.model(own)
    parts: list[tuple[Array, ...]] = []
    for chunk in trait.informed():
        assert chunk.row is not None
        (theta, se), (adjusted, _) = trait.estimates(chunk, *models)
        parts.append((chunk.row, chunk.groups[:, trait.grouping], chunk.weights_or_ones, theta, se, adjusted))
    return _People(*map(np.concatenate, zip(*parts, strict=True)))


def _compared(people: _People, comparisons: Comparisons) -> Columns:
    """Return the columns of each comparison in which both groups can be described."""
    sizes = np.array(tally(people.group, len(comparisons.own_labels)))
    shown = sizes[comparisons.pairs].min(axis=1) >= _FEWEST_IN_BAND
    described = np.isin(people.group, comparisons.pairs[shown])
    if 0 < np.count_nonzero(~described) < _FEWEST_IN_BAND and described.any():
        # Everyone's mean is 0, so the means of the rest would give these few away.
        weight = people.weight * described
        theta, adjusted = (x - np.nansum(weight * x) / weight.sum() for x in (people.theta, people.adjusted))
        people = people._replace(theta=theta, adjusted=adjusted)
    columns: Columns = {}
    for side, some in zip(SIDES, comparisons.pairs.T, strict=True):
        rows = [
            _described(people, (people.group == label) & show)
            for label, show in zip(some, shown, strict=True)
        ]
        columns |= {f"{name}_{side}": np.array([row[name] for row in rows]) for name in rows[0]}
    return columns | {
        "difference": columns["before_reference"] - columns["before_focal"],
        "difference_adjusted": columns["after_reference"] - columns["after_focal"],
    }


def _described(people: _People, among: Bools) -> Columns:
    """Return these people's means, how many moved by more than their standard error, and each band's means."""
    members = np.flatnonzero(among)
    weight, theta, se, adjusted = (values[members[people.theta[members].argsort()]] for values in people[2:])
    change, means = adjusted - theta, np.full((2, BANDS), np.nan)
    before = after = moved = np.nan
    if bands := min(BANDS, len(members) // _FEWEST_IN_BAND):
        band = np.arange(len(members)) * bands // len(members)
        means[:, :bands] = [
            np.bincount(band, weight * x) / np.bincount(band, weight) for x in (theta, change)
        ]
        before, after = np.average([theta, adjusted], axis=1, weights=weight)
        moved = np.heaviside(np.abs(change) - se, 0).sum()
    found = {"before": before, "after": after, "moved": moved, "theta": means[0], "change": means[1]}
    return {name: np.asarray(values, float) for name, values in found.items()}
