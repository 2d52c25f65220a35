"""From a record to the bytes of a file. Each format's library is imported only when it is asked for."""

from dataclasses import replace
from typing import Any

import polars as pl

from difkit.output import exports
from difkit.report.kinds import reporter
from difkit.report.model.document import Document
from difkit.settings.reporting import ReportSettings


def as_bytes(record: Any, kind: str, extension: str, settings: ReportSettings) -> bytes:
    """Return the file that `extension`, one of `files.RESULT_FORMATS`, stands for."""
    if extension == ".json":
        return exports.as_json(record, kind)
    report = reporter(kind)
    if extension in exports.TABLE_WRITERS:
        return exports.TABLE_WRITERS[extension](_with_failures(report.main_table(record), record))
    if extension == ".xlsx":
        from difkit.report import sheets
        from difkit.report.analysis import manual
        from difkit.report.render import excel

        shown = manual.sheets(record) if kind == "analysis" else {}
        tables = sheets.tables(record, report.main_table(record), shown)
        return excel.render(sheets.summary(report.summary(record, False)), tables, sheets.settings(record))
    if extension in (".png", ".svg", ".pdf"):
        from difkit.report.render import drawing

        return drawing.render(report.figure(record, settings.plot), extension[1:])
    document = as_document(record, kind, settings)
    if extension == ".docx":
        from difkit.report.render import word

        return word.render(document)
    from difkit.report.render import page

    return page.render(document).encode()


def as_document(record: Any, kind: str, settings: ReportSettings) -> Document:
    """Return the whole report, before it is rendered."""
    document = reporter(kind).document(record, settings)
    return replace(document, title=settings.title or document.title)


def _with_failures(table: pl.DataFrame, record: Any) -> pl.DataFrame:
    """Give each test or subset that failed a row, since a table alone would not show that it is missing."""
    failures = [failure for failure in getattr(record, "failures", ()) if failure.fault]
    rows = [{**failure.name.keys, "failure": failure.cause} for failure in failures]
    return pl.concat([table, pl.DataFrame(rows, infer_schema_length=None)], how="diagonal") if rows else table
