"""`difkit run`: the tests of a recipe, with one report."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_outputs, checked_for_failures, finish, report_options
from difkit.output.files import ANALYSIS_FORMATS, check_outputs
from difkit.settings.reporting import ReportSettings
from difkit.settings.study import WorkerSettings


def _arguments(parser: ArgumentParser) -> None:
    about = "A recipe, such as 'difkit analyze ... --out recipe.toml' writes."
    parser.add_argument("recipe", metavar="RECIPE.toml", help=about)
    add_outputs(parser, ANALYSIS_FORMATS)


def _run(options: dict[str, Any]) -> str:
    from difkit.api.programme import make_programme, run_programme

    programme = make_programme(options.pop("recipe"))
    outputs, all_items, report = options.pop("out"), options.pop("all"), report_options(options)
    check_outputs(outputs, [*programme.inputs, *ReportSettings.parse(report).files()], ANALYSIS_FORMATS)
    result = run_programme(programme, WorkerSettings.parse(options))
    return checked_for_failures(
        result, finish(result, result.summary(all_items, **report), outputs, **report)
    )


COMMAND = Command(
    _run,
    type("Options", (ReportSettings, WorkerSettings), {}),
    _arguments,
    "difkit run spring.toml --out spring.xlsx --out spring.html",
)
