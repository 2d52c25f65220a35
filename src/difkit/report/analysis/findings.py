"""What an analysis found, in sentences that a teacher can follow."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from difkit.analysis.record import AnalysisRecord
from difkit.methods import registry
from difkit.methods.status import ENOUGH_EXAMINEES
from difkit.report.analysis.comparison import SEVERITY_WORDS, Comparison, Row, is_ordered, varies, worst_first
from difkit.report.model.document import NO_VALUE, as_text, counted, in_words

# Status: (for a table, for a sentence, whose field is the procedure).
STATUS_WORDS = {
    "no_variation": ("no variation", "everyone has the same score"),
    "no_overlap": ("no overlap", "the groups have no matching scores in common"),
    "too_few": ("too few", "a group has fewer than {0.fewest_examinees} answers"),
    "not_converged": ("no fit", "the model could not be fitted"),
}
KIND_WORDS = {
    "uniform": "uniform: one group has the advantage at every ability",
    "nonuniform": "nonuniform: the advantage changes with ability",
    "mixed": "mixed: an overall advantage that changes with ability",
}
EVIDENCE_WORDS = {"ruled_out": "cleared", "inconclusive": "cannot tell"}
_LOW_ALPHA = 0.5


def worst_classes(views: Sequence[Comparison]) -> dict[str, str | None]:
    """Return each item's highest severity over the comparisons; None if it was judged in none."""
    rows = sorted((row for view in views for row in view.items), key=worst_first, reverse=True)
    return {row["item"]: row["severity"] for row in rows}


def headline(views: Sequence[Comparison]) -> str:
    """Return "2 of 20 items show moderate DIF." or its like."""
    classes = Counter(worst_classes(views).values())
    total, flagged = classes.total(), classes["B"] + classes["C"]
    judged = total - classes[None]
    if not judged:
        return "No item could be judged."
    if not flagged:
        among = (
            counted(total, "item") if judged == total else f"{counted(judged, 'item')} that could be judged"
        )
        return f"None of the {among} shows moderate or large DIF."
    opening = f"{flagged:,} of {counted(total, 'item')} {'shows' if flagged == 1 else 'show'}"
    where = f" in at least one of {len(views):,} comparisons" if len(views) > 1 else ""
    if classes["B"] and classes["C"]:
        return f"{opening} DIF{where}: {classes['C']:,} large and {classes['B']:,} moderate."
    return f"{opening} {SEVERITY_WORDS['C' if classes['C'] else 'B']} DIF{where}."


def directions(view: Comparison) -> Iterator[str]:
    """Yield a sentence for each way in which flagged items lean, starting with the worst item's."""
    leaning: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in view.flagged:
        if row["favors"] is not None:
            leaning["lower" if is_ordered(row) else "harder", row["favors"]].append(row["item"])
        elif row["favors_high"] is not None:
            leaning["crosses" if crosses(row) else "tilts", row["favors_high"]].append(row["item"])
    for (way, label), names in leaning.items():
        items, (favoured, other) = in_words(names, 6), (f"the {name} group" for name in view.sides(label))
        be, favour, shift = ("is", "favours", "shifts") if len(names) == 1 else ("are", "favour", "shift")
        yield {
            "harder": f"{items} {be} harder for {other} than for {favoured} at equal ability.",
            "lower": f"On {items} {other} scores lower than {favoured} at the same overall level.",
            "crosses": f"{items} {favour} {favoured} among high scorers and {other} among low scorers.",
            "tilts": f"{items} {shift} in favour of {favoured} as scores rise.",
        }[way]


def directions_by_item(views: Sequence[Comparison]) -> Iterator[str]:
    """Yield a sentence for each flagged item, worst first, that covers all its comparisons."""
    for item, flags in flags_by_item(views).items():
        ways: dict[tuple[str, str], list[str]] = defaultdict(list)
        for view, row in flags:
            way = {
                row["reference"]: "favours {reference} over {focal}",
                row["focal"]: "favours {focal} over {reference}",
                None: "sets {focal} apart from {reference} in a way that depends on the score",
            }[row["favors"]]
            ways[way, view.reference].append(view.focal)
        parts = [
            way.format(reference=name, focal=in_words(focals, 5)) for (way, name), focals in ways.items()
        ]
        yield f"{item} {'; it '.join(parts)}."


def flags_by_item(views: Sequence[Comparison]) -> dict[str, list[tuple[Comparison, Row]]]:
    """Return where each item is flagged, with the items and each one's flags worst first."""
    flags = defaultdict(list)
    found = [(view, row) for view in views for row in view.flagged]
    for view, row in sorted(found, key=lambda flag: worst_first(flag[1])):
        flags[row["item"]].append((view, row))
    return flags


