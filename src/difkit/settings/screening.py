"""Settings of the screening that comes before a DIF analysis."""

from difkit.settings.base import Settings, Texts, option
from difkit.settings.reading import ReadSettings


class SeedSettings(Settings):
    """Random steps"""

    seed: int = option(1, "S", "Seed of every random step, so that a rerun gives the same answer.", ge=0)


class ScreenSettings(SeedSettings):
    """Screening"""

    min_discrimination: float | None = option(
        None, "R", "First drop items whose corrected item-total correlation is below this.", ge=-1, lt=1
    )
    assessment_subtest: Texts = option(
        (), "SPEC", "Items that DIMTEST sets against the rest. Default: chosen on a third of the examinees."
    )
    item_cluster: Texts = option(
        (), "SPEC", "One cluster of confirmatory DETECT. May be repeated; the items left over form another."
    )


class ScreenCommandSettings(ScreenSettings, ReadSettings):
    """Every option of `screen`."""

    @property
    def screens(self) -> bool:
        return True
