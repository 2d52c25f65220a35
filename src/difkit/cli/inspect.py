"""`difkit inspect`."""

from argparse import ArgumentParser
from typing import Any

import difkit
from difkit.cli.command import Command, add_files, add_out, finish
from difkit.output.files import MAP_FORMATS, check_outputs
from difkit.settings.reading import ReadSettings


def _arguments(parser: ArgumentParser) -> None:
    add_files(parser)
    add_out(parser, "the item map (.csv, .xlsx, .parquet), to edit and give to --item-map")
    parser.add_argument(
        "--all", action="store_true", help="Give each column a line, even where many are alike."
    )


def _run(options: dict[str, Any]) -> str:
    from difkit.data import input_paths

    files, outputs, all_columns = (options.pop(name) for name in ("files", "out", "all"))
    check_outputs(outputs, input_paths(files, ReadSettings.parse(options)), MAP_FORMATS)
    found = difkit.inspect(files, **options)
    return finish(found, found.summary(all_columns, in_python=False), outputs)


COMMAND = Command(_run, ReadSettings, _arguments, "difkit inspect exam.csv --group gender --out items.csv")
