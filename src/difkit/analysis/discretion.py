"""Take out of an analysis what describes fewer than 5 people, or would give that away by subtraction."""

from dataclasses import replace

import numpy as np
import polars as pl

from difkit.analysis.followups.groups import GROUP_COLUMNS, describe_groups
from difkit.analysis.pooling import comparisons_of
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.tabulate import by_comparison
from difkit.columns import SIDES
from difkit.data.responses import Responses
from difkit.disclosure.stragglers import FEWEST, without_stragglers
from difkit.disclosure.tables import few, hidden, smallest
from difkit.tables.counter import Counter

_PAIR = ["group", *SIDES]


def discreet(record: AnalysisRecord, responses: Responses) -> AnalysisRecord:
    """Return the record with null for each such statistic. No estimate of DIF changes."""
    settings = record.settings
    left = without_stragglers(responses, everyone=settings.screen, pooled=settings.pooled)
    if left is not responses:
        record = _without_stragglers(record, left)
    if responses.has_blanks and not settings.pooled and (settings.screen or len(responses.groupings) > 1):
        uneven = pl.col("item").is_in(_items_with_stragglers(record).implode())
        record = replace(record, curves=_one_bin_less(record.curves, uneven, SIDES))
    if min(record.comparisons[f"n_{side}"].to_numpy().min() for side in SIDES) < FEWEST:
        record = _without_small_groups(record)
    return record


def _without_small_groups(record: AnalysisRecord) -> AnalysisRecord:
    groups, effects, items = record.comparisons, record.score_effects, record.items
    either = pl.min_horizontal(f"n_{side}" for side in SIDES) < FEWEST
    for side in SIDES:
        # All the others and one group add up to everyone.
        small = either if record.settings.pooled else pl.col(f"n_{side}") < FEWEST
        among = _among(record.comparisons.filter(small))
        groups = hidden(groups, among, [f"mean_{side}", f"sd_{side}", f"blank_rate_{side}", "gap", "alpha"])
        effects = _without_pass_rates(effects, among, side)
        # Which items a few people answered is a statistic of them too.
        items = hidden(items, among, [f"n_{side}"])
    note = f"Groups of fewer than {FEWEST} people are counted, and not described."
    return replace(
        record, comparisons=groups, score_effects=effects, items=items, notes=(*record.notes, note)
    )


def _without_stragglers(record: AnalysisRecord, left: Responses) -> AnalysisRecord:
    """Describe the groups without these few people, and hide the other sums that hold them."""
    groups, effects, curves = record.comparisons, record.score_effects, record.curves
    described = pl.concat(_described(left, index, record) for index in range(len(left.groupings)))
    again = groups.select(_PAIR).join(described, on=_PAIR, how="left", maintain_order="left")
    changed = {side: (again[f"n_{side}"] != groups[f"n_{side}"]).fill_null(False) for side in SIDES}
    for side, rows in changed.items():
        among = _among(groups.filter(rows))
        effects, curves = _without_pass_rates(effects, among, side), _one_bin_less(curves, among, [side])
    rows = changed["reference"] | changed["focal"]
    shown = rows & (groups["n_reference"] >= FEWEST) & (groups["n_focal"] >= FEWEST)
    statistics = [column.name for column in GROUP_COLUMNS if groups[column.name].dtype.is_float()]
    groups = groups.with_columns(again[name].zip_with(rows, groups[name]) for name in statistics)
    note = (
        f"The groups' means leave out {record.n_examinees - left.n_examinees} of the examinees, and pass rates and "
        "points on curves that would give their answers away by subtraction are not shown. The DIF statistics use all."
    )
    notes = (*record.notes, note) if shown.any() else record.notes
    return replace(record, comparisons=groups, score_effects=effects, curves=curves, notes=notes)


def _described(responses: Responses, grouping: int, record: AnalysisRecord) -> pl.DataFrame:
    comparisons = comparisons_of(responses, grouping, record.settings)
    with np.errstate(divide="ignore", invalid="ignore"):
        return by_comparison(comparisons, GROUP_COLUMNS, describe_groups(Counter(comparisons)))


def _items_with_stragglers(record: AnalysisRecord) -> pl.Series:
    """Return the items that a few more people answered in one column's groups than in another's, or than in all."""
    sides = (record.curves.select("item", "group", "focal", label=side, n=f"n_{side}") for side in SIDES)
    labels = (
        pl.concat(sides).group_by("item", "group", "focal", "label").sum().unique(["item", "group", "label"])
    )
    sums = labels.group_by("item", "group").agg(pl.sum("n")).drop("group")
    if screening := record.screening:
        shown = (
            screening.items_by_group.filter(pl.col("n") >= FEWEST).group_by("item", "group").agg(pl.sum("n"))
        )
        sums = pl.concat([sums, shown.drop("group"), screening.items.select("item", "n")])
    return sums.join(sums, on="item").filter(few(pl.col("n") - pl.col("n_right")))["item"]


def _among(comparisons: pl.DataFrame) -> pl.Expr:
    return pl.struct(_PAIR).is_in(comparisons.select(pl.struct(_PAIR)).to_series().implode())


def _without_pass_rates(effects: pl.DataFrame | None, rows: pl.Expr, side: str) -> pl.DataFrame | None:
    return None if effects is None else hidden(effects, rows, [f"pass_rate_{side}", f"fair_pass_rate_{side}"])


def _one_bin_less(curves: pl.DataFrame, rows: pl.Expr, sides: tuple[str, ...] | list[str]) -> pl.DataFrame:
    """A group's bins add up to its score on the item, unless one is missing."""
    for side in sides:
        curves = hidden(curves, rows & smallest(f"n_{side}", ["item", *_PAIR]), [f"observed_{side}"])
    return curves
