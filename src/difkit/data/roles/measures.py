"""Read a column of numbers, such as an outside score, a weight or an age, and find what in it is no such number."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from difkit.arrays import Floats, Ints
from difkit.cautions import Caution
from difkit.data.formats.table import RowBatch
from difkit.data.remedies import as_blank, without_rows
from difkit.data.scoring.cells import missing_numbers
from difkit.data.spool import Part
from difkit.data.values import BLANK_SPELLINGS, as_text, as_texts
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

Kind = Literal["weight", "half", "value"]

_GROUPED_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"
# What people write for "no value": 0, 9, -1, -9, 98, 9997, 888, 999.99 and the like.
_CODE = re.compile(r"0|9|-\d|-?(9+\d|([1-9])\2+|9+\.9+)")
# A code this small may be a score on some item, which --missing-codes would blank too.
_MOST_ITEM_SCORE = 10


def as_numbers(batch: RowBatch, index: int, name: str, settings: ReadSettings) -> Floats:
    """Return a column as floats, with NaN for a blank, refusing any other text."""
    column = batch.column(index)
    if isinstance(column, pl.Series) and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return column.cast(pl.Float64).to_numpy()
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, np.float64)
    texts = as_texts(column)
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        texts = texts.str.strip_chars()
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        blanks = BLANK_SPELLINGS | {"-"} | {code.lower() for code in settings.missing_codes}
        unread = numbers.is_null() & ~texts.str.to_lowercase().is_in(list(blanks))
        with_comma = texts.filter(texts.str.contains(",", literal=True))
        # Beside 987, the comma of 1,234 may as well separate thousands.
        if len(with_comma) < numbers.count() and with_comma.str.contains(_GROUPED_THOUSANDS).all():
            unread |= texts.str.contains(",", literal=True)
        if unread.any():
            row = unread.arg_true()[0]
            raise InputError(
                f"'{name}' holds '{as_text(texts[row])[:40]}' in {batch.place(row, index)}, which is not a "
                "plain number. Write numbers without units or separators of thousands, and leave a missing one empty."
            )
    return numbers.to_numpy()


class Measure:
    """One column of numbers, kept in the parts under `key`. Read every batch, then `inspect`."""

    def __init__(self, key: str, index: int, name: str, kind: Kind, settings: ReadSettings) -> None:
        self.key, self.index, self.name, self.kind, self.settings = key, index, name, kind, settings
        self.declared = missing_numbers(settings)
        self.blank_codes: list[float] = []

    def read(self, batch: RowBatch) -> Floats:
        """Return the numbers, refusing one that this kind of column cannot hold."""
        numbers = as_numbers(batch, self.index, self.name, self.settings)
        unfit, expected = np.isinf(numbers), "it must be a finite number"
        if self.kind == "half":
            unfit, expected = (numbers != 0) & (numbers != 1) & ~np.isnan(numbers), "a zone's half is 0 or 1"
        elif self.kind == "weight":
            if (negative := numbers < 0).any():
                numbers = np.where(negative & np.isin(numbers, self.declared), np.nan, numbers)
            unfit, expected = unfit | (numbers < 0), "a weight is a finite number, and not negative"
        if unfit.any():
            row = int(unfit.argmax())
            is_code = self.kind == "weight" and _is_code(numbers[row])
            raise InputError(
                f"'{self.name}' holds {numbers[row]:g} in {batch.place(row, self.index)}, but {expected}. "
                "Mend the cell, or empty it to leave that examinee out.",
                *(as_blank([as_text(numbers[row])], self.settings) if is_code else []),
            )
        return numbers

    def values(self, part: Part) -> Floats:
        """Return a part's numbers, with NaN for the codes that stand for a blank."""
        numbers = part[self.key]
        return np.where(np.isin(numbers, self.blank_codes), np.nan, numbers) if self.blank_codes else numbers

    def inspect(self, parts: Iterable[Part]) -> list[Caution]:
        """Settle which missing codes are blanks here, and return what looks wrong in the other values."""
        low, high = np.inf, -np.inf
        for part in parts:
            low, high = (
                np.fmin.reduce(part[self.key], initial=low),
                np.fmax.reduce(part[self.key], initial=high),
            )
        ends = (high,) if self.kind == "weight" else (low, high)
        declared_within = any(low <= code <= high for code in self.declared)
        if not (declared_within or any(map(_is_code, ends)) or (low < 100 and 500 <= high < 1000)):
            return []
        values, counts = tallied(part[self.key] for part in parts)
        self.blank_codes = _beyond_the_rest(self.declared, values)
        kept = ~np.isin(values, self.blank_codes)
        values, counts = values[kept], counts[kept]
        if codes := _stray_weights(values) if self.kind == "weight" else _stray_codes(values, counts):
            return [self._holds_codes(codes, values[~np.isin(values, codes)])]
        return self._points_for_thousands(np.unique(np.abs(values[values != 0])))

    def _holds_codes(self, codes: Sequence[float], rest: Floats) -> Caution:
        texts = list(map(as_text, codes))
        remedies = as_blank(texts, self.settings)
        if not remedies or any(0 <= code <= _MOST_ITEM_SCORE for code in codes):
            remedies = [without_rows(self.name, texts, self.settings)]
        return Caution(
            f"'{self.name}' holds {listing(texts)}, far from its other values, which lie between "
            f"{_rounded(rest[0], np.floor)} and {_rounded(rest[-1], np.ceil)}.",
            remedies=tuple(remedies),
            stops=True,
        )

    def _points_for_thousands(self, values: Floats) -> list[Caution]:
        """Find 1.080 beside 860: whole numbers up to 999, and far below them thousandths from 1."""
        fractions = values[values % 1 > 0]
        if (
            len(values) < 10
            or len(fractions) in (0, len(values))
            or values[0] < 1
            or not 500 <= values[-1] < 1000
        ):
            return []
        in_hundredths, in_thousandths = (np.allclose(fractions, fractions.round(k), 1e-7, 0) for k in (2, 3))
        # Numbers that were rounded to three digits are whole from 100 too, but never have three decimals.
        mostly_whole = not in_hundredths and np.mean(values[values >= 500] % 1 == 0) > 0.8
        if not in_thousandths or not (mostly_whole or 5 * fractions[-1] <= values[-1]):
            return []
        whole = values[values % 1 == 0][-1]
        text = (
            f"'{self.name}' holds numbers such as {fractions[0]:.3f} beside whole ones such as {whole:g}, so its "
            "points seem to separate thousands. Write the numbers without them."
        )
        return [Caution(text, stops=True)]


