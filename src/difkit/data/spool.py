"""Hold what has been parsed, so that it can be read again: in memory, and past a bound in a temporary file."""

import math
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator
from threading import Lock
from typing import IO, NamedTuple, Self

import numpy as np

from difkit.arrays import Array
from difkit.errors import InputError

# Arrays with a row for each of some examinees: "scores", "answers", and one for each column that describes them.
Part = dict[str, Array]

MEMORY_BYTES = 200_000_000


class _Bits(NamedTuple):
    """An int8 array of 0s and 1s, in an eighth of the room."""

    packed: Array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> Self | None:
        if array.dtype != np.int8 or array.view(np.uint8).max(initial=0) > 1:
            return None
        return cls(np.packbits(array), array.shape)

    def array(self) -> Array:
        return np.unpackbits(self.packed, count=math.prod(self.shape)).view(np.int8).reshape(self.shape)


class Spool:
    """Parts in the order in which they were added."""

    def __init__(self, bounded: bool) -> None:
        self._room = MEMORY_BYTES if bounded else float("inf")
        self._held: list[Part] = []
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self._changes: list[Callable[[Part], Part]] = []
        self._lock = Lock()

    def add(self, part: Part) -> None:
        """Keep a part. All must be added before the first is read or changed."""
        self._room -= sum(array.nbytes for array in part.values())
        if self._room >= 0:
            self._held.append(part)
            return
        try:
            if self._file is None:
                # The file has no name, so the system removes it however the program ends.
                self._file = tempfile.TemporaryFile(prefix="difkit-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._starts.append(self._file.tell())
            pickle.dump(
                {name: _Bits.of(array) or array for name, array in part.items()}, self._file, protocol=5
            )
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"The data are too large for memory, and the temporary folder cannot take them: {error.strerror}. "
                "Point the TMPDIR variable at a disk with a free byte for each response."
            ) from None

    def change(self, change: Callable[[Part], Part]) -> None:
        """Apply `change` to the parts in memory now, and to the others each time that they are read."""
        for i, part in enumerate(self._held):
            self._held[i] = change(part)
        # A change may refer to this spool, and would then keep all of its memory from being freed.
        if self._starts:
            self._changes.append(change)

    def __iter__(self) -> Iterator[Part]:
        yield from self._held
        for start in self._starts:
            assert self._file is not None
            with self._lock:
                self._file.seek(start)
                stored = pickle.load(self._file)
            part = {name: kept.array() if isinstance(kept, _Bits) else kept for name, kept in stored.items()}
            for change in self._changes:
                part = change(part)
            yield part
