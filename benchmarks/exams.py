"""The simulated exams that several benchmarks share.

The docs quote the checks' output, so a change to any draw here means running those checks again.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from difkit.data.responses import BLANK, Chunk, Comparisons, Grouping, Responses, Survey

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
        responses = Responses(
            items=tuple(f"Q{j}" for j in range(self.items)),
            top=np.full(self.items, len(self.steps)),
            groupings=(Grouping("group", tuple(map(str, range(labels))), (self.n,) * labels, 0, (1,)),),
            n_examinees=len(scores),
            chunks=[Chunk(scores, np.arange(labels).repeat(self.n)[:, None], **design)].copy,
            has_blanks=any(self.blanks),
            survey=survey,
        )
        return Comparisons(responses, np.arange(labels).reshape(-1, 2))
