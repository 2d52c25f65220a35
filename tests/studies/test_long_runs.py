"""The same seed gives the same study however it is cut up, shared out or interrupted."""

import subprocess
import sys
import time

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit import progress
from difkit.studies import runner

from support import run

SPEC = """
replications = 30
data = { items = 10, group_size = 100, dif = "uniform" }
factors = { gap = [0, 1], model = ["2pl", "3pl"] }
record = { tests = ["lrt_joint", "mh", "severity"], distributions = true }
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    (path := tmp_path_factory.mktemp("spec") / "my.toml").write_text(SPEC)
    return path


@pytest.fixture(scope="module")
def alone(spec):
    return difkit.study(spec, workers=1)


def assert_same(one, other, *, exact=True):
    assert_frame_equal(one.rates, other.rates, check_exact=True)
    assert_frame_equal(one.means, other.means, check_exact=True)
    assert_frame_equal(one.distributions, other.distributions, check_exact=exact)


def test_another_seed_gives_another_result(spec, alone):
    assert not difkit.study(spec, seed=2).rates.equals(alone.rates)


def test_batch_size_changes_nothing(spec, alone, monkeypatch):
    monkeypatch.setattr(runner, "BATCH_CELLS", 30_000)
    assert_same(difkit.study(spec, workers=1), alone, exact=False)


def test_two_workers_give_the_same_result(spec, alone):
    assert_same(difkit.study(spec, workers=2), alone)


def test_a_dask_cluster_gives_the_same_result(spec, alone):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1", scheduler_port=0, dashboard_address=None, n_workers=2, threads_per_worker=1
    ) as cluster:
        assert_same(difkit.study(spec, scheduler=cluster.scheduler_address), alone)
        assert cluster.scheduler.n_tasks >= 4


def test_a_scheduler_address_that_is_none_is_refused(spec):
    pytest.importorskip("distributed")
    with pytest.raises(difkit.InputError, match="No Dask scheduler"):
        difkit.study(spec, scheduler="nonsense://")


def test_a_killed_command_resumes_and_gives_the_same_result(capsys, spec, alone, tmp_path):
    # The command is held still after its first checkpoint, so that the kill always comes part of the way
    # through.
    held = (
        "import sys, time; import difkit.api.study as s; from difkit.cli.main import main;"
        "s.SECONDS_BETWEEN_CHECKPOINTS = 0; s.progress.advance = lambda task, *_: task == 'Replications' "
        "and time.sleep(300);"
        "main(sys.argv[1:])"
    )
    out, checkpoint = tmp_path / "result.json", tmp_path / "result.json.checkpoint"
    with subprocess.Popen([sys.executable, "-c", held, "study", spec, "--out", out]) as process:
        while process.poll() is None and not checkpoint.exists():
            time.sleep(0.05)
        process.kill()
    assert checkpoint.exists()
    assert not out.exists()

    status, _, error = run(capsys, "study", spec, "--seed", 2, "--out", out)
    assert status == 2
    assert "different spec" in error

    assert run(capsys, "study", spec, "--out", out)[0] == 0
    assert_same(difkit.load(out), alone)
    assert list(tmp_path.iterdir()) == [out]


def test_resuming_within_a_condition_runs_only_what_is_left(spec, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "BATCH_CELLS", 45_000)
    monkeypatch.setattr("difkit.api.study.SECONDS_BETWEEN_CHECKPOINTS", 0)
    seen = []

    def listen(task, done, total):
        seen.append(done)
        if len(seen) == 1:
            raise KeyboardInterrupt

    token = progress.listener.set(listen)
    try:
        with pytest.raises(KeyboardInterrupt):
            difkit.study(spec, workers=1, checkpoint=tmp_path / "c")
        resumed = difkit.study(spec, workers=1, checkpoint=tmp_path / "c")
    finally:
        progress.listener.reset(token)
    assert seen[0] < seen[1] <= 30
    assert_same(resumed, alone, exact=False)


def test_a_file_that_is_no_checkpoint_of_this_version_is_refused_and_kept(spec, tmp_path):
    (other := tmp_path / "thesis.txt").write_text("Chapter 1")
    with pytest.raises(difkit.InputError, match="not a checkpoint"):
        difkit.study(spec, checkpoint=other)
    assert other.read_text() == "Chapter 1"
    np.savez(later := tmp_path / "later.npz", difkit_checkpoint=3, fingerprint="")
    with pytest.raises(difkit.InputError, match="version 3"):
        difkit.study(spec, checkpoint=later)
