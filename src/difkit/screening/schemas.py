"""The screening's tables, whose columns and types never depend on the data."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import polars as pl

from difkit.data.responses import Responses
from difkit.screening.classical import Classical, ItemStatistics, Reliability
from difkit.screening.passes import EVERYONE, Subgroup
from difkit.screening.record import Detect, Dimtest

# With fewer answers, a negative correlation is as likely to be chance as a wrong key.
FEWEST_TO_SUSPECT = 20
TYPES = {
    **dict.fromkeys(("item", "group", "label", "reference", "focal", "form", "option"), pl.String),
    **dict.fromkeys(("n", "n_reference", "n_focal", "top", "cluster"), pl.Int64),
    **dict.fromkeys(("suspect_key", "dropped", "assessed", "keyed"), pl.Boolean),
}
STATISTICS = ("item", "n", "mean", "proportion", "sd", "blank_rate", "correlation", "alpha_without")
OPTIONS = ("item", "option", "keyed", "n", "share", "share_low", "share_high")
IMPACT = (
    *("group", "reference", "focal", "form", "n_reference", "n_focal"),
    *("mean_reference", "mean_focal", "sd_reference", "sd_focal", "difference", "se", "t", "df", "p"),
    *("welch_t", "welch_df", "welch_p", "cohen_d", "r2"),
)


def frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Return the columns as a frame, with null for NaN."""
    series = []
    for name, values in columns.items():
        kind = TYPES.get(name, pl.Float64)
        if kind.is_numeric():
            series.append(pl.Series(name, np.asarray(values, float), nan_to_null=True).cast(kind))
        else:
            listed = values.tolist() if isinstance(values, np.ndarray) else values
            series.append(pl.Series(name, listed, kind))
    return pl.DataFrame(series)


def item_table(
    responses: Responses, found: Classical, dropped: Collection[str], tested: Dimtest, measured: Detect
) -> pl.DataFrame:
    """Return a row for each item, dropped or not."""
    statistics, items = found.items[EVERYONE], responses.items
    clusters = measured.exploratory.clusters if measured.exploratory else ()
    cluster = {item: number for number, members in enumerate(clusters, start=1) for item in members}
    assessed = set(tested.assessment_subtest)
    return frame(
        {
            **_statistics(responses, statistics),
            "top": responses.top,
            "suspect_key": (statistics.correlation < 0) & (statistics.n >= FEWEST_TO_SUSPECT),
            "dropped": [item in dropped for item in items],
            "cluster": [cluster.get(item, np.nan) for item in items],
            "assessed": [item in assessed for item in items],
        }
    )


def group_table(responses: Responses, found: Classical) -> pl.DataFrame:
    """Return a row for each group and item."""
    parts = [frame({name: [] for name in ("item", "group", "label", *STATISTICS)})]
    for subgroup, statistics in found.items.items():
        if subgroup != EVERYONE:
            names = {key: [name] * len(responses.items) for key, name in _names(responses, subgroup).items()}
            parts.append(frame({"item": responses.items, **names, **_statistics(responses, statistics)}))
    return pl.concat(parts, rechunk=True)


def reliability_table(responses: Responses, found: Classical) -> pl.DataFrame:
    """Return a row for everyone, and then one for each group."""
    rows = [_names(responses, subgroup) | asdict(values) for subgroup, values in found.reliability.items()]
    return from_rows(rows, ("group", "label", *(field.name for field in fields(Reliability))))


def from_rows(rows: Iterable[Mapping[str, object]], names: Iterable[str]) -> pl.DataFrame:
    """Return the named values of each row."""
    listed = list(rows)
    return frame({name: [row[name] for row in listed] for name in names})


def _statistics(responses: Responses, statistics: ItemStatistics) -> dict[str, Any]:
    columns = vars(statistics) | {"item": responses.items, "proportion": statistics.mean / responses.top}
    return {name: columns[name] for name in STATISTICS}


def _names(responses: Responses, subgroup: Subgroup) -> dict[str, str | None]:
    if subgroup == EVERYONE:
        return {"group": None, "label": None}
    grouping = responses.groupings[subgroup.grouping]
    return {"group": grouping.name, "label": grouping.labels[subgroup.label]}
