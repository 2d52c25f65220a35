"""Analyse each subset and scale of one file."""

from collections.abc import Iterator
from dataclasses import replace

from difkit import progress
from difkit.analysis.covariates.variables import for_part, is_continuous
from difkit.analysis.parts.joining import join
from difkit.analysis.parts.names import Failure, PartName
from difkit.analysis.parts.options import check_parts, settings_of
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.run import analyze_responses
from difkit.data import narrowing
from difkit.data.responses import Responses
from difkit.errors import InputError, listing
from difkit.settings.analysis import AnalyzeSettings


def analyze_parts(whole: Responses, settings: AnalyzeSettings, source: tuple[str, ...]) -> AnalysisRecord:
    """Return one record for all the parts. Only what fails in every subset stops the run."""
    if not whole.scales and not whole.subsets:
        return analyze_responses(whole, settings, source)
    check_parts(whole, settings)
    records, failures, refusals = [], [], {}
    total = max(len(whole.scales), 1) * max(len(whole.subsets), 1)
    for done, (name, responses) in enumerate(_parts(whole, settings.by), 1):
        try:
            part = for_part(responses)
            if not _lack(part) and part.unsettled:
                part = for_part(narrowing.with_blanks_settled(part, settings))
            if lack := _lack(part):
                failures.append(Failure(name, lack, fault=False))
            else:
                records.append((name, _analyze(part, whole, settings, source)))
        except InputError as error:
            failures.append(Failure(name, error.cause))
            refusals[name] = error
        progress.advance("Parts", done, total)
    for name, error_met in refusals.items():
        if not any(other.scale == name.scale for other, _ in records):
            raise InputError(f"({name.title}) {error_met.cause}", *error_met.remedies)
    if not records:
        raise InputError(f"No part can be analysed. {failures[0].text} Check --by and --group.")
    return replace(join(records, settings, failures), left_out=whole.left_out)


def _parts(whole: Responses, by: str | None) -> Iterator[tuple[PartName, Responses]]:
    for index, subset in enumerate(whole.subsets or [None]):
        people = whole if subset is None else narrowing.of_subset(whole, index)
        for scale in whole.scales or [None]:
            part = people if scale is None else narrowing.of_scale(people, scale)
            yield PartName(None, subset, scale, by), narrowing.without_empty_items(part)


def _lack(part: Responses) -> str:
    """Return why there is nothing to compare in a part, if there is not."""
    if not part.items or not part.n_examinees:
        return "Nobody in it has answers that can be used."
    if part.groupings and not any(grouping.focal for grouping in part.groupings):
        return " ".join(_changes(part, part))
    if part.survey and part.survey.clusters == 1:
        return "It has only one cluster, so there are no standard errors."
    return ""


def _analyze(
    part: Responses, whole: Responses, settings: AnalyzeSettings, source: tuple[str, ...]
) -> AnalysisRecord:
    own, notes = settings_of(part, whole, settings), [*_changes(part, whole), *_unscaled(whole)]
    if settings.anchor and not own.anchor:
        notes.append("None of its items is a given anchor item, so it has an anchor of its own.")
    with progress.heard_by(None):
        part = narrowing.with_comparisons(part)
        if settings.match_irt:
            from difkit.analysis.trait.estimates import with_own_trait_score

            part = with_own_trait_score(part, own)
        record = analyze_responses(part, own, source)
    return replace(record, notes=(*record.notes, *notes))


def _changes(part: Responses, whole: Responses) -> Iterator[str]:
    """Say how the part's comparisons differ from the whole file's."""
    for here, everywhere in zip(part.groupings, whole.groupings, strict=True):
        if not here.focal:
            held = f"only {listing(here.labels)}" if here.labels else "no labels"
            yield f"'{here.name}' has {held} here, so it has no groups to compare."
            continue
        if is_continuous(part, here.name):
            continue
        compared = (everywhere.labels[label] for label in (everywhere.reference, *everywhere.focal))
        if absent := [label for label in compared if label not in here.labels]:
            changed = everywhere.labels[everywhere.reference] in absent
            instead = f", so the reference is {here.labels[here.reference]}" if changed else ""
            yield f"Nobody here has '{here.name}' {listing(absent)}{instead}."


def _unscaled(whole: Responses) -> tuple[str, ...]:
    scaled = {item for items in whole.scales.values() for item in items}
    others = [item for item in whole.items if item not in scaled]
    return (f"In no scale, and so not analysed: {listing(others)}.",) if scaled and others else ()
