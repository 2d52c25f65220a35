"""Drop the items that hardly go with the rest of the test, as Fidalgo, Alavi and Amirian (2014) do."""

from dataclasses import dataclass

import numpy as np

from difkit.arrays import Floats
from difkit.data.responses import Responses
from difkit.errors import InputError
from difkit.screening.adaptive import adaptive_statistics, is_adaptive
from difkit.screening.classical import classical_statistics
from difkit.screening.passes import EVERYONE
from difkit.screening.record import ScreeningRecord
from difkit.stored import or_none

FEWEST_LEFT = 4


@dataclass(frozen=True)
class Reduced:
    """A test without its weak items."""

    responses: Responses
    # Each dropped item's correlation; None if it has none, because it does not vary.
    dropped: dict[str, float | None]
    alpha_before: float | None
    alpha_after: float | None


def drop_weak_items(responses: Responses, minimum: float) -> Reduced:
    """Drop, in one step, every item whose corrected item-total correlation is under `minimum`."""
    statistics = adaptive_statistics if is_adaptive(responses) else classical_statistics
    before = statistics(responses)
    left, dropped = without_weak_items(responses, before.items[EVERYONE].correlation, minimum)
    after = statistics(left) if dropped else before
    return Reduced(left, dropped, before.alpha, after.alpha)


def after_screening(responses: Responses, record: ScreeningRecord) -> Reduced:
    """Return what `drop_weak_items` would, from a screening of the same responses and with no new pass."""
    kept = np.flatnonzero(~record.items["dropped"].to_numpy())
    left = responses.select(kept) if record.dropped else responses
    return Reduced(left, record.dropped, record.alpha_before, record.alpha)


def without_weak_items(
    responses: Responses, correlations: Floats, minimum: float
) -> tuple[Responses, dict[str, float | None]]:
    """Return the responses to the items whose correlation is at least `minimum`, and the other items."""
    kept = correlations >= minimum
    if kept.all():
        return responses, {}
    if kept.sum() < FEWEST_LEFT:
        raise InputError(
            f"--min-discrimination {minimum:g} leaves {kept.sum()} of the {len(kept):,} items, and at least "
            f"{FEWEST_LEFT} are needed. Choose a lower value; 'difkit screen' lists the items' correlations."
        )
    dropped = {responses.items[i]: or_none(correlations[i]) for i in np.flatnonzero(~kept)}
    return responses.select(np.flatnonzero(kept)), dropped
