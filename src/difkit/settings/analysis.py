"""All the settings of `analyze`."""

from typing import Self

from pydantic import model_validator

from difkit.errors import InputError, Remedy
from difkit.settings.base import File, Settings, flag, option
from difkit.settings.methods import MethodSettings
from difkit.settings.reading import ReadSettings
from difkit.settings.reporting import WordingSettings
from difkit.settings.screening import ScreenSettings


class FollowUpSettings(Settings):
    """Further analyses"""

    pooled: bool = option(
        False, None, "Compare each group with all the others together, not with a reference."
    )
    screen: bool = option(False, None, "Add the full screening: items, reliability, impact, dimensionality.")
    calibrate: bool = option(False, None, "Find cut-offs for this test by simulating it without DIF.")
    calibrate_replications: int = option(200, "N", "Data sets that --calibrate simulates.", ge=20, le=100_000)
    person_scores: File = option(None, "FILE", "With --match-irt, write each person's scores.")
    cut_score: float | None = option(None, "SCORE", "The pass mark, to see what DIF does to pass rates.")


class AnalyzeSettings(WordingSettings, ScreenSettings, FollowUpSettings, MethodSettings, ReadSettings):
    """Every option of `analyze`."""

    @property
    def screens(self) -> bool:
        return self.screen

    @property
    def makes_parts(self) -> bool:
        return True

    @property
    def keeps_rows(self) -> bool:
        return self.person_scores is not None

    @model_validator(mode="after")
    def _no_option_is_ignored(self) -> Self:
        if self.pooled and self.reference:
            raise InputError(
                "--pooled compares each group with all the others, so there is no --reference.",
                Remedy("Do without a reference", {"reference": ()}),
                Remedy("Compare with the reference", {"pooled": False}),
            )
        latent = self.calibrate or "irt" in map(str.lower, self.methods)
        with_irt = {"methods": [*(name for name in self.methods if name not in ("lr", "mh")), "irt"]}
        for names, active, needed, adding in (
            (("assessment_subtest", "item_cluster"), self.screen, "the screening", {"screen": True}),
            (("irt_model", "irt_priors", "irt_lrt"), latent, "the IRT method", with_irt),
            (("calibrate_replications",), self.calibrate, "calibration", {"calibrate": True}),
        ):
            for name in () if active else names:
                if getattr(self, name) != (default := type(self).model_fields[name].default):
                    cause = f"{flag(name)} has no effect without {needed}."
                    raise InputError(cause, Remedy("Add that", adding), Remedy("Do without", {name: default}))
        return self
