"""The format of a study's spec, and the settings of a run."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from difkit.errors import InputError
from difkit.settings.base import CommaList, File, Settings, Text, listed, option
from difkit.settings.simulation import DifItem

SPEC_VERSION = 1
MOST_REPLICATIONS = 10_000_000

Level = bool | int | float | str
Stage = Literal["first", "final"]
# A column's name, and the values that a row may have there.
Selection = dict[str, Annotated[list[Level], BeforeValidator(listed)]]


class StudiedItem(DifItem):
    """An item whose results have rows of their own."""

    label: Text = None


class Recording(Settings):
    """What a study keeps."""

    tests: CommaList = Field(("lrt_joint", "lrt_uniform", "lrt_nonuniform", "mh", "severity"), min_length=1)
    stages: Annotated[tuple[Stage, ...], BeforeValidator(listed)] = Field(("first", "final"), min_length=1)
    distributions: bool = False
    anova: bool = False

    @field_validator("tests", "stages")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.lower() for name in names))


class PublishedFigure(Settings):
    """A paper's detection rates, and which of the study's rows are pooled to set beside them."""

    what: str
    where: Selection = Field({})
    # For a difference of two rates: what changes in `where` for the second.
    minus: Selection | None = None
    # For each test the paper's rate, or its finding in a word or two where it prints no number.
    rates: dict[str, float | str]


def _studied(entries: object) -> object:
    """An entry with a list of areas stands for one item at each."""
    return tuple(
        StudiedItem.parse(item, "[[studied]]")
        for entry in listed(entries)
        for item in (
            [{**entry, "area": area} for area in listed(entry.get("area"))]
            if isinstance(entry, dict)
            else [entry]
        )
    )


def _published(entries: object) -> object:
    return tuple(PublishedFigure.parse(entry, "[[published]]") for entry in listed(entries))


def _known_version(version: object) -> object:
    if version != SPEC_VERSION:
        raise InputError(f"The spec has version {version!r}, but this difkit reads version {SPEC_VERSION}.")
    return version


class StudySpec(Settings):
    """A Monte Carlo study. docs/studies.md describes the keys."""

    version: Annotated[int, BeforeValidator(_known_version)] = SPEC_VERSION
    title: str = "A Monte Carlo study"
    description: str = ""
    replications: int = Field(100, ge=1, le=MOST_REPLICATIONS)
    seed: int = Field(1, ge=0)
    fixed_items: bool = False
    one_at_a_time: bool = False
    # These three are checked condition by condition, once each factor has its level.
    data: dict[str, Any] = Field({})
    analysis: dict[str, Any] = Field({})
    factors: dict[str, Any] = Field({})
    studied: Annotated[tuple[StudiedItem, ...], BeforeValidator(_studied)] = Field((), max_length=200)
    record: Annotated[Recording, BeforeValidator(lambda table: Recording.parse(table, "[record]"))] = Field(
        {}, validate_default=True
    )
    published: Annotated[tuple[PublishedFigure, ...], BeforeValidator(_published)] = ()


class WorkerSettings(Settings):
    """Where the work runs"""

    workers: int | None = option(None, "N", "Processes to use. Default: one for each core.", ge=1, le=1024)
    scheduler: Text = option(None, "ADDRESS", "Run on the Dask cluster whose scheduler has this address.")


class StudySettings(WorkerSettings):
    """Running a study"""

    replications: int | None = option(
        None, "N", "Replications of each condition. Default: the spec's.", ge=1, le=MOST_REPLICATIONS
    )
    seed: int | None = option(None, "S", "The seed. Default: the spec's.", ge=0)
    checkpoint: File = option(
        None,
        "FILE",
        "Save progress here, and resume from it. On the command line the default is beside --out.",
    )
