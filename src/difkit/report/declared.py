"""How a result's columns are shown, from their declarations."""

import polars as pl

from difkit.analysis import catalog
from difkit.columns import Kind
from difkit.report.model.document import Column

_FORMATS = {Kind.P_VALUE: "p", Kind.CLASS: "class", Kind.STATISTIC: ".2f", Kind.DEGREES: "g"}
# Screenings and studies declare no columns. These are their p-values.
_OTHER_P_VALUES = ("p", "welch_p", "ks_p")


def shown(name: str, table: str = "items") -> Column:
    """Return the heading and format of a column of one of an analysis's tables."""
    spec = catalog.column(table, name)
    return Column(name, spec.title, _FORMATS.get(spec.kind, "")) if spec else Column(name)


def title(name: str) -> str:
    """Return what a column of the table of items is called, or a test that has a p-value there."""
    if catalog.column("items", name):
        return shown(name).heading
    return shown(f"{name}_p").heading.removesuffix(" p")


def stored(column: pl.Series, table: str) -> Column:
    """Return a column for a sheet of data, where it keeps its own name."""
    form = "p" if column.name in _OTHER_P_VALUES else shown(column.name, table).format
    if form not in ("p", "class"):
        form = ".3f" if column.dtype.is_float() else ""
    return Column(column.name, format=form)
