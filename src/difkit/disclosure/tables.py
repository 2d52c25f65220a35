"""Empty the cells of a result's tables that describe too few people."""

from collections.abc import Iterable, Sequence

import polars as pl

from difkit.disclosure.stragglers import FEWEST


def few(people: pl.Expr) -> pl.Expr:
    """Return whether a number of people is more than none, and too few to describe."""
    return people.is_between(1, FEWEST - 1)


def hidden(table: pl.DataFrame, where: pl.Expr | pl.Series, columns: Iterable[str]) -> pl.DataFrame:
    """Return the table with null in these columns of some rows."""
    rows = table.select(where).to_series().fill_null(False)
    if not rows.any():
        return table
    return table.with_columns(
        pl.when(~rows).then(name).alias(name) for name in columns if name in table.columns
    )


def smallest(n: str, within: Sequence[str]) -> pl.Expr:
    """Return the row of each set with the fewest people that may be described. Hiding it too defeats subtraction."""
    return pl.when(pl.col(n) >= FEWEST).then(n).rank("ordinal").over(within).eq(1).fill_null(False)
