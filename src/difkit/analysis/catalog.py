"""The declared columns of an analysis's tables."""

from collections.abc import Sequence
from functools import cache

from difkit.analysis.coverage import FIELD_TEST
from difkit.analysis.followups import bundles, distractors, omnibus
from difkit.analysis.stage import COMPARED
from difkit.analysis.verdict import columns as verdict
from difkit.analysis.verdict.model import MODEL
from difkit.columns import ColumnSpec, Kind, TableSpec
from difkit.methods import registry
from difkit.methods.method import Method

N_CATEGORIES = ColumnSpec("n_categories", Kind.INTEGER, "Categories", "The scores that the item can take")
CALIBRATED_P = ColumnSpec("calibrated_p", Kind.P_VALUE, "Calibrated p")


def item_columns(methods: Sequence[Method], adjust: bool) -> list[ColumnSpec]:
    """Return the columns of the table of items, in its order, but for the keys and any calibration."""
    columns = [
        *COMPARED,
        *verdict.LEADING,
        *(column for method in methods for column in method.declared(adjust)),
        *verdict.following(adjust),
        *(_anchor(method.name) for method in methods if method.significance),
        _anchor(MODEL.name),
        N_CATEGORIES,
        FIELD_TEST,
    ]
    return [column for column in columns if not column.internal]


def column(table: str, name: str) -> ColumnSpec | None:
    """Return the declaration of a column of `items`, `omnibus`, `bundles` or a method's table; None for a key."""
    return _declared(table, tuple(registry.MODULES)).get(name)


def method_table(name: str) -> TableSpec | None:
    """Return the declaration of a method's own table, such as `curves` or `steps`."""
    tables = (table for method in map(registry.method, registry.MODULES) for table in method.tables)
    return next((table for table in tables if table.name == name), None)


@cache
def _declared(table: str, methods: tuple[str, ...]) -> dict[str, ColumnSpec]:
    own = method_table(table)
    shared: dict[str, Sequence[ColumnSpec]] = {
        "items": [*item_columns(registry.chosen(methods), adjust=True), CALIBRATED_P],
        "omnibus": omnibus.columns(adjust=True),
        "bundles": bundles.COLUMNS,
        "distractors": distractors.COLUMNS,
    }
    return {spec.name: spec for spec in (own.columns if own else shared.get(table, ()))}


@cache
def _anchor(name: str) -> ColumnSpec:
    return ColumnSpec(f"anchor_{name}", Kind.BOOLEAN, f"In the anchor ({name})")
