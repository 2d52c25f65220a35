"""Names for the array types that pass between layers, and two aids to NumPy's speed."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]


@cache
def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones for reuse.

    Otherwise it returns each to the system and faults its pages in again, which can take a quarter of a long job.
    """
    np.empty(30_000_000, np.int8)


def row_starts(values: Array) -> Ints:
    """Return (..., 1): where each row begins in the flattened array. `take` is then quicker than `take_along_axis`."""
    return np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
