"""The distribution of each test statistic on fair items, beside the chi-square that it should follow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import chdtr, chdtrc, chdtri

from difkit.arrays import Floats
from difkit.studies.conditions import Condition
from difkit.studies.summary import Cells
from difkit.studies.totals import RunningTotals

# Closer together in the upper tail, where decisions are made.
PROBABILITIES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99])
_MOST_DF = 256
_SUMMARY = {
    **dict.fromkeys(["df", "n"], int),
    **dict.fromkeys(["mean", "sd", "ks", "ks_p"], float),
    **dict.fromkeys(["above_95", "above_99"], int),
}
_QUANTILES = dict.fromkeys(["probability", "expected", "observed"], float)


def null_distributions(
    cells: Cells, conditions: Sequence[Condition], tallies: Sequence[RunningTotals]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the summary of each statistic, and its quantiles. Rules without a chi-square are left out."""
    summaries: list[tuple[Any, ...]] = []
    quantiles: list[tuple[Any, ...]] = []
    for condition, tally, first in zip(conditions, tallies, cells.bounds, strict=False):
        kept = np.concatenate(tally.statistics, axis=1) if tally.statistics else np.empty(0)
        for k, kind in enumerate(condition.fair_kinds):
            for series, values in zip(cells.series.rows(), kept[:, :, k], strict=True):
                chi2, p = values[np.isfinite(values).all(axis=1)].T
                if len(chi2) < 2:
                    continue
                keys, df = (*cells.keys.row(first + kind), *series), _degrees_of_freedom(chi2, p)
                summaries.append((*keys, df, *describe(chi2, df)))
                points = PROBABILITIES, chdtri(df, 1 - PROBABILITIES), np.quantile(chi2, PROBABILITIES)
                quantiles += [(*keys, *point) for point in zip(*points, strict=True)]
    schema: dict[str, Any] = {**cells.keys.schema, **cells.series.schema}
    return (
        pl.DataFrame(summaries, schema | _SUMMARY, orient="row"),
        pl.DataFrame(quantiles, schema | _QUANTILES, orient="row"),
    )


def describe(chi2: Floats, df: int) -> tuple[int, float, float, float, float, int, int]:
    """Return the values' number, mean and SD, the Kolmogorov-Smirnov distance and p, and tail counts."""
    from scipy.stats import kstwo

    count = len(chi2)
    excess = np.arange(1, count + 1) / count - chdtr(df, np.sort(chi2))
    distance = max(excess.max(), 1 / count - excess.min())
    above_95, above_99 = (int((chi2 > chdtri(df, tail)).sum()) for tail in (0.05, 0.01))
    ks_p = float(kstwo.sf(distance, count))
    return count, chi2.mean(), chi2.std(ddof=1), distance, ks_p, above_95, above_99


def _degrees_of_freedom(chi2: Floats, p: Floats) -> int:
    """Return the df that the method itself used, which any method's p-values give away."""
    candidates = np.arange(1, _MOST_DF + 1)[:, None]
    return int(np.abs(chdtrc(candidates, chi2[:50]) - p[:50]).sum(axis=1).argmin()) + 1
