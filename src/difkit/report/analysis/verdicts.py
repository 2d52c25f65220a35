"""The tables of verdicts: as a list, as a grid of items by comparisons, and summed up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from difkit.report.analysis import totals
from difkit.report.analysis.comparison import FLAGS, Comparison, is_ordered, one_contrast, row_names
from difkit.report.analysis.decisions import Decided
from difkit.report.analysis.findings import chance_flags, short_finding, span
from difkit.report.analysis.items import Finding, Item
from difkit.report.analysis.rows import Row
from difkit.report.declared import shown
from difkit.report.model.document import Column, Table, as_text, evenly, in_words

# A row of a table that is being made.
_Cells = dict[str, Any]

_CLASSES = "A is negligible, B moderate and C large."
_UNFLAGGED = (
    "Cleared: moderate DIF is ruled out. Cannot tell: the data are too thin, or the effect is near the limit."
)
_MARKS = {
    "±": " ±: it depends on the score.",
    "?": " ?: the flag may be chance.",
    "!": " A dash: not judged.",
}
_FIRM = "A firm flag still holds after allowing for the number of items."
# A grid has room for the gaps up to this many comparisons, and a page has room for this many without them.
_MOST_WITH_GAPS, _MOST_ACROSS = 6, 14
_MOST_LETTERS_ACROSS = 60
_LONGEST_WORDING = 90
# Longer tables get controls, and scroll.
_MOST_PLAIN_ROWS = 25


def gap(row: Row) -> tuple[float, str, str]:
    """Return the reference group's lead on an item, its format and its unit."""
    return (
        (row["difference"], ".2f", "points")
        if is_ordered(row)
        else (100 * row["difference"], ".1f", "percentage points")
    )


def lead(row: Row) -> float | None:
    """Return the lead of the group that an item favours. Where curves cross it may have none on average."""
    if row["difference"] is None or row["favors"] is None:
        return None
    size = gap(row)[0] * (1 if row["favors"] == row["reference"] else -1)
    return size if size > 0 else None


def _unit(findings: Sequence[Finding]) -> tuple[str, str]:
    kinds = {is_ordered(row) for _, row in findings}
    if kinds == {False}:
        return "percentage points", ".1f"
    return ("points" if kinds == {True} else "points, or percentage points on a 0/1 item"), ".2f"


def _table(
    rows: list[_Cells], columns: Sequence[Column], caption: str = "", note: str = "", **kinds: bool
) -> Table:
    """Return the table without the columns that are empty, but for those of classes and decisions."""
    kept = [
        c
        for c in columns
        if c.format in ("class", "decision") or any(row[c.name] is not None for row in rows)
    ]
    return Table(pl.DataFrame(rows, infer_schema_length=None), kept, caption, note, **kinds)


def _about(item: Item, decided: Decided | None) -> _Cells:
    view, row = item.findings[0]
    text = item.text if len(item.text) <= _LONGEST_WORDING else item.text[: _LONGEST_WORDING - 1] + "…"
    return {
        "item": item.name,
        "test": item.test,
        "scale": view.part_name.scale,
        "role": None if view.is_scored(row) else "field test",
        "wording": text or None,
        "decision": decided and decided.word(item),
    }


def _leading(wording: bool = True) -> list[Column]:
    names = ("item", "test", "scale", "role", *(["wording"] if wording else []))
    return [Column(name, name.capitalize()) for name in names]


def _decision(decided: Decided | None) -> list[Column]:
    return [Column("decision", "Decision", "decision")] if decided else []


def _verdict(view: Comparison, row: Row) -> _Cells:
    flagged = row["severity"] in FLAGS
    behind = view.name(view.other(row["favors"])) if row["favors"] is not None else "(depends on the score)"
    return {
        "comparison": view.contrast,
        "severity": row["severity"],
        "finding": short_finding(row),
        "subset": view.subset or None,
        "behind": behind if flagged else None,
        "ahead": view.pair if row["favors"] is None else view.name(row["favors"]),
        "lead": lead(row),
        "gap": None if row["difference"] is None else gap(row)[0],
        "interval": span(row["effect_low"], row["effect_high"]),
        **{name: row.get(name) for name in ("effect", "mh_delta", "ets_label", "calibrated_p")},
    }


