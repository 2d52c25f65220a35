"""Turn the columns that sort examinees into labels: as they stand, cut into bands, or crossed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, product
from math import prod

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.limits import MOST_GROUPS
from difkit.data.names import find, fold, select
from difkit.data.people import named
from difkit.data.responses import NO_GROUP
from difkit.data.roles.group_doubts import past_the_limit
from difkit.data.roles.labels import Labels, TooManyLabelsError, label_key
from difkit.data.roles.measures import Kind, Measure
from difkit.data.spool import Part
from difkit.data.values import BLANK_SPELLINGS, as_number, as_text
from difkit.errors import InputError
from difkit.settings.base import flag
from difkit.settings.reading import ReadSettings

# A covariate of whole numbers is categorical with up to this many, since they may be codes without an order.
MOST_CODES = 10


class Variable:
    """A column of labels, whose numbers are kept in the parts under `key`."""

    def __init__(self, key: str, labels: Labels) -> None:
        self.key, self.labels = key, labels
        self.has_labels = True

    def prepare(self, parts: Iterable[Part]) -> None:
        """Do what had to wait until every row was read."""

    def numbers(self, part: Part) -> Array:
        """Return each examinee's number in `labels`, or NO_GROUP; without labels, their value."""
        return part[self.key]

    def count(self, part: Part, kept: slice | Array) -> None:
        """Count the examinees who stay in the analysis. The part holds the result of `numbers`."""
        if self.has_labels:
            self.labels.count(part[self.key][kept])

    def sources(self) -> list[Labels]:
        """Return the labels of the file's own columns that this one is made of."""
        return [self.labels]


class Banded(Variable):
    """A column of numbers, cut into bands. A cut belongs to the band above it."""

    def __init__(self, measure: Measure, labels: Labels, cuts: Sequence[float]) -> None:
        super().__init__(measure.key, labels)
        self.measure, self.cuts = measure, np.array(cuts)

    def prepare(self, parts: Iterable[Part]) -> None:
        shown = list(map(as_text, self.cuts))
        between = [f"{low} to under {high}" for low, high in pairwise(shown)]
        for rank, band in enumerate([f"under {shown[0]}", *between, f"{shown[-1]} or over"]):
            self.labels.add(self.labels.named(band), (rank,))

    def numbers(self, part: Part) -> Array:
        values = part[self.key]
        if not self.has_labels:
            return values
        return np.where(np.isnan(values), NO_GROUP, self.cuts.searchsorted(values, "right")).astype(np.int16)

    def sources(self) -> list[Labels]:
        return []


class Numeric(Banded):
    """A covariate of numbers. It has labels if they turn out to be a few codes, and otherwise is continuous."""

    def prepare(self, parts: Iterable[Part]) -> None:
        codes: Floats = np.zeros(0)
        for part in parts:
            values = self.measure.values(part)
            codes = np.union1d(codes, values[~np.isnan(values)])
            if len(codes) > (2 if (codes % 1).any() else MOST_CODES):
                self.has_labels = False
                return
        self.cuts = codes[1:]
        for code in codes.tolist():
            self.labels.add(self.labels.named(as_text(code)), (code,))


class Crossed(Variable):
    """Every combination of several columns' labels. A blank in one is a blank."""

    def __init__(self, key: str, labels: Labels, crossed: Sequence[Variable]) -> None:
        super().__init__(key, labels)
        self.crossed = crossed

    def prepare(self, parts: Iterable[Part]) -> None:
        for variable in self.crossed:
            variable.prepare(parts)
        each = [variable.labels for variable in self.crossed]
        if (count := prod(len(labels.numbers) for labels in each)) > MOST_GROUPS:
            raise InputError(
                f"{flag(self.labels.option)} crosses '{self.labels.name}' into {count:,} groups, and the limit is "
                f"{MOST_GROUPS:,}. Cut a column with --bands, or merge its codes with --labels."
            )
        listed = [[(labels.spelling(n), rank) for n, rank in enumerate(labels.ranks)] for labels in each]
        for combination in product(*listed):
            spellings, ranks = zip(*combination, strict=True)
            self.labels.add("+".join(spellings), ranks)

    def numbers(self, part: Part) -> Ints:
        each = [variable.numbers(part) for variable in self.crossed]
        shape = [max(len(variable.labels.numbers), 1) for variable in self.crossed]
        combined = np.ravel_multi_index(each, shape, mode="clip")
        return np.where(np.min(each, axis=0) < 0, NO_GROUP, combined).astype(np.int16)

    def count(self, part: Part, kept: slice | Array) -> None:
        super().count(part, kept)
        for variable in self.crossed:
            if variable.sources():
                variable.count(part, kept)

    def sources(self) -> list[Labels]:
        return [labels for variable in self.crossed for labels in variable.sources()]


