"""An analysis seen one comparison of groups at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from difkit.analysis.followups.agreement import KEYS, methods_run
from difkit.analysis.parts.joining import split
from difkit.analysis.parts.names import PartName
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.verdict.rule import PUBLISHED
from difkit.data.names import select
from difkit.errors import InputError
from difkit.methods.method import Method
from difkit.report.analysis import phrases
from difkit.report.analysis.group_names import REST, continuous_columns, group_names
from difkit.report.analysis.rows import Row, Rows
from difkit.report.model.document import address

FLAGS = ("B", "C")
SEVERITY_WORDS = {"A": "negligible", "B": "moderate", "C": "large"}


def worst_first(row: Row) -> tuple[bool, int, float]:
    """Sort firm flags before the others, and then by class and size."""
    size = max(abs(row["effect"] or 0), abs(row["crossing_effect"] or 0))
    return not row.get("firm"), "CBA-".index(row["severity"] or "-"), -size


@dataclass(frozen=True, eq=False)
class Comparison:
    """One focal group against its reference, in one part of a result.

    `record` is that part's own, as if it had been run alone, and `about` its row of the record's `comparisons`.
    """

    record: AnalysisRecord
    about: Row
    names: dict[tuple[str, str], str]
    part_name: PartName
    # The whole result, and whether this is its only comparison.
    whole: AnalysisRecord = field(repr=False)
    alone: bool
    wording: str
    # The record's tables by name, which all of the part's comparisons share.
    tables: dict[str, Rows] = field(repr=False)

    @cached_property
    def reference(self) -> str:
        return self.name(self.about["reference"])

    @cached_property
    def focal(self) -> str:
        return self.name(self.about["focal"])

    @property
    def pair(self) -> str:
        return f"{self.focal} against {self.reference}"

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.part_name.title, self.pair]))

    @property
    def subset(self) -> str:
        return PartName(subset=self.part_name.subset, by=self.part_name.by).title

    @cached_property
    def contrast(self) -> str:
        """What tells it from the other comparisons of one item."""
        return ": ".join(filter(None, [self.subset, self.pair]))

    @property
    def contrast_reversed(self) -> str:
        """Its `contrast` in a run that takes the other group as the reference."""
        return self.contrast.removesuffix(self.pair) + f"{self.reference} against {self.focal}"

    @property
    def pooled(self) -> bool:
        return self.record.settings.pooled

    @cached_property
    def continuous(self) -> bool:
        return self.about["group"] in continuous_columns(self.record)

    @property
    def classes_effect(self) -> bool:
        """Whether the verdict goes by the size of `effect`, and not by a statistic such as a change in R²."""
        rule = PUBLISHED.get(self.record.settings.verdict)
        return rule is None or rule.effect is not None

    @property
    def unadjusted(self) -> str:
        """What follows the name of a statistic that, unlike the verdict, ignores the covariates."""
        return " (one variable at a time)" if self.record.settings.covariate else ""

    @property
    def withheld(self) -> bool:
        return bool(self.about.get("withheld"))

    def name(self, label: str) -> str:
        return self.names[self.about["group"], label]

    def the(self, label: str) -> str:
        """Return the group with this label as a sentence names it."""
        name = self.name(label)
        if name == REST or "group" in (words := name.lower().split()):
            return name
        return f"the “{name}” group" if len(words) > 2 else f"the {name} group"

    def other(self, label: str) -> str:
        return self.about["focal" if label == self.about["reference"] else "reference"]

    def titled(self, text: str) -> str:
        """Return `text`, with the comparison's title if there are several."""
        return text if self.alone else f"{text} ({self.title})"

    def say(self, phrase: str, row: Row | None = None, ahead: str | None = None, **fields: object) -> str:
        """Return one of phrases.toml, about an item's `row` and the group whose label is `ahead`."""
        if ahead is not None:
            fields |= {"ahead": self.the(ahead), "behind": self.the(self.other(ahead))}
        return phrases.say(self.wording_for(row) if row else self.wording, phrase, **fields)

    def wording_for(self, row: Row) -> str:
        if self.wording == "exam":
            return "ordered" if is_ordered(row) else "exam"
        if row["item"] in self._reversed:
            return "reversed"
        return "questionnaire" if is_ordered(row) else "yes_no"

    def part(self, table: pl.DataFrame) -> pl.DataFrame:
        """Return this comparison's rows of one of the record's tables."""
        return table.filter(**{key: self.about[key] for key in KEYS})

    def rows(self, name: str) -> list[Row]:
        """Return this comparison's rows of the record's table of this name, if it has one."""
        if name not in self.tables:
            table = _with_classed_effect(self.record) if name == "items" else getattr(self.record, name)
            if table is None:
                return []
            self.tables[name] = Rows(table)
        return self.tables[name].of(tuple(self.about[key] for key in KEYS))

    def is_scored(self, row: Row) -> bool:
        return not row.get("field_test")

    def link(self, row: Row) -> str:
        return address(row["item"], self.part_name.test)

    def codes(self, row: Row | None = None) -> int:
        """Return what the file's own codes add to the matching score, or to an item's, which includes the item."""
        if self.record.procedure.matched_on != "total" or self.counts_from_zero:
            return 0
        return self.record.lowest_code * self.items_in_score(row)

    @property
    def counts_from_zero(self) -> bool:
        """Whether matching scores are not in the file's own codes, which add more to a longer form's."""
        record = self.record
        return bool(record.lowest_code and record.settings.form) and record.procedure.matched_on == "total"

    def items_in_score(self, row: Row | None = None) -> int:
        """Return how many items the curves' matching score has, or an item's."""
        return self._anchor_length + (row is not None and not row["anchor_lr"])

    @cached_property
    def scored_items(self) -> int:
        return sum(map(self.is_scored, self.items))

    @cached_property
    def _anchor_length(self) -> int:
        return sum(bool(row["anchor_lr"]) for row in self.items)

    @cached_property
    def _reversed(self) -> set[str]:
        record = self.record
        if record.reversed_items or not record.settings.reverse or self.whole.parts:
            return set(record.reversed_items)
        # 0.1.0 recorded only the setting, which in a part alone can also name other scales' items.
        names = [*item_names(record), *record.dropped]
        try:
            return {names[place] for place in select(record.settings.reverse, names, "reverse")}
        except InputError:
            return set()

    @cached_property
    def items(self) -> list[Row]:
        return self.rows("items")

    @cached_property
    def flagged(self) -> list[Row]:
        return sorted((row for row in self.items if row["severity"] in FLAGS), key=worst_first)

    @cached_property
    def curves(self) -> dict[str, list[Row]]:
        return self._by_item("curves")

    @cached_property
    def options(self) -> dict[str, list[Row]]:
        return self._by_item("distractors")

    def _by_item(self, table: str) -> dict[str, list[Row]]:
        by_item = defaultdict(list)
        for row in self.rows(table):
            by_item[row["item"]].append(row)
        return by_item


