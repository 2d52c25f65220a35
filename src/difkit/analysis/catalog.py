"""The columns of an analysis's table of items, and the methods' own tables: all as they were declared."""

from collections.abc import Sequence
from functools import cache

from difkit.analysis.verdict import rule
from difkit.analysis.verdict.model import MODEL
from difkit.columns import ColumnSpec, Kind, TableSpec
from difkit.methods import registry
from difkit.methods.method import Method
from difkit.methods.status import STATUSES

COMPARED = (
    ColumnSpec("n_reference", Kind.INTEGER, "Reference n", "Examinees who answered the item, unweighted"),
    ColumnSpec("n_focal", Kind.INTEGER, "Focal n"),
    ColumnSpec("status", Kind.WORD, "Status", "Whether the item could be estimated: see below", STATUSES),
)
N_CATEGORIES = ColumnSpec("n_categories", Kind.INTEGER, "Categories", "The scores that the item can take")
CALIBRATED_P = ColumnSpec("calibrated_p", Kind.P_VALUE, "Calibrated p")


def item_columns(methods: Sequence[Method], adjust: bool) -> list[ColumnSpec]:
    """Return the columns of the table of items, in its order, but for the keys and any calibration."""
    columns = [
        *COMPARED,
        *rule.LEADING_COLUMNS,
        *(column for method in (*methods, MODEL) for column in method.declared(adjust)),
        *rule.OTHER_COLUMNS,
        *(_anchor(method.name) for method in methods if method.significance),
        _anchor(MODEL.name),
        N_CATEGORIES,
    ]
    return [column for column in columns if not column.internal]


def item_column(name: str) -> ColumnSpec | None:
    """Return the declaration of a column of the table of items, or None for a key."""
    return next((column for column in _every_column(tuple(registry.MODULES)) if column.name == name), None)


def method_table(name: str) -> TableSpec | None:
    """Return the declaration of a method's own table, such as `curves` or `steps`."""
    tables = (table for method in map(registry.method, registry.MODULES) for table in method.tables)
    return next((table for table in tables if table.name == name), None)


@cache
def _every_column(methods: tuple[str, ...]) -> list[ColumnSpec]:
    return [*item_columns(registry.chosen(methods), adjust=True), CALIBRATED_P]


@cache
def _anchor(name: str) -> ColumnSpec:
    return ColumnSpec(f"anchor_{name}", Kind.BOOLEAN, f"In the anchor ({name})")
