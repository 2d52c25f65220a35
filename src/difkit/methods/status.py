"""Whether an item can be estimated at all."""

import numpy as np

from difkit.arrays import Array
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE, CountTable

STATUSES = ("ok", "separated", "no_variation", "no_overlap", "too_few", "not_converged")
OK, SEPARATED, NO_VARIATION, NO_OVERLAP, TOO_FEW, NOT_CONVERGED = range(len(STATUSES))
FEWEST_EXAMINEES = MethodSettings.model_fields["min_group"].default
# Below this many in a group, the output says that power is low.
ENOUGH_EXAMINEES = 200


def table_status(table: CountTable, fewest: int) -> Array:
    """Return each row's status as far as the counts alone decide it. Each group needs `fewest` answers."""
    status = np.zeros(len(table), np.int8)
    totals = table.totals if table.by_stratum is table.counts else table.by_stratum.sum(0)
    status[np.vecdot(totals[:, REFERENCE], totals[:, FOCAL]) == 0] = NO_OVERLAP
    status[table.margins.any(-1).sum(0) < 2] = NO_VARIATION
    status[table.heads.min(1) < fewest - 0.5] = TOO_FEW
    if table.df is not None:
        # A group that lies in one cluster has no design-based variance.
        status[table.df < 1] = TOO_FEW
    return status


def judged(status: Array) -> Array:
    """Return where an item has estimates."""
    return (status == OK) | (status == SEPARATED)
