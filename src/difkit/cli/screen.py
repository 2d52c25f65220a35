"""`difkit screen`: item statistics, reliability, impact and dimensionality."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_files, add_out
from difkit.report.files import RESULT_FORMATS_HELP, check_outputs
from difkit.settings.reporting import ReportSettings
from difkit.settings.screening import ScreenCommandSettings


class _Options(ReportSettings, ScreenCommandSettings):
    """The settings of `screen` and of its reports."""


def _arguments(parser: ArgumentParser) -> None:
    add_files(parser)
    add_out(parser, RESULT_FORMATS_HELP)
    parser.add_argument("--all", action="store_true", help="List every item in the terminal.")


def _run(options: dict[str, Any]) -> str:
    from difkit.api.screening import screen
    from difkit.data import input_paths

    files, outputs, all_items = options.pop("files"), options.pop("out"), options.pop("all")
    settings = _Options.parse(options)
    check_outputs(outputs, [*input_paths(files, settings), settings.item_texts])
    reporting = {name: options.pop(name) for name in ReportSettings.model_fields if name in options}
    result = screen(files, **options)
    result.save(*outputs, **reporting)
    return "\n".join(
        [result.summary(all_items), *[""] * bool(outputs), *(f"Wrote {path}" for path in outputs)]
    )


COMMAND = Command(_run, _Options, _arguments, "difkit screen exam.csv --group gender --out screening.html")
