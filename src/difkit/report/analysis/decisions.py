"""A committee's decisions: their file, and how they bear on this run's flags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import polars as pl

from difkit.analysis.decision import CHOICES, Decision
from difkit.analysis.record import AnalysisRecord
from difkit.data.formats.files import read_cells
from difkit.data.names import fold, tidy
from difkit.errors import InputError, listing
from difkit.report.analysis.comparison import item_names
from difkit.report.analysis.items import Item
from difkit.report.model.document import (
    Block,
    Column,
    Heading,
    Review,
    Table,
    address,
    as_text,
    counted,
    in_words,
    item_title,
)

FORMAT_VERSION = 1
_AGAIN = "Download the decisions from the report again."
# What the page puts before text that a spreadsheet would run.
_GUARD = re.compile(r"^'(?='*\s*[=+\-@])")


def read_decisions(path: str, record: AnalysisRecord) -> tuple[Decision, ...]:
    """Return the rows that hold a decision or a reason. Those of items that this run lacks are kept too."""
    items = item_names(record)
    known = {fold(item): item for item in items} | {item: item for item in items}
    rows, found = list(_rows(path)), dict[tuple[str, str], Decision]()
    if rows and not any(fold(row["item"]) in known for row in rows):
        raise InputError(f"'{path}' names none of these items ({listing(items, 3)}). Is it another test's?")
    for row in rows:
        name = known.get(row["item"]) or known.get(fold(row["item"]), row["item"])
        entry = _decision(row | {"item": name}, path)
        if (entry.decision or entry.reason) and found.setdefault((entry.test, name), entry) != entry:
            raise InputError(f"'{path}' has two different rows for '{name}'. Keep one.")
    return tuple(found.values())


def _rows(path: str) -> Iterator[dict[str, str]]:
    rows = iter(read_cells(Path(path).expanduser(), None, "decisions"))
    headings = ([re.sub("[ -]", "_", fold(cell)) for cell in row] for row in rows)
    header = next((names for names in headings if {"item", "decision"} <= set(names)), None)
    if header is None:
        raise InputError(
            f"'{path}' is not a file of decisions: it needs columns 'item' and 'decision'. {_AGAIN}"
        )
    for row in rows:
        cells = dict.fromkeys(header, "") | {
            name: _GUARD.sub("", cell.strip()) for name, cell in zip(header, row, strict=False)
        }
        if cells["item"]:
            yield cells | {"item": tidy(cells["item"])}
        elif cells["decision"]:
            raise InputError(
                f"'{path}' has the decision '{cells['decision']}' without an item. Add its name."
            )


def _decision(row: dict[str, str], path: str) -> Decision:
    version = row.get("format_version") or str(FORMAT_VERSION)
    if not re.fullmatch(rf"{FORMAT_VERSION}(\.0*)?", version):
        raise InputError(
            f"'{path}' has format version {version}, which this difkit cannot read. Upgrade difkit."
        )
    if (choice := fold(row["decision"])) not in ("", *CHOICES):
        raise InputError(
            f"In '{path}' the decision on '{row['item']}' is '{row['decision']}'. Write keep, revise or drop, "
            "or leave it empty."
        )
    reason, flagged_in = row.get("reason", "").replace("\r\n", "\n"), row.get("flagged_in")
    return Decision(
        test=row.get("test", ""), item=row["item"], decision=choice, reason=reason, flagged_in=flagged_in
    )


class Decided:
    """The decisions that a result came with, beside its items."""

    def __init__(self, record: AnalysisRecord, items: Sequence[Item]) -> None:
        self.record, self.items, self.on = record, items, dict[Item, Decision]()
        # The decisions on items that are not in this run.
        self.others: list[Decision] = []
        named: dict[str, list[Item]] = {}
        for item in items:
            named.setdefault(item.name, []).append(item)
        for entry in record.decisions:
            # Where only one side names a test, the item's name must be enough.
            fitting = [
                i for i in named.get(entry.item, ()) if not (i.test and entry.test) or i.test == entry.test
            ]
            alike = sum(other.item == entry.item for other in record.decisions)
            if len(fitting) == 1 and (fitting[0].test or alike == 1):
                self.on[fitting[0]] = entry
            else:
                self.others.append(entry)

    def new_flags(self, item: Item) -> list[str]:
        """Return the comparisons that flag a decided item now, and did not when it was decided."""
        entry = self.on.get(item)
        if entry is None or not entry.decision or entry.flagged_in is None:
            return []
        seen = f"; {entry.flagged_in};"
        return [
            view.contrast
            for view, _ in item.flags
            if not any(f"; {title};" in seen for title in (view.contrast, view.contrast_reversed))
        ]

    def word(self, item: Item) -> str:
        """Return the decision, for a table."""
        decision = self.on[item].decision if item in self.on else ""
        return f"{decision} (new flag)" if self.new_flags(item) else decision

    def sentences(self) -> Iterator[str]:
        flagged = [item for item in self.items if item.flags]
        if self.record.decisions and flagged:
            waiting = [item.title for item in flagged if self.word(item) not in CHOICES]
            yield f"Already reviewed: {len(flagged) - len(waiting):,} of the {counted(len(flagged), 'flagged item')}."
            if waiting:
                yield f"Still to review: {in_words(waiting)}."
        if self.others:
            names = in_words([item_title(entry.item, entry.test) for entry in self.others])
            yield f"The decisions on {names} fit no one item of this analysis."

    def section(self) -> Iterator[Block]:
        """Yield the decisions that no listed card shows."""
        if items := [item for item in self.on if not item.flags]:
            yield Heading("Decisions on items that are not flagged")
            yield self.table(items)

    def table(self, items: Iterable[Item]) -> Table:
        rows = [(item.name, item.test, item.grade, self.word(item), self.on[item].reason) for item in items]
        schema = dict.fromkeys(("item", "test", "grade", "decision", "reason"), pl.String)
        frame = pl.DataFrame(rows, schema, orient="row")
        columns = [
            Column("item", "Item"),
            *([Column("test", "Test")] if frame["test"].count() else []),
            Column("grade", "Class now", "class"),
            Column("decision", "Decision"),
            Column("reason", "Reason"),
        ]
        return Table(frame, columns)

    def review(self) -> Review:
        """Return the decisions for a web page. Reports of the same data and decisions share their changes."""
        tests = any(item.test for item in self.items) or any(entry.test for entry in self.others)

        def row(entry: Decision) -> dict[str, str]:
            cells = {name: value or "" for name, value in vars(entry).items() if tests or name != "test"}
            return cells | {"format_version": str(FORMAT_VERSION)}

        rows, fresh = {f"other-{n}": row(entry) for n, entry in enumerate(self.others)}, {}
        for item in self.items:
            flags = "; ".join(view.contrast for view, _ in item.flags)
            place = address(item.name, item.test)
            fresh[place] = row(Decision(test=item.test or "", item=item.name, flagged_in=flags))
            if entry := self.on.get(item):
                seen = flags if entry.flagged_in is None else entry.flagged_in
                rows[place] = row(replace(entry, test=item.test or entry.test, flagged_in=seen))
        return Review(f"difkit-decisions-{self._fingerprint()}", rows, fresh)

    def _fingerprint(self) -> str:
        """Two years' files can share their name, size and items' names, but hardly their mean scores too."""
        record = self.record
        means = [as_text(mean, ".6f") for mean in record.comparisons["mean_reference"]]
        known = record.source, record.n_examinees, sorted(item_names(record)), means, record.decisions
        return sha256(ascii(known).encode()).hexdigest()[:20]
