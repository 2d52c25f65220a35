"""Bring what the screening warns of under an analysis's headline."""

from collections.abc import Collection, Iterator

import polars as pl

from difkit.cautions import Caution
from difkit.checks.scales import SEPARATE_SCALES
from difkit.errors import listing
from difkit.screening.record import ScreeningRecord

_LEVEL = 0.05


def with_screening(
    cautions: tuple[Caution, ...], screening: ScreeningRecord | None, dropped: Collection[str]
) -> tuple[Caution, ...]:
    """Return the cautions but those about dropped items, and the screening's warnings that they lack."""
    kept = tuple(c for c in cautions if not (dropped and c.items and all(i in dropped for i in c.items)))
    return (*kept, *_warnings(screening, kept)) if screening else kept


def _warnings(screening: ScreeningRecord, cautions: tuple[Caution, ...]) -> Iterator[Caution]:
    about_scales = [caution for caution in cautions if SEPARATE_SCALES in caution.text]
    named = {item for caution in cautions if caution not in about_scales for item in caution.items}
    suspects = screening.items.filter(pl.col("suspect_key") & ~pl.col("dropped"))["item"]
    if not about_scales and (items := tuple(item for item in suspects if item not in named)):
        yield Caution(
            f"The screening finds a negative correlation with the other items for {listing(items, 20)}. "
            "Look for a wrong key or reversed wording.",
            items,
        )
    detect = screening.detect
    if not about_scales and detect.size in ("moderate", "strong") and (screening.dimtest.p or 0) < _LEVEL:
        yield Caution(
            f"The screening finds more than one dimension (DETECT {detect.value:.2f}), so matching on the total can "
            "mislead. If its clusters are meant as separate scales, name them with --scale."
        )
