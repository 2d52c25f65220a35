"""All the settings of `analyze`."""

from typing import Any, Self

from pydantic import model_validator

from difkit.errors import InputError, Remedy
from difkit.settings.base import File, Settings, flag, option
from difkit.settings.methods import MethodSettings
from difkit.settings.reading import ReadSettings
from difkit.settings.reporting import WordingSettings
from difkit.settings.screening import ScreenSettings

# What uses the IRT model, and the options that go with each.
IRT_OPTIONS = {
    "methods": ("irt_model", "irt_priors", "irt_lrt"),
    "calibrate": ("irt_model", "irt_priors", "irt_lrt", "calibrate_replications"),
    "match_irt": ("irt_model", "person_scores"),
}


class FollowUpSettings(Settings):
    """Further analyses"""

    pooled: bool = option(
        False, None, "Compare each group with all the others together, not with a reference."
    )
    screen: bool = option(False, None, "Add the full screening: items, reliability, impact, dimensionality.")
    calibrate: bool = option(False, None, "Find cut-offs for this test by simulating it without DIF.")
    calibrate_replications: int = option(200, "N", "Data sets that --calibrate simulates.", ge=20, le=100_000)
    match_irt: bool = option(
        False, None, "Match on an IRT estimate of the trait, as lordif does. It also serves adaptive tests."
    )
    person_scores: File = option(
        None, "FILE", "With --match-irt, write each person's scores (.csv, .parquet)."
    )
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
        return self.match_irt

    @property
    def matches_on_totals(self) -> bool:
        return self.match is None and not self.match_irt

    @model_validator(mode="after")
    def _one_score_to_match_on(self) -> Self:
        if self.match_irt and self.match is not None:
            raise InputError(
                "--match and --match-irt each give a score to match on.",
                Remedy("Match on the IRT estimate", {"match": None}),
                Remedy("Match on the outside score", self.without("match_irt")),
            )
        return self

    def without(self, user: str) -> dict[str, Any]:
        """Return the settings that withdraw one user of the IRT model, and the options that only it needed."""
        users = {"match_irt": self.match_irt, "calibrate": self.calibrate, "methods": self.runs_irt}
        needed = {
            name for other, used in users.items() if used and other != user for name in IRT_OPTIONS[other]
        }
        idle = [name for name in IRT_OPTIONS[user] if name not in needed and name in self.model_fields_set]
        return {name: type(self).model_fields[name].default for name in (user, *idle)}

    @model_validator(mode="after")
    def _no_option_is_ignored(self) -> Self:
        if self.pooled and self.reference:
            raise InputError(
                "--pooled compares each group with all the others, so there is no --reference.",
                Remedy("Do without a reference", {"reference": ()}),
                Remedy("Compare with the reference", {"pooled": False}),
            )
        latent, fields = self.calibrate or self.runs_irt, type(self).model_fields
        with_irt = {"methods": [*(name for name in self.methods if name not in ("lr", "mh")), "irt"]}
        for names, active, needed, adding in (
            (("assessment_subtest", "item_cluster"), self.screen, "the screening", {"screen": True}),
            (("person_scores",), self.match_irt, "the IRT estimates of --match-irt", {"match_irt": True}),
            (("irt_model",), latent or self.match_irt, "the IRT method", with_irt),
            (("irt_priors", "irt_lrt"), latent, "the IRT method", with_irt),
            (("calibrate_replications",), self.calibrate, "calibration", {"calibrate": True}),
        ):
            for name in () if active else names:
                if getattr(self, name) != (default := fields[name].default):
                    cause = f"{flag(name)} has no effect without {needed}."
                    raise InputError(cause, Remedy("Add that", adding), Remedy("Do without", {name: default}))
        return self
