"""Covariates as further groupings, so that each has the rows, curves and score effect that a group column has."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from difkit.analysis.covariates.tails import lopsided
from difkit.arrays import Bools, Floats
from difkit.cautions import Caution
from difkit.data import narrowing
from difkit.data.responses import Chunk, Covariate, Grouping, Responses
from difkit.disclosure.stragglers import FEWEST
from difkit.errors import InputError, Remedy
from difkit.settings.analysis import AnalyzeSettings

# To lose more than this share of the examinees to blank groups and covariates deserves a caution.
MANY_UNKNOWN = 0.1
# In SDs of the whole file: a covariate that varies less than this in a part has one value there.
_CONSTANT = 1e-6


def with_covariates(responses: Responses, settings: AnalyzeSettings) -> Responses:
    """Return the examinees whose every group and covariate is known, with a grouping for each covariate.

    A continuous one is standardized, and its grouping is the people below and above its mean. Their labels are the
    values at which it is compared.
    """
    _check_options(settings)
    known = _known(responses, settings)
    if known.n_examinees < FEWEST:
        raise InputError(
            f"There are fewer than {FEWEST} examinees, which is too few to describe a covariate."
        )
    grouped = _grouped(known, settings) if known.covariates else known
    for grouping in grouped.groupings:
        if not grouping.focal:
            raise InputError(
                f"'{grouping.name}' has nothing to compare among those whose groups and covariates are all known.",
                *doing_without([grouping.name, *_lacking(responses)], settings),
            )
    return grouped


def _grouped(responses: Responses, settings: AnalyzeSettings) -> Responses:
    continuous = np.array([covariate.labels is None for covariate in responses.covariates])
    mean, sd = _moments(responses)
    origin, unit = np.where(continuous, mean, 0), np.where(continuous & (sd > 0), sd, 1)

    def grouped(chunk: Chunk) -> Chunk:
        values = (_values(chunk) - origin) / unit
        labels = np.where(continuous, values > 0, values).astype(np.int16)
        return replace(chunk, groups=np.hstack([chunk.groups, labels]), covariates=values)

    groupings = (*responses.groupings, *map(_grouping, responses.covariates, mean, unit))
    notes = (*responses.notes, *compress(map(_note, responses.covariates, mean, unit), continuous))
    covariates = tuple(map(_scaled, responses.covariates, origin, unit))
    changed = replace(responses.changed(grouped), groupings=groupings, notes=notes, covariates=covariates)
    changed = narrowing.held(narrowing.recounted(changed))
    return replace(changed, cautions=(*changed.cautions, *lopsided(changed, mean, unit, settings)))


def for_part(part: Responses) -> Responses:
    """Standardize the continuous covariates afresh on a part's own examinees, unless they are too few to describe."""
    before = {c: own for c, own in enumerate(part.covariates) if own.labels is None}
    if not before or part.n_examinees < FEWEST:
        return part
    mean, sd = _moments(part)
    own, first = list(before), len(part.groupings) - len(part.covariates)
    shift, stretch = mean[own], np.where(sd > _CONSTANT, sd, np.inf)[own]

    def standardized(chunk: Chunk) -> Chunk:
        values, groups = _values(chunk).copy(), chunk.groups.copy()
        values[:, own] = (values[:, own] - shift) / stretch
        groups[:, first:][:, own] = values[:, own] > 0
        return replace(chunk, groups=groups, covariates=values)

    covariates, groupings, notes = list(part.covariates), list(part.groupings), {}
    for c, old in before.items():
        origin, unit = old.origin + old.unit * mean[c], old.unit * (sd[c] if sd[c] > _CONSTANT else 1)
        covariates[c], groupings[first + c] = _scaled(old, origin, unit), _grouping(old, origin, unit)
        notes[_note(old, old.origin, old.unit)] = _note(old, origin, unit)
    changed = replace(
        part.changed(standardized),
        covariates=tuple(covariates),
        groupings=tuple(groupings),
        notes=tuple(notes.get(note, note) for note in part.notes),
    )
    return narrowing.held(narrowing.recounted(changed))


def _scaled(covariate: Covariate, origin: float, unit: float) -> Covariate:
    return replace(covariate, origin=float(origin), unit=float(unit))


def is_continuous(responses: Responses, name: str) -> bool:
    return any(covariate.name == name and covariate.labels is None for covariate in responses.covariates)


def doing_without(names: list[str], settings: AnalyzeSettings) -> Iterator[Remedy]:
    """Yield a remedy for each of these columns that can be done without, the last named first."""
    for name in dict.fromkeys(reversed(names)):
        kept = {
            option: tuple(text for text in getattr(settings, option) if text.casefold() != name.casefold())
            for option in ("group", "covariate")
        }
        changed = {option: left for option, left in kept.items() if left != getattr(settings, option)}
        if changed and any(kept.values()):
            yield Remedy(f"Leave out '{name}'", changed)


