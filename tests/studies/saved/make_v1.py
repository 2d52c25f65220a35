"""Made the version-1 checkpoint beside it, with difkit 0.1.0. A released format's fixtures are never remade."""

import time
from contextlib import suppress
from pathlib import Path

import difkit
from difkit import progress
from difkit.studies import runner

HERE = Path(__file__).parent


def stop_halfway(task, done, total):
    if task == "Replications" and done >= total / 2:
        raise KeyboardInterrupt


if __name__ == "__main__":
    spec, checkpoint = HERE / "spec-v1.toml", HERE / "halfway-v1.checkpoint"
    assert difkit.__version__ == "0.1.0"
    assert not checkpoint.exists()
    finished = difkit.study(spec, workers=1)
    finished.rates.write_csv(HERE / "rates-v1.csv")
    finished.distributions.write_csv(HERE / "distributions-v1.csv")

    # Batches of 6 and a checkpoint after each: one condition is finished, one half done and one not begun.
    runner.BATCH_CELLS = 6 * 8 * (300 + 160)
    difkit.api.study.SECONDS_BETWEEN_CHECKPOINTS = 0
    time.monotonic = lambda: 0
    with progress.heard_by(stop_halfway), suppress(KeyboardInterrupt):
        difkit.study(spec, workers=1, checkpoint=checkpoint)
