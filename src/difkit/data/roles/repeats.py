"""Find examinees who stand in the data twice, identifier and all."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl

from difkit.arrays import Array
from difkit.cautions import Caution
from difkit.data.formats.table import CellTable, RowBatch, as_series

_HEAD_ROWS = 1_000
_COLUMNS_SEARCHED = 30
# Past this many rows, only the identifiers whose hashes are smallest are followed, with all their rows.
_MOST_ROWS = 8_000
_MOST_ITEMS = 200
# Two columns may both be unique, while only one of them was pasted along.
_MOST_WATCHED = 2


def likely_identifiers(table: CellTable, spare: Sequence[int]) -> list[int]:
    """Return the columns with the most distinct values, among those that hold no fractions."""
    shares = {}
    for index in islice((i for i in spare if table.names[i]), _COLUMNS_SEARCHED):
        values = as_series(table.head.column(index)[:_HEAD_ROWS]).drop_nulls()
        if len(values) < 20 or not (values.dtype.is_numeric() or values.dtype == pl.String):
            continue
        if (share := values.n_unique() / len(values)) > 0.25 and not _has_fractions(values):
            shares[index] = share
    return sorted(shares, key=lambda index: -shares[index])[:_MOST_WATCHED]


def _has_fractions(values: pl.Series) -> bool:
    if values.dtype == pl.String:
        return values.str.contains(r"^\s*-?\d*[.,]\d*[1-9]").any()
    return values.dtype.is_float() and (values.fill_nan(0) % 1 != 0).any()


class Repeats:
    """Follows one column that may identify examinees, with each one's group and answers."""

    def __init__(self, index: int, name: str) -> None:
        self.index, self.name = index, name
        self.ceiling = np.uint64(2**64 - 1)
        self.ids: Array = np.zeros(0, np.uint64)
        self.rows: Array | None = None
        self.grouped = False

    def add(self, batch: RowBatch, scores: Array, group: Array | None) -> None:
        """Take in a batch, with its examinees' scores and groups."""
        ids = as_series(batch.column(self.index))
        hashes = ids.hash().to_numpy()
        while len(at := np.flatnonzero(hashes <= self.ceiling)) + len(self.ids) > _MOST_ROWS and self.ceiling:
            self.ceiling >>= np.uint64(2)
            if self.rows is not None:
                self.rows, self.ids = (kept[self.ids <= self.ceiling] for kept in (self.rows, self.ids))
        at = at[ids.gather(at).is_not_null().to_numpy()] if ids.has_nulls() else at
        rows = scores[at, :: scores.shape[1] // _MOST_ITEMS + 1]
        if group is not None:
            self.grouped = True
            rows = np.column_stack([rows, np.nan_to_num(group[at]).astype(np.int64).astype(np.int8)])
        self.ids = np.append(self.ids, hashes[at])
        self.rows = rows if self.rows is None else np.vstack([self.rows, rows])

    def caution(self, unique: bool | None) -> Caution | None:
        """Say so if rows that share an identifier nearly always share their answers too, or if none should.

        `unique` is None where that is not known, since nobody named the column.
        """
        ordered = np.sort(self.ids)
        again = int(np.count_nonzero(ordered[1:] == ordered[:-1]))
        if not again or self.rows is None:
            return None
        copies = len(self.ids) - len(set(zip(self.ids.tolist(), map(bytes, self.rows), strict=True)))
        if copies <= 0.9 * again:
            text = (
                f"Some rows share their '{self.name}', and were taken for different people. If they are the same "
                "people twice, keep one occasion with --where, or name that column with --cluster too."
            )
            return Caution(text) if unique or (unique is None and self._keeps_group(again)) else None
        share = copies / len(self.ids)
        amount = f"{share:.0%} of the rows" if share >= 0.01 else "A few rows"
        return Caution(
            f"{amount} repeat an earlier row, with its '{self.name}' and all its answers. Examinees who are counted "
            "twice make chance differences look real. Delete the repeated rows, or any file that overlaps another.",
            stops=copies >= 3 and share >= 0.01,
        )

    def _keeps_group(self, again: int) -> bool:
        """Say whether rows with one value are of one group far beyond chance, as a person's are and a score's not."""
        if not self.grouped or self.rows is None:
            return False
        order = self.ids.argsort()
        groups, repeated = self.rows[order, -1], np.diff(self.ids[order]) == 0
        by_chance = again * (1 - ((np.unique(groups, return_counts=True)[1] / len(groups)) ** 2).sum())
        return bool(by_chance >= 15 and np.count_nonzero(np.diff(groups)[repeated]) < 0.05 * by_chance)
