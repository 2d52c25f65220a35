"""Keep the rows that meet the conditions of --where."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from difkit.arrays import Bools
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import find
from difkit.data.people.named import Condition, conditions
from difkit.data.roles.labels import Labels, label_key
from difkit.data.roles.measures import as_numbers
from difkit.data.roles.variables import declared_labels
from difkit.data.scoring.cells import missing_numbers
from difkit.data.values import BLANK_SPELLINGS, as_number, as_text, as_texts, factorize, spell_blanks
from difkit.errors import InputError, listing, suggestion
from difkit.settings.reading import ReadSettings

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DATE = r"^\d{4}-\d\d-\d\d"
# With fewer rows than this left in the head, the columns are judged on all of it.
_ENOUGH_TO_JUDGE = 50


class _Among:
    """`=` and `!=`. A value may be given as its code or its label, and a blank equals only a blank."""

    def __init__(self, condition: Condition, index: int, declared: Mapping[str, str]) -> None:
        self.condition, self.index = condition, index
        self.labels = Labels(condition.column, "where", declared)
        self.listed = {label_key(value): value.strip() for value in condition.value.split(",")}
        # A label may hold a comma itself, but 1,5 is two numbers.
        self.whole = label_key(condition.value) if as_number(condition.value) is None else None
        self.met: dict[str, set[str]] = {}

    def __call__(self, batch: RowBatch) -> Bools:
        distinct, codes = factorize(batch.column(self.index))
        wanted = {*self.listed, self.whole}
        hits = np.array([not wanted.isdisjoint(self._keys(as_text(value))) for value in distinct], bool)
        return (hits if self.condition.operator == "=" else ~hits).take(codes)

    def _keys(self, text: str) -> set[str]:
        if text not in self.met:
            keys = {label_key(text), label_key(self.labels.named(text))}
            self.met[text] = keys | {""} if keys & BLANK_SPELLINGS else keys
        return self.met[text]

    def notes(self, any_kept: bool) -> list[str]:
        """Name the values that no row had, and refuse one that is likely to be mistyped."""
        seen = set().union(*self.met.values())
        absent = [] if self.whole in seen else [text for key, text in self.listed.items() if key not in seen]
        held = sorted({self.labels.named(text) for text in self.met} - {""})
        for text in absent:
            is_word = as_number(text) is None
            misspelt = is_word and get_close_matches(label_key(text), seen - set(self.listed), cutoff=0.85)
            if misspelt or (not any_kept and self.condition.operator == "="):
                hint = suggestion(text, held) if is_word else f"Choose from: {listing(held, 20)}."
                raise InputError(
                    f"--where names '{text}', which '{self.condition.column}' never holds. {hint}"
                )
        return [f"No row has '{text}' in '{self.condition.column}'." for text in absent if text]


class _Beyond:
    """`<`, `<=`, `>` and `>=`, for numbers and dates. A blank meets none of them."""

    def __init__(self, condition: Condition, index: int, settings: ReadSettings) -> None:
        self.condition, self.index, self.settings = condition, index, settings
        self.bound = as_number(condition.value)
        if self.bound is None and not re.match(_DATE, condition.value):
            raise InputError(
                f"--where cannot be '{condition}'. {condition.operator} takes a number, or a date such as 2026-09-01."
            )
        # A 9 or a 99 that is a blank among the items may well be an age here.
        self.blanks = [code for code in missing_numbers(settings) if not 0 <= code <= 100]

    def __call__(self, batch: RowBatch) -> Bools:
        compare, name = _ORDERINGS[self.condition.operator], self.condition.column
        if self.bound is not None:
            numbers = as_numbers(batch, self.index, name, self.settings)
            bound = _as_stored(self.bound, batch.column(self.index).dtype)
            return compare(numbers, bound) & ~np.isin(numbers, self.blanks)
        texts = as_texts(batch.column(self.index)).fill_null("").str.strip_chars()
        dated = texts.str.contains(_DATE)
        if (odd := ~dated & ~spell_blanks(texts)).any():
            row = odd.arg_true()[0]
            raise InputError(
                f"'{name}' holds '{texts[row][:40]}' in {batch.place(row, self.index)}. To be compared, "
                "dates must be written year first, as in 2026-09-01."
            )
        return (
            compare(texts.str.slice(0, len(self.condition.value)), self.condition.value) & dated
        ).to_numpy()

    def notes(self, any_kept: bool) -> list[str]:
        return []


def _as_stored(bound: float, kind: object) -> float:
    """Round a bound as the column's values were, so that a stored 0.1 is not above 0.1."""
    return float(np.float32(bound)) if str(kind).lower() == "float32" else bound


def rows_where(table: CellTable, settings: ReadSettings) -> CellTable:
    """Return the table of the rows that meet every condition."""
    asked, declared = conditions(settings), declared_labels(table, settings)
    tests: list[_Among | _Beyond] = []
    for condition in asked:
        index = find(condition.column, table.names, "where")
        if settings.long:
            _check_on_every_row(table, index, settings)
        if condition.operator in _ORDERINGS:
            tests.append(_Beyond(condition, index, settings))
        else:
            tests.append(_Among(condition, index, declared.get(index, {})))
    columns, worded = {test.index for test in tests}, " and ".join(f"'{condition}'" for condition in asked)

    def kept(batch: RowBatch) -> RowBatch:
        keep = np.logical_and.reduce([test(batch) for test in tests])
        if keep.all():
            return batch
        for show in table.on_left_out:
            show(batch.where(~keep))
        return batch.where(keep)

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        before = after = 0
        for batch in filter(len, table.batches(scores, sorted({*others, *columns}))):
            yield (chosen := kept(batch))
            before, after = before + len(batch), after + len(chosen)
        table.later_notes.append(f"Kept the {after:,} of {before:,} rows where {worded}.")
        table.later_notes.extend(note for test in tests for note in test.notes(after > 0))
        if not after:
            raise InputError(f"No row has {worded}. Change --where, or leave it out.")

    head = kept(table.head) if len(table.head) else table.head
    head = head if len(head) >= _ENOUGH_TO_JUDGE else table.head
    return replace(table, head=head, batches=batches, aside=table.aside | columns)


def _check_on_every_row(table: CellTable, index: int, settings: ReadSettings) -> None:
    """Refuse a column of long data that is filled once for each examinee: their other responses would be lost."""
    person = as_texts(table.head.column(find(settings.long[0], table.names, "long")))
    rows = pl.DataFrame({"person": person, "filled": ~spell_blanks(as_texts(table.head.column(index)))})
    once = rows.group_by("person").agg((pl.col("filled").sum() == 1) & (pl.len() > 2))["filled"]
    if once.sum() > 0.8 * len(once):
        raise InputError(
            f"--where keeps or drops each row by itself, but '{table.names[index]}' stands on only one of an "
            "examinee's rows. Fill it in on all of them."
        )
