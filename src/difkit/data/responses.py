"""Validated responses: what every reader produces and every statistic starts from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.cautions import Caution

if TYPE_CHECKING:
    import polars as pl

BLANK = -1
NO_GROUP = -1


@dataclass(frozen=True)
class Chunk:
    """Some examinees. Every array has one row for each, and may be a view that must not be written to."""

    # (examinee, item), C-contiguous: 0 up to the item's top score, or BLANK.
    scores: NDArray[np.int8]
    # (examinee, grouping): an index into that grouping's labels, or NO_GROUP.
    groups: Ints
    # An index into `Responses.forms`.
    form: Ints | None = None
    # The outside matching score; finite.
    match: Floats | None = None
    # Positive. Present whenever `Responses.survey` is.
    weight: Floats | None = None
    # (examinee, replicate); not negative.
    replicate_weights: Floats | None = None
    # 0 up to `Survey.clusters` - 1.
    cluster: Ints | None = None
    # (examinee, item): the raw answer as an index into that item's `Responses.options`, or BLANK.
    answers: NDArray[np.int8] | None = None
    # An index into `Responses.subsets`.
    subset: Ints | None = None
    # (examinee, covariate): the value, or an index into the covariate's labels. NaN if unknown.
    covariates: Floats | None = None
    # 0 up to `Responses.n_rows` - 1. Only if the settings' `keeps_rows`.
    row: Ints | None = None

    @classmethod
    def joined(cls, chunks: Sequence[Self]) -> Self:
        """Return the examinees of these chunks as one. A lone chunk is not copied."""
        if len(chunks) == 1:
            return chunks[0]
        present = [name for name, values in vars(chunks[0]).items() if values is not None]
        return cls(**{name: np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in present})

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    def rows(self, which: slice | Array) -> Self:
        """Return the chunk of the examinees that a slice, a mask or indices pick."""
        return type(self)(
            **{name: values[which] for name, values in vars(self).items() if values is not None}
        )

    def sampled(self, chance: Floats, rng: "np.random.Generator") -> Self:
        """Draw each examinee with their chance. The `weight` of those who are drawn makes them stand for all."""
        rows = np.flatnonzero(rng.random(len(self)) < chance)
        drawn = replace(self, replicate_weights=None, answers=None).rows(rows)
        return replace(drawn, weight=drawn.weights_or_ones / chance[rows])


@dataclass(frozen=True)
class Grouping:
    """One group column: its labels, and which of them are compared."""

    name: str
    labels: tuple[str, ...]
    sizes: tuple[int, ...]
    # Indices into `labels`.
    reference: int
    focal: tuple[int, ...]
    # Examinees left out because they have no label.
    unlabelled: int = 0

    @classmethod
    def of_replications(cls, sizes: tuple[int, ...], replications: int) -> Self:
        """Return the labels of simulated data sets: the reference and the focal group of each in turn."""
        return cls("replication", tuple(map(str, range(2 * replications))), sizes * replications, 0, (1,))


@dataclass(frozen=True)
class Covariate:
    """One covariate's column."""

    name: str
    # None if it is continuous.
    labels: tuple[str, ...] | None = None
    # For a categorical one: its labels' sizes, and which of them are compared.
    grouping: Grouping | None = None
    # `Chunk.covariates` holds (value - origin) / unit.
    origin: float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Survey:
    """How the sample was drawn. With neither clusters nor replicates, each examinee is a sampling unit."""

    clusters: int = 0
    replicates: int = 0
    # A variance is this factor times the sum of the replicates' squared deviations from the estimate.
    replicate_factor: float = 1.0
    # The design in words, such as "80 replicate weights, Fay's BRR with 0.5".
    description: str = "sampling weights"
    # (cluster,) Each cluster's stratum, ascending. With strata and no clusters, each examinee is a cluster.
    strata: Ints | None = None
    # Whether clusters were drawn within strata. One that has nobody left then stays, unless its whole stratum goes.
    nested: bool = False

    def staying(self, occupied: Bools) -> Bools:
        """Return the clusters that stay in the design when only these have anybody."""
        return (
            np.isin(self.strata, self.strata[occupied])
            if self.nested and self.strata is not None
            else occupied
        )

    def of_clusters(self, present: Bools) -> Self:
        """Return the design of a sample that has only these of the clusters."""
        clusters = int(present.sum())
        description = self.description.replace(f" {self.clusters:,} clusters", f" {clusters:,} clusters")
        if self.strata is None:
            return replace(self, clusters=clusters, description=description)
        kept, strata = np.unique(self.strata[present], return_inverse=True)
        description = description.replace(f" {self.strata[-1] + 1:,} strata", f" {len(kept):,} strata")
        return replace(self, clusters=clusters, description=description, strata=strata)


