"""One stage of an analysis: some methods, run on one matching."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from difkit.methods.distributions import adjusted
from difkit.methods.method import Columns, Method
from difkit.methods.status import OK, TOO_FEW, judged, table_status
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching, erased, no_value, place
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# Every method that reads tables reports these, also for rows that it could not estimate.
SHARED_COLUMNS = ("status", "n_reference", "n_focal")


def run_stage(methods: Sequence[Method], matching: Matching, settings: MethodSettings) -> dict[str, Columns]:
    """Return each method's statistics and classes, shaped (comparison, item). Methods share their tables."""
    found: dict[str, Columns] = {method.name: {} for method in methods}
    own_score = matching.counter.grid.responses.matched_on.from_items
    for rest in (False, True):
        sharing = [method for method in methods if method.from_tables and (method.rest and own_score) == rest]
        if sharing:
            for key, values in matching.compute(partial(_apply, sharing, settings), rest=rest).items():
                name, column = key.split(":", 1)
                found[name][column] = values
    for method in methods:
        if method.from_responses:
            found[method.name] = method.from_responses(matching, settings)
        else:
            _complete(found[method.name], method, matching, settings)
        _classify(found[method.name], method, settings)
    return found


def _apply(methods: Sequence[Method], settings: MethodSettings, table: CountTable) -> Columns:
    """Run each method on the rows that can be estimated. Columns are named METHOD:COLUMN."""
    status = table_status(table)
    rows = (status == OK).nonzero()[0]
    estimable, heads = table.rows(rows), table.heads.round().astype(np.int64)
    columns: Columns = {}
    for method in methods:
        assert method.from_tables
        found = method.from_tables(estimable, settings) if len(rows) else {}
        own = {"status": status.copy(), "n_reference": heads[:, REFERENCE], "n_focal": heads[:, FOCAL]}
        if len(rows) == len(table):
            own |= found
        else:
            place(own, found, rows, len(table))
        if "status" in found and (failed := ~judged(own["status"])).any():
            own = erased(own, failed, kept=SHARED_COLUMNS)
        columns |= {f"{method.name}:{name}": values for name, values in own.items()}
    return columns


def _complete(columns: Columns, method: Method, matching: Matching, settings: MethodSettings) -> None:
    """Fill in for rows that nobody answered. If no row could be estimated, a made-up table names the columns."""
    if len(columns) <= len(SHARED_COLUMNS):
        specimen = CountTable.specimen(matching.counter.grid.categories)
        with np.errstate(all="ignore"):
            for key, values in _apply([method], settings, specimen).items():
                nothing = np.full(matching.anchors.shape + values.shape[1:], no_value(values), values.dtype)
                columns.setdefault(key.split(":", 1)[1], nothing)
    if (unanswered := columns["status"] < 0).any():
        columns["status"][unanswered] = TOO_FEW
        columns["n_reference"][unanswered] = columns["n_focal"][unanswered] = 0


def _classify(columns: Columns, method: Method, settings: MethodSettings) -> None:
    if settings.adjust:
        for stem in method.tests + method.other_tests:
            if f"{stem}_p" in columns:
                columns[f"{stem}_p_adjusted"] = adjusted(columns[f"{stem}_p"], settings.adjust)
    if method.classify:
        with np.errstate(invalid="ignore", divide="ignore"):
            columns |= method.classify(columns, lambda stem: columns[p_column(stem, settings)], settings)


def p_column(stem: str, settings: MethodSettings) -> str:
    """Return the name of the p-values that decisions use."""
    return f"{stem}_p_adjusted" if settings.adjust else f"{stem}_p"
