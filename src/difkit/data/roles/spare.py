"""Look among the columns that no option names for the one that a remedy needs."""

import re
from collections.abc import Sequence

import polars as pl

from difkit.cautions import Caution
from difkit.data.formats.table import CellTable
from difkit.data.names import find
from difkit.data.values import as_texts, spell_blanks
from difkit.errors import Remedy
from difkit.settings.reading import ReadSettings

_STRATA_NAME = re.compile(r"strat(um|a|if|[\W\d_]|$)|stra?$|zone", re.IGNORECASE)
_OCCASION_NAME = re.compile(r"wave|time$|occasion|visit|attempt|session|round|phase|year", re.IGNORECASE)
_COLUMNS_SEARCHED = 200
_MOST_OCCASIONS = 10


def _head(table: CellTable, columns: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({str(k): as_texts(table.head.column(i)) for k, i in enumerate(columns)})


def as_strata(table: CellTable, spare: Sequence[int], cluster: int) -> list[Remedy]:
    """Offer the column within whose values the clusters seem to be numbered afresh."""

    def fits(index: int) -> bool:
        strata = _head(table, [index, cluster]).drop_nulls().group_by("0")
        found = strata.agg(rows=pl.len(), several=pl.col("1").n_unique() > 1)
        return len(found) > 3 and found["several"].sum() > 0.8 * len(found) and (found["rows"] >= 10).all()

    named = [i for i in spare if _STRATA_NAME.search(table.names[i])]
    fitting = [] if named else list(filter(fits, spare[:_COLUMNS_SEARCHED]))
    return [_nesting(table.names[i]) for i in named or (fitting if len(fitting) == 1 else [])]


def crossed_strata(table: CellTable, spare: Sequence[int], cluster: int) -> list[Caution]:
    """Doubt clusters that mostly lie in several values of a column named like strata. A real one lies in one."""

    def crosses(index: int) -> bool:
        rows = _head(table, [index, cluster])
        rows = rows.filter(~spell_blanks(rows["0"]) & ~spell_blanks(rows["1"]))
        several = rows.group_by("1").agg(pl.col("0").n_unique() > 1)["0"]
        return several.sum() > len(several) / 2

    return [
        Caution(
            f"The values of '{table.names[cluster]}' recur in several of '{table.names[i]}'. If clusters are numbered "
            "afresh in each stratum, different ones were taken for one, and the standard errors are rougher.",
            remedies=(_nesting(table.names[i]),),
        )
        for i in spare
        if _STRATA_NAME.search(table.names[i]) and crosses(i)
    ]


def _nesting(name: str) -> Remedy:
    return Remedy(f"If {name} holds the sampling strata, nest the clusters in them", {"strata": name})


def one_occasion(table: CellTable, settings: ReadSettings) -> list[Remedy]:
    """Offer each value of a column that tells apart an examinee's responses to one item, in long data."""
    *keys, score = (find(name, table.names, "long") for name in settings.long)
    spare = [i for i, name in enumerate(table.names[:_COLUMNS_SEARCHED]) if name and i not in (*keys, score)]
    for index in sorted(spare, key=lambda i: not _OCCASION_NAME.search(table.names[i])):
        rows, name = _head(table, [index, *keys]), table.names[index]
        values = rows["0"].drop_nulls().unique(maintain_order=True)
        if rows.drop("0").is_duplicated().any():
            tells_apart = not rows.is_duplicated().any()
        else:
            # The second occasion begins beyond the head.
            tells_apart = len(values) == 1 and bool(_OCCASION_NAME.search(name))
        if tells_apart and len(values) <= _MOST_OCCASIONS:
            return [
                Remedy(
                    f"Keep the rows where {name} is {value}", {"where": [*settings.where, f"{name}={value}"]}
                )
                for value in values[:3]
            ]
    return []
