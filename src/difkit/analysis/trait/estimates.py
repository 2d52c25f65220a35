"""The trait of some groups' people, estimated with and without items that have their own parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Bools, Floats, Ints
from difkit.checks.routing import routing_items
from difkit.checks.sample import sample
from difkit.data.responses import (
    BLANK,
    OWN_SCORE,
    BankTraitScore,
    Chunk,
    Comparisons,
    OutsideScore,
    Responses,
    TraitScore,
)
from difkit.errors import InputError
from difkit.irt.answers import Block, in_blocks
from difkit.irt.generate import random_stream
from difkit.irt.groups import Scores
from difkit.irt.model import MODELS
from difkit.irt.scoring import TraitModel
from difkit.methods.latent.model import FEWEST_ITEMS, check_choice
from difkit.settings.methods import MethodSettings
from difkit.tables.counter import Counter

# The items are fitted to all of a group's people up to this many for each item, and beyond that to a random part.
_MOST_FOR_AN_ITEM = 20_000
# People who answered a smaller share of the items may have been given them by ability, as in an adaptive test.
_WHOLE_TEST = 0.8
# Among more people than this, estimates are matched to hundredths of an SD, which keeps the tables small and adds
# about a ten-thousandth to their error variance.
_MANY_PEOPLE = 5000


@dataclass(frozen=True)
class Trait:
    """The people of some of a column's groups."""

    responses: Responses
    settings: MethodSettings
    grouping: int
    # Their groups' labels, which may include NO_GROUP. Here a group is an index into these.
    labels: tuple[int, ...]
    # The items that inform the estimates. Here an item is an index into these.
    items: Ints

    def model(self, own: Bools | None = None) -> TraitModel:
        """Return the fit in which groups have their `own` (group, item) parameters."""
        return self._plain if own is None else self._plain.split(self._sample, own)

    def with_item(self, item: int) -> Self:
        """Return the trait of those who answered one further item, which then informs it."""
        takers = [chunk.rows(chunk.scores[:, item] != BLANK) for chunk in self.chunks()]
        return replace(self, responses=self.responses.holding(takers), items=np.union1d(self.items, item))

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self.responses.chunks():
            if (members := self.group(chunk) >= 0).all():
                yield chunk
            elif members.any():
                yield chunk.rows(members)

    def informed(self) -> Iterator[Chunk]:
        """Yield those who answered any of the items. For the others an estimate would be the prior alone."""
        for chunk in self.chunks():
            answered = (_of_items(chunk, self.items) != BLANK).any(axis=1)
            yield chunk if answered.all() else chunk.rows(answered)

    def group(self, chunk: Chunk) -> Ints:
        """Return each person's group, or -1."""
        return self._group_of_label[chunk.groups[:, self.grouping]]

    def estimates(self, chunk: Chunk, *models: TraitModel) -> Floats:
        """Return each model's estimates and their standard errors: (model, 2, person)."""
        found = np.empty((len(models), 2, len(chunk)))
        for block in self._blocks(chunk):
            found[..., block.rows] = [model.scores(block) for model in models]
        return found

    def as_outside_score(self, own: Bools | None = None) -> Responses:
        """Return these people's responses, with their estimates to match on."""
        model = self.model(own)
        decimals = 2 if self._sizes.sum() > _MANY_PEOPLE else 4
        estimates = [self.estimates(chunk, model)[0, 0].round(decimals) for chunk in self.chunks()]

        def chunks() -> Iterator[Chunk]:
            return (replace(chunk, match=own) for chunk, own in zip(self.chunks(), estimates, strict=True))

        return replace(self.responses, chunks=chunks, matched_on=OutsideScore())

    def with_rare_scores_merged(self, responses: Responses) -> Responses | None:
        """Return these people's responses with scores merged as in the fit, or None if that changes nothing."""
        top = self.responses.top
        merged = np.minimum(np.arange(top.max() + 1), top[:, None])
        merged[self.items] = self._plain.versions.merged
        if (merged[:, -1] == top)[top > 1].all():
            return None
        # A blank, -1, picks the last column.
        recoded = np.column_stack([merged, np.full(len(top), BLANK)]).astype(np.int8)

        def chunks() -> Iterator[Chunk]:
            return (replace(c, scores=recoded[np.arange(len(top)), c.scores]) for c in responses.chunks())

        return replace(responses, chunks=chunks)

    @cached_property
    def _group_of_label(self) -> Ints:
        group = np.full(len(self.responses.groupings[self.grouping].labels) + 1, -1)
        group[list(self.labels)] = range(len(self.labels))
        return group

    @cached_property
    def _sizes(self) -> Ints:
        column = self.responses.groupings[self.grouping]
        return np.array([*column.sizes, column.unlabelled])[list(self.labels)]

    @cached_property
    def _plain(self) -> TraitModel:
        model = MODELS[self.settings.irt_model or "graded"]
        return TraitModel.fitted(self._sample, model, self.responses.top[self.items], len(self.labels))

    @cached_property
    def _sample(self) -> list[Block]:
        """The people to whom the items are fitted, weighted so that they stand for all."""
        rng = random_stream(0)
        answers = self._sizes * _share_answered(self.responses, self.items)
        chance = np.minimum(_MOST_FOR_AN_ITEM / np.maximum(answers, 1), 1)
        blocks: list[Block] = []
        for chunk in self.chunks():
            drawn = chunk.sampled(chance[self.group(chunk)], rng) if chance.min() < 1 else chunk
            blocks += self._blocks(drawn)
        mean_weight = np.concatenate([block.weight for block in blocks]).mean()
        blocks.sort(key=lambda block: block.group)
        return [block._replace(weight=block.weight / mean_weight) for block in blocks]

    def _blocks(self, chunk: Chunk) -> Iterator[Block]:
        categories = int(self.responses.top.max()) + 1
        return in_blocks(_of_items(chunk, self.items), self.group(chunk), chunk.weights_or_ones, categories)


