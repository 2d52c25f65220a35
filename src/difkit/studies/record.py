"""What a study or a power analysis found, as plain data."""

from dataclasses import dataclass

from difkit.settings.power import PowerSettings
from difkit.settings.study import StudySpec
from difkit.stored import Frame
from difkit.version import __version__


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StudyRecord:
    """The result of `study`. docs/studies.md describes each table; one that was not asked for is None."""

    rates: Frame
    means: Frame
    anova: Frame | None = None
    distributions: Frame | None = None
    quantiles: Frame | None = None
    published: Frame | None = None

    # With the replications and the seed that were used.
    spec: StudySpec
    # The built-in study's name or the spec file's; empty for a mapping.
    source: tuple[str, ...] = ()
    n_conditions: int
    n_analyses: int
    notes: tuple[str, ...] = ()
    version: str = __version__

    @property
    def factors(self) -> list[str]:
        """The columns of `rates` that say which condition and which studied item a row is about."""
        return self.rates.columns[: self.rates.columns.index("dif_type")]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PowerRecord:
    """The result of `power`. What was sought is None if nothing that was tried reaches the wanted power."""

    # "group_size", "shift", "area" or "power".
    sought: str
    # Examinees in the reference and in the focal group.
    group_size: int | None
    focal_size: int | None
    # The DIF, as a shift in difficulty or as an area: `unit` says which.
    size: float | None
    unit: str
    power: float | None
    # The 95% Monte Carlo interval of what was sought. An end that lies beyond the curve is None.
    low: float | None
    high: float | None
    # The share of fair items that are flagged there.
    false_positives: float | None
    curve: Frame

    settings: PowerSettings
    version: str = __version__
