"""`difkit report`: reports and plots from a saved result."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_outputs, with_written
from difkit.settings.reporting import ReportSettings


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT.json", help="A saved analysis, screening or study.")
    add_outputs(parser)


def _run(options: dict[str, Any]) -> str:
    from difkit.api.loading import load

    result, outputs, all_items = load(options.pop("result")), options.pop("out"), options.pop("all")
    result.save(*outputs, **options)
    return with_written(result.summary(all_items) if all_items or not outputs else "", outputs)


COMMAND = Command(_run, ReportSettings, _arguments, "difkit report result.json --out report.docx")
