"""The screening that an analysis may begin with, and the weak items that it may drop."""

from dataclasses import replace
from typing import Any

from difkit.analysis.compatibility import check_compatible
from difkit.data.names import name_and_spec, select
from difkit.data.responses import Responses
from difkit.errors import InputError, listing
from difkit.settings.analysis import AnalyzeSettings


def screened_first(responses: Responses, settings: AnalyzeSettings) -> tuple[dict[str, Any], Responses]:
    """Return the record's fields about screening, and the responses to the items that are kept."""
    if not settings.screen and settings.min_discrimination is None:
        return {}, responses
    from difkit.screening.run import screen_responses
    from difkit.screening.weak_items import after_screening, drop_weak_items

    # The cautions stand under the analysis's own headline.
    screening = screen_responses(replace(responses, cautions=()), settings) if settings.screen else None
    if settings.min_discrimination is None:
        return {"screening": screening}, responses
    if screening:
        left = after_screening(responses, screening)
    else:
        left = drop_weak_items(responses, settings.min_discrimination)
    _refuse_dropped(settings, responses.items, left.responses.items)
    check_compatible(left.responses, settings)
    alphas = {"alpha_before": left.alpha_before, "alpha_after": left.alpha_after}
    return {"screening": screening, "dropped": left.dropped, **alphas}, left.responses


def _refuse_dropped(settings: AnalyzeSettings, before: tuple[str, ...], after: tuple[str, ...]) -> None:
    """Say why an item that an option names is gone. A range or a pattern may lose items within it."""
    bundles = tuple(spec for _, spec in map(name_and_spec, settings.bundle))
    for option, spec in (("anchor", settings.anchor), ("bundle", bundles)):
        named = select(spec, before, option)
        try:
            select(spec, after, option)
        except InputError:
            gone = listing(before[i] for i in named if before[i] not in after)
            raise InputError(
                f"--{option} names {gone}, which --min-discrimination dropped. Name only the items that are kept."
            ) from None
