"""What a method declares so that the purification loop, the result tables, reports and studies can use it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from difkit.arrays import Floats
from difkit.columns import Columns, ColumnSpec, Kind, TableSpec
from difkit.data.responses import MatchingScore, Responses
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

# A test's stem in; its p-values out, adjusted if the settings ask for that.
PValues = Callable[[str], Floats]
_CLASS_KINDS = (Kind.CLASS, Kind.FLAG)


@dataclass(frozen=True, kw_only=True)
class Method:
    """A DIF method. Its functions return arrays by the names of its `columns` and `tables`."""

    # As typed after --methods, and in the column `anchor_NAME`.
    name: str
    # As it reads in a sentence.
    title: str
    # One APA reference, and how a sentence cites it, for the methods paragraph.
    citation: str = ""
    in_text: str = ""
    # Whatever it declares and does not return has no value.
    columns: tuple[ColumnSpec, ...]
    tables: tuple[TableSpec, ...] = ()
    # Give one of the two. This gets only rows that can be estimated, and returns a value for each row.
    from_tables: Callable[[CountTable, MethodSettings], Columns] | None = None
    # This returns columns shaped (comparison, item).
    from_responses: Callable[[Matching, MethodSettings], Columns] | None = None
    # A quicker `from_tables` under replicate weights, of whose results only the `effect` classes need be right.
    for_anchor: Callable[[CountTable, MethodSettings], Columns] | None = None
    # Whether `from_tables` wants the matching score without the studied item.
    rest: bool = False
    # Whether it can take a table whose rows have cells of their own, which is much quicker in an item bank.
    own_cells: bool = False
    # Stems of the p-values, `STEM_p`, that studies can record.
    tests: tuple[str, ...] = ()
    # Returns the class columns from the other columns. All are shaped (comparison, item).
    classify: Callable[[Columns, PValues, MethodSettings], Columns] | None = None
    # The test, or the classes, by which an item leaves the anchor. A method that names neither has no anchor of
    # its own, and is matched on Mantel-Haenszel's.
    significance: str | None = None
    effect: tuple[str, ...] = ()
    # The tests that take the place of `significance` on an IRT estimate. An item leaves on any of them.
    significance_on_trait: tuple[str, ...] = ()
    # Whether it handles sampling weights, items with more than two categories, and an outside score.
    weights: bool = False
    ordered: bool = False
    outside_score: bool = True
    # Refuses any other data that it cannot handle, before the analysis starts.
    check: Callable[[Responses, MethodSettings], None] | None = None

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.kind in _CLASS_KINDS)

    @cached_property
    def adjusted(self) -> dict[str, ColumnSpec]:
        """The columns that --adjust adds, by the p-value that each adjusts."""
        p_values = [column for column in self.columns if column.kind is Kind.P_VALUE]
        p_values.sort(key=lambda p: p.name.removesuffix("_p") not in self.tests)
        return {p.name: p.adjusted() for p in p_values}

    def anchor_tests(self, score: MatchingScore) -> tuple[str, ...]:
        """Return the tests by which an item leaves the anchor of this kind of score."""
        if score.estimated and self.significance_on_trait:
            return self.significance_on_trait
        return (self.significance,) if self.significance else ()

    def declared(self, adjust: bool = False) -> tuple[ColumnSpec, ...]:
        """Return the columns in the table's order: statistics, any adjusted p-values, and classes."""
        if not adjust:
            return self.columns
        statistics = len(self.columns) - len(self.classes)
        return *self.columns[:statistics], *self.adjusted.values(), *self.columns[statistics:]
