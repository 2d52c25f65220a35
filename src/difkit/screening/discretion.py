"""Take out of a screening what describes fewer than 5 people, or would give that away by subtraction."""

from dataclasses import replace

import polars as pl

from difkit.columns import SIDES
from difkit.data.responses import Responses
from difkit.disclosure.stragglers import FEWEST
from difkit.disclosure.tables import few, hidden, smallest
from difkit.screening import schemas
from difkit.screening.record import ScreeningRecord

STRAGGLERS = f"their answers could be had by subtraction, being fewer than {FEWEST} outside the groups shown"
_ITEM = ("mean", "proportion", "sd", "correlation", "alpha_without")
_TEST = ("mean", "sd", "alpha", "alpha_low", "alpha_high", "sem")
_DIFFERENCE = schemas.IMPACT[schemas.IMPACT.index("difference") :]
_N, _LABEL = pl.col("n"), ("group", "label")


def discreet(record: ScreeningRecord, responses: Responses) -> ScreeningRecord:
    """Return the record with null for each such statistic. `responses` are already without stragglers."""
    items = hidden(record.items, _N < FEWEST, _ITEM)
    by_group = _by_group(record)
    if record.n_examinees < FEWEST:
        record, items = replace(record, alpha=None, alpha_before=None), hidden(items, _N >= 0, ["blank_rate"])
    found = replace(
        record,
        items=items,
        items_by_group=by_group,
        reliability=_reliability(record, by_group),
        impact=_impact(record.impact, responses),
    )
    tables = ("items", "items_by_group", "reliability", "impact")
    if all(getattr(found, name).equals(getattr(record, name)) for name in tables):
        return found
    note = f"Statistics of fewer than {FEWEST} people are not given, nor those from which they could be worked out."
    return replace(found, treatment=(*found.treatment, note))


def _by_group(record: ScreeningRecord) -> pl.DataFrame:
    table = record.items_by_group
    everyone = pl.col("item").replace_strict(record.items["item"], record.items["n"])
    others = everyone - _N.filter(_N >= FEWEST).sum().over("group", "item")
    table = hidden(table, (_N < FEWEST) | (few(others) & smallest("n", ["group", "item"])), _ITEM)
    small = record.reliability.filter(_N < FEWEST).select(pl.struct(_LABEL)).to_series()
    is_small = pl.struct(_LABEL).is_in(small.implode())
    # How many of a few people answered an item is a statistic too.
    return hidden(table, is_small | few(_N), ["blank_rate"]).filter(~is_small)


def _reliability(record: ScreeningRecord, by_group: pl.DataFrame) -> pl.DataFrame:
    """The mean total is the sum of the items' means, so it goes if any of those does."""
    gaps = by_group.filter(pl.col("mean").is_null(), _N > 0).select(pl.struct(_LABEL)).to_series()
    overall = pl.col("group").is_null() & record.items.select(few(_N).any()).item()
    table = hidden(record.reliability, overall | pl.struct(_LABEL).is_in(gaps.implode()), ["mean"])
    return hidden(table, _N < FEWEST, ["n_items", *_TEST])


def _impact(table: pl.DataFrame, responses: Responses) -> pl.DataFrame:
    """A group's booklets add up to the group, so its few people outside the booklets shown take one along."""
    sizes = {
        f"{grouping.name}\n{label}": size
        for grouping in responses.groupings
        for label, size in zip(grouping.labels, grouping.sizes, strict=True)
    }
    for side in SIDES if table.height else ():
        n, booklet = f"n_{side}", ["group", side, "form"]
        shown = pl.col(n) * (pl.struct(booklet).is_first_distinct() & (pl.col(n) >= FEWEST))
        size = pl.concat_str("group", side, separator="\n").replace_strict(sizes)
        also = few(size - shown.sum().over("group", side)) & smallest(n, ["group", side])
        where = table.with_columns(also=also).select(
            (pl.col(n) < FEWEST) | pl.col("also").any().over(booklet)
        )
        table = hidden(table, where.to_series(), [f"mean_{side}", f"sd_{side}", *_DIFFERENCE])
    return table
