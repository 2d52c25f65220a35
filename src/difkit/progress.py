"""How long work tells a listener, such as the command line's bar, how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(task: str, done: float, total: float | None) -> None:
    """Tell the listener, if there is one, that `done` of `total` units of `task` are finished."""
    if (tell := listener.get()) is not None:
        tell(task, done, total)


@contextmanager
def heard_by(tell: Listener | None) -> Iterator[None]:
    """Send the enclosed work's progress to `tell`. None silences the parts of a task that reports as a whole."""
    before = listener.set(tell)
    try:
        yield
    finally:
        listener.reset(before)
