"""The `difkit` command: choose a subcommand, run it, and turn bad input into a message."""

import errno
import io
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn, TextIO

from difkit.collector import collect_seldom, skip_last_collection
from difkit.errors import InputError, suggestion
from difkit.version import __version__

# Each is the module of that name in this package, which defines COMMAND.
SUMMARIES = {
    "app": "Open a page in your browser that does the whole job, on this computer.",
    "demo": "Run the whole job on a simulated exam.",
    "inspect": "Show what difkit makes of each column, and write an item map.",
    "analyze": "Find the items that work differently for groups of equal ability.",
    "run": "Run a recipe: one saved analysis or many, with one report.",
    "screen": "Check a test before DIF: items, reliability, impact, dimensionality.",
    "report": "Draw a report or a plot from a saved result.",
    "simulate": "Write a data set with known DIF.",
    "study": "Run a Monte Carlo study.",
    "power": "The sample size needed, or the DIF that a sample can find.",
}
PARTLY_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


class PartlyFailed(Exception):
    """A command wrote its outputs, but some tests are missing from them. It holds the text to print."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")

    def print_help(self, file: Any = None) -> None:
        _print(self.format_help().rstrip())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    skip_last_collection()
    # OpenBLAS's idle threads spin for 2^28 cycles by default, and take a core from the work. This makes it 2^20.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An item's name may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = 0
    try:
        try:
            text = _run(list(sys.argv[1:] if arguments is None else arguments))
        except PartlyFailed as partly:
            text, status = str(partly), PARTLY_FAILED
        _print(text)
    except InputError as error:
        return _refuse(error.cause)
    except MemoryError:
        return _refuse("There is not enough memory for this job. Try fewer items or groups at a time.")
    except KeyboardInterrupt:
        print("difkit: interrupted", file=sys.stderr)
        return INTERRUPTED
    return status


def _print(text: str) -> None:
    """Print to standard output, which may be a closed pipe or a full disk."""
    try:
        print(text, flush=True)
    except OSError as error:
        _discard(sys.stdout)
        # The reader of a pipe, such as `head`, has what it wanted. Windows reports that as EINVAL.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise InputError(
                f"Standard output cannot be written: {error.strerror}. Send it somewhere with room."
            ) from None


def _discard(stream: TextIO) -> None:
    """Python would otherwise try again on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _refuse(message: str) -> int:
    # A message quotes the file, whose control characters must not reach the terminal.
    printable = "".join(c if c.isprintable() or c in "\n\u200c" else repr(c)[1:-1] for c in message)
    try:
        print(f"difkit: {printable}", file=sys.stderr)
    except OSError:
        _discard(sys.stderr)
    return BAD_INPUT


def _overview() -> str:
    commands = "\n".join(f"  {name:<9} {summary}" for name, summary in SUMMARIES.items())
    return (
        "usage: difkit COMMAND [options]\n\n"
        "Find unfair test items: differential item functioning (DIF).\n\n"
        f"commands:\n{commands}\n\n"
        "Start with 'difkit app' or 'difkit demo'.\n'difkit COMMAND --help' lists a command's options."
    )


def _run(arguments: list[str]) -> str:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help"):
        return _overview()
    if name == "--version":
        return f"difkit {__version__}"
    if name not in SUMMARIES:
        raise InputError(f"There is no command '{name}'. {suggestion(name, SUMMARIES)}")
    if name != "app":
        collect_seldom()

    from difkit.cli.options import add_settings
    from difkit.cli.progress_bar import progress_bar
    from difkit.settings.spelling import worded

    command = import_module(f"difkit.cli.{name}").COMMAND
    parser = _Parser(
        prog=f"difkit {name}",
        description=SUMMARIES[name],
        epilog=command.example and f"example:\n  {command.example}",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if command.arguments:
        command.arguments(parser)
    if command.settings:
        add_settings(parser, command.settings)
    operands = [
        f"[{a.metavar}]" if a.nargs == "*" else a.metavar or a.dest
        for a in parser._actions
        if not a.option_strings
    ]
    parser.usage = " ".join(["%(prog)s", *map(str, operands), "[options]"])
    options, unknown = parser.parse_known_args(arguments[1:])
    if unknown and unknown[0].startswith("-"):
        typed = unknown[0].split("=")[0]
        raise InputError(f"There is no option '{typed}'. {suggestion(typed, parser._option_string_actions)}")
    if unknown:
        parser.error(
            f"'{unknown[0]}' belongs to no option. Join a list with commas, "
            "and put quotes around a name or pattern with spaces or *"
        )
    try:
        with progress_bar():
            return command.run(dict(vars(options)))
    except InputError as error:
        ways = [worded(remedy, command.settings, vars(options)) for remedy in error.remedies]
        raise InputError("\n\n".join([error.cause, *ways])) from None
