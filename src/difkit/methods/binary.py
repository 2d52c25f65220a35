"""Let a method for 0/1 items run on a test that also has ordered ones."""

from collections.abc import Callable

import numpy as np

from difkit.methods.method import Columns
from difkit.settings.methods import MethodSettings
from difkit.tables.table import CountTable

Kernel = Callable[[CountTable, MethodSettings], Columns]


def binary_only(kernel: Kernel) -> Kernel:
    """Return `kernel`, giving the same columns but no values for a table of ordered items."""

    def apply(table: CountTable, settings: MethodSettings) -> Columns:
        if len(table.counts) == 2:
            return kernel(table, settings)
        return {name: np.full(len(table), np.nan) for name in kernel(CountTable.specimen(2), settings)}

    return apply
