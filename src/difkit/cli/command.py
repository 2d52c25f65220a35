"""What a subcommand declares, and the arguments and output that several share."""

from argparse import ArgumentParser
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import difkit
from difkit.cli.main import PartlyFailed
from difkit.output.files import RESULT_FORMATS, RESULT_FORMATS_HELP, check_outputs
from difkit.settings.base import Settings
from difkit.settings.reading import ReadSettings
from difkit.settings.reporting import ReportSettings


@dataclass(frozen=True)
class Command:
    """A subcommand. Its module imports nothing heavy until `run` is called, so that --help is quick."""

    # Takes the options that were given, by their keyword names, and returns the text to print.
    run: Callable[[dict[str, Any]], str]
    # Each field becomes an option.
    settings: type[Settings] | None = None
    # Adds the arguments that are not settings, such as the file and --out.
    arguments: Callable[[ArgumentParser], None] | None = None
    example: str = ""


def add_files(parser: ArgumentParser) -> None:
    """Add the response files, under the key "files"."""
    about = "The responses. Several files are one data set; - is standard input."
    parser.add_argument("files", nargs="+", metavar="FILE", help=about)


def add_out(parser: ArgumentParser, formats: str = RESULT_FORMATS_HELP) -> None:
    """Add --out, which gives a list of paths under the key "out"."""
    parser.add_argument(
        "--out", action="append", default=[], metavar="PATH", help=f"Write {formats}. May be repeated."
    )


def add_outputs(parser: ArgumentParser, formats: Collection[str] = RESULT_FORMATS) -> None:
    """Add --out and --all, for a result that has items."""
    add_out(parser, RESULT_FORMATS_HELP + (", or the recipe (.toml)" if ".toml" in formats else ""))
    parser.add_argument("--all", action="store_true", help="List every item, not only the flagged ones.")


def finish(result: Any, text: str, outputs: list[str], **report: Any) -> str:
    """Save the result to `outputs`. Return `text`, and under it the files that were written."""
    result.save(*outputs, **report)
    return "\n\n".join(filter(None, [text, "\n".join(f"Wrote {path}" for path in outputs)]))


def checked_for_failures(result: Any, text: str) -> str:
    """Return the text to print, unless the exit status must say that a test or subset failed."""
    if failed := [failure.name.title for failure in getattr(result, "failures", ()) if failure.fault]:
        from difkit.report.model.document import in_words, printable

        raise PartlyFailed(f"{text}\n\nNot analysed: {printable(in_words(failed))}.")
    return text


def report_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options for reports out of `options`."""
    return {name: options.pop(name) for name in ReportSettings.model_fields if name in options}


def on_responses(
    function: str, settings: type[ReadSettings], example: str, formats: Collection[str] = RESULT_FORMATS
) -> Command:
    """Return the command that passes response files to `difkit.FUNCTION`, and saves and prints the result."""

    def arguments(parser: ArgumentParser) -> None:
        add_files(parser)
        add_outputs(parser, formats)

    def run(options: dict[str, Any]) -> str:
        from difkit.data import input_paths

        files, outputs, all_items = (options.pop(name) for name in ("files", "out", "all"))
        report = report_options(options)
        inputs = [*input_paths(files, settings.parse(options)), *ReportSettings.parse(report).files()]
        check_outputs(outputs, inputs, formats)
        if scores := options.get("person_scores"):
            from difkit.output.people import check_person_file

            check_person_file(scores, inputs, outputs)
        result = getattr(difkit, function)(files, **options)
        text = finish(result, result.summary(all_items, **report), outputs, **report)
        return checked_for_failures(result, f"{text}\nWrote {scores}" if scores else text)

    return Command(run, type("Options", (ReportSettings, settings), {}), arguments, example)
