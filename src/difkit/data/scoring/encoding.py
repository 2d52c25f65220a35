"""Copy a batch's item columns into one int8 matrix, a cache-sized tile at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import as_strided

from difkit.arrays import Array, Ints
from difkit.data.formats.table import RowBatch
from difkit.data.responses import BLANK
from difkit.data.scoring.cells import Scorer, StrayValueError
from difkit.data.scoring.rules import HIGHEST_CODE
from difkit.data.values import Column, as_matrix, as_texts, factorize, holds_numbers
from difkit.threads import in_threads, thread_count

_TILE_CELLS = 250_000
# Short columns are stacked. Each piece of text costs several calls to polars, so its stacks are larger.
_STACKED_NUMBERS, _STACKED_TEXTS = 100_000, 1_000_000
_JOB_ROWS = 125_000
# Up to this many rows, a call to polars costs more than the work that it does.
_SHORT_ROWS = 5_000


def encode(batch: RowBatch, items: Sequence[int], scorer: Scorer) -> tuple[dict[str, Array], int, bool]:
    """Return ("scores" and perhaps "answers", each (examinee, item); the highest code; whether any is blank)."""
    columns, picked = _item_columns(batch, items)
    if (
        scorer.as_is
        and type(columns) is np.ndarray
        and picked is None
        and columns.itemsize == 1
        and columns.T.flags.c_contiguous
    ):
        # Seen as unsigned, a negative number is a large one, so one pass checks everything.
        highest = int(columns.T.view(np.uint8).max(initial=0))
        if highest <= HIGHEST_CODE:
            return {"scores": columns.T.view(np.int8)}, highest, False
    shape = len(batch), len(items)
    arrays: dict[str, Array] = {"scores": np.empty(shape, np.int8)}
    if scorer.keep_answers:
        arrays["answers"] = np.empty(shape, np.int16)
    # Long jobs spread the cost of each call to polars, and under a million cells a thread is not worth starting.
    step = min(
        max(-(-len(batch) // thread_count()), 1_000_000 // len(items)), _JOB_ROWS, 50_000_000 // len(items)
    )

    def fill(start: int) -> tuple[int, bool]:
        rows = slice(start, min(start + step, len(batch)))
        filled = {name: array[rows] for name, array in arrays.items()}
        try:
            if isinstance(columns, np.ndarray):
                _fill_from_matrix(filled, columns[:, rows], picked, scorer)
            else:
                _fill_from_columns(filled, columns, rows, scorer)
        except StrayValueError as stray:
            stray.item, stray.place = stray.index[0], batch.place(start + stray.index[1])
            raise
        highest = int(filled["scores"].view(np.uint8).max())
        return (highest, False) if highest <= HIGHEST_CODE else (int(filled["scores"].max()), True)

    found = list(in_threads(fill, range(0, len(batch), step)))
    return arrays, max((highest for highest, _ in found), default=0), any(blank for _, blank in found)


def _item_columns(batch: RowBatch, items: Sequence[int]) -> tuple[Sequence[Column] | Array, Ints | None]:
    """Return the columns, and which of them are items unless all are.

    They are an (item, row) view if they lie evenly spaced in one array, as pandas keeps them.
    """
    if isinstance(batch.columns, np.ndarray):
        return batch.columns, None if len(items) == len(batch.columns) else np.array(items)
    columns = [batch.columns[i] for i in items]
    first = columns[0]
    if len(batch) * len(items) <= _STACKED_NUMBERS or not all(
        isinstance(c, np.ndarray) and c.base is not None and c.dtype.kind in "biuf" for c in columns
    ):
        return columns, None
    if any(c.base is not first.base or c.dtype != first.dtype or c.strides != first.strides for c in columns):
        return columns, None
    spacings = set(np.diff([column.ctypes.data for column in columns]).tolist())
    if len(spacings) != 1:
        return columns, None
    return as_strided(first, (len(columns), len(first)), (*spacings, *first.strides), writeable=False), None


def _fill_from_matrix(out: dict[str, Array], matrix: Array, items: Ints | None, scorer: Scorer) -> None:
    step = _TILE_CELLS // len(matrix) + 1
    for start in range(0, matrix.shape[1], step):
        cells = matrix[:, start : start + step]
        for name, tile in _mark(cells if items is None else cells[items], 0, start, scorer).items():
            out[name][start : start + step] = tile.T


def _fill_from_columns(out: dict[str, Array], columns: Sequence[Column], rows: slice, scorer: Scorer) -> None:
    whole = rows == slice(0, len(columns[0]))
    tiles = list(_tiles([column if whole else column[rows] for column in columns], scorer))
    for name, array in out.items():
        _transpose([tile[name] for tile in tiles], array)


def _transpose(tiles: list[Array], out: Array) -> None:
    """NumPy moves one element at a time, so long columns of 0s and 1s are moved eight to a byte."""
    parts = [slice(start, start + _SHORT_ROWS) for start in range(0, len(out), _SHORT_ROWS)]
    if len(parts) == 1 or out.itemsize > 1 or any(tile.view(np.uint8).max() > 1 for tile in tiles):
        for rows in parts:
            # Joining them a part at a time also brings them into the cache.
            out[rows] = np.concatenate([tile[:, rows] for tile in tiles]).T
        return
    packed = np.zeros((-(-out.shape[1] // 8), len(out)), np.uint8)
    for item, column in enumerate(chain.from_iterable(tiles)):
        packed[item // 8] += column.view(np.uint8) * np.uint8(1 << item % 8)
    for rows in parts:
        unpacked = np.unpackbits(packed[:, rows].T.ravel(), bitorder="little").reshape(-1, 8 * len(packed))
        out[rows] = unpacked[:, : out.shape[1]].view(np.int8)


def _tiles(columns: list[Any], scorer: Scorer) -> Iterator[dict[str, Array]]:
    """Yield the marks of a few neighbouring columns at a time, which all hold numbers or all hold text."""
    first, long = 0, len(columns[0]) > _SHORT_ROWS

    def kind(column: Column) -> tuple[bool, bool]:
        numeric = holds_numbers(column)
        return numeric, long and numeric and isinstance(column, pl.Series) and column.dtype.is_integer()

    for (numeric, long_integers), alike in groupby(columns, kind):
        run = list(alike)
        if long_integers and scorer.as_is and (scores := _nulls_as_blanks(run)) is not None:
            yield {"scores": scores}
        else:
            width = max((_STACKED_NUMBERS if numeric else _STACKED_TEXTS) // len(run[0]), 1)
            for start in range(0, len(run), width):
                tile = run[start : start + width]
                cells = as_matrix(tile) if numeric else pl.concat(map(as_texts, tile))
                yield _mark(cells, first + start, 0, scorer, len(tile))
        first += len(run)


def _nulls_as_blanks(columns: list[Any]) -> Array | None:
    """Return (column, row) if polars' integers are codes and nulls. NumPy could hold the nulls only as floats."""
    if not any(map(pl.Series.has_nulls, columns)):
        return None
    narrow = {}
    for place, column in enumerate(columns):
        if (column.min() or 0) < 0 or (column.max() or 0) > HIGHEST_CODE:
            return None
        narrow[str(place)] = column.cast(pl.Int8, wrap_numerical=True)
    return pl.DataFrame(narrow).select(pl.all().fill_null(BLANK)).to_numpy().T


def _mark(cells: Column, first_item: int, first_row: int, scorer: Scorer, count: int = 0) -> dict[str, Array]:
    try:
        if isinstance(cells, np.ndarray) and scorer.numeric:
            return {"scores": scorer.mark_numbers(cells)}
        count = count or len(cells)
        distinct, codes = factorize(cells.ravel() if isinstance(cells, np.ndarray) else cells)
        return scorer.mark(distinct, codes.reshape(count, -1), first_item + np.arange(count)[:, None])
    except StrayValueError as stray:
        stray.index = first_item + stray.index[0], first_row + stray.index[1]
        raise
