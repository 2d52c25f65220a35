"""A study that release 0.1.0 left half finished goes on, and ends as it would have."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import difkit
from difkit import progress

from support import run

SAVED = Path(__file__).with_name("saved")


def test_a_version_1_checkpoint_opens_and_resumes(tmp_path, monkeypatch):
    # Its fingerprint holds the version of NumPy that made it, which has been upgraded since.
    monkeypatch.setattr(np, "__version__", "3.0.0")
    checkpoint = shutil.copy(SAVED / "halfway-v1.checkpoint", tmp_path)
    heard = []
    with progress.heard_by(lambda task, done, total: heard.append((task, done))):
        resumed = difkit.study(SAVED / "spec-v1.toml", workers=1, checkpoint=checkpoint)

    # It held 18 of the 36 replications, so only the rest of the second condition and the third were run.
    assert [done for task, done in heard if task == "Replications"] == [24, 36]
    for name in ("rates", "distributions"):
        ours = getattr(resumed, name)
        assert_frame_equal(ours, pl.read_csv(SAVED / f"{name}-v1.csv", schema=ours.schema), rel_tol=1e-9)


def test_a_checkpoint_of_the_old_verdict_is_kept_and_the_study_starts_afresh(tmp_path, capsys):
    out, old = tmp_path / "rates.json", (SAVED / "verdict-v1.checkpoint").read_bytes()
    (checkpoint := tmp_path / "rates.json.checkpoint").write_bytes(old)
    status, said, _ = run(capsys, "study", SAVED / "verdict-v1.toml", "--workers", 1, "--out", out)

    assert status == 0
    assert "started afresh" in " ".join(said.split())
    assert checkpoint.read_bytes() == old
    assert sorted(tmp_path.iterdir()) == [out, checkpoint]
    assert difkit.load(out).rates.equals(difkit.study(SAVED / "verdict-v1.toml", workers=1).rates)


def test_the_fresh_start_resumes_in_its_turn(tmp_path):
    checkpoint = shutil.copy(SAVED / "verdict-v1.checkpoint", tmp_path)
    first, heard = difkit.study(SAVED / "verdict-v1.toml", workers=1, checkpoint=checkpoint), []
    with progress.heard_by(lambda *told: heard.append(told)):
        again = difkit.study(SAVED / "verdict-v1.toml", workers=1, checkpoint=checkpoint)
    assert not heard
    assert again.rates.equals(first.rates)
