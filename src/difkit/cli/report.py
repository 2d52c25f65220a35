"""`difkit report`: reports and plots from a saved result."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_out
from difkit.report.files import RESULT_FORMATS_HELP
from difkit.settings.reporting import ReportSettings


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT.json", help="A saved analysis, screening or study.")
    add_out(parser, RESULT_FORMATS_HELP)
    parser.add_argument("--all", action="store_true", help="List every item in the terminal.")


def _run(options: dict[str, Any]) -> str:
    from difkit.api.loading import load

    result, outputs, all_items = load(options.pop("result")), options.pop("out"), options.pop("all")
    result.save(*outputs, **options)
    return (
        "\n".join(f"Wrote {path}" for path in outputs)
        if outputs and not all_items
        else result.summary(all_items)
    )


COMMAND = Command(_run, ReportSettings, _arguments, "difkit report result.json --out report.docx")
