"""Less work for Python's garbage collector. Only for difkit's own processes, never a program that imports it."""

import atexit
import gc

# At the default, 2,000 or fewer, it searches the libraries again and again while they load.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom() -> None:
    """For a process that makes little garbage, or that collects by the clock, as joblib's workers do."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def skip_last_collection() -> None:
    """Leave it to the system to free the memory at exit, which is a tenth of a second quicker."""
    atexit.register(gc.freeze)
