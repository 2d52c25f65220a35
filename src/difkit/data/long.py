"""Read long data, which have a row for each response, and keep an item bank's data sparse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from difkit.arrays import Array, Bools, Ints
from difkit.data import assembly
from difkit.data.formats.table import CellTable, RowBatch, no_rows
from difkit.data.limits import check_items
from difkit.data.names import find
from difkit.data.responses import BankScore, Chunk, Responses
from difkit.data.roles.examinees import SOME_BLANK, Examinees, is_blank, without
from difkit.data.roles.item_map import Entry
from difkit.data.roles.labels import Labels
from difkit.data.roles.plan import Plan
from difkit.data.roles.spare import one_occasion
from difkit.data.scoring import blanks
from difkit.data.scoring.cells import Scorer, StrayValueError
from difkit.data.scoring.keys import read_key
from difkit.data.scoring.rules import find_rules
from difkit.data.scoring.sample import CELLS, Sample
from difkit.data.spool import Part, Spool
from difkit.data.values import Column, as_texts, factorize
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

_DENSE_CELLS = 8_000_000
_SORTED_RESPONSES = 2_000_000
_WITNESSES = 10
# A sparse matrix drops zeros, so a code is stored this much higher: no row is 0, and a blank is 1.
_SHIFT = 2


@dataclass
class _Rows:
    """A batch's responses."""

    place: RowBatch
    person: Ints
    item: Ints
    distinct: list[Any]
    cells: Ints
    marked: Part = field(default_factory=dict)


class _People:
    """Numbers the examinees as they first appear, and keeps one value of each describing column for each."""

    def __init__(self, examinees: Examinees, name: str) -> None:
        self.examinees, self.name = examinees, name
        self.kind = pl.Categorical(pl.Categories.random())
        # polars forgets the categories once no Series uses them.
        self.alive = pl.Series(dtype=self.kind)
        self.numbers: Ints = np.zeros(0, np.int32)
        self.count = 0
        self.ids: list[pl.Series] = []
        self.part: Part = {}
        self.first_subset: Array = np.zeros(0)

    def read(self, batch: RowBatch, column: Column) -> Ints:
        if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
            column = pl.Series(column)
        if isinstance(column, pl.Series) and column.dtype.is_numeric():
            ids = column.fill_nan(None).cast(pl.String)
        else:
            ids = as_texts(column).str.strip_chars()
        if (blank := ids.fill_null("").is_in(["", "NA", "."])).any():
            raise _unnamed(self.name, batch.place(blank.arg_true()[0]), "examinee")
        person, settings, described = self._numbered(ids), self.examinees.settings, self.examinees.read(batch)
        if settings.keeps_rows:
            self.ids.append(ids.unique(maintain_order=True))
        elif "by" in described and described["by"].dtype.kind != "f":
            self._part_occasions(person, ids, described["by"])
        for role, values in described.items():
            self._keep(role, person, values, batch, ids)
        return person

    def _part_occasions(self, person: Ints, ids: pl.Series, subset: Array) -> None:
        """Number an examinee anew in each further subset that they stand in, such as a second wave."""
        known = np.flatnonzero(~is_blank(subset))
        self.first_subset = _grown(self.first_subset, self.count)
        unseen = known[np.isnan(self.first_subset[person[known]])][::-1]
        self.first_subset[person[unseen]] = subset[unseen]
        if len(again := known[subset[known] != self.first_subset[person[known]]]):
            person[again] = self._numbered(
                ids.gather(again) + "\n" + pl.Series(subset[again]).cast(pl.String)
            )

    def _numbered(self, ids: pl.Series) -> Ints:
        self.alive = ids.cast(self.kind)
        codes = self.alive.to_physical().to_numpy()
        self.numbers = _grown(self.numbers, int(codes.max()) + 1)
        new = pl.Series(codes[self.numbers[codes] < 0]).unique(maintain_order=True).to_numpy()
        self.numbers[new] = np.arange(self.count, self.count + len(new))
        self.count += len(new)
        return self.numbers[codes]

    def _keep(self, role: str, person: Ints, values: Array, batch: RowBatch, ids: pl.Series) -> None:
        empty = np.zeros((0, *values.shape[1:]), np.float64 if values.dtype.kind == "f" else np.int32)
        kept = self.part[role] = _grown(self.part.get(role, empty), self.count)
        before = kept[person]
        kept[person] = np.where(is_blank(before), values, before)
        # A value may stand on only one of an examinee's rows.
        late = np.nonzero(is_blank(kept[person]) & ~is_blank(values))
        kept[(person[late[0]], *late[1:])] = values[late]
        if (differs := (kept[person] != values) & ~is_blank(values)).any():
            row = int(np.nonzero(differs)[0][0])
            column = self.examinees.columns.get(role, (self.examinees.replicates or [0])[0])
            raise InputError(
                f"Examinee '{ids[row]}' has more than one value of '{self.examinees.names[column]}', one of them in "
                f"{batch.place(row)}. Mend it, or check that '{self.name}' tells all examinees apart.",
                *one_occasion(self.examinees.table, self.examinees.settings),
            )


