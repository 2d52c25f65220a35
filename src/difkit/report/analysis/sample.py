"""Who was compared, who was left out, and what they were matched on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from difkit.analysis.record import AnalysisRecord
from difkit.columns import SIDES
from difkit.methods import registry
from difkit.report.analysis.comparison import Comparison, agreeing_sets, by_part
from difkit.report.analysis.rows import Row
from difkit.report.model.document import Block, Column, Facts, Folded, Table, as_text, counted, in_words

Fact = tuple[str, str]
# What differs between more comparisons or parts than this is left to the detail.
_FEW = 3


def in_brief(views: Sequence[Comparison], names: Sequence[str], everything: bool) -> Facts:
    facts = [fact for view in views if everything or len(views) <= _FEW for fact in _compared(view)]
    # Both ends are shown, because that is where a column that is no item usually stands.
    facts.append(("Items", ", ".join(names if len(names) < 8 else [*names[:3], "...", *names[-3:]]) + "."))
    return Facts([*facts, *_facts(views, everything)])


def section(views: Sequence[Comparison]) -> Iterator[Block]:
    yield groups(views)
    yield Facts(brief := list(_facts(views, everything=False)))
    if (whole := list(_facts(views, everything=True))) != brief:
        yield Folded("In detail", [Facts(whole)], screen_only=True)


def _compared(view: Comparison) -> Iterator[Fact]:
    about = view.about
    labels = _labels(view)
    focal, reference = (f"{labels[s]} ({s}, {as_text(about[f'n_{s}'])})" for s in ("focal", "reference"))
    yield (
        "Compared",
        f"{', '.join(filter(None, [view.part_name.title, about['group']]))}: {focal} with {reference}.",
    )
    if scores := _scores(view):
        yield "Scores", scores
    if about["blank_rate_focal"] or about["blank_rate_reference"]:
        focal, reference = (as_text(about[f"blank_rate_{side}"], ".1%") for side in ("focal", "reference"))
        first, second = (view.the(about[side]) for side in ("focal", "reference"))
        yield "Blanks", f"{focal} of {first}'s answers and {reference} of {second}'s."


def _facts(views: Sequence[Comparison], everything: bool) -> Iterator[Fact]:
    def told(label: str, texts: Iterable[tuple[str, str]], otherwise: str) -> Iterator[Fact]:
        """Yield one text if all agree, each under its title if they are few, and `otherwise` if not."""
        titled = [(title, text) for title, text in texts if text]
        if len({text for _, text in titled}) == 1:
            yield label, titled[0][1]
        elif everything or len(titled) <= _FEW:
            yield from ((label, f"({title}) {text}") for title, text in titled)
        else:
            yield label, otherwise

    def of_parts(say: Callable[[AnalysisRecord], str | None]) -> list[tuple[str, str]]:
        return [(view.part_name.title, say(view.record) or "") for view, *_ in by_part(views)]

    yield from told(
        "Left out", of_parts(lambda part: f"{left_out(part) or 'nobody'}."), "differs between the parts."
    )
    yield from told("Items dropped", of_parts(_dropped), "differ between the parts.")
    differing = "the items that seemed fair, which differ between the comparisons."
    yield from told(
        "Matched on", [(view.title, _for_the_verdict(view) or matching(view)) for view in views], differing
    )
    # Whoever asked for an IRT estimate looks for it here, though the verdict may go by the total.
    if everything or (len(views) <= _FEW and views[0].record.procedure.matched_on == "irt"):
        published = [(view.title, matching(view)) for view in views if _for_the_verdict(view)]
        yield from told("The published methods", published, differing)
    for view in views if everything and len(views) > 1 else ():
        if view.withheld:
            yield "Two sets", f"({view.title}) " + "; ".join(map(", ".join, agreeing_sets(view))) + "."
    yield from told("Survey design", of_parts(lambda part: part.survey), "differs between the parts.")


def left_out(record: AnalysisRecord) -> str:
    """Return who was left out and why, if anyone was."""
    reasons = [f"{number:,} with {reason}" for reason, number in record.left_out if number]
    unlabelled = dict(record.comparisons.select("group", "unlabelled").iter_rows())
    reasons += [f"{number:,} with no label in '{group}'" for group, number in unlabelled.items() if number]
    if record.settings.focal:
        reasons.append("any group that was not chosen")
    return "; ".join(reasons)


def _dropped(record: AnalysisRecord) -> str:
    if not record.dropped:
        return ""
    names = in_words([f"{item} ({as_text(r, '.2f')})" for item, r in record.dropped.items()], 20)
    alphas = f"{as_text(record.alpha_before, '.3f')} to {as_text(record.alpha_after, '.3f')}"
    limit = f"item-total correlation below {record.settings.min_discrimination}"
    change = "" if record.alpha_before == record.alpha_after else f" Alpha went from {alphas}."
    return f"{names}, for an {limit}.{change}"


def groups(views: Sequence[Comparison]) -> Table:
    rows = [
        {
            **view.about,
            "part": view.part_name.title,
            "reference": view.reference,
            "focal": view.focal,
            **_means(view),
        }
        for view in views
    ]
    columns = [Column("part", "Part")] if views[0].whole.parts else []
    parts: dict[str, dict[str, None]] = defaultdict(dict)
    for view in views:
        parts[_described(view.record)][view.part_name.title] = None
    score = "; ".join(
        f"{text} ({in_words(list(names))})" if len(parts) > 1 else text for text, names in parts.items()
    )
    form = ".1f" if all(_of_totals(view.record) for view in views) else ".2f"
    for side in SIDES:
        over = side.capitalize()
        columns += [
            Column(side, "Group", over=over),
            Column(f"n_{side}", "n", ",", over),
            Column(f"mean_{side}", "Mean", form, over),
            Column(f"sd_{side}", "SD", form, over),
        ]
        # A column of 0.0% and 0.1% is not worth its room.
        if any((row[f"blank_rate_{each}"] or 0) >= 0.005 for row in rows for each in SIDES):
            columns.append(Column(f"blank_rate_{side}", "Blank", ".1%", over))
    columns += [Column("gap", "d", "+.2f"), Column("alpha", "Alpha", ".2f")]
    note = (
        f"Mean and SD are of {score}. d is the reference group's lead in standard deviations, which "
        "is no sign of unfairness in itself. Alpha is the reliability of the items' total."
    )
    return Table(pl.DataFrame(rows, infer_schema_length=None), columns, "The groups and their scores", note)


def _of_totals(record: AnalysisRecord) -> bool:
    return record.procedure.matched_on != "outside" and "no_totals" not in record.procedure.steps


def _described(record: AnalysisRecord) -> str:
    """Return the score that the groups' means are of."""
    if not _of_totals(record):
        return f"the outside score '{record.settings.match}'" if record.settings.match else "the IRT estimate"
    if record.lowest_code and record.settings.form:
        return (
            f"the total score, with answers counted from 0, which stands for the file's {record.lowest_code}"
        )
    return "the total score"


