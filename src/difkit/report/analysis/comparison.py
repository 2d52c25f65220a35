"""An analysis seen one comparison of groups at a time, and what the groups are called."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from difkit.analysis.followups.agreement import KEYS, methods_run
from difkit.analysis.record import AnalysisRecord
from difkit.methods.method import Method

Row = dict[str, Any]
SIDES = ("reference", "focal")
FLAGS = ("B", "C")
SEVERITY_WORDS = {"A": "negligible", "B": "moderate", "C": "large"}
_VAGUE_LABELS = ("yes", "no", "true", "false", "low", "high")


def group_names(record: AnalysisRecord) -> dict[tuple[str, str], str]:
    """Return, by column and label, a name that stands on its own: "female", but "sex 1" and "income low"."""
    pairs = {
        (group, label) for group, *labels in record.comparisons.select(KEYS).iter_rows() for label in labels
    }
    uses = Counter(label for _, label in pairs)
    return {
        (group, label): f"{group} {label}" if _is_code(label) or uses[label] > 1 else label
        for group, label in pairs
    }


def _is_code(label: str) -> bool:
    letter = len(label) < 2 and label.isascii()
    return letter or not any(map(str.isalpha, label)) or label.lower() in _VAGUE_LABELS


def comparison_titles(record: AnalysisRecord) -> dict[tuple[str, ...], str]:
    """Return each comparison's title, by its keys."""
    names = group_names(record)
    return {
        (group, reference, focal): f"{names[group, focal]} against {names[group, reference]}"
        for group, reference, focal in record.comparisons.select(KEYS).iter_rows()
    }


def worst_first(row: Row) -> tuple[int, float]:
    size = max(abs(row["effect"] or 0), abs(row["crossing_effect"] or 0))
    return "CBA-".index(row["severity"] or "-"), -size


@dataclass(frozen=True, eq=False)
class Comparison:
    """One focal group against its reference. `about` is its row of the record's `comparisons`."""

    record: AnalysisRecord
    about: Row
    title: str
    names: dict[tuple[str, str], str]

    @property
    def reference(self) -> str:
        return self.name(self.about["reference"])

    @property
    def focal(self) -> str:
        return self.name(self.about["focal"])

    @property
    def alone(self) -> bool:
        return self.record.comparisons.height == 1

    def name(self, label: str) -> str:
        return self.names[self.about["group"], label]

    def sides(self, label: str) -> tuple[str, str]:
        """Return the names of the group with this label and of the other."""
        other = self.focal if label == self.about["reference"] else self.reference
        return self.name(label), other

    def titled(self, text: str) -> str:
        """Return `text`, with the comparison's title if there are several."""
        return text if self.alone else f"{text} ({self.title})"

    def part(self, table: pl.DataFrame) -> pl.DataFrame:
        """Return this comparison's rows of one of the record's tables."""
        return table if self.alone else table.filter(**{key: self.about[key] for key in KEYS})

    def rows(self, table: pl.DataFrame | None) -> list[Row]:
        return [] if table is None else self.part(table).to_dicts()

    @cached_property
    def items(self) -> list[Row]:
        return self.rows(self.record.items)

    @cached_property
    def flagged(self) -> list[Row]:
        return sorted((row for row in self.items if row["severity"] in FLAGS), key=worst_first)

    @cached_property
    def curves(self) -> dict[str, list[Row]]:
        by_item = defaultdict(list)
        for row in self.rows(self.record.curves):
            by_item[row["item"]].append(row)
        return by_item


def comparisons(record: AnalysisRecord) -> list[Comparison]:
    names, titles = group_names(record), comparison_titles(record).values()
    return [
        Comparison(record, *each, names) for each in zip(record.comparisons.to_dicts(), titles, strict=True)
    ]


def item_names(record: AnalysisRecord) -> list[str]:
    return record.items["item"].unique(maintain_order=True).to_list()


def varies(row: Row) -> bool:
    """Return whether an item's DIF changes with ability."""
    return row["dif_type"] in ("nonuniform", "mixed")


def is_ordered(row: Row) -> bool:
    return (row["n_categories"] or 2) > 2


def further_methods(record: AnalysisRecord) -> list[Method]:
    """Return the methods that ran beside logistic regression and Mantel-Haenszel."""
    names = record.settings.methods if record.steps is None else (*record.settings.methods, "steps")
    return [method for method in methods_run(names) if method.name not in ("lr", "mh")]
