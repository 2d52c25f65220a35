"""An item's card: what was found in each of its comparisons, and the committee's decision."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from difkit.methods.classes import HIGHEST_OF
from difkit.report.analysis import curves, distractors, findings, tables, verdicts
from difkit.report.analysis.comparison import (
    FLAGS,
    SEVERITY_WORDS,
    Comparison,
    crosses,
    is_close,
    is_ordered,
    varies,
)
from difkit.report.analysis.decisions import Decided
from difkit.report.analysis.items import Finding, Item, flagged_items
from difkit.report.analysis.rows import Row
from difkit.report.declared import title
from difkit.report.model.document import (
    Beside,
    Block,
    Card,
    Choice,
    Facts,
    Folded,
    Heading,
    Later,
    Paragraph,
    as_text,
    counted,
    in_words,
)
from difkit.report.model.figure import Figure

# What else a card says of its item in one comparison, flagged or not.
PARTS: tuple[Callable[[Comparison, Row], Iterable[Block]], ...] = (tables.steps, distractors.on_card)

MOST_LISTED = 200
# A card gives this many of its item's flags in words, and fewer if the report would grow too long.
_MOST_TOLD, _MOST_TOLD_IN_ALL = 3, 40
# What the rules that class no log odds ratio go by.
_DECIDING = {
    "jodoin_gierl": "delta_r2_total",
    "zumbo_thomas": "delta_r2_total",
    "mcfadden": "delta_mcfadden_total",
    "crane": "beta1_change_pct",
}
_UNFLAGGED = {
    "ruled_out": ("Cleared.", "The data rule out moderate DIF."),
    "inconclusive": ("The data cannot tell.", "Moderate DIF is neither shown nor ruled out."),
    "close": ("Too close to call.", "The effect lies near the limit of moderate DIF."),
    "not_flagged": ("Not flagged.", "This rule cannot say whether moderate DIF is ruled out."),
}


def section(items: Sequence[Item], decided: Decided) -> Iterator[Block]:
    """Yield the flagged items' cards, and the others for a web page to show on request."""
    flagged = flagged_items(items)
    listed = flagged[:MOST_LISTED]
    if flagged:
        yield Heading("Items to review")
        yield Paragraph(" ".join(_how_to_read([finding for item in flagged for finding in item.flags])))
    if len(flagged) > MOST_LISTED:
        yield Paragraph(f"These are the first {MOST_LISTED} of {len(flagged):,} flagged items.", "warning")
    yield decided.review()
    crowded = sum(min(len(item.flags), _MOST_TOLD) for item in listed) > _MOST_TOLD_IN_ALL
    for place, item in enumerate([*flagged, *(item for item in items if not item.flags)]):
        blocks = Later(partial(_blocks, item, decided, 1 if crowded else _MOST_TOLD))
        yield Card(item.name, blocks, item.test, _badge(item), item.grade or "", listed=place < len(listed))


def _how_to_read(flags: Sequence[Finding]) -> Iterator[str]:
    settings = [view.record.settings for view, _ in flags]
    yield f"A flag is a reason to read the item, not proof of bias. {flags[0][0].say('ask')}"
    if any(row.get("anchors_tried") for _, row in flags):
        yield "On a short scale much depends on which items are taken as fair, so each was tried alone as the anchor."
    yield (
        "In each plot the marks are what the groups really did, larger where there are more people, and the lines "
        "are the fitted trend."
    )
    if any(each.covariate for each in settings):
        yield "Unlike the verdict they take one variable at a time, so DIF on another can also part them."
    else:
        yield "On a fair item the lines coincide."
    if any(each.form for each in settings):
        yield "They can zigzag, because the mix of forms differs from one score to the next."


def _badge(item: Item) -> str:
    if item.grade is None:
        return "not judged"
    if not item.flags:
        return "A · not flagged"
    doubt = " · may be chance" if all(row.get("firm") is False for _, row in item.flags) else ""
    return f"{item.grade} · {SEVERITY_WORDS[item.grade]}{doubt}"


def _blocks(item: Item, decided: Decided, most_told: int) -> Iterator[Block]:
    if item.text:
        yield Paragraph(item.text, "quote")
    view, row = item.findings[0]
    if not view.is_scored(row):
        yield Paragraph("A field-test item: it does not count in the score.", "note")
    told = item.findings if len(item.findings) == 1 else item.flags[:most_told]
    for view, row in told:
        yield Beside(list(_words(view, row, len(item.findings) > 1)), Figure([curves.item_plot(view, row)]))
        yield from _parts(view, row)
    if len(item.findings) > 1:
        yield from _other_comparisons(item, [view for view, _ in told])
    if new := decided.new_flags(item):
        yield Paragraph(f"Flagged since the decision was made: {in_words(new)}.", "warning")
    entry = decided.on.get(item)
    yield Choice(entry.decision, entry.reason) if entry else Choice()


def _parts(view: Comparison, row: Row) -> Iterator[Block]:
    return (block for part in PARTS for block in part(view, row))


def _other_comparisons(item: Item, told: Sequence[Comparison]) -> Iterator[Block]:
    rest = [(view, row) for view, row in item.findings if view not in told]
    if more := [_in_short(view, row) for view, row in item.flags if view not in told]:
        yield Paragraph(f"Also flagged: {'; '.join(more)}.")
    if not rest:
        return
    blocks: list[Block] = [verdicts.listing([(item, finding) for finding in item.findings], on_card=True)]
    blocks.append(curves.side_by_side(rest))
    for view, row in rest:
        if parts := list(_parts(view, row)):
            blocks.append(Folded(f"More on {view.contrast}", parts))
    if told:
        yield Folded(f"All {counted(len(item.findings), 'comparison')}", blocks, screen_only=True)
    else:
        yield from blocks


