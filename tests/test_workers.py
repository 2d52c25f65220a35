"""Workers end with the process that started them."""

import os
import signal
import subprocess
import sys

import pytest

BUSY = """
import time
from difkit.settings.study import WorkerSettings
from difkit.workers import in_workers

def work(job):
    print("busy", flush=True)
    time.sleep(60)

with in_workers(work, range(2), WorkerSettings(workers=2), worth_sharing=True) as results:
    list(results)
"""


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")
def test_no_worker_outlives_a_terminated_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY], **pipes) as parent:
        assert parent.stdout.readline().startswith(b"busy")
        parent.send_signal(signal.SIGTERM)
        # The workers share the pipe, so it closes only when the last of them has ended.
        parent.communicate(timeout=20)
    assert parent.returncode == -signal.SIGTERM
