"""Run jobs here, in other processes or on a Dask cluster: a study's batches, and a recipe's tests."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeVar

from difkit.collector import collect_seldom, skip_last_collection
from difkit.errors import InputError, Remedy
from difkit.settings.study import WorkerSettings

Job = TypeVar("Job")
Done = TypeVar("Done")

_SECONDS_BETWEEN_LOOKS = 0.2


@contextmanager
def in_workers(
    work: Callable[[Job], Done], jobs: Iterable[Job], settings: WorkerSettings, *, worth_sharing: bool
) -> Iterator[Iterator[Done]]:
    """Start the work, and give each `work(job)` in order. Leaving the block stops what is left.

    Unless the settings say where it runs, only work that is worth it leaves this process.
    """
    workers = settings.workers or (-1 if worth_sharing or settings.scheduler else 1)
    if workers == 1 and settings.scheduler is None:
        yield map(work, jobs)
        return

    import joblib

    with ExitStack() as stack:
        if settings.scheduler is None:
            # The workers fill the cores, so each must keep to one thread.
            start = {"initializer": _start_worker, "initargs": (os.getpid(),)}
            stack.enter_context(
                joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, **start)
            )
        else:
            stack.enter_context(_dask_client(settings.scheduler))
            stack.enter_context(joblib.parallel_config("dask"))
        parallel = joblib.Parallel(workers, return_as="generator", batch_size=1)
        yield stack.enter_context(closing(parallel(joblib.delayed(work)(job) for job in jobs)))


def _start_worker(parent: int) -> None:
    # joblib limits the threads of BLAS and OpenMP, but not those of polars.
    os.environ["POLARS_MAX_THREADS"] = "1"
    collect_seldom()
    skip_last_collection()
    gc.callbacks.append(_spare_the_libraries)
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _spare_the_libraries(phase: str, about: dict[str, int]) -> None:
    """joblib collects garbage after the first job, and then by the clock. The libraries need not be searched."""
    if about["generation"] == 2:
        gc.callbacks.remove(_spare_the_libraries)
        gc.freeze()


def _end_with(parent: int) -> None:
    """A parent that a signal ends cannot stop its workers. They are given another parent, which they can see."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


def _dask_client(address: str) -> Any:
    here = Remedy("Run on this computer", {"scheduler": None})
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask, which comes with the extra difkit[dask].", here) from None
    try:
        return Client(address)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        cause = f"No Dask scheduler answered at '{address}': {error}. Give the address that it printed."
        raise InputError(cause, here) from None
