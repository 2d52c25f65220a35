"""How a kind of result plugs into the reports."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import polars as pl

from difkit.report.model.document import Block, Document
from difkit.report.model.figure import Figure
from difkit.settings.reporting import ReportSettings


class Reporter(Protocol):
    """What the module `difkit.report.KIND.report` defines, as plain functions of the kind's record."""

    def summary(self, record: Any, all_items: bool, /) -> Sequence[Block]:
        """The finding and its chief tables: for the terminal, Jupyter and Excel's first sheet."""

    def document(self, record: Any, settings: ReportSettings, /) -> Document:
        """The whole report: for HTML and Word."""

    def main_table(self, record: Any, /) -> pl.DataFrame:
        """The table for CSV, Parquet and pandas."""

    def figure(self, record: Any, name: str | None, /) -> Figure:
        """The named figure, or the chief one. An unknown name raises InputError."""


def reporter(kind: str) -> Reporter:
    """Return the reporter of "analysis", "screening", "study" or "power"."""
    return cast(Reporter, import_module(f"difkit.report.{kind}.report"))
