"""The ETS letters as a testing programme publishes and stores them."""

import polars as pl

from difkit.analysis.followups.agreement import KEYS
from difkit.analysis.parts.names import part_keys

LETTERS = ("A", "B+", "B-", "C+", "C-")
COMPARISON = pl.format("{}: {} vs {}", "group", "focal", "reference")


def letter_counts(items: pl.DataFrame) -> pl.DataFrame:
    """Return how many items have each letter, by part and comparison. Field-test items are counted apart.

    An ordered item's doubled letter counts as the single one.
    """
    letter = pl.col("ets_label").str.replace_many(["AA", "BB", "CC"], ["A", "B", "C"])
    counts = {name: (letter == name).sum() for name in LETTERS}
    keys = [*part_keys(items.columns), *_field_test(items), *KEYS]
    table = items.group_by(keys, maintain_order=True).agg(
        items=pl.len(), **counts, not_judged=letter.null_count()
    )
    table = table.with_columns(pl.exclude(keys).cast(pl.Int64))
    if "field_test" not in keys:
        return table
    # Each part's scored items come first, and then its field-test items.
    part = pl.col("row").min().over(part_keys(items.columns) or pl.lit(0))
    return table.with_row_index("row").sort(part, "field_test", "row").drop("row")


def item_bank(items: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each item and a column of letters for each comparison, such as "sex: f vs m"."""
    keys = [*part_keys(items.columns), "item", *_field_test(items)]
    return items.select(*keys, "ets_label", comparison=COMPARISON).pivot(
        "comparison", index=keys, values="ets_label", aggregate_function="first"
    )


def _field_test(items: pl.DataFrame) -> list[str]:
    return ["field_test"] if "field_test" in items.columns and items["field_test"].any() else []