def _several(findings: Sequence[Finding]) -> list[Column]:
    return [] if one_contrast(view for view, _ in findings) else [Column("comparison", "Comparison")]


def flags(items: Sequence[Item], decided: Decided | None, *, terminal: bool = False) -> Table:
    """Return a row for each flag of these items."""
    found = [finding for item in items for finding in item.flags]
    rows = [_about(item, decided) | _verdict(*finding) for item in items for finding in item.flags]
    view, (unit, form) = found[0][0], _unit(found)
    several = not one_contrast(view for item in items for view, _ in item.findings)
    columns = [
        *_leading(wording=not terminal),
        Column("ets_label" if view.record.settings.verdict == "ets" else "severity", "Class", "class"),
        Column("behind", view.say("behind")),
        *([Column("ahead", "Beside"), Column("subset", "In")] if several else []),
        Column("lead", f"By ({unit})", form),
        *([Column("effect", "Log odds ratio", "+.2f")] if terminal and not several else []),
        *([Column("finding", "Evidence")] if found[0][1].get("firm") is not None else []),
        *_decision(decided),
    ]
    note = f"The groups are compared {view.say('matched')}. B is moderate DIF and C large."
    note += f" {_FIRM}" if found[0][1].get("firm") is not None else ""
    return _table(rows, columns, note="" if terminal else note, searchable=len(rows) > _MOST_PLAIN_ROWS)


def listing(findings: Sequence[tuple[Item, Finding]], *, brief: bool = False, on_card: bool = False) -> Table:
    """Return the verdict and its numbers for each of these, flagged or not."""
    found = [finding for _, finding in findings]
    rows = [_about(item, None) | _verdict(*finding) for item, finding in findings]
    view, (unit, form) = found[0][0], _unit(found)
    columns = [
        *([] if on_card else _leading(wording=False)),
        *_several(found),
        Column("severity", "Class", "class"),
        Column("finding", "Evidence"),
        Column("behind", view.say("behind")),
        Column("gap", "Gap", f"+{form}"),
        Column("effect", "Effect", "+.2f"),
        Column("interval", "95% interval"),
    ]
    if not (brief or on_card):
        columns += [Column("mh_delta", "MH delta", "+.2f"), Column("ets_label", "ETS"), shown("calibrated_p")]
    references = {view.the(view.about["reference"]) for view, _ in found}
    ahead = references.pop() if len(references) == 1 else "the second-named group"
    note = f"Gap: {unit} {view.say('matched')}. Effect: log odds ratio. Both are positive where {ahead} scores higher."
    if on_card or brief:
        return _table(rows, columns, note=note)
    if view.unadjusted:
        note += " MH delta and the ETS label take one variable at a time."
    explained = any(row["evidence"] in ("ruled_out", "inconclusive") for _, row in found)
    note = " ".join([_CLASSES, *([_UNFLAGGED] if explained else []), note])
    return _table(rows, columns, caption="The verdict on each item", note=note, searchable=True)


def _cell(row: Row, with_gap: bool) -> str | None:
    if row["severity"] not in FLAGS:
        return row["severity"]
    sign = {row["reference"]: "-", row["focal"]: "+", None: "±"}[row["favors"]]
    size = f" {sign}{as_text(points, gap(row)[1])}" if with_gap and (points := lead(row)) else sign
    return row["severity"] + size + ("?" if row.get("firm") is False else "")


