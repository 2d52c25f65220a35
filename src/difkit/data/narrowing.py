"""The responses of some examinees or items, as they would be had only those rows and columns been read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from difkit.arrays import Bools, Ints
from difkit.data.assembly import NOTHING_ANSWERED, skipped_as_empty
from difkit.data.responses import NO_GROUP, BankScore, Chunk, Grouping, Responses, Survey
from difkit.data.roles.examinees import SOME_BLANK
from difkit.data.roles.labels import tally
from difkit.data.scoring import blanks
from difkit.data.spool import MEMORY_BYTES
from difkit.settings.reading import ReadSettings

# Returns a mask of a chunk's examinees.
Pick = Callable[[Chunk], Any]


def of_scale(responses: Responses, scale: str) -> Responses:
    """Return the scale's items, and the examinees who answered them."""
    own = np.flatnonzero(np.isin(responses.items, responses.scales[scale]))
    responses = replace(responses.select(own), scales={})
    if not responses.has_blanks:
        return held(responses)

    def answered_nothing(chunk: Chunk) -> Bools:
        if chunk.scores.shape[1]:
            return blanks.answered_nothing(chunk.scores)
        # An item bank's list of all its examinees holds no scores.
        return np.concatenate([blanks.answered_nothing(some.scores) for some in responses.chunks()])

    return without(responses, NOTHING_ANSWERED, answered_nothing)


def of_subset(responses: Responses, subset: int) -> Responses:
    """Return the examinees with this value of --by. Who was left out is known only for the whole file."""
    left_out = tuple((f"{reason}, in the whole file", count) for reason, count in responses.left_out)
    return replace(
        _of_examinees(responses, lambda chunk: chunk.subset == subset), subsets=(), left_out=left_out
    )


def without_empty_items(responses: Responses) -> Responses:
    """Return the responses to the items that any of these examinees answered. There may be none."""
    if not responses.has_blanks or isinstance(responses.matched_on, BankScore):
        return responses
    answered = np.zeros(len(responses.items), bool)
    for chunk in responses.chunks():
        answered |= (chunk.scores >= 0).any(0)
    if answered.all():
        return responses
    if not answered.any():
        return replace(responses, items=())
    note = skipped_as_empty(responses.items, answered)
    return held(replace(responses.select(np.flatnonzero(answered)), notes=(*responses.notes, note)))


def with_blanks_settled(responses: Responses, settings: ReadSettings) -> Responses:
    """Apply the rule for blanks. Reading leaves that to each part, since the parts may have had other items."""
    if responses.unsettled is None:
        return responses
    rule, due = responses.unsettled
    gaps = replace(blanks.Blanks.of(responses), scored=np.isin(responses.items, due))
    if not responses.forms:
        gaps.check_booklets(settings, rule)

    def as_wrong(chunk: Chunk) -> Chunk:
        return replace(chunk, scores=gaps.as_wrong(blanks.as_part(chunk), chunk.scores))

    if rule == "drop":
        responses = without(responses, SOME_BLANK, lambda chunk: gaps.incomplete(blanks.as_part(chunk)))
    elif rule == "wrong":
        responses = held(responses.changed(as_wrong))
    has_blanks = any((chunk.scores < 0).any() for chunk in responses.chunks())
    return replace(responses, has_blanks=has_blanks, unsettled=None)


def without(responses: Responses, reason: str, pick: Pick) -> Responses:
    """Leave out the examinees who are picked, and count them under this reason."""
    kept = _of_examinees(responses, lambda chunk: ~pick(chunk))
    left_out = Counter(dict(responses.left_out)) + Counter({reason: responses.n_examinees - kept.n_examinees})
    return replace(kept, left_out=tuple(sorted(left_out.items())))


def _of_examinees(responses: Responses, pick: Pick) -> Responses:
    picked = responses.changed(lambda chunk: chunk.rows(np.flatnonzero(pick(chunk))))
    picked = held(replace(picked, n_examinees=sum(map(len, picked.people()))))
    return picked if picked.n_examinees == responses.n_examinees else held(recounted(picked))


def held(responses: Responses) -> Responses:
    """Keep a part that is small enough in memory, so that each pass need not pick it out again."""
    replicates = responses.survey.replicates if responses.survey else 0
    size = responses.n_examinees * (len(responses.items) + 8 * replicates)
    if size > MEMORY_BYTES or isinstance(responses.matched_on, BankScore):
        return responses
    return responses.holding(responses.chunks())


def recounted(responses: Responses) -> Responses:
    """Count the groups, forms and clusters again, and forget those that nobody is left in."""
    sizes = [group_sizes(responses, g) for g in range(len(responses.groupings))]
    forms = _counted(responses, lambda chunk: chunk.form, len(responses.forms)) > 0
    design = responses.survey or Survey()
    clusters = design.staying(_counted(responses, lambda chunk: chunk.cluster, design.clusters) > 0)

    def renumbered(chunk: Chunk) -> Chunk:
        groups = np.empty_like(chunk.groups)
        for g, counts in enumerate(sizes):
            groups[:, g] = _places(counts > 0)[chunk.groups[:, g]]
        form = None if chunk.form is None else _places(forms)[chunk.form]
        cluster = None if chunk.cluster is None else _places(clusters)[chunk.cluster]
        return replace(chunk, groups=groups, form=form, cluster=cluster)

    groupings = (
        _regrouped(grouping, counts, responses.n_examinees)
        for grouping, counts in zip(responses.groupings, sizes, strict=True)
    )
    return replace(
        responses.changed(renumbered),
        groupings=tuple(groupings),
        forms=tuple(compress(responses.forms, forms)),
        survey=responses.survey and responses.survey.of_clusters(clusters),
    )


def group_sizes(responses: Responses, grouping: int) -> Ints:
    """Count the examinees who now have each of a group column's labels."""
    labels = len(responses.groupings[grouping].labels)
    return _counted(responses, lambda chunk: chunk.groups[:, grouping], labels)


def _counted(responses: Responses, codes: Callable[[Chunk], Ints | None], size: int) -> Ints:
    counts = (tally(np.asarray(codes(chunk)), size) for chunk in responses.people() if size)
    return sum(map(np.array, counts), np.zeros(size, np.int64))


def _places(present: Bools) -> Ints:
    """Return each code's place among those that are present, and last that of a blank."""
    return np.append(present.cumsum() - 1, NO_GROUP)


def _regrouped(whole: Grouping, sizes: Ints, examinees: int) -> Grouping:
    """Keep the whole file's reference if it is here, and else take the largest group. There may be no focal."""
    present, places = sizes > 0, _places(sizes > 0).tolist()
    compared = [label for label in (whole.reference, *whole.focal) if present[label]]
    reference = whole.reference if present[whole.reference] else max(compared, key=sizes.item, default=-1)
    return replace(
        whole,
        labels=tuple(compress(whole.labels, present)),
        sizes=tuple(sizes[present].tolist()),
        reference=places[reference],
        focal=tuple(places[label] for label in compared if label != reference),
        unlabelled=examinees - int(sizes.sum()),
    )


def with_comparisons(responses: Responses) -> Responses:
    """Return the responses without the group columns in which there is nothing to compare."""
    kept = [g for g, grouping in enumerate(responses.groupings) if grouping.focal]
    if len(kept) == len(responses.groupings):
        return responses
    narrowed = responses.changed(lambda chunk: replace(chunk, groups=chunk.groups[:, kept]))
    return replace(narrowed, groupings=tuple(responses.groupings[g] for g in kept))