def declared_labels(table: CellTable, settings: ReadSettings) -> Mapping[int, Mapping[str, str]]:
    """Return each column's names for its codes: the file's own, unless --labels renames the code or that name."""
    declared = dict(table.value_labels)
    for name, given in named.code_names(settings).items():
        index = find(name, table.names, "labels")
        renamed = {label_key(code): new for code, new in given.items()}
        own = {code: renamed.get(label_key(old), old) for code, old in declared.get(index, {}).items()}
        declared[index] = own | renamed
    return declared


class Columns:
    """Makes the variables and measures that the options ask for, and reads all of their columns."""

    def __init__(self, table: CellTable, settings: ReadSettings) -> None:
        self.table, self.settings = table, settings
        self.declared = declared_labels(table, settings)
        self.cuts = {find(name, table.names, "bands"): cuts for name, cuts in named.bands(settings).items()}
        # By the key under which parts keep a column: its place in the table, and how it is read.
        self.places: dict[str, int] = {}
        self.readers: dict[str, Callable[[RowBatch], Array]] = {}
        self.measures: list[Measure] = []
        self.sorted_by: set[int] = set()

    def chosen(self, texts: Sequence[str], option: str) -> list[tuple[int, ...]]:
        """Return the columns of each variable that an option names: several for `a+b`, unless that is a name."""
        names = self.table.names
        found: list[tuple[int, ...]] = []
        for text in texts:
            if "+" not in text or fold(text) in map(fold, names):
                found += [(i,) for i in select([text], names, option)]
            else:
                found += [
                    tuple(dict.fromkeys(find(name, names, option) for name in crossing.split("+")))
                    for crossing in text.split(",")
                ]
        return list(dict.fromkeys(found))

    def measure(self, key: str, index: int, kind: Kind) -> Measure:
        """Read a column as numbers."""
        measure = Measure(key, index, self.table.names[index], kind, self.settings)
        self.places[key], self.readers[key] = index, measure.read
        self.measures.append(measure)
        return measure

    def plain(self, key: str, index: int, option: str) -> Variable:
        """Read a column as labels."""
        if option == "form" and index in self.cuts:
            raise InputError("--bands cannot cut the column that --form names.")
        # A reader that referred to `self` would keep the table from being freed.
        labels, settings = self._labels((index,), option), self.settings

        def read(batch: RowBatch) -> Ints:
            try:
                return labels.read(batch.column(index))
            except TooManyLabelsError as error:
                raise past_the_limit(labels, error.labels, settings) from None

        self.places[key], self.readers[key] = index, read
        return Variable(key, labels)

    def variable(self, key: str, indices: Sequence[int], option: str) -> Variable:
        """Read a column as labels or bands, or several as their crossing."""
        index, *others = indices
        if others:
            crossed = [self.variable(f"{key}.{i}", (i,), option) for i in indices]
            return Crossed(key, self._labels(indices, option), crossed)
        if index in self.cuts:
            return Banded(self.measure(key, index, "value"), self._labels(indices, option), self.cuts[index])
        return self.plain(key, index, option)

    def covariate(self, key: str, indices: Sequence[int]) -> Variable:
        """Read a column that may be continuous."""
        index, *others = indices
        if others or index in self.cuts or not self._holds_numbers(index):
            return self.variable(key, indices, "covariate")
        return Numeric(self.measure(key, index, "value"), self._labels(indices, "covariate"), ())

    def check_all_used(self) -> None:
        """Refuse --bands or --labels for a column that they would not change."""
        names, settings = self.table.names, self.settings
        chosen_by = {find(condition.column, names, "where") for condition in named.conditions(settings)}
        labelled = {find(name, names, "labels") for name in named.code_names(settings)}
        for option, unused in (
            ("bands", self.cuts.keys() - self.sorted_by),
            ("labels", labelled - self.sorted_by - chosen_by),
        ):
            if unused:
                raise InputError(
                    f"--{option} names '{names[min(unused)]}', which no --group, --covariate or --by names. "
                    "Name it there too, or leave it out."
                )

    def _holds_numbers(self, index: int) -> bool:
        """Say whether most values are numbers without names of their own."""
        seen = [text for text in self.table.head.profile(index) if text not in BLANK_SPELLINGS]
        declared = self.declared.get(index, {})
        numbers = sum(as_number(text) is not None and text not in declared for text in seen)
        return numbers > max(len(seen) / 2, 2) or (numbers == len(seen) and not declared)

    def _labels(self, indices: Sequence[int], option: str) -> Labels:
        self.sorted_by.update(indices if option in ("group", "covariate", "by", "form") else ())
        typed = (*self.settings.reference, *self.settings.focal) if option in ("group", "covariate") else ()
        declared = self.declared.get(indices[0], {}) if len(indices) == 1 else {}
        return Labels("+".join(self.table.names[i] for i in indices), option, declared, typed)
