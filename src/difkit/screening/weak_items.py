"""Drop the items that hardly go with the rest of the test, as Fidalgo, Alavi and Amirian (2014) do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from difkit.data.responses import Responses
from difkit.disclosure.stragglers import FEWEST
from difkit.errors import InputError, Remedy
from difkit.screening.adaptive import adaptive_statistics, is_adaptive
from difkit.screening.classical import Classical, classical_statistics
from difkit.screening.passes import EVERYONE, Subgroup
from difkit.screening.record import ScreeningRecord
from difkit.stored import or_none

FEWEST_LEFT = 4


@dataclass(frozen=True)
class Reduced:
    """A test without its weak items."""

    responses: Responses
    # Each dropped item's correlation; None if it does not vary, or too few answered it.
    dropped: dict[str, float | None]
    alpha_before: float | None
    alpha_after: float | None


def drop_weak_items(responses: Responses, minimum: float) -> Reduced:
    """Drop, in one step, every item whose corrected item-total correlation is under `minimum`."""
    return reduced_statistics(responses, minimum, adaptive=is_adaptive(responses))[0]


def after_screening(responses: Responses, record: ScreeningRecord) -> Reduced:
    """Return what `drop_weak_items` would, from a screening of the same responses and with no new pass."""
    kept = np.flatnonzero(~record.items["dropped"].to_numpy())
    left = responses.select(kept) if record.dropped else responses
    return Reduced(left, record.dropped, record.alpha_before, record.alpha)


def reduced_statistics(
    responses: Responses, minimum: float | None, groups: Sequence[Subgroup] = (), *, adaptive: bool
) -> tuple[Reduced, Classical, Classical]:
    """Return the test without its weak items, and the statistics of the whole test and of what is left."""
    statistics = adaptive_statistics if adaptive else classical_statistics
    whole = statistics(responses, groups)
    if minimum is None:
        return Reduced(responses, {}, None, whole.alpha), whole, whole
    correlations = whole.items[EVERYONE].correlation
    if (kept := correlations >= minimum).all():
        return Reduced(responses, {}, whole.alpha, whole.alpha), whole, whole
    scored = kept[responses.operational]
    if scored.sum() < FEWEST_LEFT and not scored.all():
        raise InputError(
            f"--min-discrimination leaves {scored.sum()} of the {len(scored):,} items, and at least {FEWEST_LEFT} "
            "are needed. A screening without it lists the items' correlations, to choose a lower value by.",
            Remedy("Keep every item", {"min_discrimination": None}),
        )
    shown = np.where(whole.items[EVERYONE].n >= FEWEST, correlations, np.nan)
    dropped = {responses.items[i]: or_none(shown[i]) for i in np.flatnonzero(~kept)}
    left = responses.select(np.flatnonzero(kept))
    rest = statistics(left, groups)
    return Reduced(left, dropped, whole.alpha, rest.alpha), whole, rest
