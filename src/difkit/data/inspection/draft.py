"""The item map that an inspection offers: what is settled is filled in, and nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from difkit.data.inspection.record import InspectedDoubt
from difkit.data.roles.item_map import Entry, ItemRole, as_frame
from difkit.data.roles.plan import Plan
from difkit.data.scoring.rules import Rules, as_recode
from difkit.errors import InputError

# A doubt about more columns than this is about the test, and is not repeated on every row.
_MOST_CONCERNED = 8


def draft_map(
    plan: Plan,
    items: Sequence[str],
    rules: Rules | None,
    wording: Mapping[str, str],
    values: Mapping[str, str],
    doubts: Sequence[InspectedDoubt],
) -> pl.DataFrame:
    """Return a row for each name in `values`, which says what it holds. Those that are not `items` are skipped."""
    places = {item: j for j, item in enumerate(items)}
    try:
        turned = set(plan.reversed(items))
    except InputError:
        turned = set()

    def entry(name: str) -> Entry:
        own = plan.entries.get(name, Entry(name))
        own = replace(own, text=own.text or wording.get(name, ""))
        if (j := places.get(name)) is None:
            return replace(own, role="skip")
        role: ItemRole = "field-test" if name in plan.field_test else "scored"
        scale = "|".join(scale for scale, members in plan.scales.items() if name in members)
        if rules is not None:
            key = own.key or "|".join(rules.accepted[j]).upper()
            own = replace(own, key=key, recode=as_recode(rules.of_item[j].listed))
        return replace(own, role=role, scale=scale, reverse=own.reverse or j in turned)

    about = {
        name: doubt.text
        for doubt in doubts[::-1]
        if len(doubt.columns) <= _MOST_CONCERNED
        for name in doubt.columns
    }
    beside: dict[str, list[str | None]] = {
        "values": list(values.values()),
        "doubt": [about.get(name) for name in values],
    }
    return as_frame(list(map(entry, values)), beside)
