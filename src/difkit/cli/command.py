"""What a subcommand declares."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from difkit.settings.base import Settings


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


def add_out(parser: ArgumentParser, formats: str) -> None:
    """Add --out, which gives a list of paths under the key "out"."""
    parser.add_argument(
        "--out", action="append", default=[], metavar="PATH", help=f"Write {formats}. May be repeated."
    )


def add_files(parser: ArgumentParser) -> None:
    """Add the response files, which give a list of paths under the key "files"."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="The responses. Several files are one data set; - is standard input.",
    )
