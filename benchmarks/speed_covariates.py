"""Three covariates in one model, beside the cost of drawing random numbers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import difkit

from exams import as_frame, exam
from timing import DIFKIT, Row, best_of, command, main, uniform_draws

COVARIATES = ["group", "age", "income"]
# regDIF took 36 s on the small analysis, in its fast mode, on a machine where the draw took 3 s.
REGDIF_IN_DRAWS = 36 / 3


def people(examinees, items):
    age, noise = np.random.default_rng(1).normal(size=(2, examinees))
    return as_frame(*exam(examinees, items)).with_columns(
        age=50 + 15 * age, income=np.exp(age / 4 + noise / 2)
    )


def rows(sizes: set[str]) -> Iterator[Row]:
    draws = uniform_draws()
    if "small" in sizes:
        data = people(1000, 20)
        seconds = best_of(lambda: difkit.analyze(data, covariate=COVARIATES))
        peer = "regDIF, scaled by the draw of 10^9 numbers"
        yield Row("1,000 x 20, three covariates", seconds, peer, REGDIF_IN_DRAWS * draws, "500x faster")
    if "large" in sizes:
        with tempfile.TemporaryDirectory() as name:
            people(1_000_000, 50).write_csv(path := Path(name, "people.csv"))
            seconds, peak = command(*DIFKIT, "analyze", path, *(f"--covariate={name}" for name in COVARIATES))
        work = "1,000,000 x 50, three covariates, from CSV"
        yield Row(work, seconds, "drawing 10^9 numbers", draws, "at most 2x, under 1 GB", peak)


if __name__ == "__main__":
    main(rows)
