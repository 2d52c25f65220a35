"""Settings of the screening that comes before a DIF analysis."""

from difkit.settings.base import Settings, option


class SeedSettings(Settings):
    """Random steps"""

    seed: int = option(1, "S", "Seed of every random step, so that a rerun gives the same answer.", ge=0)


class ScreenSettings(SeedSettings):
    """Screening"""

    min_discrimination: float | None = option(
        None, "R", "First drop items whose corrected item-total correlation is below R.", ge=-1, lt=1
    )
