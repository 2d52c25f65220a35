"""What a method declares so that the purification loop, the result tables and studies can use it."""

from collections.abc import Callable
from dataclasses import dataclass

from difkit.arrays import Floats
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Columns, Matching
from difkit.tables.table import CountTable

__all__ = ["Columns", "Method", "PValues"]

# A test's stem in; its p-values out, adjusted if the settings ask for that.
PValues = Callable[[str], Floats]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A DIF method. Columns whose names begin with an underscore are kept out of the table of items."""

    # As typed after --methods, and in the column `anchor_NAME`.
    name: str
    # As it reads in a sentence.
    title: str
    # One APA reference, and how a sentence cites it, for the methods paragraph.
    citation: str = ""
    in_text: str = ""
    # Give one of the two. This gets only rows that can be estimated, and returns a value for each row.
    from_tables: Callable[[CountTable, MethodSettings], Columns] | None = None
    # This returns columns shaped (comparison, item).
    from_responses: Callable[[Matching, MethodSettings], Columns] | None = None
    # Whether `from_tables` wants the matching score without the studied item.
    rest: bool = False
    # Stems of the p-values, `STEM_p`, that studies can record and --adjust adjusts.
    tests: tuple[str, ...] = ()
    # Stems of further p-values that only --adjust and the classes use.
    other_tests: tuple[str, ...] = ()
    # Returns the class columns from the other columns. All are shaped (comparison, item).
    classify: Callable[[Columns, PValues, MethodSettings], Columns] | None = None
    classes: tuple[str, ...] = ()
    # The test, or the classes, by which an item leaves the anchor. A method that names neither has no anchor of
    # its own, and is matched on Mantel-Haenszel's.
    significance: str | None = None
    effect: tuple[str, ...] = ()
    # Whether it handles sampling weights, and items with more than two categories.
    weights: bool = False
    ordered: bool = False
