"""Work in a thread of its own, which tells how far it has come and can be cancelled."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from difkit import progress
from difkit.errors import InputError

_SECONDS_TO_STOP = 5


class _Cancelled(BaseException):
    """Raised where the work next reports its progress. Code that goes on past a failure lets it through."""


class Job:
    """It starts at once, and ends with a `result`, with a `refusal`, or `cancelled`."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.result: Any = None
        self.refusal: InputError | None = None
        self.cancelled = False
        # What it is doing, and the share of that which is done, if it is known.
        self.task: str = "Working"
        self.share: float | None = None
        self._ended = Event()
        self._thread = Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def wait(self, seconds: float | None) -> bool:
        """Return whether it has ended, within this time."""
        return self._ended.wait(seconds)

    def cancel(self) -> None:
        if not self._ended.is_set():
            self.cancelled = True
            self._ended.set()

    def stop(self) -> None:
        """Cancel it, and give it a moment to let go of its files and workers."""
        self.cancel()
        self._thread.join(_SECONDS_TO_STOP)

    def _hear(self, task: str, done: float, total: float | None) -> None:
        if self.cancelled:
            raise _Cancelled
        self.task, self.share = task, done / total if total else None

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            with progress.heard_by(self._hear):
                result = work()
            self.result = None if self.cancelled else result
        except _Cancelled:
            pass
        except Exception as error:
            self.refusal = as_refusal(error)
        finally:
            self._ended.set()


def as_refusal(error: Exception) -> InputError:
    """Return what to tell the user of any failure. It is a new error, whose traceback holds no data."""
    if isinstance(error, InputError):
        return InputError(error.cause, *error.remedies)
    if isinstance(error, MemoryError):
        return InputError("There is not enough memory for this job. Try fewer items or groups at a time.")
    logging.getLogger("difkit").error("difkit itself failed", exc_info=error)
    return InputError("difkit itself failed, which is worth reporting. Its window shows the details.")
