"""Settings that describe a simulated test, its examinees and its DIF."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from difkit.errors import InputError, Remedy
from difkit.settings.base import AnyCase, File, Settings, Takes, Text, listed, option
from difkit.settings.screening import SeedSettings

MOST_EXAMINEES = 50_000_000
MOST_ITEMS = 2000
# No item parameter means anything beyond this.
LARGEST_PARAMETER = 20

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_DISTRIBUTION = re.compile(rf"\s*(normal|lognormal|uniform)\s*\({_NUMBER},{_NUMBER}\)\s*|{_NUMBER}")


def distribution(text: str) -> tuple[str, float, float]:
    """Return the family and two parameters of "normal(0, 1)" and the like. A number is uniform(x, x)."""
    if not (found := _DISTRIBUTION.fullmatch(text.lower())):
        raise ValueError("Give a number, normal(MEAN,SD), lognormal(MEAN,SD) or uniform(LOW,HIGH)")
    family, first, second = found.group(1, 2, 3) if found[1] else ("uniform", found[4], found[4])
    if float(second) < (float(first) if family == "uniform" else 0):
        raise ValueError("An SD cannot be negative, nor HIGH below LOW")
    limit = 2 if family == "lognormal" else LARGEST_PARAMETER
    if max(abs(float(first)), abs(float(second))) > limit:
        raise ValueError(f"Its numbers must lie between -{limit} and {limit}")
    return family, float(first), float(second)


def _as_distribution(given: object, *, positive: bool = False) -> str:
    family, first, _ = distribution(str(given))
    if positive and family != "lognormal" and first <= 0:
        raise ValueError("Discrimination must be positive")
    return str(given)


Distribution = Annotated[str, BeforeValidator(_as_distribution), Takes("str | float")]
Model = Annotated[Literal["1pl", "2pl", "3pl", "graded"], AnyCase]
DifType = Annotated[Literal["uniform", "nonuniform", "mixed", "none"], AnyCase]
Shift = Annotated[float, Field(ge=-LARGEST_PARAMETER, le=LARGEST_PARAMETER)]
Area = Annotated[float, Field(ge=0, le=LARGEST_PARAMETER)]
Positive = Annotated[float, Field(ge=0.01, le=LARGEST_PARAMETER)]
_DIF = Takes("str | Mapping[str, object] | Sequence[str | Mapping[str, object]] | None")


class DifItem(Settings):
    """An item with known DIF, or with known parameters and none. docs/studies.md describes the keys."""

    type: DifType = "uniform"
    shift: Shift | None = None
    a_ratio: Positive | None = None
    area: Area | None = None
    favors: Annotated[Literal["reference", "focal"], AnyCase] = "reference"
    a: Positive | None = None
    b: Shift | None = None
    centred: bool = False

    @model_validator(mode="after")
    def _sizes_fit_the_type(self) -> Self:
        usable = {
            "uniform": ["shift", "area"],
            "nonuniform": ["a_ratio", "area"],
            "mixed": ["shift", "a_ratio", "area", "shift and a_ratio", "a_ratio and area"],
            "none": [],
        }[self.type]
        given = " and ".join(key for key in ("shift", "a_ratio", "area") if getattr(self, key) is not None)
        if given and given not in usable:
            takes = "; or ".join(usable) or "no size"
            raise ValueError(f"An item of type {self.type} cannot take {given}. It takes {takes}")
        return self


class PlantedDif(DifItem):
    """One or more items of a test that have the same DIF."""

    count: int | None = Field(None, ge=0, le=MOST_ITEMS)
    share: float | None = Field(None, ge=0, le=1)
    item: Text = None

    @model_validator(mode="after")
    def _one_way_to_count(self) -> Self:
        if sum(value is not None for value in (self.count, self.share, self.item)) > 1:
            raise ValueError("Give only one of count, share and item")
        return self


def _keys_of(text: str) -> dict[str, str]:
    """Turn "uniform,count=3" into a table."""
    parts = [part.partition("=") for part in text.split(",") if part.strip()]
    return {
        key.strip().replace("-", "_") if sign else "type": (value or key).strip()
        for key, sign, value in parts
    }


def _planted(value: object) -> object:
    if value is None:
        return ()
    return tuple(PlantedDif.parse(_keys_of(e) if isinstance(e, str) else e, "dif") for e in listed(value))


class PopulationSettings(Settings):
    """The test and the examinees"""

    items: int = option(30, "N", "The number of items.", ge=2, le=MOST_ITEMS)
    model: Model = option("2pl", None, "The item response model.")
    a: Annotated[Distribution, AfterValidator(partial(_as_distribution, positive=True))] | None = option(
        None,
        "DIST",
        "Discriminations: a number, normal(MEAN,SD), lognormal(MEAN,SD) or uniform(LOW,HIGH). "
        "Default: lognormal(-0.1,0.35), or 1 for the 1PL.",
    )
    b: Distribution = option("normal(0,1)", "DIST", "Difficulties, given in the same way.")
    c: float = option(0.2, "P", "The chance of a correct guess under the 3PL.", ge=0, le=0.9)
    categories: int = option(5, "N", "Categories of a graded item.", ge=2, le=20)
    floor: bool = option(
        False,
        None,
        "Draw a symptom scale, on which many score zero: steep items with a first step above the mean. "
        "--b then places that step.",
    )
    item_file: File = option(
        None, "FILE", "Read the items' parameters from this table instead of drawing them."
    )
    gap: float = option(
        0, "SD", "How far the focal group's mean ability lies below the reference's.", ge=-5, le=5
    )
    spread: float = option(1, "SD", "The SD of the focal group's ability; the reference's is 1.", gt=0, le=5)
    skew: float = option(0, "G", "The skewness of ability in both groups.", ge=-3, le=3)

    @model_validator(mode="before")
    @classmethod
    def _one_source_of_items(cls, given: object) -> object:
        if isinstance(given, Mapping) and given.get("item_file") is not None:
            for name in ("items", "model", "a", "b", "c", "categories", "floor"):
                default = cls.model_fields[name].default
                if given.get(name, default) != default:
                    cause = f"The item file fixes the items, so '{name}' cannot be set too. Drop one."
                    raise InputError(cause, Remedy("Use the file's items", {name: default}))
        return given


class DataSettings(PopulationSettings):
    """Sample sizes and DIF"""

    group_size: int = option(1000, "N", "Examinees in each group.", ge=1, le=MOST_EXAMINEES)
    focal_size: int | None = option(
        None, "N", "Examinees in the focal group, if it differs in size.", ge=1, le=MOST_EXAMINEES
    )
    dif: Annotated[tuple[PlantedDif, ...], BeforeValidator(_planted), _DIF] = option(
        (),
        "TYPE,KEY=VALUE",
        "Plant DIF: uniform, nonuniform, mixed or none, then any of count, share, item, shift, a_ratio, "
        "area, favors, a, b and centred, as in uniform,count=3,shift=0.5. May be repeated.",
    )
    shift: Shift = option(0.6, "B", "How much harder a DIF item is for the focal group, unless it says.")
    a_ratio: Positive = option(0.4, "R", "Its focal discrimination over its reference one, unless it says.")
    area: Area | None = option(None, "AREA", "Size DIF by Raju's area instead of by --shift and --a-ratio.")

    @property
    def sizes(self) -> tuple[int, int]:
        """Examinees in the reference and in the focal group."""
        return self.group_size, self.focal_size or self.group_size


class SimulateSettings(SeedSettings, DataSettings):
    """Every option of `simulate`."""