def item_sentences(view: Comparison, row: Row) -> Iterator[str]:
    """Yield whom a flagged item favours and by how much, and where its curves cross."""
    if row["favors"] is None:
        yield f"{'Who has the advantage' if crosses(row) else 'The gap'} depends on the score."
    else:
        yield f"Favours the {view.name(row['favors'])} group."
    if row["difference"] is not None and row["favors"] is not None:
        yield _amount(view, row)
    if crosses(row):
        high, low = view.sides(row["favors_high"])
        yield (
            f"The curves cross at a score of about {round(row['crossing_score'], 1):g}. "
            f"Below it the item favours the {low} group, and above it the {high} group."
        )
    elif varies(row) and row["favors_high"] is not None:
        yield (
            f"The odds shift in favour of the {view.name(row['favors_high'])} group as scores rise, but the "
            "curves do not cross where there are data."
        )
    if row["status"] == "separated":
        yield "Group and score predict the answers almost perfectly, so the size is only a cautious estimate."


def _amount(view: Comparison, row: Row) -> str:
    # The direction is the difference's own: where curves cross it need not be the verdict's.
    size, behind = abs(row["difference"]), view.focal if row["difference"] > 0 else view.reference
    if not is_ordered(row):
        return (
            f"At equal ability, the share who get it right is on average {100 * size:.1f} percentage points "
            f"lower in the {behind} group."
        )
    lowest = view.record.lowest_code
    return (
        f"At the same overall level, the {behind} group's answers are on average {size:.2f} points lower, "
        f"on a scale of {lowest} to {lowest + row['n_categories'] - 1}."
    )


def crosses(row: Row) -> bool:
    """Return whether the curves cross, and by more than chance: any two fitted curves cross somewhere."""
    return varies(row) and row["crossing_score"] is not None and row["favors_high"] is not None


def evidence(view: Comparison) -> Iterator[str]:
    """Yield what can be said of the items that were not flagged."""
    cleared = sum(row["evidence"] == "ruled_out" for row in view.items)
    thin = [row for row in view.items if row["evidence"] == "inconclusive"]
    rest = counted(cleared + len(thin), "other item" if view.flagged else "item")
    every = f"all {rest}" if cleared + len(thin) > 2 else f"the {rest}"
    if cleared and not thin:
        yield f"Moderate DIF is ruled out for {every}."
    elif thin and not cleared:
        yield f"For {every} the data are too thin to tell: moderate DIF is neither shown nor ruled out."
    elif thin:
        names = f" ({in_words([row['item'] for row in thin])})" if len(thin) <= 6 else ""
        yield (
            f"Moderate DIF is ruled out for {cleared:,} of the {rest}. "
            f"For {len(thin):,}{names} the data are too thin to tell."
        )
    if sizes := [row["detectable_effect"] for row in thin if row["detectable_effect"] is not None]:
        yield (
            f"On {'it' if len(thin) == 1 else 'those'}, this sample reliably finds only effects above about "
            f"{median(sizes):.2f} (moderate DIF starts at {view.record.procedure.limits['ets'][0]:.2f})."
        )


def cautions(views: Sequence[Comparison]) -> Iterator[str]:
    """Yield what limits the findings, and the notes on how the data were read."""
    record, alphas = views[0].record, [view.about["alpha"] for view in views]
    if record.procedure.matched_on == "total" and all(
        alpha is not None and alpha < _LOW_ALPHA for alpha in alphas
    ):
        yield (
            f"With a reliability under {_LOW_ALPHA}, the total is a poor measure to match on. Check the scoring: "
            "raw answers need --key, and reverse-worded items --reverse."
        )
    small = {
        name: None
        for view in views
        for name, n in ((view.focal, view.about["n_focal"]), (view.reference, view.about["n_reference"]))
        if n < ENOUGH_EXAMINEES and any(row["severity"] for row in view.items)
    }
    if small:
        yield (
            f"With fewer than {ENOUGH_EXAMINEES} examinees in a group ({in_words(list(small))}), power is "
            "low: real DIF is easily missed."
        )
    yield from record.notes


def unjudged(view: Comparison) -> Iterator[str]:
    by_status = defaultdict(list)
    for row in view.items:
        if row["severity"] is None:
            by_status[row["status"]].append(row["item"])
    for status, names in by_status.items():
        reason = (
            f": {STATUS_WORDS[status][1].format(view.record.procedure)}" if status in STATUS_WORDS else ""
        )
        yield f"{in_words(names)} could not be judged{reason}."


def short_finding(row: Row) -> str:
    """Return a table's word for an item: its kind of DIF, or why it is not flagged."""
    if row["severity"] is None:
        return STATUS_WORDS.get(row["status"], ("not judged",))[0]
    return EVIDENCE_WORDS[row["evidence"]] if row["severity"] == "A" else row["dif_type"]


