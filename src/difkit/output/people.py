"""The one file that holds a row for each person."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from difkit.errors import InputError
from difkit.output.exports import TABLE_WRITERS
from difkit.output.files import PathLike, check_outputs, replacing


def check_person_file(path: str, inputs: Iterable[PathLike | None], outputs: Iterable[str] = ()) -> None:
    """Refuse a file that cannot be written, or that is also an input or another output."""
    check_outputs([path], inputs, TABLE_WRITERS)
    target, *others = (os.path.realpath(Path(name).expanduser()) for name in (path, *outputs))
    if target in others:
        raise InputError(f"--person-scores and --out both name '{path}'. Give each its own file.")


def write_person_scores(scores: pl.DataFrame, path: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(TABLE_WRITERS[Path(path).suffix.lower()](scores))
