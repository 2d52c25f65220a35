"""An analysis seen one item at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from difkit.report.analysis.comparison import FLAGS, Comparison, worst_first
from difkit.report.analysis.rows import Row
from difkit.report.model.document import item_title

# An item in one comparison.
Finding = tuple[Comparison, Row]


@dataclass(frozen=True, eq=False)
class Item:
    """One item of one test, in all its comparisons."""

    name: str
    test: str | None
    findings: list[Finding]

    @cached_property
    def flags(self) -> list[Finding]:
        flagged = (finding for finding in self.findings if finding[1]["severity"] in FLAGS)
        return sorted(flagged, key=lambda finding: worst_first(finding[1]))

    @cached_property
    def grade(self) -> str | None:
        """Its highest class; None if it was judged nowhere."""
        return max(filter(None, (row["severity"] for _, row in self.findings)), default=None)

    @property
    def title(self) -> str:
        return item_title(self.name, self.test)

    @property
    def text(self) -> str:
        view = self.findings[0][0]
        return view.whole.texts.get(self.name) or view.record.texts.get(self.name, "")


def items_of(views: Sequence[Comparison]) -> list[Item]:
    """Return the items, in the order of the tests."""
    found = defaultdict(list)
    for view in views:
        for row in view.items:
            found[row["item"], view.part_name.test].append((view, row))
    return [Item(name, test, findings) for (name, test), findings in found.items()]


def flagged_items(items: Sequence[Item]) -> list[Item]:
    """Return the flagged items: those with the most firm flags first, and then by their worst flag."""

    def order(item: Item) -> tuple[object, ...]:
        return -sum(row.get("firm") is not False for _, row in item.flags), *worst_first(item.flags[0][1])

    return sorted((item for item in items if item.flags), key=order)
