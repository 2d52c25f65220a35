"""The one path from any file, frame or array to validated responses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from difkit.arrays import reuse_freed_memory
from difkit.data.arguments import GIVEN_JOIN, GIVEN_KEY, GIVEN_MAP, data_paths, names_a_row
from difkit.data.formats.margins import without_margins
from difkit.data.formats.memory import read_memory, with_columns
from difkit.data.formats.strings import split_strings
from difkit.data.formats.table import CellTable, joined
from difkit.data.opened import OpenedTable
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
    reuse_freed_memory()
    score = partial(_scored, data, settings, columns or {}, keep_answers)
    # Arrays may have been changed in place since the last call.
    return (
        data.scored(settings, keep_answers, score)
        if isinstance(data, OpenedTable) and not columns
        else score()
    )


def _scored(data: Any, settings: ReadSettings, given: Mapping[str, Any], keep_answers: bool) -> Responses:
    given_key, entries = given.get(GIVEN_KEY), read_item_map(settings, given.get(GIVEN_MAP))
    with chosen_table(data, settings, given) as (people, key):
        table = people.table
        if settings.long:
            from difkit.data.long import read_long

            responses = read_long(table, settings, given_key, entries, keep_answers)
        else:
            responses = read_wide(table, settings, key, given_key, entries, keep_answers)
        return people.recorded(responses)


@contextmanager
def chosen_table(
    data: Any, settings: ReadSettings, given: Mapping[str, Any]
) -> Iterator[tuple[Selection, Key | None]]:
    """Yield the table of the people who are chosen, and the key if a row of the data holds it."""
    beside = {
        name: values for name, values in given.items() if name not in (GIVEN_KEY, GIVEN_MAP, GIVEN_JOIN)
    }
    with ExitStack() as opened:
        paths = data_paths(data)
        table, key = (
            _read_files(data, paths, settings, opened) if paths else _prepared(read_memory(data), settings)
        )
        if (settings.correct is not None) + bool(settings.levels) + bool(key or settings.key is not None) > 1:
            raise InputError(
                "--correct and --levels are for scores in other codes, and a key for raw answers. Give only one."
            )
        if names_a_row(settings) and key is None:
            raise InputError(
                f"--key is '{settings.key}', but there is no such file, and no row labelled KEY at the top of the data."
            )
        key = key if settings.key is None or names_a_row(settings) else None
        table = with_columns(table, beside, data) if beside else table
        yield Selection(table, settings, given.get(GIVEN_JOIN), opened), key


def _prepared(table: CellTable, settings: ReadSettings) -> tuple[CellTable, Key | None]:
    return without_key_rows(split_strings(without_margins(table, settings), settings), settings)


def _read_files(
    data: Any, paths: Sequence[Path], settings: ReadSettings, opened: ExitStack
) -> tuple[CellTable, Key | None]:
    from difkit.data.formats.files import read_file

    read = data.read if isinstance(data, OpenedTable) else read_file
    first, key = _prepared(read(paths[0], settings, opened), settings)

    def later(path: Path) -> CellTable:
        table, own = _prepared(read(path, settings, opened), settings)
        if own is not None and own != key:
            raise InputError(
                f"'{path}' and '{paths[0]}' have different KEY rows. Analyse them one at a time, or give one --key."
            )
        return table

    if file_is_a_column(first, paths, settings):
        return labelled_by_file([first, *map(later, paths[1:])], file_labels(paths)), key
    return joined(first, map(later, paths[1:])), key
