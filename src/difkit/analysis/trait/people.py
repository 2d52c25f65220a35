"""What DIF does to people: their estimates before and after unfair items get their own parameters."""

from typing import NamedTuple

import numpy as np
import polars as pl

from difkit.analysis.tabulate import by_comparison
from difkit.analysis.trait.estimates import Trait, everyone
from difkit.analysis.trait.person_scores import PersonScores
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.data.responses import Comparisons
from difkit.irt.groups import weights
from difkit.methods.classes import A
from difkit.methods.status import judged
from difkit.settings.analysis import AnalyzeSettings

_SIDES = ("reference", "focal")
# Each group is cut into bands of equal size, as many as leave each so many people.
BANDS, _FEWEST_IN_BAND = 10, 10
EFFECT_COLUMNS = (
    ColumnSpec("n_adjusted", Kind.INTEGER, "Items adjusted"),
    number("difference", "Difference before"),
    number("difference_adjusted", "Difference after"),
    *(ColumnSpec(f"moved_{side}", Kind.INTEGER, f"Moved ({side})") for side in _SIDES),
)
BAND_COLUMNS = tuple(
    number(f"{name}_{side}", f"{name} ({side})") for side in _SIDES for name in ("theta", "change")
)


class _People(NamedTuple):
    """Arrays are (person,)."""

    row: Ints
    group: Ints
    weight: Floats
    theta: Floats
    se: Floats
    adjusted: Floats


def person_effects(
    comparisons: Comparisons, final: Columns, settings: AnalyzeSettings
) -> dict[str, pl.DataFrame | PersonScores]:
    """Return the record's fields, with everyone on one scale, from the analysis `final` of the comparisons."""
    responses, focal = comparisons.responses, comparisons.pairs[:, 1]
    counted = np.flatnonzero([item not in responses.field_test for item in responses.items])
    trait = everyone(responses.select(counted), settings, comparisons.grouping)
    own = np.zeros((len(trait.labels), len(counted)), bool)
    # Where the data cannot say which items are fair, there is nothing to adjust by.
    withheld = (final["agreeing_set"] > 0).any(axis=1)
    own[focal[~withheld]] = _unfair(final, settings)[~withheld][:, counted]
    people = _estimated(trait, own)
    people.adjusted[np.isin(people.group, focal[withheld]) | withheld.all()] = np.nan

    columns = _compared(people, comparisons) | {"n_adjusted": own[focal].sum(axis=1)}
    ids = None if responses.ids is None else responses.ids.rename(settings.id or [*settings.long, "id"][0])
    estimates = {"theta": people.theta, "theta_se": people.se, "theta_adjusted": people.adjusted}
    return {
        "person_effects": by_comparison(comparisons, EFFECT_COLUMNS, columns),
        "person_bands": by_comparison(comparisons, BAND_COLUMNS, columns),
        "people": PersonScores(comparisons.column.name, responses.n_rows, ids, people.row, estimates),
    }


def _unfair(final: Columns, settings: AnalyzeSettings) -> Bools:
    """Return the flagged items, and any that the user's own rule put out of the anchor.

    If that would leave nothing to link the groups by, the anchor alone decides.
    """
    outside = ~final["anchor_lr"] & judged(final["status"])
    unfair = (final["severity"] > A) | (
        outside & (bool(settings.anchor) or settings.purify_on == "significance")
    )
    return np.where(unfair.all(axis=1, keepdims=True), outside, unfair)


def _estimated(trait: Trait, own: Bools) -> _People:
    models = trait.model(), trait.model(own)
    parts: list[tuple[Array, ...]] = []
    for chunk in trait.chunks():
        assert chunk.row is not None
        (theta, se), (adjusted, _) = trait.estimates(chunk, *models)
        parts.append((chunk.row, trait.group(chunk), weights(chunk), theta, se, adjusted))
    return _People(*map(np.concatenate, zip(*parts, strict=True)))


def _compared(people: _People, comparisons: Comparisons) -> Columns:
    """Return the columns of each comparison in which both groups can be described."""
    labels = len(comparisons.own_labels)
    # (label, group) Who belongs to each label, pooled ones too. The last group has no label.
    belongs = comparisons.with_pooled(np.eye(labels, labels + 1)) > 0
    sizes = belongs @ np.bincount(people.group, minlength=labels + 1)
    shown = sizes[comparisons.pairs].min(axis=1) >= _FEWEST_IN_BAND
    own = comparisons.pairs[shown, 1] if comparisons.pooled else comparisons.pairs[shown].ravel()
    described = belongs[own].any(axis=0)[people.group]
    if 0 < np.count_nonzero(~described) < _FEWEST_IN_BAND and described.any():
        # Everyone's mean is 0, so the means of the rest would give these few away.
        weight = people.weight * described
        theta, adjusted = (x - np.nansum(weight * x) / weight.sum() for x in (people.theta, people.adjusted))
        people = people._replace(theta=theta, adjusted=adjusted)
    columns: Columns = {}
    for side, some in zip(_SIDES, comparisons.pairs.T, strict=True):
        rows = [_described(people, belongs[label] & show) for label, show in zip(some, shown, strict=True)]
        columns |= {f"{name}_{side}": np.array([row[name] for row in rows]) for name in rows[0]}
    return columns | {
        "difference": columns["before_reference"] - columns["before_focal"],
        "difference_adjusted": columns["after_reference"] - columns["after_focal"],
    }


def _described(people: _People, groups: Bools) -> Columns:
    """Return these groups' means, how many moved by more than their standard error, and each band's means."""
    members = np.flatnonzero(groups[people.group])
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