def tallied(columns: Iterable[Floats]) -> tuple[Floats, Ints]:
    """Return the distinct numbers, ascending and without NaN, and how often each occurs."""
    each = [np.unique(column[~np.isnan(column)], return_counts=True) for column in columns]
    if len(each) == 1:
        return each[0]
    values, places = np.unique(np.concatenate([values for values, _ in each]), return_inverse=True)
    return values, np.bincount(places, np.concatenate([counts for _, counts in each])).astype(np.int64)


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value + 0.0:.10g}"))


def _rounded(value: float, direction: np.ufunc) -> str:
    """Round outwards to two digits, since the extreme itself is one person's value."""
    unit = 10 ** (np.floor(np.log10(abs(value))) - 1) if value else 1
    return f"{direction(round(value / unit, 6)) * unit:,.10g}"


def _beyond_the_rest(codes: Sequence[float], values: Floats) -> list[float]:
    """A missing code is a blank only beyond the column's range: 999 or -1, but not 9 out of 40."""
    rest = values[~np.isin(values, codes)]
    if not len(rest):
        return []
    return [code for code in codes if not rest[0] - 1 <= code <= rest[-1] + 1 or code < 0 <= rest[0]]


def _stray_weights(values: Floats) -> list[float]:
    """Weights are skewed, so a code among them must be long, and twice the largest of the rest."""
    first = len(values)
    while first and values[first - 1] >= 97 and _is_code(values[first - 1]):
        first -= 1
    return [value for value in values[first:].tolist() if first and value > 2 * values[first - 1] > 0]


def _stray_codes(values: Floats, counts: Ints) -> list[float]:
    """Return the values at either end that look like codes, and that a gap parts from the rest."""
    first, last = 0, len(values) - 1
    while first < last and _is_code(values[first]):
        first += 1
    while first < last and _is_code(values[last]):
        last -= 1
    if last - first < 4:
        return []
    spread = values[last] - values[first]

    def apart(at: int, inner: int) -> bool:
        gap, piled = abs(values[at] - values[inner]), counts[at] >= 3
        # A lone value in a tail can lie far out by chance, but several equal ones cannot.
        far = gap > spread or (piled and gap > max(spread / (4 if counts[at] > counts[inner] else 2), 2))
        # Scores that run on below zero are no codes.
        only_negative = values[at] < 0 <= values[inner] and spread >= 10 and (at == 0 or gap > 2)
        return far or (only_negative and (piled or as_text(values[at]).startswith("-9")))

    below = next((at for at in range(first - 1, -1, -1) if apart(at, at + 1)), -1)
    above = next((at for at in range(last + 1, len(values)) if apart(at, at - 1)), len(values))
    return [*values[: below + 1].tolist(), *values[above:].tolist()]
