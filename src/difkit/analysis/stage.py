"""One stage of an analysis: some methods, run on one matching."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from difkit.columns import Columns, ColumnSpec, Kind, empty, erased, place
from difkit.methods.distributions import adjusted
from difkit.methods.method import Method
from difkit.methods.status import OK, STATUSES, TOO_FEW, judged, table_status
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# Every method that reads tables reports these, also for rows that it could not estimate.
COMPARED = (
    ColumnSpec("n_reference", Kind.INTEGER, "Reference n", "Examinees who answered the item, unweighted"),
    ColumnSpec("n_focal", Kind.INTEGER, "Focal n"),
    ColumnSpec("status", Kind.WORD, "Status", "Whether the item could be estimated: see below", STATUSES),
)
SHARED_COLUMNS = tuple(column.name for column in COMPARED)


def run_stage(methods: Sequence[Method], matching: Matching, settings: MethodSettings) -> dict[str, Columns]:
    """Return each method's statistics and classes, shaped (comparison, item). Methods share their tables."""
    found = {m.name: m.from_responses(matching, settings) for m in methods if m.from_responses}
    has_rest = matching.responses.matched_on.from_items
    for rest in (False, True):
        if sharing := [m for m in methods if m.from_tables and (m.rest and has_rest) == rest]:
            found |= _from_tables(sharing, matching, settings, rest)
    for method in methods:
        _complete(found[method.name], method, matching.anchors.shape)
        _classify(found[method.name], method, settings)
    return found


def p_column(stem: str, settings: MethodSettings) -> str:
    """Return the name of the p-values that decisions use."""
    return f"{stem}_p_adjusted" if settings.adjust else f"{stem}_p"


def skips_work(method: Method, matching: Matching, settings: MethodSettings) -> bool:
    """Return whether the method's results are incomplete in a stage that is not final."""
    survey = matching.responses.survey
    by_classes = settings.purify_on == "effect" and not settings.adjust
    return bool(method.from_responses or (method.for_anchor and survey and survey.replicates and by_classes))


def _from_tables(
    methods: Sequence[Method], matching: Matching, settings: MethodSettings, rest: bool
) -> dict[str, Columns]:
    if not matching.final:
        methods = [
            replace(m, from_tables=m.for_anchor) if skips_work(m, matching, settings) else m for m in methods
        ]
    results = matching.compute_each(
        lambda table: _apply(methods, table, settings),
        len(methods),
        rest=rest,
        own_cells=all(m.own_cells for m in methods),
    )
    for columns in results:
        if "status" in columns and columns["status"].min() >= 0:
            continue
        # An item that nobody answered is in no table.
        for name, unanswered in zip(SHARED_COLUMNS, (0, 0, np.int8(TOO_FEW)), strict=True):
            values = columns.setdefault(name, np.full(matching.anchors.shape, unanswered))
            values[values < 0] = unanswered
    return {method.name: columns for method, columns in zip(methods, results, strict=True)}


def _apply(methods: Sequence[Method], table: CountTable, settings: MethodSettings) -> list[Columns]:
    """Run each method on the rows that can be estimated."""
    status = table_status(table, settings.min_group)
    rows = (status == OK).nonzero()[0]
    estimable, heads = table.rows(rows), table.heads.round().astype(np.int64)
    results = []
    for method in methods:
        assert method.from_tables
        applies = len(rows) and (method.ordered or len(table.counts) == 2)
        found = method.from_tables(estimable, settings) if applies else {}
        columns = {"status": status.copy(), "n_reference": heads[:, REFERENCE], "n_focal": heads[:, FOCAL]}
        if len(rows) == len(table):
            columns |= found
        else:
            place(columns, found, rows, len(table))
        if "status" in found and (failed := ~judged(columns["status"])).any():
            columns = erased(columns, failed, kept=SHARED_COLUMNS)
        results.append(columns)
    return results


def _complete(columns: Columns, method: Method, shape: tuple[int, ...]) -> None:
    for column in method.columns:
        if column.name not in columns and column.name not in method.classes:
            columns[column.name] = empty(shape, column.dtype)
    for table in method.tables:
        if table.name not in columns:
            columns[table.name] = empty((*shape, 0), table.dtype)


def _classify(columns: Columns, method: Method, settings: MethodSettings) -> None:
    if settings.adjust:
        for raw, column in method.adjusted.items():
            columns[column.name] = adjusted(columns[raw], settings.adjust)
    if method.classify:
        with np.errstate(invalid="ignore", divide="ignore"):
            columns |= method.classify(columns, lambda stem: columns[p_column(stem, settings)], settings)
