"""All the settings of `analyze`."""

from typing import Self

from pydantic import model_validator

from difkit.settings.base import Settings, flag, option
from difkit.settings.methods import MethodSettings
from difkit.settings.reading import ReadSettings
from difkit.settings.screening import ScreenSettings


class FollowUpSettings(Settings):
    """Further analyses"""

    screen: bool = option(False, None, "Add the full screening: items, reliability, impact, dimensionality.")
    calibrate: bool = option(False, None, "Find cut-offs for this test by simulating it without DIF.")
    calibrate_replications: int = option(200, "N", "Data sets that --calibrate simulates.", ge=20, le=100_000)
    cut_score: float | None = option(None, "SCORE", "The pass mark, to see what DIF does to pass rates.")


class AnalyzeSettings(ScreenSettings, FollowUpSettings, MethodSettings, ReadSettings):
    """Every option of `analyze`."""

    @model_validator(mode="after")
    def _screening_options_need_screen(self) -> Self:
        for name in ("assessment_subtest", "item_cluster"):
            if getattr(self, name) and not self.screen:
                raise ValueError(f"{flag(name)} belongs to the screening. Add --screen.")
        return self
