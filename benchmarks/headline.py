"""The table of docs/speed.md: the few timings that a user would ask for, picked from the speed_*.py scripts."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import speed_analysis
import speed_covariates
import speed_irt
import speed_programme
import speed_reading
import speed_screening

from printing import print_table
from timing import DIFKIT, Row, command, uniform_draws

HEADS = ["Work", "Time", "Peak memory", "Beside", "Ratio"]


def streamed(folder: Path) -> Row:
    speed_reading.write_exam(folder, 10)
    floor = "scan_csv({}).max().collect(engine='streaming')"
    return speed_reading.analyze("10,000,000 x 100 CSV", folder / "large.csv", floor)


def simulations() -> Iterator[Row]:
    floor = uniform_draws()
    for arguments in ("power --shift 0.5", "study rogers-1993-power"):
        seconds, peak = command(*DIFKIT, *arguments.split(), repeats=2)
        yield Row(f"`difkit {arguments}`", seconds, "drawing 10^9 numbers", floor, peak_mb=peak)


def rows(folder: Path) -> Iterator[Row]:
    # A generator times a row only when it is asked for, so its other rows cost nothing.
    yield next(speed_analysis.start_up(folder))
    yield from speed_reading.at_scale(folder, 1)
    yield streamed(folder)
    yield speed_analysis.against_statsmodels(400, 75, "")
    yield speed_analysis.against_statsmodels(100_000, 100, "")
    yield speed_analysis.survey_file(folder)
    yield from islice(speed_irt.beside_mirt(folder), 1)
    yield from speed_irt.command_rows(50_000, 40, folder, repeats=1)
    yield from speed_covariates.rows({"large"})
    yield from speed_programme.rows({"large"})
    yield speed_screening.command_row("100,000 x 100", *speed_screening.exam(100_000, 100), folder, 2)
    yield from simulations()


def cells(row: Row) -> list[str]:
    work, seconds, peak, beside, _, ratio, _ = row.cells()
    return [work, seconds, peak, beside, ratio]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print_table(HEADS, map(cells, rows(Path(name))))
