"""Take further columns from a second table, by the examinees' identifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from difkit.data.formats.table import CellTable, RowBatch, as_series, stacked
from difkit.data.names import find, fold
from difkit.data.values import Column, as_texts, spell_blanks
from difkit.errors import InputError, Remedy, listing
from difkit.settings.reading import ReadSettings


def id_texts(column: Column) -> pl.Series:
    """Return identifiers as text, with null for a blank."""
    series = as_series(column)
    if series.dtype.is_float():
        series = series.fill_nan(None)
        whole = series.cast(pl.Int64, strict=False)
        series = whole if whole.eq_missing(series).all() else series
    texts = series.cast(pl.String) if series.dtype.is_numeric() else as_texts(series).str.strip_chars()
    return texts.set(spell_blanks(texts), None)


def _loosely(texts: pl.Series) -> pl.Series:
    """Return what is left of an identifier that went through a spreadsheet: 007, 7 and 7.0 are alike."""
    return texts.str.to_lowercase().str.replace(r"^0*(\d+)(\.0+)?$", "$1")


class _Lookup:
    """The second table, with one row for each identifier."""

    def __init__(self, side: CellTable, key: int, wanted: Sequence[int]) -> None:
        self.source = f"'{side.head.source}'" if side.head.source else "the joined table"
        batches = list(side.batches([], sorted({key, *wanted})))
        columns = {str(i): stacked([batch.column(i) for batch in batches]) for i in wanted}
        ids = pl.concat([id_texts(batch.column(key)) for batch in batches])
        self.rows = pl.DataFrame(columns | {"id": ids}).drop_nulls("id")
        if not len(self.rows):
            raise InputError(
                f"--join names {self.source}, which has no row with an identifier. Name another file."
            )
        self.unclear = pl.Series(dtype=pl.String)
        if self.rows["id"].n_unique() < len(self.rows):
            self.rows = self.rows.unique(maintain_order=True)
            self.unclear = self.rows["id"].filter(self.rows["id"].is_duplicated()).unique()
        self.exact = _Index(self.rows["id"])

    @cached_property
    def loose(self) -> "_Index":
        ids = _loosely(self.rows["id"])
        return _Index(ids.set(ids.is_duplicated(), None))

    def columns(self, ids: pl.Series) -> tuple[list[pl.Series], pl.Series]:
        """Return the columns for these identifiers, and which of them have no row."""
        places = self.exact.places(ids)
        if len(lost := places.is_null().arg_true()):
            places = places.scatter(lost, self.loose.places(_loosely(ids.gather(lost))))
        if len(self.unclear) and len(
            twice := ids.filter(_loosely(ids).is_in(_loosely(self.unclear).implode()))
        ):
            raise InputError(
                f"'{twice[0][:40]}' has several rows in {self.source}, and they differ. Keep one row for each "
                "examinee there, or name a column with --id that tells all examinees apart."
            )
        return [column.gather(places) for column in self.rows.drop("id")], places.is_null()


class _Index:
    """Finds identifiers by their hashes, which are sorted once however many batches ask."""

    def __init__(self, ids: pl.Series) -> None:
        # The null at the end stands for every identifier that is not there.
        self.ids, hashes = ids.clone().extend_constant(None, 1), ids.hash()
        self.order = hashes.arg_sort().extend_constant(len(ids), 1)
        self.hashes = hashes.sort()

    def places(self, ids: pl.Series) -> pl.Series:
        """Return where each identifier is, or null."""
        places = self.order.gather(self.hashes.search_sorted(ids.hash()))
        return places.set((self.ids.gather(places) != ids).fill_null(True), None)


def _keys(table: CellTable, side: CellTable, settings: ReadSettings) -> tuple[int, int]:
    """Return the identifier's column in each table."""
    theirs = {fold(name): i for i, name in enumerate(side.names) if name}
    shared = [name for name in table.names if fold(name) in theirs]
    if (name := settings.id or next(iter(settings.long), None)) is None:
        unique = (
            n for n in shared if id_texts(side.head.column(theirs[fold(n)])).drop_nulls().is_unique().all()
        )
        raise InputError(
            "--join needs --id, the column that identifies each examinee in both tables.",
            *(Remedy(f"If {n} does, join by it", {"id": n}) for n in unique),
        )
    key = find(name, table.names, "id")
    if fold(name) not in theirs:
        raise InputError(
            f"--id names '{name}', which the table in --join lacks; it has {listing(filter(None, side.names))}. "
            "Give the identifier the same name in both."
        )
    return key, theirs[fold(name)]


def joined_with(table: CellTable, side: CellTable, settings: ReadSettings) -> CellTable:
    """Return the table with the columns that only `side` has."""
    key, their_key = _keys(table, side, settings)
    width, ours = len(table.names), set(map(fold, table.names))
    wanted = [i for i, name in enumerate(side.names) if name and fold(name) not in ours]
    lookup = _Lookup(side, their_key, wanted)
    if both := [name for i, name in enumerate(side.names) if name and i != their_key and fold(name) in ours]:
        table.later_notes.append(
            f"In the data and in {lookup.source}, and taken from the data: {listing(both)}."
        )

    def extended(batch: RowBatch) -> tuple[RowBatch, pl.Series]:
        ids = id_texts(batch.column(key))
        columns, unmatched = lookup.columns(ids)
        joined = dict.fromkeys(range(width, width + len(columns)), lookup.source)
        return replace(batch.extended(width, columns), joined=joined), ids.filter(unmatched)

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        rows, strays = 0, [pl.Series(dtype=pl.String)]
        for batch in table.batches(*([i for i in asked if i < width] for asked in (scores, {key, *others}))):
            batch, unmatched = extended(batch)
            rows += len(batch)
            strays.append(unmatched)
            yield batch
        lost = pl.concat(strays)
        if len(lost) == rows > 0:
            raise InputError(
                f"No '{table.names[key]}' in the data ({listing(lost.drop_nulls()[:3])}) is in {lookup.source} "
                f"({listing(lookup.rows['id'][:3])}). Write them alike, or check --join and --id."
            )
        if count := lost.n_unique() if settings.long else len(lost):
            who = "1 examinee has" if count == 1 else f"{count:,} examinees have"
            table.later_notes.append(f"{who} no match in {lookup.source}, so its columns are blank for them.")

    moved = {i: width + k for k, i in enumerate(wanted)}
    return replace(
        table,
        names=[*table.names, *(side.names[i] for i in wanted)],
        head=extended(table.head)[0],
        batches=batches,
        value_labels={
            **table.value_labels,
            **{moved[i]: v for i, v in side.value_labels.items() if i in moved},
        },
        wording={**table.wording, **{moved[i]: text for i, text in side.wording.items() if i in moved}},
        aside=table.aside | set(moved.values()),
    )