@dataclass(frozen=True)
class MatchingScore:
    """What examinees are matched on. As it stands, the test's own score: the anchor plus the studied item."""

    # As a result records it.
    kind: ClassVar[str] = "total"
    # Whether there is a sum of items to match on. Only then has it a form without the studied item.
    from_items: ClassVar[bool] = True
    # Whether the items that an examinee took add up to a total.
    has_totals: ClassVar[bool] = True
    # Whether it is an IRT estimate, in which items outside the anchor have their own parameters in each group.
    estimated: ClassVar[bool] = False

    @property
    def has_anchor(self) -> bool:
        return self.from_items or self.estimated

    def select(self, keep: Ints) -> Self:
        """Return the score for the items at these indices."""
        return self


@dataclass(frozen=True)
class OutsideScore(MatchingScore):
    """A number that comes with each examinee, in `Chunk.match`."""

    kind = "outside"
    from_items = False


@dataclass(frozen=True)
class BankScore(OutsideScore):
    """An outside score in an item bank, where each item has its own few takers and the data stay sparse."""

    has_totals = False
    # An item's index in, a one-column chunk of those who answered it out.
    takers: Callable[[int], Chunk]
    # Every examinee, as a chunk of no items.
    examinees: Chunk

    def select(self, keep: Ints) -> Self:
        return replace(self, takers=lambda item: self.takers(int(keep[item])))


@dataclass(frozen=True)
class TraitScore(MatchingScore):
    """An IRT estimate of the trait. What needs a score without the studied item still gets a total."""

    kind = "irt"
    estimated = True


@dataclass(frozen=True)
class BankTraitScore(OutsideScore):
    """The same where there are no totals. `Chunk.match` has the estimate that takes no notice of the groups."""

    kind = "irt"
    estimated = True
    has_totals = False


OWN_SCORE = MatchingScore()


