"""What the tests share: simulated exams, the outside data, and the command line."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import difkit
from difkit.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside data in ../shared are absent")


def exam(n=400, items=12, *, seed=0, gap=0.0, harder=(), categories=2, guessing=0.0):
    """Return (scores, group) for n examinees a group, "ref" then "foc".

    Independent of difkit's own generator. `harder[j]` is added to item j's difficulty for the focal group,
    whose mean ability is `gap` lower.
    """
    rng = np.random.default_rng(seed)
    focal = np.repeat([False, True], n)
    ability = rng.normal(size=2 * n) - gap * focal
    slope, difficulty = rng.uniform(0.8, 1.8, items), rng.uniform(-1.2, 1.2, items)
    shift = np.pad(np.asarray(harder, float), (0, items - len(harder)))
    distance = ability[:, None] - difficulty - focal[:, None] * shift
    steps = np.linspace(-1, 1, categories - 1) if categories > 2 else [0]
    draw = rng.random((2 * n, items))
    scores = sum(draw < guessing + (1 - guessing) * expit(slope * (distance - step)) for step in steps)
    return scores.astype(np.int8), np.where(focal, "foc", "ref")


def as_frame(scores, group, **columns):
    """Return a frame with the items Q1, Q2, ..., `group`, and any other columns. NaN becomes null."""
    items = {
        f"Q{j + 1}": pl.Series(column, nan_to_null=True).cast(pl.Int64) for j, column in enumerate(scores.T)
    }
    return pl.DataFrame({**items, "group": group, **columns})


def analysed(scores, group, columns=(), **options):
    """Return the analysis of `as_frame`'s frame, with any other `columns`."""
    return difkit.analyze(as_frame(scores, group, **dict(columns)), group="group", items="Q*", **options)


def run(capsys, *arguments):
    """Run the command line in this process, and return (exit status, standard output, standard error)."""
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()
