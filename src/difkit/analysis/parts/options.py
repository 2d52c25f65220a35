"""What the options that name items mean for one part. They are written once, for the whole file."""

from collections.abc import Sequence
from typing import Any

from difkit.analysis.followups.bundles import named_bundles
from difkit.data.names import select
from difkit.data.responses import Responses
from difkit.errors import InputError, Remedy
from difkit.settings.analysis import AnalyzeSettings


def check_parts(whole: Responses, settings: AnalyzeSettings) -> None:
    """Refuse options that cannot be shared out among the scales."""
    if settings.cut_score is not None and len(whole.scales) > 1:
        raise InputError(
            "--cut-score is a pass mark on one total, and each scale has its own. To use it, analyse that scale alone.",
            Remedy("Do without the pass mark", {"cut_score": None}),
        )
    for name, items in _bundles(whole, settings).items():
        if whole.scales and not any(set(items) <= set(scale) for scale in whole.scales.values()):
            raise InputError(f"The bundle '{name}' is not within one scale. Make a bundle for each scale.")


def settings_of(part: Responses, whole: Responses, settings: AnalyzeSettings) -> AnalyzeSettings:
    """Return the settings with only this part's items in them. A scale that has no anchor item is purified."""
    if part.items == whole.items:
        return settings
    here = set(part.items)

    def own(spec: Sequence[str], option: str) -> tuple[str, ...]:
        named = [whole.items[i] for i in select(spec, whole.items, option)]
        # A range or a pattern is kept where it can be, since it may lose items to --min-discrimination.
        return tuple(spec if here.issuperset(named) else filter(here.__contains__, named))

    clusters = (",".join(own([spec], "item_cluster")) for spec in settings.item_cluster)
    bundles = zip(settings.bundle, _bundles(whole, settings).values(), strict=True)
    narrowed: dict[str, Any] = {
        "anchor": own(settings.anchor, "anchor"),
        "assessment_subtest": own(settings.assessment_subtest, "assessment_subtest"),
        "item_cluster": tuple(filter(None, clusters)),
        "bundle": tuple(text for text, items in bundles if here.issuperset(items)),
    }
    return settings.model_copy(
        update={name: value for name, value in narrowed.items() if getattr(settings, name)}
    )


def _bundles(whole: Responses, settings: AnalyzeSettings) -> dict[str, list[str]]:
    return {name: [whole.items[i] for i in items] for name, items in named_bundles(whole, settings).items()}
