"""Whether an item can be estimated at all."""

import numpy as np

from difkit.arrays import Array, Bools
from difkit.tables.table import FOCAL, REFERENCE, CountTable

STATUSES = ("ok", "separated", "no_variation", "no_overlap", "too_few", "not_converged")
OK, SEPARATED, NO_VARIATION, NO_OVERLAP, TOO_FEW, NOT_CONVERGED = range(len(STATUSES))
# Below this many in a group, the output says that power is low.
ENOUGH_EXAMINEES = 200


def table_status(table: CountTable, fewest: int) -> Array:
    """Return each row's status as far as the counts alone decide it. Each group needs `fewest` answers."""
    status = np.zeros(len(table), np.int8)
    totals = table.totals if table.by_stratum is table.counts else table.by_stratum.sum(0)
    if len(untied := (np.vecdot(totals[:, REFERENCE], totals[:, FOCAL]) == 0).nonzero()[0]):
        status[untied[~_ranges_overlap(table.rows(untied))]] = NO_OVERLAP
    status[table.margins.any(-1).sum(0) < 2] = NO_VARIATION
    status[table.heads.min(1) < fewest - 0.5] = TOO_FEW
    if table.df is not None:
        # A group that lies in one cluster has no design-based variance.
        status[table.df < 1] = TOO_FEW
    return status


def _ranges_overlap(table: CountTable) -> Bools:
    """Return whether the groups' ranges of scores meet on some form, at some amount answered."""
    changes = (np.diff(table.form, prepend=-1) != 0) | (np.diff(table.answered, prepend=-1) != 0)
    scores = np.where(table.totals > 0, table.score, np.nan)
    low, high = (end.reduceat(scores, changes.nonzero()[0], axis=-1) for end in (np.fmin, np.fmax))
    return np.asarray((low.max(1) <= high.min(1)).any(-1))


def judged(status: Array) -> Array:
    """Return where an item has estimates."""
    return (status == OK) | (status == SEPARATED)
