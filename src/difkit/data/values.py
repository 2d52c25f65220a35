"""What a cell says, however it is spelled, and the distinct values of a column."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from difkit.arrays import Array, Ints
from difkit.data.names import fold

Column: TypeAlias = pl.Series | Array

BLANK_SPELLINGS = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!"})
_TRUTH = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_SAMPLE = 512
# So few are quicker in Python or NumPy than the calls to polars would be.
_FEW_ROWS = 2048
_NUMPY_TYPES = {pl.Float16, pl.Float32, pl.Float64} | {
    getattr(pl, f"{kind}{bits}") for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}
# From this many columns on, one call to polars is quicker than one for each.
_WORTH_A_FRAME = 16


def as_text(value: object) -> str:
    """Return a cell as a text file would hold it, with nothing for a null and 1 for 1.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


@lru_cache(maxsize=1024)
def as_number(text: str) -> float | None:
    """Return the number that `text` spells, with a decimal point or comma, if it is one."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def plain(value: object) -> str:
    """Return the one spelling that is shared by all ways of writing a score or an answer.

    >>> [plain(value) for value in (" B", "1,0", 1.0, True, "2.50", None)]
    ['b', '1', '1', '1', '2.5', '']
    """
    return _plain(as_text(value))


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    text = fold(unicodedata.normalize("NFKC", text))
    # Long runs of digits are identifiers or strings of responses, which a float would round.
    number = None if text.isdigit() and len(text) > 4 else as_number(text)
    return _TRUTH.get(text, text) if number is None else as_text(number + 0.0)


def in_natural_order(text: str) -> tuple[bool, float, str]:
    """Return the key that sorts numbers by their value, and then words."""
    number = as_number(text)
    return number is None, number or 0, text


def fits_numpy(column: pl.Series) -> bool:
    """Say whether a column holds numbers of a type that NumPy has too."""
    return type(column.dtype) in _NUMPY_TYPES


def is_masked(values: object) -> bool:
    """Say whether this is a masked array, without the time that importing `numpy.ma` takes."""
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


def unmasked(values: Any) -> Any:
    """Return a masked array with NaN, or empty text, for what it hides. Anything else stays as it is."""
    if not is_masked(values):
        return values
    numeric = values.dtype.kind in "biuf"
    cells = values.data.astype(np.result_type(values.dtype, np.float32) if numeric else object)
    np.copyto(cells, np.nan if numeric else "", where=values.mask)
    return cells


def as_matrix(columns: Sequence[Column]) -> Array:
    """Return columns of numbers as one array, (column, row). A null is NaN."""
    if len(columns) >= _WORTH_A_FRAME and all(isinstance(column, pl.Series) for column in columns):
        with suppress(pl.exceptions.DuplicateError):
            return pl.DataFrame(columns).to_numpy().T
    arrays = [column.to_numpy() if isinstance(column, pl.Series) else column for column in columns]
    return np.array(arrays) if len(arrays) > 1 else arrays[0][None]


def holds_numbers(column: Column) -> bool:
    """Say whether NumPy can hold a column as numbers."""
    if isinstance(column, pl.Series):
        return fits_numpy(column) or (column.dtype == pl.Boolean and not column.has_nulls())
    return column.dtype.kind in "biuf"


def as_list(column: Column) -> list[Any]:
    """Return a column's values as Python objects."""
    return column.to_list() if isinstance(column, pl.Series) else column.tolist()


def as_texts(column: Column) -> pl.Series:
    """Return a column as polars text."""
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        return column
    distinct, codes = factorize(column)
    return texts_at([as_text(value) for value in distinct], codes)


def texts_at(texts: Sequence[str | None], codes: Ints) -> pl.Series:
    """Return the text that each code picks."""
    if len(codes) <= _FEW_ROWS:
        return pl.Series([texts[code] for code in codes.tolist()], dtype=pl.String)
    return pl.Series(texts, dtype=pl.String).gather(codes)


def spell_blanks(texts: pl.Series) -> pl.Series:
    """Return which texts are null, or a usual way of writing a blank."""
    return texts.fill_null("").str.strip_chars().str.to_lowercase().is_in(list(BLANK_SPELLINGS))


