"""Run NumPy work on all cores. NumPy releases the interpreter lock, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Done = TypeVar("Done")

# Beyond this, memory bandwidth is the limit and each thread only holds one more chunk in memory.
MOST_THREADS = 8


def thread_count() -> int:
    """Return the threads to use. joblib sets OMP_NUM_THREADS in its workers, which already fill the cores."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(asked) if asked.isdigit() else os.cpu_count() or 1, MOST_THREADS))


def in_threads(work: Callable[[Job], Done], jobs: Iterable[Job]) -> Iterator[Done]:
    """Yield `work(job)` in order, drawing only a few jobs ahead so that a stream stays a stream."""
    remaining = iter(jobs)
    head = list(islice(remaining, 2))
    threads = thread_count() if len(head) > 1 else 1
    with one_blas_thread:
        if threads == 1:
            yield from map(work, chain(head, remaining))
            return
        with ThreadPoolExecutor(threads) as pool:
            running: deque[Future[Done]] = deque()
            for job in chain(head, remaining):
                running.append(pool.submit(work, job))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


class _OneBlasThread:
    """The limit is the whole process's, so the first caller to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers = Lock(), 0
        self._before: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._before = [library.get_num_threads() for library in _blas()]
                for library in _blas():
                    library.set_num_threads(1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                for library, threads in zip(_blas(), self._before, strict=True):
                    library.set_num_threads(threads)


# BLAS's own threads gain nothing on small products, and on a busy machine they cost a hundredfold.
one_blas_thread = _OneBlasThread()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers
