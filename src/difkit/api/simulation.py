"""`difkit.simulate`: a data set with known DIF."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from difkit.api import signatures
from difkit.arrays import Floats
from difkit.output.files import PathLike, check_outputs, replacing
from difkit.settings.simulation import DataSettings, SimulateSettings
from difkit.studies.blueprint import make_blueprint, refuse_idle_settings
from difkit.studies.item_table import parameter_table, read_items
from difkit.studies.sample import SimulatedData, draw_sample

DATA_FORMATS = (".csv", ".parquet")
# What a test gets when nothing is said about its DIF.
DEFAULT_DIF = ("uniform,a=1,b=0", "nonuniform,a=1.5,b=0", "uniform,a=1,b=0.3,favors=focal")


def parameters_path(path: PathLike) -> Path:
    """Return the file beside the data that holds its true parameters."""
    return Path(path).with_name(f"{Path(path).stem}.parameters.csv")


def check_data_outputs(paths: list[PathLike], item_file: str | None) -> None:
    """Raise InputError unless each data file, and the parameters beside it, can be written."""
    check_outputs(paths, [item_file], DATA_FORMATS)
    check_outputs(map(parameters_path, paths), [item_file], DATA_FORMATS)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation:
    """Simulated responses, and the truth behind them."""

    # The column `group` (reference, then focal), and a column of scores from 0 for each item.
    responses: pl.DataFrame
    # A row for each item: its kind of DIF, Raju's unsigned area, and both groups' parameters.
    parameters: pl.DataFrame
    ability: Floats
    settings: DataSettings

    @classmethod
    def of(cls, sample: SimulatedData, settings: DataSettings) -> Self:
        group = pl.Series("group", ["reference", "focal"]).gather(
            np.repeat(np.arange(2, dtype=np.uint32), settings.sizes)
        )
        responses = pl.from_numpy(sample.scores, list(sample.items.names), orient="row").insert_column(
            0, group
        )
        return cls(responses, parameter_table(sample.items), sample.ability, settings)

    def save(self, *paths: PathLike) -> None:
        """Write the responses to each .csv or .parquet path, and NAME.parameters.csv beside it."""
        from difkit.output.exports import as_csv

        check_data_outputs(list(paths), self.settings.item_file)
        # No file takes its place until all are written, so data and parameters always belong together.
        with ExitStack() as drafts:
            for path in paths:
                drafts.enter_context(replacing(parameters_path(path))).write_bytes(as_csv(self.parameters))
                with drafts.enter_context(replacing(path)).open("wb") as file:
                    if Path(path).suffix.lower() == ".parquet":
                        self.responses.write_parquet(file)
                    else:
                        file.write(as_csv(self.responses.clear()))
                        self.responses.write_csv(file, include_header=False)

    def __repr__(self) -> str:
        from difkit.report.render import terminal
        from difkit.report.study import simulation as study_simulation

        return terminal.render(study_simulation.summary(self.parameters, self.settings))


@signatures.simulate
def simulate(**options: Any) -> Simulation:
    """Return responses drawn from an item response model, with DIF planted where you say.

    An item is answered correctly with probability c + (1 - c) / (1 + exp(-1.7 a (ability - b))).
    Without `dif` or `item_file`, three items get DIF.

    >>> exam = simulate(items=20, model="3pl", dif="uniform,count=2,area=0.4", seed=7)
    >>> exam.parameters.filter(dif_type="uniform")["item"].to_list()
    ['Q6', 'Q16']
    """
    settings = SimulateSettings.parse(options)
    if "dif" not in options and settings.item_file is None:
        settings = SimulateSettings.parse({**options, "dif": DEFAULT_DIF[: settings.items // 4]})
    given = None if settings.item_file is None else read_items(settings.item_file)
    blueprint = make_blueprint(settings, given)
    refuse_idle_settings([blueprint])
    return Simulation.of(draw_sample(blueprint, settings.seed), settings)
