"""Settings of `power`."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from difkit.errors import InputError, Remedy
from difkit.settings.base import AnyCase, Settings, option
from difkit.settings.methods import Purify
from difkit.settings.screening import SeedSettings
from difkit.settings.simulation import Area, PopulationSettings, Positive, Shift
from difkit.settings.study import WorkerSettings

LARGEST_GROUP = 100_000


class QuestionSettings(Settings):
    """The question: give the DIF, the sample, or both"""

    shift: Shift | None = option(None, "B", "Uniform DIF: how much harder the item is for the focal group.")
    area: Area | None = option(None, "AREA", "The DIF as Raju's area between the two groups' curves.")
    group_size: int | None = option(None, "N", "Examinees in each group.", ge=20, le=LARGEST_GROUP)
    focal_size: int | None = option(
        None, "N", "Examinees in the focal group, if it differs in size.", ge=20, le=LARGEST_GROUP
    )
    ratio: float | None = option(
        None,
        "R",
        "When the sample is sought: reference examinees for each focal one. Default: 1.",
        ge=0.1,
        le=50,
    )
    power: float = option(0.8, "P", "The wanted chance of finding the DIF.", ge=0.2, le=0.99)
    dif_type: Annotated[Literal["uniform", "nonuniform", "mixed"], AnyCase] = option(
        "uniform", None, "The kind of DIF."
    )
    item_a: Positive = option(1.0, "A", "The DIF item's discrimination in the reference group.")
    item_b: Shift = option(0.0, "B", "The DIF item's difficulty in the reference group.")
    test: Annotated[str, AnyCase] = option(
        "severity", "NAME", "The test or class rule that must find it, such as mh or lrt_joint."
    )
    alpha: float = option(0.05, "A", "The significance level.", gt=0, lt=0.5)
    purify: Purify = option("two-stage", None, "How items with DIF are taken out of the matching score.")
    replications: int = option(500, "N", "Simulated tests at each point of the curve.", ge=20, le=100_000)

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if self.shift is not None and self.area is not None:
            remedies = Remedy("Use the area", {"shift": None}), Remedy("Use the shift", {"area": None})
            raise InputError("Give the DIF as --shift or as --area, not both.", *remedies)
        if any(size is not None and abs(size) < 0.001 for size in (self.shift, self.area)):
            raise InputError("No sample finds DIF of a size under 0.001. Give a larger one.")
        if self.shift is not None and self.dif_type != "uniform":
            uniform = Remedy("Ask about uniform DIF", {"dif_type": "uniform"})
            raise InputError(f"--shift is for uniform DIF. Give {self.dif_type} DIF as --area.", uniform)
        if self.group_size is None and self.focal_size is not None:
            alike = Remedy("Give both groups this size", {"group_size": self.focal_size})
            raise InputError("--focal-size needs --group-size, the reference group's size.", alike)
        if self.group_size is not None and self.ratio is not None:
            unused = Remedy("Do without the ratio", {"ratio": None})
            raise InputError("--ratio is for finding a sample. With --group-size, give --focal-size.", unused)
        if self.group_size is None and self.shift is None and self.area is None:
            raise InputError(
                "Give --shift to learn the sample needed, or --group-size to learn what it finds."
            )
        return self


class PowerSettings(WorkerSettings, SeedSettings, PopulationSettings, QuestionSettings):
    """Every option of `power`."""
