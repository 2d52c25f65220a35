"""Each person's estimates. A record carries them to `Analysis.person_scores`, and they are in no saved form."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field, PlainValidator

from difkit.analysis.parts.names import PartName
from difkit.arrays import Floats, Ints


@dataclass(frozen=True, repr=False)
class PersonScores:
    """The estimates of those who were analysed, adjusted for one group column."""

    group: str
    # The data's rows, those left out too, and their identifiers.
    n_rows: int
    ids: pl.Series | None
    # (person,)
    row: Ints
    estimates: dict[str, Floats]


# A field that is never written, and is empty in whatever is read.
Unsaved = Annotated[tuple[PersonScores, ...], PlainValidator(lambda _: ()), Field(exclude=True)]


def person_table(parts: Iterable[tuple[PartName, tuple[PersonScores, ...]]]) -> pl.DataFrame | None:
    """Return a row for each row of the data, from the name and the scores of each part.

    A scale's name ends its columns' names, and a further group column adds its own `theta_adjusted`.
    """
    by_test: dict[str | None, list[tuple[str | None, tuple[PersonScores, ...]]]] = {}
    for name, groupings in parts:
        if groupings:
            by_test.setdefault(name.test, []).append((name.scale, groupings))
    tables = []
    for test, own in by_test.items():
        table = _one_test(own)
        tables.append(table if test is None else table.select(pl.lit(test).alias("test"), pl.all()))
    return pl.concat(tables, how="diagonal_relaxed") if tables else None


def _one_test(parts: list[tuple[str | None, tuple[PersonScores, ...]]]) -> pl.DataFrame:
    columns: dict[str, Floats] = {}
    for scale, groupings in parts:
        for further, scores in enumerate(groupings):
            named = {f"theta_adjusted_{scores.group}": scores.estimates["theta_adjusted"]}
            for name, values in (named if further else scores.estimates).items():
                heading = f"{name}_{scale}" if scale else name
                columns.setdefault(heading, np.full(scores.n_rows, np.nan))[scores.row] = values
    table, ids = pl.DataFrame(columns, nan_to_null=True), scores.ids
    return table if ids is None else table.insert_column(0, ids.rename("id") if ids.name in columns else ids)
