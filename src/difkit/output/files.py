"""Where outputs may go, and writing them whole or not at all."""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from difkit.errors import InputError, suggestion
from difkit.settings.reading import STANDARD_INPUT

PathLike = str | os.PathLike[str]

RESULT_FORMATS = (".html", ".docx", ".xlsx", ".csv", ".parquet", ".json", ".png", ".svg", ".pdf")
ANALYSIS_FORMATS = (*RESULT_FORMATS, ".toml")
MAP_FORMATS = (".csv", ".xlsx", ".parquet")
# For the help text of --out.
RESULT_FORMATS_HELP = (
    "a report (.html, .docx, .xlsx), the table (.csv, .parquet), "
    "the whole result (.json) or a plot (.png, .svg, .pdf)"
)


def pinned(source: PathLike) -> Path:
    """Return an input's path in a form that still finds it after the working folder has changed."""
    return STANDARD_INPUT if Path(source) == STANDARD_INPUT else Path(source).expanduser().absolute()


def check_outputs(
    outputs: Iterable[PathLike],
    inputs: Iterable[PathLike | None] = (),
    formats: Collection[str] = RESULT_FORMATS,
) -> None:
    """Raise InputError unless every output can be written. Commands call this before they start work."""
    sources = [Path(source).expanduser() for source in inputs if source is not None]
    for output in outputs:
        path = Path(output).expanduser()
        try:
            problem = _problem(path, sources, formats)
        except (OSError, ValueError) as error:
            problem = f"{getattr(error, 'strerror', error)}. Choose another name."
        if problem:
            raise InputError(f"Cannot write '{output}'. {problem}")


def _problem(path: Path, sources: list[Path], formats: Collection[str]) -> str | None:
    if path.is_dir():
        return f"It is a folder. Name a file in it, such as '{path / 'result'}{next(iter(formats))}'."
    if path.suffix.lower() not in formats:
        return f"Its extension picks the format, and is not one of these: {', '.join(formats)}." + (
            f" {hint}" if (hint := suggestion(path.suffix, formats)).endswith("?") else ""
        )
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        return f"There is no folder '{path.parent}'. Make it first, or choose another."
    if target.exists():
        if any(_is_read_from(source, target) for source in sources):
            return "It is an input, and would be lost. Choose another name."
        if not target.is_file() or not os.access(target, os.W_OK):
            return "It is read-only, or not an ordinary file. Choose another name."
    if not os.access(target.parent, os.W_OK):
        return f"You may not write in the folder '{path.parent}'. Choose another."
    return None


def _is_read_from(source: Path, target: Path) -> bool:
    if source != STANDARD_INPUT:
        return source.exists() and source.samefile(target)
    if _is_standard_input(target):
        return True
    # A pipe does not say where its bytes come from, but a file that starts with the same line holds responses.
    waiting = getattr(getattr(sys.stdin, "buffer", None), "peek", None)
    if waiting is None or sys.stdin.isatty() or not target.is_file():
        return False
    line, end, _ = waiting(1).partition(b"\n")
    with target.open("rb") as file:
        return bool(line.strip()) and file.read(len(line + end)) == line + end


def _is_standard_input(path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
    except (AttributeError, OSError, ValueError):
        return False


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a new file to write, which takes the place of `path` only if the block succeeds."""
    # A link is followed, as an ordinary write would follow it.
    target = Path(os.path.realpath(Path(path).expanduser()))
    draft = target.with_name(f".difkit-{os.urandom(6).hex()}{target.suffix}")
    try:
        try:
            draft.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror or error}. "
            "Check that the disk has room and that no other program has the file open."
        ) from error
