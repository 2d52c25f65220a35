"""Detection rates: for each condition, by factor, and beside published figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from difkit.analysis.verdict.rule import DIF_TYPES
from difkit.arrays import Bools, Floats, Ints
from difkit.errors import InputError
from difkit.settings.base import allowed
from difkit.settings.study import Level, PublishedFigure, Selection, StudySpec
from difkit.studies.conditions import Condition
from difkit.studies.recorded import methods_of
from difkit.studies.totals import RateSums, RunningTotals


@dataclass(frozen=True)
class Cells:
    """A study's design, with a row for each condition and kind of item."""

    spec: StudySpec
    # The factors, then `item_type` and `area` where the spec has them, then `dif_type`.
    keys: pl.DataFrame
    # The first row of each condition, and one past the last row.
    bounds: Ints
    # Items of the row's kind in one replication.
    items: Ints

    @property
    def series(self) -> pl.DataFrame:
        """The test and stage of each series."""
        pairs = list(product(self.spec.record.stages, self.spec.record.tests))
        return pl.DataFrame({"test": [test for _, test in pairs], "stage": [stage for stage, _ in pairs]})

    def where(self, selection: Selection) -> Bools:
        """Return which rows have one of the wanted values in every named column."""
        chosen = np.ones(len(self.keys), bool)
        for name, wanted in selection.items():
            if name not in self.keys.columns:
                raise InputError(
                    f"In [[published]] there is no column '{name}'. {allowed(name, self.keys.columns)}"
                )
            values = self.keys[name].to_list()
            chosen &= [value in wanted for value in values]
        return chosen


def design_cells(spec: StudySpec, conditions: Sequence[Condition]) -> Cells:
    """Return the design's rows. A mistake in the published figures is found here, before any work."""
    rows = [{**kind._asdict(), **condition.levels} for condition in conditions for kind in condition.kinds]
    names = list(spec.factors)
    if spec.studied:
        names.append("item_type")
    if any(item.area is not None for item in spec.studied):
        names.append("area")
    keys = pl.DataFrame([_column(name, [row[name] for row in rows]) for name in [*names, "dif_type"]])
    bounds = np.cumsum([0, *(len(condition.kinds) for condition in conditions)])
    cells = Cells(spec, keys, bounds, np.concatenate([c.membership.sum(axis=0) for c in conditions]))
    for figure in spec.published:
        cells.where(figure.where | (figure.minus or {}))
        for test in figure.rates:
            methods_of(test, "'rates' in [[published]]")
    return cells


def _column(name: str, levels: list[Level | None]) -> pl.Series:
    kinds = {type(level) for level in levels} - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, levels, pl.Float64, strict=False)
    return pl.Series(name, levels if len(kinds) == 1 else [str(level) for level in levels])


def rates_table(cells: Cells, tallies: Sequence[RunningTotals]) -> pl.DataFrame:
    """Return a row for each condition, kind of item, stage and test."""
    sizes = np.diff(cells.bounds)
    each = [tally.sums(np.eye(size)) for tally, size in zip(tallies, sizes, strict=True)]
    return _with_rates(cells, cells.keys, RateSums(*np.concatenate(each, axis=-1)), cells.items)


def means_table(cells: Cells, tallies: Sequence[RunningTotals]) -> pl.DataFrame:
    """Return each kind of DIF's rates over all conditions, and then at each level of each factor."""
    rows: list[tuple[str | None, str | None, str]] = []
    pools = []
    types = {name: cells.where({"dif_type": [name]}) for name in DIF_TYPES}
    margins: list[tuple[str | None, str | None, Bools]] = [(None, None, np.ones(len(cells.keys), bool))]
    for column in cells.keys.drop("dif_type"):
        for level in column.drop_nulls().unique(maintain_order=True):
            margins.append((column.name, str(level), cells.where({column.name: [level]})))
    for (factor, level, at_level), (dif_type, of_type) in product(margins, types.items()):
        if (pool := at_level & of_type).any():
            rows.append((factor, level, dif_type))
            pools.append(pool)
    keys = pl.DataFrame(rows, dict.fromkeys(["factor", "level", "dif_type"], pl.String), orient="row")
    chosen = np.array(pools)
    return _with_rates(cells, keys, _pooled(cells, tallies, chosen), chosen @ cells.items)


def published_table(cells: Cells, tallies: Sequence[RunningTotals]) -> pl.DataFrame:
    """Return the paper's rates beside ours at the last recorded stage.

    A figure that no row or recorded test answers is left out, so that a spec can be cut down freely.
    """
    last = "final" if "final" in cells.spec.record.stages else "first"
    place = {test: series for series, (test, stage) in enumerate(cells.series.rows()) if stage == last}
    rows: list[tuple[Any, ...]] = []
    for figure in cells.spec.published:
        ours, se = _figure(cells, tallies, figure)
        for test, value in figure.rates.items():
            if test in place and not np.isnan(ours[place[test]]):
                printed = (None, value) if isinstance(value, str) else (value, None)
                rows.append((figure.what, test, *printed, ours[place[test]], se[place[test]]))
    schema = {"what": str, "test": str, "published": float, "says": str, "ours": float, "se": float}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _figure(cells: Cells, tallies: Sequence[RunningTotals], figure: PublishedFigure) -> tuple[Floats, Floats]:
    selections = [figure.where] if figure.minus is None else [figure.where, figure.where | figure.minus]
    chosen = np.array([cells.where(selection) for selection in selections])
    rate, se = _pooled(cells, tallies, chosen).rate_and_error()
    if figure.minus is None:
        return rate[:, 0], se[:, 0]
    # Rates from different conditions are independent. Within one they are not, and no error is given.
    shared = np.logical_or.reduceat(chosen, cells.bounds[:-1], axis=1).all(axis=0).any()
    return rate[:, 0] - rate[:, 1], np.hypot(*se.T) * (np.nan if shared else 1)


def _pooled(cells: Cells, tallies: Sequence[RunningTotals], chosen: Bools) -> RateSums:
    """Return the sums of each pool of rows, over all conditions."""
    parts = np.split(chosen.astype(float), cells.bounds[1:-1], axis=1)
    each = (np.array(tally.sums(part)) for tally, part in zip(tallies, parts, strict=True))
    return RateSums(*sum(each, np.zeros(1)))


def _with_rates(cells: Cells, keys: pl.DataFrame, sums: RateSums, items: Ints) -> pl.DataFrame:
    """Return each row of `keys` once for each series, with its rate."""
    rate, se = sums.rate_and_error()
    judged = sums.judged.astype(np.int64)
    values = {"rate": rate, "se": se, "n": judged, "failures": items * cells.spec.replications - judged}
    return keys.join(cells.series, how="cross", maintain_order="left_right").with_columns(
        pl.Series(name, column.T.ravel(), nan_to_null=True) for name, column in values.items()
    )
