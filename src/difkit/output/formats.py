"""From a record to the bytes of a file. Each format's library is imported only when it is asked for."""

from dataclasses import replace
from typing import Any

from difkit.output import exports
from difkit.report.kinds import reporter
from difkit.settings.reporting import ReportSettings


def as_bytes(record: Any, kind: str, extension: str, settings: ReportSettings) -> bytes:
    """Return the file that `extension`, one of `files.RESULT_FORMATS`, stands for."""
    if extension == ".json":
        return exports.as_json(record, kind)
    report = reporter(kind)
    if extension in (".csv", ".parquet"):
        return (exports.as_csv if extension == ".csv" else exports.as_parquet)(report.main_table(record))
    if extension == ".xlsx":
        from difkit.report.render import excel

        return excel.render(record, report.summary(record, False), report.main_table(record))
    if extension in (".png", ".svg", ".pdf"):
        from difkit.report.render import drawing

        return drawing.render(report.figure(record, settings.plot), extension[1:])
    document = report.document(record, settings)
    document = replace(document, title=settings.title or document.title)
    if extension == ".docx":
        from difkit.report.render import word

        return word.render(document)
    from difkit.report.render import page

    return page.render(document).encode()