def _labels(view: Comparison) -> Row:
    """A continuous covariate's people are split at its mean."""
    halves = ("below the mean", "above the mean") if view.continuous else (view.about[side] for side in SIDES)
    return dict(zip(SIDES, halves, strict=True))


def _means(view: Comparison) -> Row:
    """Return the groups' mean totals in the file's own codes."""
    record = view.record
    if not _of_totals(record) or record.settings.form:
        return {}
    codes = record.lowest_code * view.scored_items
    return {
        name: view.about[name] + codes for side in SIDES if view.about[name := f"mean_{side}"] is not None
    }


def _for_the_verdict(view: Comparison) -> str:
    """Return what difkit's own verdict matched on, if it linked the items' effects."""
    if view.about["verdict_anchor"] != "linked" or "linking" not in view.record.procedure.steps:
        return ""
    score = "each scale's own total" if view.part_name.scale else "the total score"
    if view.record.procedure.matched_on == "outside":
        score = f"the outside score '{view.record.settings.match}'"
    elif "no_totals" in view.record.procedure.steps:
        score = f"an IRT estimate of {view.say('trait')}"
    elif view.record.settings.anchor:
        score = f"the score on {in_words([row['item'] for row in view.items if row['anchor_lr']])}"
    if view.record.settings.form and view.record.procedure.matched_on == "total":
        score += ", allowing for the form"
    if view.record.settings.anchor:
        return f"{score}. Each item's effect is measured against the items named as fair."
    return f"{score}. Each item's effect is measured against the majority of the other items."


def matching(view: Comparison) -> str:
    """Return which items formed each method's matching score."""
    methods = defaultdict(list)
    for row in view.rows("purification"):
        methods[_anchor(view, row)].append(registry.method(row["method"]).title)
    if view.about["verdict_anchor"] == "typical_half":
        half = in_words([item["item"] for item in view.items if item["anchor_verdict"]])
        methods[half].append("the verdict")
    if len(methods) == 1:
        return f"{next(iter(methods))}."
    return "; ".join(f"for {in_words(names)}, {anchor}" for anchor, names in methods.items()) + "."


def _anchor(view: Comparison, row: Row) -> str:
    outcome, column = row["outcome"], f"anchor_{row['method']}"
    if outcome == "outside":
        return f"the outside score '{view.record.settings.match}'"
    kept = [item["item"] for item in view.items if item.get(column)]
    removed = [item["item"] for item in view.items if item.get(column) is False]
    if outcome == "given":
        return f"the {counted(row['n_anchor'], 'item')} named as fair ({in_words(kept)})"
    items = f"all items but {in_words(removed)}" if removed else f"all {counted(row['n_anchor'], 'item')}"
    if view.record.procedure.matched_on == "irt":
        own = f", with each group's own parameters for {in_words(removed)}" if removed else ""
        items = f"an IRT estimate from all items{own}"
    remarks = {
        "none": " (not purified)",
        "settled": f" (purification settled after {counted(row['stages'], 'stage')})",
        "cycled": " (purification cycled and did not settle)",
        "limit": " (purification reached its limit and did not settle)",
        "too_few_left": " (purification stopped, because too few items would have been left)",
    }
    return items + remarks.get(outcome, "")


def _scores(view: Comparison) -> str:
    """State the groups' gap in ability and the test's reliability, as far as they are known."""
    gap, alpha = view.about["gap"], view.about["alpha"]
    parts = []
    if gap is not None:
        side = "below" if gap > 0 else "above"
        reference, focal = (view.the(view.about[each]) for each in SIDES)
        parts.append(f"{focal} averages {abs(gap):.2f} SD {side} {reference}")
    if alpha is not None:
        whose = "the items' " if view.record.procedure.matched_on == "outside" else ""
        parts.append(f"{whose}reliability (alpha) is {alpha:.2f}")
    return "; ".join(parts) + "." if parts else ""
