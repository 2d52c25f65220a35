"""`difkit analyze`."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_files, add_out
from difkit.report.files import RESULT_FORMATS_HELP, check_outputs
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.reporting import ReportSettings


class _Options(ReportSettings, AnalyzeSettings):
    pass


def _arguments(parser: ArgumentParser) -> None:
    add_files(parser)
    add_out(parser, RESULT_FORMATS_HELP)
    parser.add_argument("--all", action="store_true", help="List every item, not only the flagged ones.")


def _run(options: dict[str, Any]) -> str:
    from difkit.api.analysis import analyze
    from difkit.data import input_paths

    files, outputs, all_items = (options.pop(name) for name in ("files", "out", "all"))
    report = {name: options.pop(name) for name in ReportSettings.model_fields if name in options}
    check_outputs(outputs, [*input_paths(files, AnalyzeSettings.parse(options)), report.get("item_texts")])
    result = analyze(files, **options)
    result.save(*outputs, **report)
    return result.summary(all_items)


COMMAND = Command(_run, _Options, _arguments, "difkit analyze exam.csv --group gender --out report.html")
