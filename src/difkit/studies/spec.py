"""Read a study's spec: a built-in study, a TOML file or a mapping."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from difkit.errors import InputError
from difkit.settings.base import allowed
from difkit.settings.study import StudySpec

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("specs").glob("*.toml"))}
MOST_BYTES = 1_000_000
_EXAMPLE = "The study command can print a built-in study, as a spec to start from."

SpecSource = str | os.PathLike[str] | Mapping[str, object]


def spec_path(name: str | os.PathLike[str]) -> Path:
    """Return the file of a built-in study, or the named file."""
    text = os.fspath(name)
    path = BUILT_IN.get(text.lower()) or Path(os.path.expanduser(text))  # noqa: PTH111 (never raises)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise InputError(
            f"'{text}' is neither a spec file nor a built-in study. {allowed(text, [*BUILT_IN])}"
        )
    return path


def spec_text(path: Path) -> str:
    """Return the text of a spec file."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(
                f"'{path}' is over {MOST_BYTES:,} bytes, so it is no spec. Name a short TOML file."
            )
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"'{path}' is not UTF-8 text, as TOML must be. Save it again as UTF-8.") from None


def read_spec(source: SpecSource) -> tuple[StudySpec, Path | None]:
    """Return the spec, and its file if it has one."""
    if isinstance(source, Mapping):
        return StudySpec.parse(source, "the spec"), None
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A study is a name, a path or a mapping, not {type(source).__name__}.")
    path = spec_path(source)
    try:
        table = tomllib.loads(spec_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"'{path}' is not valid TOML: {error}. {_EXAMPLE}") from None
    if not table:
        raise InputError(f"'{path}' is empty. {_EXAMPLE}")
    return StudySpec.parse(table, "the spec"), path