def factorize(column: Column) -> tuple[list[Any], Ints]:
    """Return (distinct values, each row's index into them). A null is a value like any other."""
    if isinstance(column, pl.Series):
        if fits_numpy(column) and not column.has_nulls():
            return factorize(column.to_numpy())
        return _factorize_series(column)
    column = np.asarray(unmasked(column))
    kind = column.dtype.kind
    if kind in "biu" and len(column):
        low, high = column.min(), column.max()
        if (span := int(high) - int(low)) < 2:
            return sorted({low.item(), high.item()}), (column != low).view(np.int8)
        if span < 127:
            steps = (column - low).astype(np.intp, copy=False)
            met = np.bincount(steps) > 0
            places = met.cumsum(dtype=np.int8) - np.int8(1)
            return [int(low) + step for step in np.flatnonzero(met).tolist()], places.take(steps)
    if kind == "O":
        return _factorize_series(series_of_objects(column))
    if len(column) <= _FEW_ROWS:
        distinct = np.unique(column)
        return distinct.tolist(), distinct.searchsorted(column)
    if kind in "US":
        return _factorize_fixed_width(np.ascontiguousarray(column))
    return _factorize_series(pl.Series(column if kind in "iuf" else column.tolist()))


def series_of_objects(column: Array) -> pl.Series:
    """Return Python objects as polars text."""
    objects = column.tolist()
    try:
        return pl.Series(objects, dtype=pl.String)
    except (TypeError, ValueError):
        return pl.Series([as_text(value) for value in objects], dtype=pl.String)


def _factorize_series(column: pl.Series) -> tuple[list[Any], Ints]:
    if column.dtype == pl.String and len(column) <= _FEW_ROWS:
        cells = column.to_list()
        met = [*sorted(set(cells) - {None}), *([None] if column.has_nulls() else [])]
        places = {text: place for place, text in enumerate(met)}
        return met, np.fromiter(map(places.get, cells), np.int8 if len(met) < 127 else np.int32, len(cells))
    if fits_numpy(column):
        numbers = column.unique().drop_nulls().sort()
        distinct, codes = numbers.to_list(), numbers.search_sorted(column).set(column.is_null(), None)
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return _factorize_series(pl.Series([as_text(value) for value in column], dtype=pl.String))
    else:
        # A sample nearly always holds every value, which saves hashing the column twice.
        column = column.cast(pl.String)
        texts = column.gather_every(len(column) // _SAMPLE + 1).drop_nulls().unique().sort()
        if len(texts) == 2:
            # Comparing is five times quicker than hashing.
            first, second = column == texts[0], column == texts[1]
            if first.sum() + second.sum() == len(column):
                return texts.to_list(), second.cast(pl.Int8).to_numpy()
        codes = column.cast(pl.Enum(texts), strict=False)
        if codes.null_count() > column.null_count():
            texts = pl.concat([texts, column.filter(codes.is_null()).drop_nulls().unique()]).sort()
            codes = column.cast(pl.Enum(texts))
        distinct, codes = texts.to_list(), codes.to_physical()
    codes = codes.cast(pl.Int8 if len(distinct) < 127 else pl.Int32)
    if not column.has_nulls():
        return distinct, codes.to_numpy()
    return [*distinct, None], codes.fill_null(len(distinct)).to_numpy()


def _factorize_fixed_width(column: Array) -> tuple[list[Any], Ints]:
    """Guess each row's value from the few letters that tell a sample's values apart, then check the guess.

    This is about 20 times quicker than sorting or hashing NumPy's strings.
    """
    distinct = np.unique(column[:: len(column) // _SAMPLE | 1])
    letter = np.uint32 if column.dtype.kind == "U" else np.uint8
    letters, known = (values.view(letter).reshape(len(values), -1) for values in (column, distinct))
    codes: Ints = np.zeros(len(column), np.int8 if len(distinct) < 127 else np.int16)
    telling = np.flatnonzero((known != known[0]).any(axis=0))
    if len(distinct) == 2:
        codes = (letters[:, telling[0]] == known[1, telling[0]]).view(np.int8)
    elif len(telling):
        lookup = np.zeros(2**16, codes.dtype)
        lookup[_digest(known, telling[:4])] = np.arange(len(distinct))
        codes = lookup.take(_digest(letters, telling[:4]))
    step = 4096
    if all(
        distinct.take(codes[i : i + step], mode="clip").tobytes() == column[i : i + step].tobytes()
        for i in range(0, len(column), step)
    ):
        return distinct.tolist(), codes
    missed = distinct[codes] != column
    others, other_codes = np.unique(column[missed], return_inverse=True)
    distinct, merged = np.unique(np.concatenate([distinct, others]), return_inverse=True)
    codes = merged[codes]
    codes[missed] = merged[len(known) + other_codes]
    return distinct.tolist(), codes


def _digest(letters: Array, places: Ints) -> Ints:
    digest = np.zeros(len(letters), np.uint16)
    for place in places:
        digest = digest * np.uint16(131) + letters[:, place].astype(np.uint16)
    return digest