def unadjusted(settings: AnalyzeSettings) -> Remedy:
    changes = {"covariate": ()} if settings.group else {"group": settings.covariate, "covariate": ()}
    return Remedy("Do without adjusting", changes)


def _check_options(settings: AnalyzeSettings) -> None:
    """Refuse what has no adjusted form."""
    if settings.match and settings.match.casefold() in map(str.casefold, settings.covariate):
        raise InputError(
            f"Examinees who are matched on '{settings.match}' do not differ in it, so it cannot be a covariate.",
            *doing_without([settings.match], settings),
            Remedy("Match on the total score", {"match": None}),
        )
    for asked, name, without in (
        (settings.verdict != "corrected", f"--verdict {settings.verdict}", {"verdict": "corrected"}),
        (settings.calibrate, "--calibrate", settings.without("calibrate")),
        (settings.match_irt, "--match-irt", settings.without("match_irt")),
    ):
        if asked:
            raise InputError(
                f"{name} takes one group column at a time, and cannot be adjusted for a --covariate.",
                Remedy("Leave it out", without),
                unadjusted(settings),
            )


def _known(responses: Responses, settings: AnalyzeSettings) -> Responses:
    """Leave out whoever has a blank group or covariate: nothing can be adjusted for an unknown value."""
    if not (lacking := _lacking(responses)):
        return responses
    reason = "a blank in " + " or ".join(f"'{name}'" for name in reversed(lacking))
    known = narrowing.without(responses, reason, lambda chunk: _unknown(chunk).any(1))
    lost, remedies = responses.n_examinees - known.n_examinees, tuple(doing_without(lacking, settings))
    if not known.n_examinees:
        raise InputError(f"Every examinee has {reason}.", *remedies)
    if lost <= MANY_UNKNOWN * responses.n_examinees:
        return known
    text = (
        f"{lost:,} of {responses.n_examinees:,} people have {reason}, and are left out of every comparison."
    )
    return replace(known, cautions=(*known.cautions, Caution(text, remedies=remedies[:1])))


def _lacking(responses: Responses) -> list[str]:
    """Return the columns that have blanks, that with the most last."""
    names = [column.name for column in responses.groupings] + [own.name for own in responses.covariates]
    blanks = np.sum([_unknown(chunk).sum(0) for chunk in responses.people()], axis=0)
    return [names[column] for column in blanks.argsort(kind="stable") if blanks[column]]


def _unknown(chunk: Chunk) -> Bools:
    """Return (examinee, group column or covariate)."""
    return np.hstack([chunk.groups < 0, np.isnan(_values(chunk))])


def _values(chunk: Chunk) -> Floats:
    return np.zeros((len(chunk), 0)) if chunk.covariates is None else chunk.covariates


@np.errstate(over="ignore", invalid="ignore")
def _moments(responses: Responses) -> tuple[Floats, Floats]:
    """Return each covariate's weighted mean and SD."""
    # Taken about one of the values, so that a year of birth loses no digits.
    first = _values(next(iter(responses.people())))[0]
    total, sums = 0.0, np.zeros((2, len(first)))
    for chunk in responses.people():
        weight, values = chunk.weights_or_ones, _values(chunk) - first
        total += weight.sum()
        sums += [weight @ values, weight @ values**2]
    mean, squares = sums / total
    if huge := list(compress(responses.covariates, ~np.isfinite(squares))):
        raise InputError(
            f"'{huge[0].name}' holds numbers too large to square. Mend them, or use a larger unit."
        )
    return first + mean, np.sqrt(np.maximum(squares - mean**2, 0))


def _grouping(covariate: Covariate, mean: float, sd: float) -> Grouping:
    labels = _shown(mean - sd, sd), _shown(mean + sd, sd)
    return covariate.grouping or Grouping(covariate.name, labels, (0, 0), reference=0, focal=(1,))


def _shown(value: float, sd: float) -> str:
    """Return the value to as many decimals as give the SD two digits."""
    decimals = max(0, 1 - int(np.floor(np.log10(sd))))
    return f"{value:z.{decimals}f}"


def _note(covariate: Covariate, mean: float, sd: float) -> str:
    low, high = _shown(mean - sd, sd), _shown(mean + sd, sd)
    return (
        f"'{covariate.name}' is continuous, so its effects compare {high} with {low}: 1 SD above and below its mean. "
        f"Its counts, means and curves are those of the people above and below that mean, {_shown(mean, sd)}."
    )
