"""A study from its spec to its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from difkit.settings.study import StudySettings, StudySpec
from difkit.studies.anova import anova_table, check_anova
from difkit.studies.blueprint import TrueItems, refuse_idle_settings
from difkit.studies.conditions import Condition, ItemReader, cross_factors
from difkit.studies.distributions import null_distributions
from difkit.studies.item_table import read_items
from difkit.studies.record import StudyRecord
from difkit.studies.spec import BUILT_IN, SpecSource, read_spec
from difkit.studies.summary import Cells, design_cells, means_table, published_table, rates_table
from difkit.studies.totals import RunningTotals


@dataclass(frozen=True)
class Plan:
    """A study that has been checked and is ready to run."""

    spec: StudySpec
    path: Path | None
    conditions: list[Condition]
    cells: Cells
    # The spec's file and its item files.
    inputs: list[Path]

    def summarize(self, tallies: Sequence[RunningTotals]) -> StudyRecord:
        """Return the record of the finished study."""
        spec, cells = self.spec, self.cells
        rates = rates_table(cells, tallies)
        distributions, quantiles = (
            null_distributions(cells, self.conditions, tallies) if spec.record.distributions else (None, None)
        )
        name = self.path and (self.path.stem if self.path in BUILT_IN.values() else self.path.name)
        return StudyRecord(
            rates=rates,
            means=means_table(cells, tallies),
            anova=anova_table(rates) if spec.record.anova else None,
            distributions=distributions,
            quantiles=quantiles,
            published=published_table(cells, tallies) if spec.published else None,
            spec=spec,
            source=(name,) if name else (),
            n_conditions=len(self.conditions),
            n_analyses=spec.replications * sum(condition.variants for condition in self.conditions),
        )


def make_plan(source: SpecSource, settings: StudySettings) -> Plan:
    """Read and check a study. An item file's path is taken from the folder of the spec."""
    spec, path = read_spec(source)
    spec = spec.model_copy(update=settings.model_dump(include={"replications", "seed"}, exclude_none=True))
    inputs = [path] if path else []
    conditions = cross_factors(spec, item_reader(path.parent if path else Path(), inputs))
    refuse_idle_settings([condition.blueprint for condition in conditions], keywords=False)
    cells = design_cells(spec, conditions)
    if spec.record.anova:
        check_anova(cells.keys)
    return Plan(spec, path, conditions, cells, inputs)


def item_reader(folder: Path, files_read: list[Path]) -> ItemReader:
    """Return a function that reads each item file once, and adds it to `files_read`."""

    @cache
    def read(name: str) -> TrueItems:
        files_read.append(Path(name) if name.startswith("~") else folder / name)
        return read_items(str(files_read[-1]))

    return read
