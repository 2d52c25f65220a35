"""Every check of finished responses, in the order in which their faults should be mended."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from difkit.arrays import Bools, Ints
from difkit.cautions import Caution
from difkit.checks import codes, direction, outside, scales
from difkit.checks.case import Case
from difkit.checks.derived import derived_columns
from difkit.checks.groups import decided_by_group
from difkit.checks.panel import Panel
from difkit.checks.routing import routed_forms
from difkit.checks.sample import bank_sample, sample
from difkit.checks.zeros import zero_block
from difkit.data.responses import BankScore, Responses
from difkit.settings.reading import ReadSettings
from difkit.threads import one_blas_thread

# Fewer examinees show nothing with any certainty.
_FEWEST = 30


class Clustered(NamedTuple):
    panel: Panel
    # The places in it of each cluster's items, as `separate_scales` gives them.
    clusters: list[Ints]
    rough: list[Ints]


def find_cautions(responses: Responses, settings: ReadSettings) -> tuple[Caution, ...]:
    """Return all that looks wrong, beginning with what the reading found. Nothing is raised."""
    return checked(responses, settings).cautions


def checked(responses: Responses, settings: ReadSettings) -> Responses:
    """Return the responses with their cautions, and with any clusters of items."""
    if responses.n_examinees < _FEWEST:
        return responses
    with one_blas_thread:
        case, panels = _panels(responses, settings)
        clustered = [Clustered(panel, *scales.separate_scales(panel, case.people.groups)) for panel in panels]
        found = {caution.text: caution for caution in _cautions(case, clustered)}
    if not found:
        return responses
    return replace(
        responses,
        cautions=(*responses.cautions, *found.values()),
        item_clusters=tuple(map(case.names, _items_of(clustered))),
    )


def _items_of(clustered: list[Clustered]) -> list[Ints]:
    return [panel.items[cluster] for panel, clusters, _ in clustered for cluster in clusters]


def _panels(responses: Responses, settings: ReadSettings) -> tuple[Case, list[Panel]]:
    """Return a panel for each scale in which anything varies."""
    items: Ints = np.arange(len(responses.items))
    outside_scores = None
    if isinstance(responses.matched_on, BankScore):
        items, people = bank_sample(responses.matched_on, len(items))
        outside_scores = people.match
    else:
        people = sample(responses)
        # As the screening has it, a test is adaptive if it has no booklets and most cells are blank.
        if people.match is not None and not responses.forms and (people.scores < 0).mean() > 0.5:
            outside_scores = np.broadcast_to(people.match[:, None], people.scores.shape)

    def among(names: tuple[str, ...]) -> Bools:
        return np.isin(responses.items, names)[items] if names else np.zeros(len(items), bool)

    whole = Panel(items, people.scores, ~among(responses.field_test), outside_scores)
    panels = [whole.part(among(names)) for names in responses.scales.values()] or [whole]
    usable = [panel for panel in panels if len(panel.items) and (panel.varies & panel.counts).any()]
    return Case(responses, settings, people), usable


def _cautions(case: Case, clustered: list[Clustered]) -> Iterator[Caution]:
    """A scale with a fault in its codes is looked at no further, since all else would follow from that."""
    sound: list[Clustered] = []
    for scale in clustered:
        doubts, fault = _examined(case, scale)
        yield from filter(None, (*doubts, fault))
        if not fault:
            sound.append(scale)
    parts = [part for panel, clusters, _ in sound for part in _parts(panel, clusters)]
    split = _items_of(sound)
    against = [(panel, items) for panel in parts if len(items := direction.against_the_rest(panel))]
    # Clusters are a guess. Unless the user has named the scales, one may hold items of another that runs against it.
    unsure = (
        bool(split and against)
        and not case.responses.scales
        and direction.mirroring(against) < direction.SURE
    )
    if against:
        yield (direction.reversed_or_apart if unsure else direction.reversed_items)(case, against)
    yield from _strays(case, parts, [item for _, items in against for item in items])
    if case.settings.match is not None:
        unrelated = [panel for panel, *_ in sound if outside.is_unrelated(case, panel)]
        if unrelated:
            yield outside.unrelated_score(case, unrelated)
        yield from filter(None, (outside.code_at_an_end(case, panel) for panel, *_ in sound))
    if routed := routed_forms(case):
        yield routed
    if split:
        caution = scales.scale_caution(case, split)
        yield replace(caution, remedies=()) if unsure else caution


def _examined(case: Case, scale: Clustered) -> tuple[list[Caution], Caution | None]:
    """Return the lesser doubts about a scale's codes, and their first fault."""
    panel, clusters, rough = scale
    by_group = list(decided_by_group(case, panel))
    doubts = [caution for caution in by_group if not caution.stops]
    fault = (
        next((caution for caution in by_group if caution.stops), None)
        or derived_columns(case, panel)
        or zero_block(case, panel, rough)
        or codes.raw_answers(case, panel)
    )
    if not fault and (odd := codes.code_out_of_order(case, panel, _parts(panel, clusters))):
        doubts, fault = (doubts, odd) if odd.stops else ([*doubts, odd], None)
    return doubts, fault or (None if clusters else _unrelated(case, panel))


def _unrelated(case: Case, panel: Panel) -> Caution | None:
    if not direction.hardly_correlate(panel, turned=True):
        return None
    # Items that follow an outside score need not follow each other.
    if case.people.match is None or outside.is_unrelated(case, panel):
        return direction.unrelated_items(case, panel)
    return None


def _parts(panel: Panel, clusters: list[Ints]) -> list[Panel]:
    """Return the panels within which items should rise together. One scale may well run against another."""
    return [panel.part(cluster) for cluster in clusters] or [panel]


def _strays(case: Case, panels: list[Panel], named: list[int]) -> Iterator[Caution]:
    if stray := [item for panel in panels for item in direction.not_rising(panel) if item not in named]:
        falling = [item for panel in panels for item in direction.falling(panel) if item in stray]
        yield direction.stray_items(case, np.array(stray), np.array(falling, np.intp))