def _with_classed_effect(record: AnalysisRecord) -> pl.DataFrame:
    """Return the table of items. Under a rule that classes a log odds ratio of its own, `effect` is that one."""
    # 0.1.0 took the evidence from the default verdict's effect, whatever the rule, and recorded no `firm`.
    if not (rule := PUBLISHED.get(record.settings.verdict)) or "firm" not in record.items.columns:
        return record.items
    return record.items.with_columns(
        pl.col((rule.effect or "beta2") + end).alias(f"effect{end}") for end in ("", "_low", "_high")
    )


def comparisons(record: AnalysisRecord) -> list[Comparison]:
    views, alone, wording = [], record.comparisons.height == 1, phrases.wording_of(record)
    for name, part in split(record):
        names, tables = group_names(part), dict[str, Rows]()
        views += [
            Comparison(part, about, names, name, record, alone, wording, tables)
            for about in part.comparisons.to_dicts()
        ]
    return views


def one_contrast(views: Iterable[Comparison]) -> bool:
    """Return whether the same two groups are compared throughout, as in the scales of a questionnaire."""
    return len({view.contrast for view in views}) == 1


def row_names(views: Sequence[Comparison]) -> tuple[str, list[str]]:
    """Return a heading and what a table's rows call these comparisons, without what they all share."""
    if views[0].part_name.title and one_contrast(views):
        parts = [view.part_name for view in views]
        return "Test" if parts[0].test else "Scale" if parts[0].scale else "Part", [
            part.title for part in parts
        ]
    return "Comparison", [view.title for view in views]


def by_part(views: Sequence[Comparison]) -> list[list[Comparison]]:
    parts = defaultdict(list)
    for view in views:
        parts[view.part_name].append(view)
    return list(parts.values())


def item_names(record: AnalysisRecord) -> list[str]:
    return record.items["item"].unique(maintain_order=True).to_list()


def agreeing_sets(view: Comparison) -> list[list[str]]:
    """Return the two sets of items between which a withheld verdict cannot choose."""
    return [[row["item"] for row in view.items if row["agreeing_set"] == number] for number in (1, 2)]


def varies(row: Row) -> bool:
    """Return whether an item's DIF changes with ability."""
    return row["dif_type"] in ("nonuniform", "mixed")


def crosses(row: Row) -> bool:
    """Return whether the curves cross, and by more than chance: any two fitted curves cross somewhere."""
    return varies(row) and row["crossing_score"] is not None and row["favors_high"] is not None


def is_close(view: Comparison, row: Row) -> bool:
    """Return whether an item is neither flagged nor cleared because its tight interval straddles the limit."""
    if row["evidence"] != "inconclusive" or row["effect_high"] is None:
        return False
    limit, margin = view.record.procedure.limits["ets"][0], row["effect_high"] - row["effect"]
    return margin < limit / 2 and abs(row["effect"]) + margin > limit


def is_ordered(row: Row) -> bool:
    return (row["n_categories"] or 2) > 2


def further_methods(record: AnalysisRecord) -> list[Method]:
    """Return the methods that ran beside logistic regression and Mantel-Haenszel."""
    names = record.settings.methods if record.steps is None else (*record.settings.methods, "steps")
    return [method for method in methods_run(names) if method.name not in ("lr", "mh")]
