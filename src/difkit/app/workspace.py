"""All that one running app holds: the uploaded files, the steps, and the work done for them."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from threading import Lock
from typing import IO, Any

from difkit.app.jobs import Job
from difkit.app.steps import Step
from difkit.data.opened import OpenedTable
from difkit.errors import InputError

MOST_UPLOAD_BYTES = 2_000_000_000
# Files that stay parsed in memory. An earlier one is parsed again if the user goes back to it.
_OPEN_TABLES = 4
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self.steps = folder, [Step()]
        self.table = lru_cache(_OPEN_TABLES)(OpenedTable)
        self._jobs: dict[Hashable, Job] = {}
        self._lock = Lock()
        self._folders = re.compile(re.escape(f"{folder}{os.sep}") + r"\w+[/\\]")

    def place(self, name: str) -> Path:
        """Return a new place for a file, which keeps its name as far as any system allows."""
        name = _NOT_IN_A_NAME.sub("_", PureWindowsPath(name).name).strip(". ")
        name = name.encode(errors="replace")[-_LONGEST_NAME_BYTES:].decode(errors="ignore") or "data"
        return Path(tempfile.mkdtemp(dir=self.folder), f"_{name}" if _DEVICE.match(name) else name)

    def store(self, name: str, content: IO[bytes]) -> Path:
        try:
            with (path := self.place(name)).open("xb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
        except OSError as error:
            raise InputError(f"'{name}' cannot be copied: {error.strerror}. Make room on the disk.") from None
        return path

    def without_folders(self, text: str) -> str:
        """Return a message with only the names of the uploads that it mentions."""
        return self._folders.sub("", text)

    def number(self, step: Step) -> int:
        """Return the number in a step's address, giving it one if it is new."""
        with self._lock:
            if step not in self.steps:
                self.steps.append(step)
            return self.steps.index(step)

    def job(self, key: Hashable) -> Job | None:
        return self._jobs.get(key)

    def start(self, key: Hashable, work: Callable[[], Any]) -> Job:
        """Return the job that does this work, which is started unless that has happened before."""
        with self._lock:
            if key not in self._jobs:
                self._jobs[key] = Job(work)
            return self._jobs[key]

    def forget_cancelled(self, key: Hashable) -> None:
        with self._lock:
            if key in self._jobs and self._jobs[key].cancelled:
                del self._jobs[key]

    def close(self) -> None:
        for job in list(self._jobs.values()):
            job.stop()
