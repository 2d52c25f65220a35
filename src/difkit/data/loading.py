"""The one path from any file, frame or array to validated responses."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from difkit.data.arguments import GIVEN_JOIN, GIVEN_KEY, GIVEN_MAP, data_paths, names_a_row
from difkit.data.formats.memory import read_memory, with_columns
from difkit.data.formats.strings import split_strings
from difkit.data.formats.table import CellTable, joined
from difkit.data.people.by_file import file_is_a_column, file_labels, labelled_by_file
from difkit.data.people.selection import Selection
from difkit.data.responses import Responses
from difkit.data.roles.item_map import read_item_map
from difkit.data.scoring.keys import Key, without_key_rows
from difkit.data.wide import read_wide
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings


def load_responses(
    data: Any, settings: ReadSettings, columns: Mapping[str, Any] | None = None, *, keep_answers: bool = False
) -> Responses:
    """Read, check and score the data, or raise InputError with the cause and the remedy.

    `data` is a path, a glob, a list of paths, "-" for standard input, a pandas or polars frame, or an array
    with a row for each examinee. `columns` are the arrays that `split_columns` took out of the keywords.
    With `keep_answers`, raw answers are kept beside their marks.

    >>> scores = [[1, 0, 1], [0, None, 1], [1, 1, 0]]
    >>> responses = load_responses(scores, ReadSettings(group="sex"), {"sex": ["f", "m", "F"]})
    >>> responses.items, responses.groupings[0].sizes, responses.has_blanks
    (('Q1', 'Q2', 'Q3'), (2, 1), True)
    """
    given = dict(columns or {})
    given_key, entries = given.pop(GIVEN_KEY, None), read_item_map(settings, given.pop(GIVEN_MAP, None))
    given_join = given.pop(GIVEN_JOIN, None)
    with ExitStack() as opened:
        paths = data_paths(data)
        table, key = _read_files(paths, settings, opened) if paths else _prepared(read_memory(data), settings)
        if (settings.correct is not None) + bool(settings.levels) + bool(key or settings.key is not None) > 1:
            raise InputError(
                "--correct and --levels are for scores in other codes, and a key for raw answers. Give only one."
            )
        if names_a_row(settings) and key is None:
            raise InputError(
                f"--key is '{settings.key}', but there is no such file, and no row labelled KEY at the top of the data."
            )
        key = key if settings.key is None or names_a_row(settings) else None
        people = Selection(with_columns(table, given, data) if given else table, settings, given_join, opened)
        table = people.table
        if settings.long:
            from difkit.data.long import read_long

            responses = read_long(table, settings, given_key, entries, keep_answers)
        else:
            responses = read_wide(table, settings, key, given_key, entries, keep_answers)
        return people.recorded(responses)


def _prepared(table: CellTable, settings: ReadSettings) -> tuple[CellTable, Key | None]:
    return without_key_rows(split_strings(table, settings), settings)


def _read_files(
    paths: Sequence[Path], settings: ReadSettings, opened: ExitStack
) -> tuple[CellTable, Key | None]:
    from difkit.data.formats.files import read_file

    first, key = _prepared(read_file(paths[0], settings, opened), settings)

    def later(path: Path) -> CellTable:
        table, own = _prepared(read_file(path, settings, opened), settings)
        if own is not None and own != key:
            raise InputError(
                f"'{path}' and '{paths[0]}' have different KEY rows. Analyse them one at a time, or give one --key."
            )
        return table

    if file_is_a_column(first, paths, settings):
        return labelled_by_file([first, *map(later, paths[1:])], file_labels(paths)), key
    return joined(first, map(later, paths[1:])), key
