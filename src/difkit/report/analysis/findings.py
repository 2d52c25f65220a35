"""What an analysis found, in sentences that a teacher can follow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median, median_low

from difkit.report.analysis import phrases
from difkit.report.analysis.comparison import SEVERITY_WORDS, Comparison, crosses, is_close
from difkit.report.analysis.items import Item
from difkit.report.analysis.rows import Row
from difkit.report.model.document import NO_VALUE, as_text, counted, in_words, item_title

# Status: (for a table, for a sentence, whose field is the procedure).
STATUS_WORDS = {
    "no_variation": ("no variation", "everyone has the same score"),
    "no_overlap": ("no overlap", "the groups have no matching scores in common"),
    "too_few": ("too few", "a group has fewer than {0.fewest_examinees} answers"),
    "not_converged": ("no fit", "the model could not be fitted"),
}
_EVIDENCE_WORDS = {"ruled_out": "cleared", "inconclusive": "cannot tell", "not_flagged": "not flagged"}
# With more comparisons than this, most items can be flagged in one or another.
_FEW_COMPARISONS, _FEW_ITEMS = 3, 8


def headline(views: Sequence[Comparison], items: Sequence[Item]) -> str:
    """Return "2 of 20 items show moderate DIF." or its like."""
    classes = Counter(item.grade for item in items)
    total, flagged = len(items), classes["B"] + classes["C"]
    withheld = sum(view.withheld for view in views)
    if classes[None] == total:
        return "The data cannot say which items are fair." if withheld else "No item could be judged."
    if not flagged:
        text = _no_flags(items)
    elif max(len(item.findings) for item in items) > _FEW_COMPARISONS and flagged > max(
        total / 2, _FEW_ITEMS
    ):
        text = _typical(views)
    else:
        text = f"{flagged:,} of {counted(total, 'item')} {'shows' if flagged == 1 else 'show'}"
        contrasts = len({view.contrast for view in views})
        where = {1: "", 2: " in one or both comparisons"}.get(
            contrasts, f" in at least one of {contrasts:,} comparisons"
        )
        if classes["B"] and classes["C"]:
            text += f" DIF{where}: {classes['C']:,} large and {classes['B']:,} moderate."
        else:
            text += f" {SEVERITY_WORDS['C' if classes['C'] else 'B']} DIF{where}."
    if withheld:
        text += (
            f" In {withheld:,} of the {len(views):,} comparisons the data cannot say which items are fair."
        )
    return text


def _no_flags(items: Sequence[Item]) -> str:
    judged = sum(item.grade is not None for item in items)
    among = counted(judged, "item") + ("" if judged == len(items) else " that could be judged")
    thin = sum(any(row["evidence"] == "inconclusive" for _, row in item.findings) for item in items)
    if _cannot_clear(view for item in items for view, _ in item.findings):
        return f"None of the {among} is flagged."
    if thin < judged / 2:
        return f"None of the {among} shows moderate or large DIF."
    which = f"the {among}" if thin == judged else f"{thin:,} of the {among}"
    return f"The data cannot tell whether {which} are fair. None is flagged."


def _cannot_clear(views: Iterable[Comparison]) -> bool:
    """Return whether any verdict follows a rule that has no interval."""
    return any(row["evidence"] == "not_flagged" for view in set(views) for row in view.items)


def rule(views: Sequence[Comparison]) -> Iterator[str]:
    """Name a published rule that gave the verdict, since its flags can be far fewer than difkit's own."""
    verdicts = dict.fromkeys(view.record.settings.verdict for view in views)
    if list(verdicts) != ["corrected"]:
        names = phrases.read("wording")["rules"]
        yield f"The classes follow {in_words([names[verdict] for verdict in verdicts])}."
    if _cannot_clear(views):
        yield "An item that is not flagged may still have moderate DIF."


def _typical(views: Sequence[Comparison]) -> str:
    counts: Counter[tuple[str | None, str]] = Counter()
    sizes = counts.copy()
    for view in views:
        if any(row["severity"] for row in view.items):
            counts[view.part_name.test, view.contrast] += len(view.flagged)
            sizes[view.part_name.test, view.contrast] += len(view.items)
    typical, fewest, most = (pick(list(counts.values())) for pick in (median_low, min, max))
    size = f"of {counted(max(sizes.values()), 'item')}" if len(set(sizes.values())) == 1 else "of its items"
    spread = f" (from {fewest:,} to {most:,})" if most > fewest else ""
    return f"A typical comparison finds DIF in {typical:,} {size}{spread}."


