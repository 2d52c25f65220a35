"""What an inspection holds."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from difkit.data.responses import Grouping
from difkit.data.roles.proposal import Role
from difkit.data.traits import Traits
from difkit.errors import Remedy

# The three columns of long data.
LongRole = Literal["person", "item name", "response"]


@dataclass(frozen=True)
class Value:
    """A value as the file spells it, how many rows hold it, and the file's label for it."""

    text: str
    count: int
    label: str = ""


@dataclass(frozen=True)
class InspectedColumn:
    name: str
    role: Role | LongRole
    # Without the blanks. All of them in order, or the commonest if there are many; `distinct` counts them all.
    values: tuple[Value, ...]
    distinct: int
    blank_share: float
    # The lowest and the highest, if all the values are numbers.
    ends: tuple[float, float] | None = None
    wording: str = ""

    @property
    def could_be_group(self) -> bool:
        """Whether it is no item, and has a few values that are each held by several rows."""
        rows = sum(value.count for value in self.values)
        few = 2 <= self.distinct <= (12 if self.ends else len(self.values)) and rows > 5 * self.distinct
        return few and self.role in ("group", "words", "excluded", "unkeyed", "aside")


@dataclass(frozen=True)
class InspectedDoubt:
    """What only the user can settle. `text` is worded as an InputError's cause, and the remedies are best first."""

    text: str
    # The columns that it concerns, or in long data the items. With none, it concerns the whole table.
    columns: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    # Whether `analyze` would stop at it.
    stops: bool


@dataclass(frozen=True)
class InspectionRecord:
    sources: tuple[str, ...]
    n_rows: int
    columns: tuple[InspectedColumn, ...]
    # As text. They are neither printed nor saved.
    first_rows: pl.DataFrame
    # The items as far as they are settled, in order.
    items: tuple[str, ...]
    doubts: tuple[InspectedDoubt, ...]
    notes: tuple[str, ...]
    # What `item_map` takes, with each item's values and doubts beside it.
    item_map: pl.DataFrame
    # The keywords that were given.
    given: tuple[str, ...]
    # These two are known only if the items could be scored.
    groupings: tuple[Grouping, ...] = ()
    traits: Traits | None = None
