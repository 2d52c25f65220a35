"""The simulated exams that several benchmarks share.

The docs quote the checks' output, so a change to any draw here means running those checks again.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from difkit.data.responses import (
    BLANK,
    OWN_SCORE,
    Chunk,
    Comparisons,
    Grouping,
    OutsideScore,
    Responses,
    Survey,
)
from difkit.irt.curves import D, ItemParameters
from difkit.irt.generate import draw_responses

# Examinees in a cluster, and the steps of a five-point scale.
CLUSTER = 25
LIKERT = (-1.2, -0.4, 0.4, 1.2)


def exam(examinees, items, groups=2, categories=2, seed=2027):
    """Return (int8 scores, group numbers). Focal groups are a little weaker, and one item in twenty has DIF."""
    rng, scores = np.random.default_rng(seed), np.empty((examinees, items), np.int8)
    group = rng.permutation(examinees) % groups
    slope, difficulty = rng.lognormal(0.1, 0.3, items).astype("f"), rng.normal(0, 0.9, items).astype("f")
    steps = np.linspace(-1.5, 1.5, categories - 1, dtype="f") if categories > 2 else [0]
    for rows in np.array_split(np.arange(examinees), examinees * items // 2_000_000 + 1):
        focal = group[rows, None] > 0
        logit = slope * ((rng.normal(size=(len(rows), 1)) - 0.3 * focal).astype("f") - difficulty)
        logit[:, ::20] -= 0.8 * focal
        draw = rng.random(logit.shape, np.float32)
        scores[rows] = sum((draw < expit(logit - step)).view(np.int8) for step in steps)
    return scores, group


def as_frame(scores, group):
    return pl.DataFrame({f"Q{j}": column for j, column in enumerate(scores.T, 1)} | {"group": group})


def in_pairs(chunk, top, **design):
    """Return the comparisons of a chunk's group 0 with 1, 2 with 3, and so on."""
    sizes, items = np.bincount(chunk.groups[:, 0]).tolist(), chunk.scores.shape[1]
    responses = Responses(
        items=tuple(f"Q{j + 1}" for j in range(items)),
        top=np.full(items, top),
        groupings=(Grouping("group", tuple(map(str, range(len(sizes)))), tuple(sizes), 0, (1,)),),
        n_examinees=len(chunk),
        chunks=[chunk].copy,
        has_blanks=bool((chunk.scores == BLANK).any()),
        matched_on=OWN_SCORE if chunk.match is None else OutsideScore(),
        **design,
    )
    return Comparisons(responses, np.arange(len(sizes)).reshape(-1, 2))


def step_probabilities(items, ability):
    """Return P(score >= k) for k = 1, 2, ..., shaped (ability, item, step)."""
    present = items.b < np.inf
    distance = ability[:, None, None] - np.where(present, items.b, 0)
    reached = expit(D * items.a[:, None] * distance) * present
    reached[..., 0] += items.c * (1 - reached[..., 0])
    return reached


def two_abilities(rng, n, items, guessing=0.0, rho=1.0):
    """Return 0/1 scores on new items, half of them on each of two abilities that correlate by `rho`."""
    slope = np.exp(rng.normal(np.log(1.2), 0.25, items))
    difficulty = rng.normal(size=items).clip(-2, 2)
    ability = rng.normal(size=(n, 2))
    ability[:, 1] = rho * ability[:, 0] + np.sqrt(1 - rho**2) * ability[:, 1]
    chance = guessing + (1 - guessing) * expit(slope * (ability[:, np.arange(items) % 2] - difficulty))
    return (rng.random((n, items)) < chance).astype(np.int8)


@dataclass(frozen=True)
class Test:
    """Items with P(score >= k) = c + (1 - c) expit(slope x (ability - difficulty - step k))."""

    slope: np.ndarray
    difficulty: np.ndarray
    steps: tuple
    guessing: float

    def above(self, ability, harder=0.0, flatter=1.0):
        distance = ability[:, None] - self.difficulty - harder
        logits = [self.slope / flatter * (distance - step) for step in self.steps]
        return self.guessing + (1 - self.guessing) * expit(np.array(logits, np.float32))


