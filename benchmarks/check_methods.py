"""How often each further test rejects fair items at .05. Run it as a script; an argument scales the replications.

The data come from this file's own generator, which check_score_effect.py also uses.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

import difkit
from difkit.analysis.engine import run_methods
from difkit.data.responses import BLANK, Chunk, Comparisons, Grouping, Responses, Survey
from difkit.settings.methods import MethodSettings

CLUSTER = 25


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


LIKERT, RARE_TOP = (-1.2, -0.4, 0.4, 1.2), (0.3, 1.3, 2.3, 3.3)
THIN = {"blanks": (0.1, 0.1), "oversampled": 10}
BINARY = [
    Condition("50 a group, 20 items", 50),
    Condition("200 x 40", 200, 40),
    Condition("1,000 x 20", 1000),
    Condition("1,000 x 80", 1000, 80),
    Condition("1,000 x 20, 1 SD gap, guessing", 1000, gap=1, guessing=0.2),
    Condition("1,000 x 30, 3% and 12% blank", 1000, 30, blanks=(0.03, 0.12)),
    Condition("The same, omitting what they would miss", 1000, 30, blanks=(0.03, 0.12), omits=True),
    Condition("1,000 x 20, weights and clusters", 1000, survey=True),
    Condition("The same, with blanks, oversampled 10 times", 1000, survey=True, **THIN),
]
ORDERED = [
    Condition("100 a group, 10 items", 100, 10, steps=LIKERT),
    Condition("1,000 x 20", 1000, steps=LIKERT),
    Condition("400 x 30, rare top categories", 400, 30, steps=RARE_TOP),
    Condition("1,000 x 20, 1 SD gap", 1000, gap=1, steps=LIKERT),
    Condition("1,000 x 20, 3% and 12% blank", 1000, steps=LIKERT, blanks=(0.03, 0.12)),
    Condition("1,000 x 20, weights and clusters", 1000, steps=LIKERT, survey=True),
    Condition("The same, with blanks, oversampled 10 times", 1000, steps=LIKERT, survey=True, **THIN),
]
# (condition, groups)
SEVERAL = [
    (Condition("3 groups of 200, 20 items", 200), 3),
    (Condition("5 of 1,000, 3% and 12% blank", 1000, 30, blanks=(0.03, 0.12)), 5),
    (Condition("5 of 500, gaps of .5 SD, guessing", 500, gap=0.5, guessing=0.2), 5),
    (Condition("50 of 500", 500), 50),
    (Condition("50 of 50", 50), 50),
    (Condition("5 of 300, five categories", 300, steps=LIKERT), 5),
    (Condition("5 of 300, rare top categories", 300, steps=RARE_TOP), 5),
]
ITEM_TESTS, BATCH = 4000, 10


def rate(p):
    p = np.concatenate([np.ravel(part) for part in p])
    p = p[~np.isnan(p)]
    return f"{(p < 0.05).mean():.3f}" if len(p) else ""


def pairwise_sizes(condition, methods, stems, scale):
    rng, found = np.random.default_rng(1), []
    methods = [m for m in methods if not condition.survey or m in ("mh", "std", "steps")]
    for _ in range(max(1, round(scale * ITEM_TESTS / condition.items / BATCH))):
        batch = condition.batch(rng, condition.test(rng), BATCH)
        found.append(run_methods(batch, MethodSettings(), methods, verdict=False).final)
    return [rate([final.get(f"{stem}_p", np.nan) for final in found]) for stem in stems]


def several_sizes(condition, groups, scale):
    rng, found = np.random.default_rng(2), []
    for _ in range(max(1, round(scale * ITEM_TESTS / 2 / condition.items))):
        test = condition.test(rng)
        scores = np.concatenate([condition.group(rng, test, g % 2, condition.n) for g in range(groups)])
        data, labels = np.where(scores == BLANK, np.nan, scores), np.arange(groups).repeat(condition.n)
        found.append(difkit.analyze(data, group=labels, items="*").omnibus)
    return [rate([t[f"{stem}_p"].to_numpy() for t in found]) for stem in ("lrt_joint", "lrt_uniform", "gmh")]


def print_table(heads, rows):
    print("\n| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def main(scale=1.0):
    for conditions, methods, stems in (
        (BINARY, "mh std bd exact sibtest", "mh std bd bd_unpooled exact sibtest sibtest_crossing"),
        (ORDERED, "mh steps sibtest", "mh steps sibtest sibtest_crossing"),
    ):
        rows = ([c.name, *pairwise_sizes(c, methods.split(), stems.split(), scale)] for c in conditions)
        print_table(["Data", *stems.split()], rows)
    rows = ([c.name, *several_sizes(c, groups, scale)] for c, groups in SEVERAL)
    print_table(["Data", "lrt_joint", "lrt_uniform", "gmh"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