def directions(view: Comparison) -> Iterator[str]:
    """Yield a sentence for each way in which flagged items lean, starting with the worst item's."""
    leaning: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in view.flagged:
        if row["favors"] is not None:
            leaning["leaning", row["favors"], view.wording_for(row)].append(row)
        elif row["favors_high"] is not None:
            leaning["leaning_crosses" if crosses(row) else "leaning_tilts", row["favors_high"], ""].append(
                row
            )
    for (phrase, ahead, _), rows in leaning.items():
        names = in_words([row["item"] for row in rows], 6)
        yield view.say(phrase, rows[0], ahead, items=names, be="is" if len(rows) == 1 else "are")


def belief(views: Sequence[Comparison]) -> Iterator[str]:
    """Say how many flags are firm, and how many chance would give."""
    firm = [row.get("firm") for view in views for row in view.flagged]
    if firm and None not in firm:
        sure, unsure = sum(map(bool, firm)), firm.count(False)
        if sure and unsure:
            be = "is" if sure == 1 else "are"
            yield f"Of the {len(firm):,} flags, {sure:,} {be} firm and {unsure:,} may be chance."
        elif len(firm) == 1:
            yield f"The flag {'is firm' if sure else 'may be chance'}."
        else:
            yield "Every flag is firm." if sure else "No flag is firm: each may be chance."
    known = [number for view in views if (number := chance_flags(view)) is not None]
    if known and (firm or views[0].record.cutoffs is not None):
        expected = f"{sum(known):.1f}" if sum(known) >= 0.1 else "under 0.1"
        over = ", over all the comparisons" if len(views) > 1 else ""
        yield f"If every item were fair, chance alone would flag {expected} on average{over}."


def chance_flags(view: Comparison) -> float | None:
    """A calibration's figure replaces the one from the standard errors."""
    if view.withheld:
        return None
    calibrated = [row for row in view.rows("cutoffs") if row["statistic"] == "severity"]
    return (calibrated[0] if calibrated else view.about)["chance_flags"]


def evidence(view: Comparison) -> Iterator[str]:
    """Yield what can be said of the items that were not flagged."""
    cleared = sum(row["evidence"] == "ruled_out" for row in view.items)
    close = [row["item"] for row in view.items if is_close(view, row)]
    thin = [row for row in view.items if row["evidence"] == "inconclusive" and row["item"] not in close]
    if close:
        yield f"{in_words(close)} {'is' if len(close) == 1 else 'are'} too close to moderate DIF to call."
    rest = counted(cleared + len(thin), "other item" if view.flagged or close else "item")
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
            f"On {'it' if len(thin) == 1 else 'those'}, this sample reliably finds only log odds ratios above "
            f"about {median(sizes):.2f} (moderate DIF starts at {view.record.procedure.limits['ets'][0]:.2f})."
        )


def unjudged(views: Sequence[Comparison]) -> Iterator[str]:
    """Yield a sentence for each reason why items have no class."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for view in views:
        for row in view.items:
            if row["severity"] is None and row["evidence"] != "withheld":
                reason = why_unjudged(view, row)
                names[reason][item_title(row["item"], view.part_name.test)] = places[reason][view.title] = (
                    None
                )
    for reason, some in names.items():
        titles = list(places[reason])
        where = f" in {counted(len(titles), 'comparison')}" if len(titles) > 1 else f" ({titles[0]})"
        yield f"{in_words(list(some))} could not be judged{'' if len(views) == 1 else where}: {reason}."


def why_unjudged(view: Comparison, row: Row) -> str:
    if row["evidence"] == "withheld":
        return "the data cannot say which items are fair"
    return STATUS_WORDS.get(row["status"], ("", "there is no estimate"))[1].format(view.record.procedure)


def short_finding(row: Row) -> str:
    """Return a table's word for how far an item's class can be believed, or for why it has none."""
    if row["evidence"] == "withheld":
        return "cannot say"
    if row["severity"] is None:
        return STATUS_WORDS.get(row["status"], ("not judged",))[0]
    if row["severity"] == "A":
        return _EVIDENCE_WORDS[row["evidence"]]
    return {True: "firm", False: "may be chance", None: "flagged"}[row.get("firm")]


def span(low: float | None, high: float | None) -> str:
    return NO_VALUE if low is None or high is None else f"{as_text(low, '.2f')} to {as_text(high, '.2f')}"
