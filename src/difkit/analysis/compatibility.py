"""What goes together. All of it is checked here, once, before any work."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from difkit.analysis.followups.bundles import named_bundles
from difkit.analysis.purification import FEWEST_ANCHOR_ITEMS
from difkit.data.names import select
from difkit.data.responses import Responses
from difkit.data.traits import Traits
from difkit.errors import InputError, Remedy
from difkit.methods import registry
from difkit.methods.method import Method
from difkit.settings.analysis import IRT_OPTIONS, AnalyzeSettings
from difkit.settings.methods import MethodSettings


class _Request(NamedTuple):
    """Something that was asked for, the data that it can take, and the settings that withdraw it."""

    name: str
    without: dict[str, Any]
    weights: bool = True
    ordered: bool = True
    outside_score: bool = True
    needs_totals: bool = False


def check_compatible(responses: Responses, settings: AnalyzeSettings) -> None:
    """Refuse options that do not go with each other, or with these data."""
    if (
        responses.field_test
        and len(responses.items) - len(responses.field_test) < 2 * responses.matched_on.from_items
    ):
        raise InputError(
            "Field-test items are matched on the scored ones, and fewer than two are scored. "
            "Name fewer with --field-test, or give --match."
        )
    if len(responses.items) < 2 and responses.matched_on.from_items:
        raise InputError("One item cannot be matched on the others. Name more with --items, or give --match.")
    for request in _requests(settings):
        _check(request, responses)
    check_methods(responses, settings)
    if settings.calibrate:
        from difkit.analysis.followups.calibration import check_calibration

        check_calibration(responses, settings)
    named_bundles(responses, settings)
    _check_cut_score(responses, settings.cut_score)


def check_methods(responses: Responses, settings: MethodSettings, names: tuple[str, ...] = ()) -> None:
    """Refuse an anchor, or a method among `names` and the settings', that cannot handle these responses."""
    for method in registry.chosen([*settings.methods, *names]):
        _check(_method_request(method, settings), responses)
        if method.check:
            method.check(responses, settings)
    if settings.anchor and len(select(settings.anchor, responses.items, "anchor")) < FEWEST_ANCHOR_ITEMS:
        raise InputError(
            f"--anchor needs at least {FEWEST_ANCHOR_ITEMS} items: fewer cannot match examinees on ability. "
            "Name more."
        )


def obstacles(data: Traits, settings: AnalyzeSettings) -> list[str]:
    """Return why the settings do not suit data of this kind, as far as that is known without the responses."""
    methods = (_method_request(method, settings) for method in registry.chosen(settings.methods))
    return [cause for request in (*_requests(settings), *methods) if (cause := _obstacle(request, data))]


def ignored_settings(responses: Responses, settings: AnalyzeSettings) -> tuple[str, ...]:
    """Return a note if purification was asked for where there is nothing to purify."""
    if settings.purify == "none" or not {"purify", "purify_on"} & settings.model_fields_set:
        return ()
    if not responses.matched_on.has_anchor:
        return ("Purification was not applied: an outside score has no items to take out.",)
    return ("Purification was not applied: the anchor items were given.",) if settings.anchor else ()


def _requests(settings: AnalyzeSettings) -> Iterator[_Request]:
    if settings.bundle:
        yield _Request("--bundle", _defaults("bundle"), weights=False, needs_totals=True)
    if settings.cut_score is not None:
        yield _Request("--cut-score", _defaults("cut_score"), needs_totals=True)
    if settings.calibrate:
        without = settings.without("calibrate")
        yield _Request("--calibrate", without, weights=False, outside_score=False, needs_totals=True)


def _method_request(method: Method, settings: MethodSettings) -> _Request:
    others = tuple(name for name in settings.methods if name.lower() != method.name)
    without = {
        "methods": others or ("lr", "mh"),
        **_defaults(*IRT_OPTIONS["methods"] if method.name == "irt" else ()),
    }
    name = f"The method {method.name} ({method.title})"
    return _Request(name, without, method.weights, method.ordered, method.outside_score)


def _defaults(*names: str) -> dict[str, Any]:
    return {name: AnalyzeSettings.model_fields[name].default for name in names}


def _check(request: _Request, responses: Responses) -> None:
    if cause := _obstacle(request, Traits.of(responses)):
        raise InputError(cause, Remedy("Leave it out", request.without))


def _obstacle(request: _Request, data: Traits) -> str:
    if data.survey and not request.weights:
        reason = "has no design-based form, so it cannot be used with sampling weights or clusters"
    elif data.ordered and not request.ordered:
        reason = "is for items scored 0 or 1, and these have more categories"
    elif not data.has_anchor and not request.outside_score:
        reason = "works on the test's own items, and cannot be used with the outside score of --match"
    elif not data.has_totals and request.needs_totals:
        reason = (
            "needs each examinee's answers to a whole test, which an item bank or a multistage test lacks"
        )
    else:
        return ""
    return f"{request.name} {reason}."


def _check_cut_score(responses: Responses, cut: float | None) -> None:
    # A form may hold only some of the items.
    least = responses.lowest_code * len(responses.items)
    most = least + int(responses.top.sum())
    if cut is not None and not (min(least, 0) if responses.forms else least) < cut <= most:
        raise InputError(
            f"A --cut-score of {cut:g} would pass everyone or no one: totals run from {least} to {most}. "
            "Give the lowest total that passes, in points."
        )