def everyone(responses: Responses, settings: MethodSettings, grouping: int, items: Ints) -> Trait:
    """Return all the people. Those without a label are the last group."""
    labels = *range(len(responses.groupings[grouping].labels)), -1
    return Trait(responses, settings, grouping, labels, items)


def with_trait_score(responses: Responses, settings: MethodSettings) -> Responses:
    """Return the responses matched on the trait. Where there are no totals, an estimate stands in for them."""
    items = np.flatnonzero(responses.operational)
    if len(items) < FEWEST_ITEMS:
        raise InputError(
            f"--match-irt needs at least {FEWEST_ITEMS} scored items. Name more, or give --match instead."
        )
    check_choice(responses, settings)
    # Parts that have still to settle their blanks need the forms for that, and come here again.
    if responses.forms and not responses.unsettled and len(routing_items(sample(responses))):
        # An estimate is valid however people were routed, but not within the forms that they were routed to.
        responses = replace(responses.changed(lambda chunk: replace(chunk, form=None)), forms=())
    elif responses.matched_on.has_totals and (responses.forms or _is_whole_test(responses, items)):
        return replace(responses, matched_on=TraitScore())
    return replace(everyone(responses, settings, 0, items).as_outside_score(), matched_on=BankTraitScore())


def with_own_trait_score(part: Responses, settings: MethodSettings) -> Responses:
    """Match a subset or scale on its own trait. It may be a whole test, although the file is not."""
    if not part.forms:
        part = replace(part.changed(lambda chunk: replace(chunk, match=None)), matched_on=OWN_SCORE)
    return with_trait_score(part, settings)


def _is_whole_test(responses: Responses, items: Ints) -> bool:
    """Return whether people answered most of these items, but for any that only some groups were given."""
    if _share_answered(responses, items) >= _WHOLE_TEST:
        return True
    for grouping in range(len(responses.groupings)):
        not_given = Counter(Comparisons.of(responses, grouping)).not_given
        items = np.setdiff1d(items, (not_given.sum(axis=1) == 1).nonzero()[1])
    return len(items) >= FEWEST_ITEMS and _share_answered(responses, items) >= _WHOLE_TEST


def _share_answered(responses: Responses, items: Ints) -> float:
    if not responses.has_blanks:
        return 1.0
    answers = sum(np.count_nonzero(_of_items(chunk, items) != BLANK) for chunk in responses.chunks())
    return answers / (responses.n_examinees * len(items))


def _of_items(chunk: Chunk, items: Ints) -> Scores:
    return chunk.scores if len(items) == chunk.scores.shape[1] else chunk.scores.take(items, axis=1)
