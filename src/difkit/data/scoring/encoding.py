"""Copy a batch's item columns into one int8 matrix, a cache-sized tile at a time."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import as_strided

from difkit.arrays import Array
from difkit.data.formats.table import RowBatch
from difkit.data.responses import BLANK
from difkit.data.scoring.cells import Scorer, StrayValueError
from difkit.data.scoring.rules import HIGHEST_CODE
from difkit.data.values import Column, as_matrix, as_texts, factorize, holds_numbers
from difkit.threads import in_threads, thread_count

_TILE_CELLS = 100_000
_JOB_ROWS = 125_000
_TRANSPOSED_ROWS = 1_000
# Up to this many rows, a call to polars costs more than the work that it does.
_SHORT_ROWS = 5_000


def encode(batch: RowBatch, items: Sequence[int], scorer: Scorer) -> tuple[dict[str, Array], int, bool]:
    """Return ("scores" and perhaps "answers", each (examinee, item); the highest code; whether any is blank)."""
    columns = _item_columns(batch, items)
    if (
        scorer.as_is
        and isinstance(columns, np.ndarray)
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
    fill_from = _fill_from_matrix if isinstance(columns, np.ndarray) else _fill_from_columns

    def fill(start: int) -> tuple[int, int]:
        rows = slice(start, min(start + step, len(batch)))
        filled = {name: array[rows] for name, array in arrays.items()}
        try:
            fill_from(filled, columns, rows, scorer)
        except StrayValueError as stray:
            stray.item, stray.place = stray.index[0], batch.place(start + stray.index[1])
            raise
        return int(filled["scores"].max()), int(filled["scores"].min())

    extremes = list(in_threads(fill, range(0, len(batch), step)))
    return arrays, max((high for high, _ in extremes), default=0), any(low == BLANK for _, low in extremes)


def _item_columns(batch: RowBatch, items: Sequence[int]) -> Sequence[Column] | Array:
    """Return the columns, as an (item, row) view if they lie evenly spaced in one array, as pandas keeps them."""
    if isinstance(batch.columns, np.ndarray) and len(items) == len(batch.columns):
        return batch.columns
    columns = [batch.columns[i] for i in items]
    first = columns[0]
    if not all(isinstance(c, np.ndarray) and c.base is not None and c.dtype.kind in "biuf" for c in columns):
        return columns
    if any(c.base is not first.base or c.dtype != first.dtype or c.strides != first.strides for c in columns):
        return columns
    spacings = set(np.diff([column.ctypes.data for column in columns]).tolist())
    if len(spacings) == 1:
        return as_strided(
            first, (len(columns), len(first)), (spacings.pop(), *first.strides), writeable=False
        )
    return columns


def _fill_from_matrix(
    out: dict[str, Array], columns: Sequence[Column] | Array, rows: slice, scorer: Scorer
) -> None:
    matrix = np.asarray(columns)[:, rows]
    step = _TILE_CELLS // len(matrix) + 1
    for start in range(0, matrix.shape[1], step):
        for name, tile in _mark(matrix[:, start : start + step], 0, start, scorer).items():
            out[name][start : start + step] = tile.T


def _fill_from_columns(
    out: dict[str, Array], columns: Sequence[Column] | Array, rows: slice, scorer: Scorer
) -> None:
    by_item = {name: np.empty(array.shape[::-1], array.dtype) for name, array in out.items()}
    whole = rows == slice(0, len(columns[0]))
    for first, alike in _tiles([column if whole else column[rows] for column in columns]):
        for name, tile in _mark_columns(alike, first, scorer).items():
            by_item[name][first : first + len(alike)] = tile
    for name, array in out.items():
        _transpose(by_item[name], array)


def _transpose(by_item: Array, out: Array) -> None:
    """NumPy moves one element at a time, so long columns of 0s and 1s are moved eight to a byte."""
    if len(out) <= _SHORT_ROWS or by_item.itemsize > 1 or by_item.view(np.uint8).max() > 1:
        for start in range(0, len(out), _TRANSPOSED_ROWS):
            out[start : start + _TRANSPOSED_ROWS] = by_item[:, start : start + _TRANSPOSED_ROWS].T
        return
    for start in range(0, len(out), _SHORT_ROWS):
        tile = by_item[:, start : start + _SHORT_ROWS].view(np.uint8)
        packed = tile[::8].copy()
        for bit in range(1, 8):
            packed[: len(tile[bit::8])] += tile[bit::8] * np.uint8(1 << bit)
        unpacked = np.unpackbits(packed.T.ravel(), bitorder="little").reshape(tile.shape[1], -1)
        out[start : start + _SHORT_ROWS] = unpacked[:, : len(tile)].view(np.int8)


def _tiles(columns: list[Column]) -> Iterator[tuple[int, list[Column]]]:
    """Yield (first item, neighbouring columns that all hold numbers or all hold text)."""
    first = 0
    for numeric, alike in groupby(columns, holds_numbers):
        run = list(alike)
        # Each piece of text costs several calls to polars, so its tiles are larger.
        width = max(_TILE_CELLS * (1 if numeric else 10) // len(run[0]), 1)
        yield from ((first + i, run[i : i + width]) for i in range(0, len(run), width))
        first += len(run)


def _mark_columns(columns: list[Column], first: int, scorer: Scorer) -> dict[str, Array]:
    if not holds_numbers(columns[0]):
        return _mark(pl.concat([as_texts(column) for column in columns]), first, 0, scorer, len(columns))
    long = len(columns[0]) > _SHORT_ROWS
    series = [c for c in columns if long and isinstance(c, pl.Series) and c.dtype.is_signed_integer()]
    if scorer.as_is and len(series) == len(columns) and any(map(pl.Series.has_nulls, series)):
        # NumPy could hold the nulls only as floats, which takes twice as long.
        extremes: list[Any] = [extreme or 0 for column in series for extreme in (column.min(), column.max())]
        if min(extremes) >= 0 and max(extremes) <= HIGHEST_CODE:
            return {"scores": np.array([column.fill_null(BLANK).to_numpy() for column in series], np.int8)}
    return _mark(as_matrix(columns), first, 0, scorer)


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
