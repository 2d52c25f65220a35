"""DIMTEST and DETECT on a test as it comes: with blanks, booklets, ordered items or too few examinees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from difkit.data.names import select
from difkit.data.responses import Responses
from difkit.errors import InputError, Remedy, listing
from difkit.irt.generate import random_stream
from difkit.screening.classical import Classical
from difkit.screening.complete import complete_sample
from difkit.screening.detect import detect
from difkit.screening.dimtest import FEWEST_ASSESSED, dimtest
from difkit.screening.record import Detect, Dimtest
from difkit.screening.unavailable import Unavailable
from difkit.settings.screening import ScreenSettings


@dataclass(frozen=True)
class Hypotheses:
    """The items that the user expects to measure something of their own."""

    assessed: frozenset[str]
    # Each named item's cluster, from 1.
    clusters: dict[str, int]

    @classmethod
    def named(cls, settings: ScreenSettings, items: Sequence[str]) -> Self:
        """Look the settings' items up, and refuse a choice that no data could make testable."""
        named = select(settings.assessment_subtest, items, "assessment_subtest")
        assessed = frozenset(items[i] for i in named)
        if assessed and not FEWEST_ASSESSED <= len(assessed) <= len(items) / 2:
            raise InputError(
                f"--assessment-subtest names {len(assessed):,} of the {len(items):,} items. "
                f"Name at least {FEWEST_ASSESSED}, and at most half.",
                Remedy("Let DIMTEST choose the subtest", {"assessment_subtest": ()}),
            )
        clusters: dict[str, int] = {}
        for number, spec in enumerate(settings.item_cluster, start=1):
            members = [items[i] for i in select([spec], items, "item_cluster")]
            if twice := [item for item in members if item in clusters]:
                raise InputError(
                    f"--item-cluster names {listing(twice)} twice. Put each item in one cluster."
                )
            if len(members) == len(items):
                raise InputError("--item-cluster names every item. Repeat the option for each cluster.")
            clusters |= dict.fromkeys(members, number)
        return cls(assessed, clusters)


def dimensionality(
    responses: Responses, found: Classical, hypotheses: Hypotheses, seed: int
) -> tuple[Dimtest, Detect, tuple[str, ...]]:
    """Return DIMTEST, DETECT and notes on what they used. One that cannot be had holds the reason."""
    rng = random_stream(seed)
    try:
        sample = complete_sample(responses, found, rng)
    except Unavailable as reason:
        return Dimtest(reason=str(reason)), Detect(reason=str(reason)), ()
    scores, items, notes = sample.scores, sample.items, sample.notes
    if absent := sorted({*hypotheses.assessed, *hypotheses.clusters} - set(items)):
        notes += (f"Named for DIMTEST or DETECT, but not among the items they use: {listing(absent)}.",)
    try:
        named = np.array([item in hypotheses.assessed for item in items]) if hypotheses.assessed else None
        tested = dimtest(scores, items, rng, named)
    except Unavailable as reason:
        tested = Dimtest(reason=str(reason))
    try:
        # The items that were not named form the last cluster.
        clusters = np.array([hypotheses.clusters.get(item, len(hypotheses.clusters) + 1) for item in items])
        measured = detect(scores, items, clusters if len(set(clusters)) > 1 else None)
    except Unavailable as reason:
        measured = Detect(reason=str(reason))
    return tested, replace(measured, form=sample.form), notes
