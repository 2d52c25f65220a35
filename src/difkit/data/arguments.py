"""Sort out what the caller passed: which files are read, and which keywords hold data."""

import glob
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from difkit.errors import InputError, did_you_mean
from difkit.settings.reading import STANDARD_INPUT, ReadSettings

# These stand in the settings for a key, an item map and a joined table that were not given as files.
GIVEN_KEY = "(given in Python)"
GIVEN_MAP = "(a frame given in Python)"
GIVEN_JOIN = "(a table given in Python)"
# The first letters of the Latin, Greek and Cyrillic alphabets, true, yes, no, and digits.
_OPTION = r"A-JTYN\u0391-\u0395\u0410-\u0415\d"
_SPELLED_KEY = re.compile(rf"[{_OPTION}][{_OPTION}\s,;|]+", re.IGNORECASE)
KEY_LABELS = frozenset({"key", "answer key", "answer_key", "answerkey"})


class Files:
    """Data whose files are already found."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths


def split_columns(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Take the arrays out of keyword arguments. Return (options with names in their place, arrays by name).

    >>> split_columns({"group": ["m", "f", "m"], "reference": "m"})
    ({'group': ['group'], 'reference': 'm'}, {'group': ['m', 'f', 'm']})
    """
    plain, columns = dict(options), dict[str, Any]()

    def named(values: Any, default: str) -> Any:
        if not holds_data(values):
            return values
        name = own if isinstance(own := getattr(values, "name", None), str) and own.strip() else default
        while name in columns:
            name += "_"
        columns[name] = values
        return name

    for option in ("group", "covariate", "replicate_weights"):
        if (given := plain.get(option)) is not None and not isinstance(given, str):
            plain[option] = [named(values, name) for name, values in _several(given, option).items()]
    for option in ("match", "form", "weights", "cluster", "strata", "by", "id"):
        if option in plain:
            plain[option] = named(plain[option], option)
    for option, stand_in in (("key", GIVEN_KEY), ("item_map", GIVEN_MAP), ("join", GIVEN_JOIN)):
        if holds_data(plain.get(option)) or hasattr(plain.get(option), "collect"):
            columns[stand_in], plain[option] = plain[option], stand_in
    return plain, columns


def holds_data(value: object) -> bool:
    """Say whether a value is an array or the like, rather than a name."""
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _several(given: Any, option: str) -> dict[str, Any]:
    """Return the columns in a keyword that may hold more than one, each under a name to fall back on."""
    if isinstance(given, Mapping):
        return {str(name): values for name, values in given.items()}
    if hasattr(given, "columns"):
        return {str(name): given[name] for name in given.columns}
    if getattr(given, "ndim", 1) == 2:
        parts = list(given.T if not hasattr(given, "A") else given.A.T)
    elif option == "replicate_weights" and isinstance(given, list | tuple) and given and holds_data(given[0]):
        parts = list(given) if hasattr(given[0], "dtype") else list(zip(*given, strict=False))
    elif holds_data(given) and (
        isinstance(given, list | tuple) or len(given) < 20 or option == "replicate_weights"
    ):
        # Labels repeat, and the names of columns do not.
        entries = list(given)
        names = [entry for entry in entries if isinstance(entry, str)]
        listed = len(set(names)) == len(names) and all(isinstance(e, str) or holds_data(e) for e in entries)
        parts = entries if listed else [given]
    else:
        parts = [given]
    return {option if len(parts) == 1 else f"{option}{i}": part for i, part in enumerate(parts, 1)}


def data_paths(data: object) -> list[Path]:
    """Return the files that `data` names, each once, or nothing for data in memory."""
    if isinstance(data, Files):
        return list(data.paths)
    given = data if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(entry, str | os.PathLike) for entry in given):
        return []
    paths = [path for entry in given for path in _expand(str(entry))]
    return list({os.path.realpath(path): path for path in paths}.values())


def source_names(data: object) -> tuple[str, ...]:
    """Return the names of the data's files without their folders, as a record keeps them."""
    return tuple(path.name for path in data_paths(data) if path != STANDARD_INPUT)


def input_paths(data: object, settings: ReadSettings) -> list[Path]:
    """Return every file that is read, so that no output is written over one. `-` is standard input."""
    paths = data_paths(data)
    for name in filter(None, (settings.key, settings.join, settings.item_map)):
        # It may be no file, such as a key's letters. If it should be one, reading it says so.
        with suppress(InputError):
            paths += data_paths(name)
    return paths


def names_a_row(settings: ReadSettings) -> bool:
    """Say whether --key points at a KEY row rather than at a file."""
    key = settings.key or ""
    return key.lower() in KEY_LABELS and not Path(key).is_file()


def spells_a_key(settings: ReadSettings) -> bool:
    """Say whether --key is the answers themselves, such as ACBD or A,C,B|D."""
    key = settings.key or ""
    return bool(_SPELLED_KEY.fullmatch(key)) and not os.path.isfile(key)  # noqa: PTH113 (a long name is no error)


def _expand(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"'{name}' is a folder. Name the file, or several with a pattern such as *.csv.")
    if path == STANDARD_INPUT or os.path.exists(path):  # noqa: PTH110
        return [path]
    if matches := sorted(glob.glob(str(path))):  # noqa: PTH207
        return [Path(match) for match in matches]
    try:
        hint = did_you_mean(path.name, [entry.name for entry in path.parent.iterdir()])
    except (OSError, ValueError):
        hint = ""
    raise InputError(f"There is no file '{name}'. {hint or 'Check the path.'}")