def score_effect(view: Comparison) -> Iterator[str]:
    """Yield what the flagged items do to the total score and to pass rates."""
    for row in view.rows(view.record.score_effects):
        if row["n_flagged"] and row["points"] is not None:
            sign, verb, unit = (1, "cost", "points") if row["points"] >= 0 else (-1, "give", "extra points")
            subject = (
                f"The flagged item {verb}s" if row["n_flagged"] == 1 else f"Together the flagged items {verb}"
            )
            ends = sorted(sign * row[end] for end in ("points_low", "points_high") if row[end] is not None)
            interval = f" (95% interval {span(*ends)})" if len(ends) == 2 else ""
            amount = f"{sign * row['points']:.2f} {unit}"
            yield f"{subject} the {view.focal} group {amount} on the total score{interval}."
        if row["cut_score"] is not None:
            yield f"With a pass mark of {row['cut_score']:g}, {_pass_rates(view, row)} pass."
            if row["n_flagged"]:
                fair = as_text(row["fair_pass_rate_focal"], ".1%")
                items = "item" if row["n_flagged"] == 1 else "items"
                yield f"If the flagged {items} treated both alike, {fair} of the {view.focal} group would pass."


def _pass_rates(view: Comparison, row: Row) -> str:
    focal, reference = (as_text(row[f"pass_rate_{side}"], ".1%") for side in ("focal", "reference"))
    return f"{focal} of the {view.focal} group and {reference} of the {view.reference} group"


def span(low: float | None, high: float | None) -> str:
    return NO_VALUE if low is None or high is None else f"{as_text(low, '.2f')} to {as_text(high, '.2f')}"


def chance(view: Comparison) -> Iterator[str]:
    """Say why a flag may be false. A calibration's figure replaces the one from the standard errors."""
    calibrated = [row for row in view.rows(view.record.cutoffs) if row["statistic"] == "severity"]
    expected = (calibrated[0] if calibrated else view.about)["chance_flags"]
    if expected is not None and (calibrated or view.flagged):
        number = f"{expected:.1f}" if expected >= 0.1 else "under 0.1"
        yield f"If every item were fair, chance alone would flag {number} on average."
    purification = {row["method"]: row["outcome"] for row in view.rows(view.record.purification)}
    if len(view.flagged) > 1 and purification["lr"] == "too_few_left":
        yield (
            "Too few items passed purification, and unfair ones can make fair ones seem to lean the other "
            "way. Name items known to be fair with --anchor, if you can."
        )


def matching(view: Comparison) -> str:
    """Return which items formed the matching score."""
    methods = defaultdict(list)
    for row in view.rows(view.record.purification):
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
    remarks = {
        "none": " (not purified)",
        "settled": f" (purification settled after {counted(row['stages'], 'stage')})",
        "cycled": " (purification cycled and did not settle)",
        "limit": " (purification reached its limit and did not settle)",
        "too_few_left": " (purification stopped, because too few items would have been left)",
    }
    return items + remarks.get(outcome, "")


def scores(view: Comparison) -> str:
    """State the groups' gap in ability and the test's reliability, as far as they are known."""
    gap, alpha = view.about["gap"], view.about["alpha"]
    parts = []
    if gap is not None:
        side = "below" if gap > 0 else "above"
        parts.append(f"the {view.focal} group averages {abs(gap):.2f} SD {side} the {view.reference} group")
    if alpha is not None:
        parts.append(f"reliability (alpha) is {alpha:.2f}")
    return "; ".join(parts) + "." if parts else ""


def blanks(view: Comparison) -> str:
    focal, reference = (as_text(view.about[f"blank_rate_{side}"], ".1%") for side in ("focal", "reference"))
    return f"{focal} of the {view.focal} group's answers and {reference} of the {view.reference} group's."


def left_out(record: AnalysisRecord) -> Iterator[tuple[str, str]]:
    reasons = [f"{number:,} with {reason}" for reason, number in record.left_out if number]
    unlabelled = dict(record.comparisons.select("group", "unlabelled").iter_rows())
    reasons += [f"{number:,} with no label in '{group}'" for group, number in unlabelled.items() if number]
    if record.settings.focal:
        reasons.append("any group that --focal did not name")
    yield "Left out", "; ".join(reasons) + "." if reasons else "nobody."
    if record.dropped:
        names = in_words([f"{item} ({as_text(r, '.2f')})" for item, r in record.dropped.items()], 20)
        alphas = f"{as_text(record.alpha_before, '.3f')} to {as_text(record.alpha_after, '.3f')}"
        limit = f"item-total correlation below {record.settings.min_discrimination}"
        yield "Items dropped", f"{names}, for an {limit}. Alpha went from {alphas}."