def grids(items: Sequence[Item], decided: Decided | None, *, whole: bool = False) -> Iterator[Table]:
    """Yield a grid of items by comparisons. One that is too wide for paper is cut, unless it must stay `whole`."""
    found = [finding for item in items for finding in item.findings]
    views = list({view.contrast: view for view, _ in found}.values())
    with_gaps = len(views) <= _MOST_WITH_GAPS
    rows = []
    for item in items:
        cells = {view.contrast: _cell(row, with_gaps) for view, row in item.findings}
        rows.append(
            _about(item, decided) | {str(n): cells.get(view.contrast) for n, view in enumerate(views)}
        )
    columns = [
        Column(
            str(n), view.focal, "class", ": ".join(filter(None, [view.subset, f"against {view.reference}"]))
        )
        for n, view in enumerate(views)
    ]
    note = f"{_CLASSES} Minus: the column's group {views[0].say('behind_note')} {views[0].say('matched')}"
    note += f", by so many {_unit(found)[0]}." if with_gaps else "."
    used = "".join(row[column.name] or "!" for row in rows for column in columns)
    note += f" Plus: it {views[0].say('ahead_note')}." + "".join(
        text for mark, text in _MARKS.items() if mark in used
    )
    pieces = [columns] if whole else evenly(columns, _MOST_ACROSS)
    for some in pieces:
        last = some is pieces[-1]
        yield _table(
            rows,
            [*_leading(wording=with_gaps), *some, *_decision(decided if last else None)],
            note=note if last else "",
            searchable=whole,
            upright=not with_gaps
            and sum(max(4, len(column.heading)) for column in some) > _MOST_LETTERS_ACROSS,
        )


def by_item(items: Sequence[Item], decided: Decided | None) -> Table:
    """Return how often each item is flagged, and which focal groups it leans against and towards."""
    rows = []
    for item in items:
        row = _about(item, decided) | {"severity": item.grade, "flags": len(item.flags)}
        row["firm"] = _firm([flag for _, flag in item.flags])
        for name, favoured in (("behind", "reference"), ("ahead", "focal")):
            groups = {view.focal: None for view, flag in item.flags if flag["favors"] == flag[favoured]}
            row[name] = in_words(list(groups), 3) or None
        rows.append(row)
    view = items[0].findings[0][0]
    columns = [
        *_leading(wording=False),
        Column("severity", "Worst", "class"),
        Column("flags", "Flags"),
        Column("firm", "Firm"),
        *(Column(name, view.say(name)) for name in ("behind", "ahead")),
        *_decision(decided),
    ]
    return _table(rows, columns)


def _firm(rows: Sequence[Row]) -> int | None:
    return None if any(row.get("firm") is None for row in rows) else sum(row["firm"] for row in rows)


def by_comparison(views: Sequence[Comparison], *, terminal: bool = False) -> Table:
    """Return how many items of each kind each comparison has. A terminal also needs what has no section there."""
    rows = list(map(_counts, views))
    doubt = [
        Column("firm", "Firm"),
        Column("chance", "By chance", ".1f"),
        Column("inconclusive", "Cannot tell"),
    ]
    if terminal:
        columns = [Column("focal", "Group"), Column("n"), Column("C"), Column("B"), *doubt]
        return _table(rows, [*columns, Column("gain", "Points on total", "+.2f")])
    heading, names = row_names(views)
    rows = [row | {"comparison": name} for row, name in zip(rows, names, strict=True)]
    columns = [
        Column("comparison", heading),
        Column("C", "Large (C)"),
        Column("B", "Moderate (B)"),
        *doubt,
    ]
    columns.append(Column("ruled_out", "Cleared"))
    if any(row["unjudged"] for row in rows):
        columns.append(Column("unjudged", "Not judged"))
    note = "Cleared: moderate DIF is ruled out."
    if any(row["chance"] is not None for row in rows):
        note = f"By chance: the flags to expect if every item were fair. {note}"
    return _table(
        rows, columns, f"Items in each {heading.lower()}", note, searchable=len(rows) > _MOST_PLAIN_ROWS
    )


def _counts(view: Comparison) -> _Cells:
    classes, evidence = (Counter(row[name] for row in view.items) for name in ("severity", "evidence"))
    effects = view.rows("score_effects")
    counts: _Cells = {
        **{grade: classes[grade] for grade in FLAGS},
        **{word: evidence[word] for word in ("ruled_out", "inconclusive")},
        "firm": _firm(view.flagged) if "firm" in view.record.items.columns else None,
        "chance": chance_flags(view),
        "gain": totals.gain(effects[0]) if effects else None,
    }
    # Where nothing was judged, a count of 0 would read as good news.
    return (dict.fromkeys(counts) if classes[None] == len(view.items) else counts) | {
        "focal": ": ".join(filter(None, [view.part_name.title, view.focal])),
        "n": view.about["n_focal"],
        "unjudged": classes[None],
    }
