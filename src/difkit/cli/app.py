"""`difkit app`."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command
from difkit.settings.base import Settings, option


class AppSettings(Settings):
    """The app"""

    port: int | None = option(None, "N", "The port on this computer. Default: a free one.", ge=1, le=65535)
    no_browser: bool = option(False, None, "Print the link, and do not open it.")


def _arguments(parser: ArgumentParser) -> None:
    about = "Responses, a saved result, or a recipe and its files, to open at once."
    parser.add_argument("files", nargs="*", metavar="FILE", help=about)


def _run(options: dict[str, Any]) -> str:
    files = options.pop("files")
    settings = AppSettings.parse(options)

    from difkit.app.server import serve

    serve(files, settings.port or 0, open_browser=not settings.no_browser)
    return "difkit has stopped, and its copies of your files are deleted."


COMMAND = Command(_run, AppSettings, _arguments, "difkit app exam.csv")
