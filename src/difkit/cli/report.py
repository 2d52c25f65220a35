"""`difkit report`: reports and plots from a saved result."""

from argparse import ArgumentParser
from typing import Any

import difkit
from difkit.cli.command import Command, add_outputs, finish
from difkit.settings.reporting import ReportSettings


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT.json", help="A result that was saved as JSON.")
    add_outputs(parser)


def _run(options: dict[str, Any]) -> str:
    result, outputs, all_items = difkit.load(options.pop("result")), options.pop("out"), options.pop("all")
    return finish(
        result, result.summary(all_items, **options) if all_items or not outputs else "", outputs, **options
    )


COMMAND = Command(_run, ReportSettings, _arguments, "difkit report result.json --out report.docx")