@dataclass(frozen=True)
class Condition:
    """A kind of data set. The first `unfair` items are harder, or flatter, for the focal group."""

    name: str
    n: int
    items: int = 20
    gap: float = 0.0
    guessing: float = 0.0
    steps: tuple = (0.0,)
    # The share left blank in the reference and the focal group.
    blanks: tuple = (0.0, 0.0)
    # Whether they leave blank only what they would miss.
    omits: bool = False
    # Unequal weights, and clusters that each have their own difficulty for each item.
    survey: bool = False
    # How many times the reference group's weights exceed the focal group's.
    oversampled: float = 1.0
    unfair: int = 0
    harder: float = 0.0
    flatter: float = 1.0

    def test(self, rng):
        slope, difficulty = 1.7 * rng.lognormal(-0.1, 0.3, self.items), rng.normal(0, 0.8, self.items)
        return Test(slope, difficulty, self.steps, self.guessing)

    def dif(self):
        unfair = np.arange(self.items) < self.unfair
        return unfair * self.harder, np.where(unfair, self.flatter, 1)

    def group(self, rng, test, focal, n):
        """Return the scores of n examinees."""
        harder, flatter = self.dif() if focal else (0.0, 1.0)
        if self.survey:
            harder = harder + rng.normal(0, 0.3, (n // CLUSTER, self.items)).repeat(CLUSTER, axis=0)
        above = test.above(rng.normal(-self.gap * focal, 1, n), harder, flatter)
        scores = (rng.random((n, self.items), np.float32) < above).sum(0).astype(np.int8)
        if share := self.blanks[focal]:
            chance = 2 * share * (scores == 0) if self.omits else share
            scores[rng.random(scores.shape) < chance] = BLANK
        return scores

    def batch(self, rng, test, replications):
        """Return one comparison for each replication."""
        labels = 2 * replications
        scores = np.concatenate([self.group(rng, test, label % 2, self.n) for label in range(labels)])
        design, survey = {}, None
        if self.survey:
            design = {
                "weight": rng.lognormal(0, 0.5, len(scores)),
                "cluster": np.arange(len(scores)) // CLUSTER,
            }
            design["weight"] *= np.tile([self.oversampled, 1], replications).repeat(self.n)
            survey = Survey(clusters=len(scores) // CLUSTER)
        chunk = Chunk(scores, np.arange(labels).repeat(self.n)[:, None], **design)
        return in_pairs(chunk, len(self.steps), survey=survey)


@dataclass(frozen=True)
class Design:
    """Data for the latent model. Items have ln a ~ N(-.1, .35) and b ~ N(0, 1), drawn afresh for each data set."""

    n: int
    items: int
    note: str = ""
    gap: float = 1.0
    guessing: float = 0.2
    categories: int = 2
    n_focal: int | None = None
    focal_sd: float = 1.0
    # The share of responses left blank at random, in the focal group; a third of that in the reference.
    blank: float = 0.0
    # Three booklets, each of which leaves out a third of the items.
    booklets: bool = False
    skewed: bool = False
    # The first so many items are harder for the focal group, by so much.
    unfair: int = 0
    harder: float = 0.6

    def __str__(self):
        return f"{self.n:,} x {self.items}" + f", {self.note}" * bool(self.note)

    def draw(self, rng):
        """Return one data set, as a comparison."""
        sizes = self.n, self.n_focal or self.n
        steps = np.linspace(-1, 1, self.categories - 1) if self.categories > 2 else 0
        a, b = np.exp(rng.normal(-0.1, 0.35, self.items)), rng.normal(size=(self.items, 1)) + steps
        shift = self.harder * (np.arange(self.items) < self.unfair)[:, None]
        groups = []
        for side, size in enumerate(sizes):
            # This gamma distribution has a skewness of -0.8 once it is reflected.
            z = (6.25 - rng.gamma(6.25, size=size)) / 2.5 if self.skewed else rng.normal(size=size)
            items = ItemParameters.of(a, b + side * shift, self.guessing)
            scores = draw_responses(items, z * self.focal_sd - self.gap if side else z, rng)
            if self.blank:
                scores[rng.random(scores.shape) < self.blank / (1 if side else 3)] = BLANK
            groups.append(scores)
        scores, form = np.vstack(groups), np.arange(sum(sizes)) % 3 if self.booklets else None
        if self.booklets:
            scores[form[:, None] == np.arange(self.items) % 3] = BLANK
        chunk = Chunk(scores, np.repeat([0, 1], sizes)[:, None], form)
        return in_pairs(chunk, self.categories - 1, forms=("a", "b", "c") if self.booklets else ())
