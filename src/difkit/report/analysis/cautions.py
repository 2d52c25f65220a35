"""What stands under the headline because it puts the findings in doubt, and the lesser notes."""

from collections.abc import Iterator, Sequence

from difkit.cautions import Caution
from difkit.errors import Remedy, respelled
from difkit.methods.status import ENOUGH_EXAMINEES
from difkit.report.analysis.comparison import Comparison, agreeing_sets, by_part
from difkit.report.analysis.phrases import without_options
from difkit.report.model.document import Block, Paragraph, in_words
from difkit.report.screening import words as screening
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.recipe import as_keys, remedy_keys
from difkit.settings.spelling import remedy_options

_LOW_ALPHA = 0.5


def doubts(views: Sequence[Comparison]) -> Iterator[Caution]:
    whole = views[0].whole
    yield from (Caution(failure.text) for failure in whole.failures)
    # Where the checks offer more scales than two, a withheld verdict's two sets are too few, and theirs come first.
    finer = [caution for caution in whole.cautions if len(_scales(caution)) > 2]
    yield from finer
    yield from _withheld([view for view in views if view.withheld], bool(finer))
    tied = {",".join(names) for view in views[:1] if view.withheld for names in agreeing_sets(view)}
    yield from (c for c in whole.cautions if c not in finer and (not tied or _scales(c) != tied))
    for part in by_part(views):
        title = part[0].part_name.title
        # The checks of the score say most of this better, but 0.1.0 made none.
        for text in _of_dimensions(part) if whole.cautions else _of_the_score(part):
            yield Caution(f"({title}) {text}" if title else text)


def for_analyst(cautions: Sequence[Caution], *, of_recipe: bool = False) -> Iterator[Block]:
    """Yield each caution, with its remedies to paste: as options, or as a recipe's keys."""
    for caution in cautions:
        yield Paragraph(as_keys(caution.text) if of_recipe else caution.text, "caution")
        for remedy in caution.remedies:
            options = remedy_keys(remedy) if of_recipe else " ".join(remedy_options(remedy, AnalyzeSettings))
            yield Paragraph(f"{remedy.label}: {options}" if options else remedy.label, "code")


def for_committee(cautions: Sequence[Caution]) -> Iterator[Block]:
    """Yield each caution, with its remedies in plain words."""
    for caution in cautions:
        text = without_options(caution.text) or respelled(caution.text, lambda name: name.replace("_", " "))
        remedies = "; or ".join(remedy.label[:1].lower() + remedy.label[1:] for remedy in caution.remedies)
        yield Paragraph(f"{text} For whoever runs the analysis: {remedies}." if remedies else text, "caution")


def notes(views: Sequence[Comparison]) -> Iterator[str]:
    """Yield what limits the findings less, and the notes on how the data were read."""
    small = {
        name: None
        for view in views
        for name, n in ((view.focal, view.about["n_focal"]), (view.reference, view.about["n_reference"]))
        if n is not None and n < ENOUGH_EXAMINEES and any(row["severity"] for row in view.items)
    }
    if small:
        yield (
            f"With fewer than {ENOUGH_EXAMINEES} {views[0].say('person')}s in a group "
            f"({in_words(list(small))}), power is low: real DIF is easily missed."
        )
    yield from views[0].whole.notes


def _withheld(views: Sequence[Comparison], finer: bool) -> Iterator[Caution]:
    """Name the two sets. Of several such comparisons, the first stands for all."""
    if short := [view for view in views if view.about["verdict_anchor"] == "unlinked"]:
        where = "" if short[0].alone else f" for {in_words([view.title for view in short])}"
        yield Caution(
            f"Fewer than three items can be compared{where}. They cannot show which of them is fair, so no item is "
            "flagged and none is cleared. That takes more items, or an outside score to match on."
        )
    views = [view for view in views if view not in short]
    if not views:
        return
    sets = agreeing_sets(views[0])
    first, second = (in_words(names, 30) for names in sets)
    where = "" if views[0].alone else f" for {in_words([view.title for view in views])}"
    relation = "disagree about the groups with" if finer else "agree with each other, and so do"
    text = (
        f"The items fall into two sets{where}. {'In the first of these, ' if views[1:] else ''}{first} "
        f"{relation} {second}. Either set could be the fair one, or they could measure different "
        "things, so no item is flagged and none is cleared."
    )
    remedies = [Remedy("If some items are known to be fair, name them as the anchor", {"anchor": ["ITEMS"]})]
    if not (views[0].part_name.scale or finer):
        scales = [f"set{number}={','.join(names)}" for number, names in enumerate(sets, 1)]
        label = "If the sets measure different things, analyse them as separate scales"
        remedies.insert(0, Remedy(label, {"scale": scales}))
    yield Caution(text, remedies=tuple(remedies))


def _scales(caution: Caution) -> set[str]:
    """Return the lists of items that a caution offers as scales."""
    specs = [spec for remedy in caution.remedies for spec in remedy.settings.get("scale", ())]
    return {spec.partition("=")[2] for spec in specs}


def _of_dimensions(part: Sequence[Comparison]) -> Iterator[str]:
    """Yield the screening's clear finding of several abilities, unless a caution already offers scales."""
    screened = part[0].record.screening
    said = any(view.withheld for view in part) or any(map(_scales, part[0].whole.cautions))
    if screened and screened.detect.size in ("moderate", "strong") and not said:
        yield screening.finding(screened)


def _of_the_score(part: Sequence[Comparison]) -> Iterator[str]:
    """Yield what the screening, or else the reliability, says against matching on the total."""
    record, alphas = part[0].record, [view.about["alpha"] for view in part]
    if (screened := record.screening) and (
        screening.has_clusters(screened.detect) or screened.items["suspect_key"].any()
    ):
        suspects = screened.items.filter("suspect_key", dropped=False)["item"].to_list()
        yield screening.finding(screened) + (f" See {in_words(suspects)}." if suspects else "")
    elif record.procedure.matched_on == "total" and all(a is not None and a < _LOW_ALPHA for a in alphas):
        yield (
            f"With a reliability under {_LOW_ALPHA}, the total is a poor measure to match on. Check the scoring. "
            "Raw answers need --key, and reverse-worded items --reverse."
        )
