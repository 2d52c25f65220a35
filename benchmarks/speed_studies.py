"""Studies beside the cost of drawing random numbers, and beside a statsmodels loop."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import statsmodels.api as sm

import difkit

from timing import DIFKIT, Row, best_of, command, main, uniform_draws

FLOOR = "NumPy drawing 10^9 uniform numbers"
# A middling condition of the 1993 power study.
DATA = {"items": 40, "group_size": 500, "model": "3pl", "dif": "uniform,count=4"}
LOGISTIC_TESTS = ["lrt_joint", "lrt_uniform", "lrt_nonuniform"]


def statsmodels_replication(seed):
    """Draw one data set in plain NumPy, and fit the three models to each item."""
    rng, n, items = np.random.default_rng(seed), 2 * DATA["group_size"], DATA["items"]
    logit = 1.7 * rng.lognormal(-0.1, 0.35, items) * (rng.normal(size=(n, 1)) - rng.normal(size=items))
    scores = (rng.random((n, items)) < 0.2 + 0.8 / (1 + np.exp(-logit))).astype(float)
    total, group = scores.sum(axis=1), np.repeat([1.0, 0.0], n // 2)
    design = np.column_stack([np.ones(n), total, group, total * group])
    with warnings.catch_warnings(action="ignore"):
        return [sm.Logit(item, design[:, :terms]).fit(disp=0).llf for item in scores.T for terms in (2, 3, 4)]


def _beside_statsmodels(replications):
    spec = {"data": DATA, "analysis": {"purify": "none"}, "record": {"tests": LOGISTIC_TESTS}}
    ours = best_of(lambda: difkit.study(spec, replications=replications, workers=1)) / replications
    theirs = best_of(lambda: statsmodels_replication(0))
    return Row(
        f"One replication of 1,000 x 40 in `difkit.study`, one worker: {1 / ours:,.0f} a second",
        ours,
        f"statsmodels loop: {1 / theirs:,.1f} a second",
        theirs,
    )


def _command(floor, *arguments, target="", repeats=2):
    seconds, peak = command(*DIFKIT, *arguments, repeats=repeats)
    shown = " ".join(argument.name if isinstance(argument, Path) else str(argument) for argument in arguments)
    return Row(f"`difkit {shown}`", seconds, FLOOR, floor, target, peak)


def rows(sizes: set[str]) -> Iterator[Row]:
    floor = uniform_draws()
    if "small" in sizes:
        yield _beside_statsmodels(300)
        yield _command(floor, "study", "rogers-1993-distribution")
        yield _command(floor, "study", "fidalgo-2014")
        yield _command(floor, "power", "--shift", 0.5, target="at most 1x")
    if "large" in sizes:
        yield _command(floor, "study", "rogers-1993-power", target="at most 5x, under 1 GB")
        ours = best_of(lambda: difkit.simulate(group_size=500_000, items=100, model="3pl"))
        yield Row("`difkit.simulate`, 1,000,000 x 100", ours, "NumPy drawing as many numbers", floor / 10)
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "exam.csv"
            yield _command(
                floor, "simulate", "--group-size", 500_000, "--items", 100, "--out", out, repeats=1
            )
    if "huge" in sizes:
        yield _command(floor, "study", "rogers-1993-power", "--replications", 200, repeats=1)


if __name__ == "__main__":
    main(rows)
