"""A progress bar on the terminal, for work that lasts long enough to need one."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from difkit import progress

QUIET_SECONDS = 0.7


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show what the enclosed work reports through `difkit.progress`, if standard error is a terminal."""
    started = time.monotonic()
    shown: list[Any] = []

    def show(task: str, done: float, total: float | None) -> None:
        if not shown:
            if time.monotonic() - started < QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            shown.extend([bar, bar.add_task(task, total=total)])
        shown[0].update(shown[1], description=task, completed=done, total=total)

    with ExitStack() as stack, progress.heard_by(show if sys.stderr.isatty() else None):
        yield
