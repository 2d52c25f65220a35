"""A study that release 0.1.0 left half finished goes on, and ends as it would have."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import difkit
from difkit import progress

SAVED = Path(__file__).with_name("saved")


def test_a_version_1_checkpoint_opens_and_resumes(tmp_path, monkeypatch):
    # A checkpoint belongs to the NumPy that drew its random numbers.
    monkeypatch.setattr(np, "__version__", (SAVED / "numpy-v1.txt").read_text().strip())
    checkpoint = shutil.copy(SAVED / "halfway-v1.checkpoint", tmp_path)
    heard = []
    with progress.heard_by(lambda task, done, total: heard.append((task, done))):
        resumed = difkit.study(SAVED / "spec-v1.toml", workers=1, checkpoint=checkpoint)

    # It held 18 of the 36 replications, so only the rest of the second condition and the third were run.
    assert [done for task, done in heard if task == "Replications"] == [24, 36]
    for name in ("rates", "distributions"):
        ours = getattr(resumed, name)
        assert_frame_equal(ours, pl.read_csv(SAVED / f"{name}-v1.csv", schema=ours.schema), rel_tol=1e-9)