@dataclass(frozen=True)
class Responses:
    """Scored responses, as a source of chunks that can be read any number of times."""

    items: tuple[str, ...]
    # (item,): each item's highest possible score, counted from 0. At least 1.
    top: Ints
    groupings: tuple[Grouping, ...]
    n_examinees: int
    chunks: Callable[[], Iterable[Chunk]]
    # False promises that no score is BLANK.
    has_blanks: bool = False
    forms: tuple[str, ...] = ()
    matched_on: MatchingScore = OWN_SCORE
    survey: Survey | None = None
    # The file's code for a score of 0: 1 on a scale of 1 to 5.
    lowest_code: int = 0
    # The rule for blanks that was applied: match, wrong or drop.
    missing: str = "match"
    # Examinees left out of every comparison, as (reason, how many).
    left_out: tuple[tuple[str, int], ...] = ()
    # Sentences for the user, such as which columns were skipped.
    notes: tuple[str, ...] = ()
    # What looks wrong. An analysis stops at some of them.
    cautions: tuple[Caution, ...] = ()
    # Only for raw answers read with `keep_answers`: each item's answers, sorted, and which of them are right.
    options: tuple[tuple[str, ...], ...] = ()
    keyed: tuple[tuple[bool, ...], ...] = ()
    # The rule for blanks and the items that it covers, if each subset or scale is still to apply it.
    unsettled: tuple[str, tuple[str, ...]] | None = None
    # The values of --by.
    subsets: tuple[str, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    # With `Chunk.row`: the data's rows, those left out too, and their identifiers if a column is named for them.
    # In long data these are the examinees, as they first appear.
    n_rows: int = 0
    ids: "pl.Series | None" = None
    # By item, for those whose wording is known.
    texts: dict[str, str] = field(default_factory=dict)
    # Each subscale's items, field-test items among them. An item may be in several scales, or in none.
    scales: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Sets of items that the checks take for separate scales, although they share a score.
    item_clusters: tuple[tuple[str, ...], ...] = ()
    # The items that are studied, and do not count in the score.
    field_test: tuple[str, ...] = ()
    # The items that were reversed on reading.
    turned: tuple[str, ...] = ()
    # (item,): `lowest_code` for each item, where it differs between the scales.
    lowest_codes: Ints | None = None

    @property
    def operational(self) -> Bools:
        """(item,) False for the field-test items."""
        field_test = set(self.field_test)
        return np.array([item not in field_test for item in self.items], bool)

    def people(self) -> Iterable[Chunk]:
        """Return the examinees in the cheapest form, for work that reads none of their scores."""
        return [self.matched_on.examinees] if isinstance(self.matched_on, BankScore) else self.chunks()

    def holding(self, chunks: Iterable[Chunk]) -> Self:
        """Return the responses with these chunks, kept in memory, in place of their own. Nobody is counted again."""
        held = list(filter(len, chunks))
        return replace(self, chunks=lambda: held)

    def changed(self, change: Callable[[Chunk], Chunk]) -> Self:
        """Return the responses with `change` applied to every chunk. Nobody is counted again."""
        score = before = self.matched_on
        if isinstance(before, BankScore):
            takers = before.takers
            score = replace(
                before, takers=lambda item: change(takers(item)), examinees=change(before.examinees)
            )
        return replace(self, chunks=lambda: filter(len, map(change, self.chunks())), matched_on=score)

    def select(self, keep: Ints) -> Self:
        """Return the responses to the items at these indices."""
        chunks, kept = self.chunks, {self.items[i] for i in keep}
        scales = {name: tuple(filter(kept.__contains__, items)) for name, items in self.scales.items()}
        lowest = None if self.lowest_codes is None else self.lowest_codes[keep]

        def narrowed(chunk: Chunk) -> Chunk:
            answers = None if chunk.answers is None else chunk.answers.take(keep, axis=1)
            return replace(chunk, scores=chunk.scores.take(keep, axis=1), answers=answers)

        return replace(
            self,
            items=tuple(self.items[i] for i in keep),
            top=self.top[keep],
            scales={name: items for name, items in scales.items() if items},
            field_test=tuple(filter(kept.__contains__, self.field_test)),
            lowest_codes=lowest,
            lowest_code=self.lowest_code if lowest is None else int(lowest.min()),
            chunks=lambda: map(narrowed, chunks()),
            matched_on=self.matched_on.select(keep),
            options=self.options and tuple(self.options[i] for i in keep),
            keyed=self.keyed and tuple(self.keyed[i] for i in keep),
        )


@dataclass(frozen=True)
class Comparisons:
    """Pairs of groups to compare.

    An analysis pairs one reference with each focal group. A study gives each replication two groups of its
    own, so that replications are counted and fitted together by the same code.
    """

    responses: Responses
    # (comparison, 2): the label indices of the reference and the focal group.
    pairs: Ints
    # Which of `responses.groupings` the labels belong to.
    grouping: int = 0
    # Whether the labels go on past the column's own, with "everyone but" each of those in turn.
    pooled: bool = False

    @classmethod
    def of(cls, responses: Responses, grouping: int = 0) -> Self:
        """Return the comparisons of a group column's reference with each of its focal groups."""
        column = responses.groupings[grouping]
        return cls(responses, np.array([(column.reference, focal) for focal in column.focal]), grouping)

    @property
    def column(self) -> Grouping:
        """The group column, with the labels that `pairs` index."""
        own = self.responses.groupings[self.grouping]
        if not self.pooled:
            return own
        labels = *own.labels, *(f"non-{label}" for label in own.labels)
        return replace(own, labels=labels, sizes=tuple(self.with_pooled(np.array(own.sizes)).tolist()))

    @property
    def own_labels(self) -> tuple[str, ...]:
        """The labels that `Chunk.groups` index."""
        return self.responses.groupings[self.grouping].labels

    def with_pooled(self, sums: Array) -> Array:
        """Extend sums (own label, ...) to all of `column`'s labels."""
        return np.concatenate([sums, sums.sum(0) - sums]) if self.pooled else sums

    def merged(self, comparison: int) -> Self:
        """Return one pooled comparison with chunks that hold its two labels, for work that reads examinees."""
        (others, focal), column = self.pairs[comparison], self.column
        # The last entry is where NO_GROUP lands.
        labels = np.array([*[others] * len(self.own_labels), NO_GROUP], np.int32)
        labels[focal] = focal

        def relabelled(chunk: Chunk) -> Chunk:
            return replace(chunk, groups=labels.take(chunk.groups[:, [self.grouping]]))

        chunks = self.responses.chunks
        responses = replace(self.responses, groupings=(column,), chunks=lambda: map(relabelled, chunks()))
        return type(self)(responses, np.array([[others, focal]]))

    def __len__(self) -> int:
        return len(self.pairs)