def _in_short(view: Comparison, row: Row) -> str:
    """One item's flags can lean both ways, so each says which."""
    if row["favors"] is None:
        way = "depends on the score"
    elif view.pooled and not view.subset:
        side = "ahead_note" if row["favors"] == row["focal"] else "behind_note"
        return f"{view.focal} {view.say(side)} ({row['severity']})"
    else:
        way = view.say("favours", name=view.name(row["favors"]))
    return f"{view.contrast} ({row['severity']}, {way})"


def _words(view: Comparison, row: Row, several: bool) -> Iterator[Block]:
    lead, *sentences = _flagged(view, row) if row["severity"] in FLAGS else _unflagged(view, row)
    yield Paragraph(lead, "lead")
    yield Paragraph(" ".join(sentences))
    facts = list(_facts(view, row)) if row["effect"] is not None and not view.withheld else []
    if several:
        facts.insert(0, ("Comparison", f"{view.contrast}: {row['severity']}, {findings.short_finding(row)}"))
    if view.part_name.scale:
        facts.insert(0, ("Scale", view.part_name.scale))
    yield Facts(facts)


def _unflagged(view: Comparison, row: Row) -> Iterator[str]:
    if row["severity"] is None:
        yield from ("Not judged.", f"In this comparison {findings.why_unjudged(view, row)}.")
    else:
        yield from _UNFLAGGED["close" if is_close(view, row) else row["evidence"]]
        yield from _amount(view, row)


def _flagged(view: Comparison, row: Row) -> Iterator[str]:
    """Yield whom an item favours and by how much, where its curves cross, and how far to believe it."""
    if row["favors"] is None:
        yield f"{'Which group scores higher' if crosses(row) else 'The gap'} depends on the score."
    else:
        yield view.say(
            "lead_behind" if view.pooled and row["favors"] == row["reference"] else "lead", row, row["favors"]
        )
        yield from _amount(view, row)
    if crosses(row):
        yield f"The curves cross at {_crossing_point(view, row)}."
        yield view.say("crossing", row, row["favors_high"])
    elif varies(row) and row["favors_high"] is not None:
        yield view.say("leaning_tilts", row, row["favors_high"], items="this item")
        yield "The curves do not cross where there are data."
    if row["status"] == "separated":
        yield "Group and score predict the answers almost perfectly, so the size is only a cautious estimate."
    if row.get("firm") is False:
        yield "Among so many items, this flag may be chance."
    if view.record.settings.verdict == "corrected" and {row[rule] for rule in HIGHEST_OF} - {None} == {"A"}:
        yield _why_rules_differ(view, row)


def _crossing_point(view: Comparison, row: Row) -> str:
    at = f"{round(row['crossing_score'] + view.codes(row), 1):g}"
    if view.record.procedure.matched_on == "irt":
        return f"an estimate of about {at} SD"
    return f"a score of about {at}" + (", with answers counted from 0" if view.counts_from_zero else "")


def _why_rules_differ(view: Comparison, row: Row) -> str:
    if row["dif_type"] == "nonuniform":
        return (
            "The published rules say A because the ETS rules see only the average gap, which is small here, and "
            "Jodoin and Gierl's needs a far larger effect."
        )
    if view.record.settings.covariate:
        return (
            "The published rules say A because they allow for neither other variables nor error in the score."
        )
    if view.record.procedure.matched_on != "total":
        return "The published rules say A because they take the matching score as exact, which can hide part of a gap."
    return (
        "The published rules say A because they match on the raw score, whose errors and unfair items can hide "
        "part of a gap. This verdict allows for that."
    )


def _amount(view: Comparison, row: Row) -> Iterator[str]:
    if row["difference"] is None or (row["favors"] is not None and verdicts.lead(row) is None):
        return
    size, form, unit = verdicts.gap(row)
    lowest = view.record.lowest_code
    scale = f", on a scale of {lowest} to {lowest + row['n_categories'] - 1}" if is_ordered(row) else ""
    ahead = row["reference" if size > 0 else "focal"]
    yield view.say("amount", row, ahead, size=f"{abs(size):{form}} {unit}", scale=scale)


def _facts(view: Comparison, row: Row) -> Iterator[tuple[str, str]]:
    if view.continuous:
        yield (
            "Compared at",
            f"{row['group']} {row['focal']} and {row['reference']}: 1 SD above and below the mean",
        )
    if view.record.settings.covariate and (others := set(view.record.comparisons["group"]) - {row["group"]}):
        yield "Adjusted for", in_words(sorted(others))
    if row["severity"] in FLAGS and row["dif_type"] != "none":
        yield "Kind of DIF", view.say(row["dif_type"])
    interval = findings.span(row["effect_low"], row["effect_high"])
    yield "Log odds ratio", f"{as_text(row['effect'], '+.2f')} (95% interval {interval})"
    if varies(row) and row["crossing_effect"] is not None:
        yield "Its change", f"{as_text(row['crossing_effect'], '+.2f')} for each SD of {view.say('trait')}"
    if statistic := _DECIDING.get(view.record.settings.verdict):
        yield title(statistic), f"{as_text(row[statistic], '.3g')}, which this rule classes"
    if row.get("anchors_tried"):
        yield (
            "Single anchors",
            f"the flag holds with {row['anchors_agreeing']} of the {row['anchors_tried']} other items",
        )
    by_class = defaultdict(list)
    for rule in HIGHEST_OF:
        if row[rule]:
            by_class[row[rule]].append(title(rule))
    classes = [f"{grade} by {in_words(rules)}" for grade, rules in by_class.items()]
    if row.get("ets_label"):
        classes.append(f"ETS label {row['ets_label']}")
    if classes:
        yield "Published rules", "; ".join(classes) + view.unadjusted