def _unnamed(column: str, place: str, what: str) -> InputError:
    return InputError(f"'{column}' is blank in {place}. In long data, every row must name its {what}.")


def _grown(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    blank = np.nan if array.dtype.kind == "f" else -1
    return np.concatenate([array, np.full((length - len(array), *array.shape[1:]), blank, array.dtype)])


def read_long(
    table: CellTable, settings: ReadSettings, given_key: Any, entries: Sequence[Entry], keep_answers: bool
) -> Responses:
    """Return the responses that the same data would give with a row for each examinee."""
    examinees = Examinees(table, settings)
    people, names, batches = _read_rows(table, examinees, settings)
    items, plan = _choose_items(names, batches, settings, entries)
    key = None if settings.key is None else read_key(settings, given_key, names)
    labels = dict.fromkeys(items, table.value_labels.get(find(settings.long[2], table.names, "long"), {}))
    sample = cache(lambda: _sample(batches, len(items)))
    scorer = Scorer(
        items, find_rules(items, plan.entries, key, labels, sample, settings), sample, settings, keep_answers
    )
    scorer.run(partial(_mark, batches, scorer), first=True)

    def locate(_: Sequence[str], name: str, code: int) -> str:
        holding = ((r, (r.item == items.index(name)) & (r.marked["scores"] == code)) for r in batches)
        return next(rows.place.place(int(found.argmax())) for rows, found in holding if found.any())

    shape = people.count, len(items)
    stored = {name: _matrix(batches, name, shape, items, examinees) for name in batches[0].marked}
    coded = assembly.Coded(
        items, Spool(bounded=True), scorer, plan, locate, people.count, notes=list(table.notes)
    )
    scores = stored["scores"]
    counting = scores[:, ~np.isin(items, list(plan.field_test))] if plan.field_test else scores
    filled = counting.nnz / (people.count * max(counting.shape[1], 1))
    needs_rows = scorer.keep_answers or settings.screens
    passed_over = assembly.blank_rule(settings, scorer) == "match" and not needs_rows
    if not settings.matches_on_totals and (filled < 0.5 or (settings.match is not None and passed_over)):
        return _bank(stored["scores"], people.part, coded, examinees, settings)
    if settings.form is None and filled < 0.05:
        raise blanks.no_totals("Each examinee met only a few of the items", settings)
    for rows in _row_slices(shape):
        dense = {name: _dense(matrix[rows]) for name, matrix in stored.items()}
        coded.parts.add({name: array[rows] for name, array in people.part.items()} | dense)
        coded.highest = max(coded.highest, int(dense["scores"].max()))
        coded.has_blanks |= bool(dense["scores"].min() < 0)
    return assembly.assemble(coded, examinees, settings)


def items_and_sample(table: CellTable, columns: Sequence[str]) -> tuple[list[str], Sample]:
    """Return all the items in order, and a sample of their responses, whatever else the options say."""
    settings = ReadSettings(long=tuple(columns))
    _, names, batches = _read_rows(table, Examinees(table, settings), settings)
    items, _ = _choose_items(names, batches, settings, ())
    return items, _sample(batches, len(items))


def _read_rows(
    table: CellTable, examinees: Examinees, settings: ReadSettings
) -> tuple[_People, list[str], list[_Rows]]:
    columns = [find(name, table.names, "long") for name in settings.long]
    if len(columns) != 3 or len(set(columns)) != 3:
        raise InputError(
            "--long takes three columns: the examinee's, the item's and the score's, in that order."
        )
    person, item, score = columns
    people, batches = _People(examinees, table.names[person]), []
    labels = Labels(table.names[item], "long", {})
    for batch in filter(len, table.batches([], sorted({*columns, *examinees.taken}))):
        numbers = labels.read(batch.column(item))
        if numbers.min() < 0:
            raise _unnamed(table.names[item], batch.place(int(numbers.argmin())), "item")
        place_only = RowBatch([], batch.numbers, batch.source)
        persons = people.read(batch, batch.column(person))
        batches.append(_Rows(place_only, persons, numbers.astype(np.int16), *factorize(batch.column(score))))
    if not batches:
        raise no_rows(table)
    if examinees.needs_rows:
        people.part["row"] = np.arange(people.count)
        examinees.ids = pl.concat(people.ids).unique(maintain_order=True) if people.ids else None
    return people, [labels.spelling(number) for number in range(len(labels.numbers))], batches


def _choose_items(
    names: list[str], batches: list[_Rows], settings: ReadSettings, entries: Sequence[Entry]
) -> tuple[list[str], Plan]:
    """Order the items, keep the chosen ones, and renumber the batches' rows to match."""
    # An examinee who took every item shows their order, if the next few met them so too. Otherwise Q2 goes before Q10.
    first = [rows.person < _WITNESSES for rows in batches]
    person = np.concatenate([rows.person[some] for rows, some in zip(batches, first, strict=True)])
    met = np.concatenate([rows.item[some] for rows, some in zip(batches, first, strict=True)])
    order = met[person == 0].tolist()
    complete = sorted(order) == list(range(len(names)))
    if not complete or any(
        (np.diff(np.argsort(order)[met[person == one]]) < 0).any() for one in range(_WITNESSES)
    ):
        natural = [
            [(len(p) if p.isdigit() else 0, p) for p in re.split(r"(\d+)", name.casefold())] for name in names
        ]
        order = sorted(range(len(names)), key=natural.__getitem__)
    plan = Plan([names[i] for i in order], settings, entries)
    chosen = [order[i] for i in plan.candidates()]
    check_items(len(chosen))
    if not chosen:
        raise InputError("No item is left. Check --items and --exclude, which name items in long data.")
    places = np.full(len(names), -1, np.int16)
    places[chosen] = np.arange(len(chosen))
    for rows in batches:
        rows.item = places[rows.item]
        if not (kept := rows.item >= 0).all():
            rows.place = rows.place.where(kept)
            rows.person, rows.item, rows.cells = rows.person[kept], rows.item[kept], rows.cells[kept]
    return [names[i] for i in chosen], plan


def _sample(batches: list[_Rows], items: int) -> Sample:
    """Return all the responses of every so many examinees."""
    step = sum(len(rows.item) for rows in batches) // CELLS | 1
    picked = ((rows, rows.person % step == 0) for rows in batches)
    return Sample.of(((r.distinct, r.person[at] // step, r.item[at], r.cells[at]) for r, at in picked), items)


def _mark(batches: list[_Rows], scorer: Scorer) -> None:
    for rows in batches:
        try:
            rows.marked = scorer.mark(rows.distinct, rows.cells, rows.item)
        except StrayValueError as stray:
            stray.item, stray.place = int(rows.item[stray.index[0]]), rows.place.place(stray.index[0])
            raise


def _matrix(
    batches: list[_Rows], name: str, shape: tuple[int, int], items: list[str], examinees: Examinees
) -> Any:
    """Return the sparse (examinee, item) matrix of scores or answers, refusing a response that stands twice."""
    kind: Any = np.uint8 if name == "scores" else np.uint16
    total = sum(len(rows.item) for rows in batches)
    index = np.int32 if total < 2**31 else np.int64
    values, item, starts = np.empty(total, kind), np.empty(total, index), np.zeros(shape[0] + 1, index)
    # Some examinees at a time, since sorting their responses takes several times the memory that they keep.
    step = -(-shape[0] // (total // _SORTED_RESPONSES + 1))
    for first in range(0, shape[0], step):
        last = min(first + step, shape[0])
        picked = ((rows, ((rows.person >= first) & (rows.person < last)).nonzero()[0]) for rows in batches)
        parts = [(rows.marked[name][at], rows.person[at] - first, rows.item[at]) for rows, at in picked]
        codes, person, met = map(np.concatenate, zip(*parts, strict=True))
        some = sparse.csr_array(
            (codes.astype(kind) + kind(_SHIFT), (person, met)), shape=(last - first, shape[1])
        )
        if some.nnz < len(codes):
            raise _second_response(batches, items, examinees)
        starts[first : last + 1] = starts[first] + some.indptr
        values[starts[first] : starts[last]], item[starts[first] : starts[last]] = some.data, some.indices
    return sparse.csr_array((values, item, starts), shape=shape)


def _second_response(batches: list[_Rows], items: list[str], examinees: Examinees) -> InputError:
    keys = np.concatenate([rows.person.astype(np.int64) * len(items) + rows.item for rows in batches])
    row = (~pl.Series(keys).is_first_distinct()).arg_true()[0]
    name = items[keys[row] % len(items)]
    for rows in batches:
        if row < len(rows.item):
            break
        row -= len(rows.item)
    return InputError(
        f"An examinee has a second response to '{name}' in {rows.place.place(row)}. Keep one attempt for each "
        "examinee and item, as with --where, and check that the first column of --long tells all examinees apart.",
        *one_occasion(examinees.table, examinees.settings),
    )


def _row_slices(shape: tuple[int, int]) -> Iterator[slice]:
    step = _DENSE_CELLS // shape[1]
    return (slice(start, start + step) for start in range(0, shape[0], step))


def _dense(matrix: Any) -> Array:
    cells = matrix.toarray()
    np.maximum(cells, _SHIFT - 1, out=cells)
    cells -= _SHIFT
    return cells.view(f"i{cells.itemsize}")


def _bank(
    matrix: Any, people: Part, coded: assembly.Coded, examinees: Examinees, settings: ReadSettings
) -> Responses:
    """Do to the sparse matrix what `assemble` does to dense rows. An item without a row was not given."""
    counts = _code_counts(matrix)
    places = coded.keep_answered(counts.sum(axis=1))
    matrix = matrix[:, places] if len(places) < len(counts) else matrix
    scale = coded.scale(counts[places], places)
    rule, due = assembly.blank_rule(settings, coded.scorer), coded.due(places)

    left_blank = _per_row(matrix, matrix.data < _SHIFT)
    examinees.prepare([people])
    people = examinees.derived(people)
    reasons = {assembly.NOTHING_ANSWERED: np.diff(matrix.indptr) == left_blank} | examinees.reasons(people)
    if rule == "drop":
        reasons[SOME_BLANK] = _per_row(matrix, (matrix.data < _SHIFT) & due[matrix.indices]) > 0
    examinees.count(people, coded.rows, reasons)
    described = examinees.settle()
    people = examinees.relabelled(without(people | {"row": np.arange(coded.rows)}, reasons))
    matrix = matrix[people["row"]] if examinees.kept < coded.rows else matrix
    scores = scale.scores((matrix.data - _SHIFT).view(np.int8), matrix.indices)
    wrong = due[matrix.indices] if rule == "wrong" else np.False_
    blank = wrong * np.uint8(_SHIFT)
    matrix.data = np.where(scores < 0, blank, scores.view(np.uint8) + _SHIFT)
    matrix.eliminate_zeros()
    by_item = cache(matrix.tocsc)

    def chunk(rows: slice | Ints, scores: Array) -> Chunk:
        return examinees.chunk({name: array[rows] for name, array in people.items()} | {"scores": scores})

    def takers(item: int) -> Chunk:
        entries = slice(*by_item().indptr[item : item + 2])
        return chunk(by_item().indices[entries], (by_item().data[entries, None] - _SHIFT).view(np.int8))

    everyone = chunk(slice(None), np.empty((matrix.shape[0], 0), np.int8))
    return coded.responses(
        scale,
        examinees,
        chunks=lambda: (chunk(rows, _dense(matrix[rows])) for rows in _row_slices(matrix.shape)),
        has_blanks=matrix.nnz < examinees.kept * len(places),
        **described | {"matched_on": BankScore(takers, everyone)},
    )


def _per_row(matrix: Any, entries: Bools) -> Ints:
    """Count the entries that a mask picks in each row."""
    return np.bincount(
        matrix.indptr.searchsorted(np.flatnonzero(entries), "right") - 1, minlength=matrix.shape[0]
    )


def _code_counts(matrix: Any) -> Ints:
    """Return (item, code): how often each code occurs."""
    width = int(matrix.data.max(initial=_SHIFT + 1)) + 1
    counts = np.zeros(matrix.shape[1] * width, np.int64)
    for start in range(0, matrix.nnz, _SORTED_RESPONSES):
        piece = slice(start, start + _SORTED_RESPONSES)
        counts += np.bincount(matrix.indices[piece] * width + matrix.data[piece], minlength=len(counts))
    return counts.reshape(-1, width)[:, _SHIFT:]
