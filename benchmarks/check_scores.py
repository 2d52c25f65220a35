"""How often the checks of the score stop sound data, how often they catch each fault, and what they cost.

Run: python benchmarks/check_scores.py (about two minutes). It fails if over 1 in 500 sound data sets are stopped.
"""

import sys
from functools import partial
from time import process_time
from timeit import Timer

import numpy as np
from scipy.special import expit

import difkit
from difkit.checks import find_cautions
from difkit.data import load_responses
from difkit.data.responses import BLANK, OWN_SCORE, Chunk, Grouping, OutsideScore, Responses
from difkit.settings.reading import ReadSettings

from exams import exam
from printing import print_row, print_table

REPLICATIONS = 1000
SIZES = (50, 50, 100, 200, 500, 2000)
LIKERT, FLOOR, RARE = (-1.5, -0.5, 0.5, 1.5), (0.8, 1.6, 2.3), (-3, -1, 1, 3.2)


class Draw:
    """One data set, of a size, length and ability gap drawn at random."""

    def __init__(self, rng, lengths=(10, 20, 40, 75), sizes=SIZES):
        self.rng, self.k = rng, rng.choice(lengths)
        self.group = np.arange(2).repeat(rng.choice(sizes))
        self.n, self.match, self.form = len(self.group), None, None
        self.ability = rng.normal(size=self.n) - rng.choice([0, 0.5, 1]) * (self.group - 0.5)

    def scores(self, steps=(0,), slope=1.3, spread=0.9, guessing=0.0, harder=0.0, ability=None):
        ability = self.ability[:, None] if ability is None else ability
        slopes = slope * self.rng.lognormal(0, 0.3, self.k)
        distance = ability - self.rng.normal(0, spread, self.k) - harder
        luck = self.rng.random((self.n, self.k))
        return sum(luck < guessing + (1 - guessing) * expit(slopes * (distance - step)) for step in steps)

    def some(self, share):
        return self.rng.permutation(self.k) < max(share * self.k, 1)

    def cells(self, share):
        return self.rng.random((self.n, self.k)) < share

    def second_ability(self, rho):
        other = rho * self.ability + np.sqrt(1 - rho**2) * self.rng.normal(size=self.n)
        return np.where(np.arange(self.k) < self.k // 2, self.ability[:, None], other[:, None])

    def cautions(self, scores, mixed=False):
        chunk = Chunk(scores.astype(np.int8), self.group[:, None], self.form, self.match)
        responses = Responses(
            items=tuple(f"Q{j + 1}" for j in range(self.k)),
            top=np.maximum(scores.max(0) if mixed else np.full(self.k, scores.max()), 1),
            groupings=(Grouping("group", ("a", "b"), (self.n // 2,) * 2, 0, (1,)),),
            n_examinees=self.n,
            chunks=[chunk].copy,
            forms=() if self.form is None else ("a", "b", "c"),
            matched_on=OWN_SCORE if self.match is None else OutsideScore(),
        )
        return find_cautions(responses, ReadSettings(match=None if self.match is None else "score"))


def speeded(d):
    reached = d.k * np.where(d.rng.random(d.n) < 0.2 + 0.3 * d.group, d.rng.uniform(0.5, 1, d.n), 1)
    return d.scores() * (np.arange(d.k) < reached[:, None])


def styles(d):
    extremity = d.rng.lognormal(0, 0.5, (d.n, 1))
    felt = extremity * (d.ability[:, None] + d.rng.normal(0, 0.5, d.k) + 1.2 * d.rng.normal(size=(d.n, d.k)))
    return np.digitize(felt, d.rng.choice([1, 1.5]) * np.array(LIKERT))


def booklets(d):
    d.form = np.arange(d.n) % 3
    return np.where(d.form[:, None] == np.arange(d.k) * 3 // d.k, BLANK, d.scores())


def testlets(d):
    shared = d.rng.normal(0, 0.8, (d.n, d.k // 5)).repeat(5, axis=1)
    return d.scores(ability=d.ability[:, None] + shared)


def outside(d, related=0.7):
    d.match = related * d.ability + np.sqrt(1 - related**2) * d.rng.normal(size=d.n)
    return d.scores()


def adaptive(d):
    d.match, difficulty = d.ability + d.rng.normal(0, 0.3, d.n), d.rng.normal(size=d.k)
    distance = d.ability[:, None] - difficulty
    given = np.abs(distance + d.rng.normal(0, 0.5, distance.shape)).argsort(1).argsort(1) < d.k // 4
    return np.where(given, d.rng.random(distance.shape) < expit(1.3 * distance), BLANK)


def numbered_answers(d):
    key = d.rng.integers(0, 4, d.k)
    return np.where(d.scores(harder=-0.3), key, (key + d.rng.integers(1, 4, (d.n, d.k))) % 4)


def filled(d, share):
    block = np.roll(np.arange(d.k) < d.k // 3, d.rng.integers(0, d.k - d.k // 3 + 1))
    return d.scores(harder=-0.5) * ~(block & (d.rng.random((d.n, 1)) < share))


def filled_booklets(d):
    scores = d.scores(harder=-0.5) * (np.arange(d.n)[:, None] % 3 != np.arange(d.k) * 3 // d.k)
    return scores[:, d.rng.permutation(d.k)]


def skipping(d):
    return d.cells(d.rng.beta(0.2, 2.5, (d.n, 1)))


def omitted_by_the_able(d, scores):
    return np.where(d.cells(expit(1.5 * d.ability[:, None] - 3.2)), scores.max() + 1, scores)


def rare_top(d):
    return d.scores(np.array([d.rng.uniform(-1.5, 1, d.k), d.rng.uniform(1.5, 2.5, d.k)]), spread=0)


def discontinued(d):
    """Items rise in difficulty, and all after three failures in a row are failed too."""
    scores = d.scores(slope=2, spread=0.1, harder=np.linspace(-2, 2, d.k))
    for item in range(3, d.k):
        scores[:, item] *= scores[:, item - 3 : item].any(1)
    return scores


def derived(d, make):
    scores = d.scores()[:, :-1]
    return np.column_stack([scores, make(scores)])


SHORT = (4, 5, 7, 9)
# Each kind's name, what makes its scores, and its lengths if they are not the usual.
SOUND = (
    ("right or wrong", lambda d: d.scores()),
    ("guessing", lambda d: d.scores(guessing=0.25)),
    ("weak items, guessing", lambda d: d.scores(slope=0.9, guessing=0.2), (20, 40, 75)),
    ("rating scale", lambda d: d.scores(LIKERT, spread=0.5)),
    ("rating scale, extreme answerers", styles),
    ("floor", lambda d: d.scores(FLOOR, slope=2.2, spread=0.4), (5, 7, 9, 20)),
    ("floor, yes or no", lambda d: d.scores((1.7,), slope=1.8, spread=0.4), (7, 10, 20)),
    ("rare categories", lambda d: d.scores(RARE, spread=0.5)),
    ("rare middle score", lambda d: d.scores((0, 0.2))),
    ("mixed formats", lambda d: np.where(d.some(0.25), d.scores((-1, 0, 1)), d.scores(guessing=0.2))),
    ("short, right or wrong", lambda d: d.scores(), SHORT),
    ("short rating scale", lambda d: d.scores(LIKERT, spread=0.5), (3, *SHORT)),
    ("very large DIF", lambda d: d.scores(harder=2.5 * d.some(0.2) * d.group[:, None])),
    ("speeded", speeded),
    ("stopped after three failures", discontinued),
    ("very steep ratings", lambda d: d.scores(LIKERT, slope=4, spread=0.5), (3, *SHORT, 20)),
    ("uneven steps", lambda d: d.scores(np.sort(d.rng.normal(0.5, 1, (2, d.k)), axis=0), spread=0)),
    ("a rare top score with one threshold", rare_top),
    ("blanks", lambda d: np.where(d.cells(0.2), BLANK, d.scores())),
    ("booklets", booklets),
    ("testlets", testlets),
    ("two scales at a floor", lambda d: d.scores(FLOOR, 2.2, 0.4, ability=d.second_ability(0.3)), (10, 20)),
    ("outside score", outside),
    ("adaptive", adaptive, (40, 75)),
)
# The same, after words that the first caution must hold.
FAULTS = (
    (
        "out of order",
        "0 for skipped, beside 1-5",
        lambda d: (1 + d.scores(LIKERT, spread=0.5)) * ~d.cells(0.05),
    ),
    ("out of order", "6 for skipped, by a few people", lambda d: np.where(skipping(d), 5, d.scores(LIKERT))),
    ("out of order", "2 for omitted", lambda d: np.where(d.cells(0.08), 2, d.scores())),
    ("out of order", "2 for omitted, by a few people", lambda d: np.where(skipping(d), 2, d.scores())),
    ("skipped item", "2 for omitted, by the able", lambda d: omitted_by_the_able(d, d.scores())),
    ("skipped item", "6 for skipped, by the able", lambda d: omitted_by_the_able(d, d.scores(LIKERT))),
    ("made from", "passed", lambda d: derived(d, lambda s: s.sum(1) > np.quantile(s.sum(1), 0.3))),
    ("made from", "any of three items", lambda d: derived(d, lambda s: s[:, :3].any(1))),
    ("made from", "a copy of an item", lambda d: derived(d, lambda s: s[:, 0])),
    ("made from", "passed on half", lambda d: derived(d, lambda s: s[:, ::2].mean(1) > s.mean())),
    ("fall as", "a third reversed, yes or no", lambda d: abs(d.some(0.3) - d.scores())),
    ("fall as", "half reversed, ratings", lambda d: abs(4 * d.some(0.5) - d.scores(LIKERT, spread=0.5))),
    ("--key", "numbered answers", numbered_answers),
    ("hardly correlate", "noise", lambda d: d.scores(slope=0)),
    ("unrelated", "unrelated outside score", lambda d: outside(d, 0)),
    ("filled in", "a block filled with 0 for 30%", lambda d: filled(d, 0.3), (20, 40, 75)),
    ("filled in", "a block filled with 0 for 10%", lambda d: filled(d, 0.1), (20, 40, 75)),
    ("filled in", "booklets filled with 0", filled_booklets, (20, 40, 75)),
    ("filled in", "a group filled with 0", lambda d: d.scores() * ~(d.some(0.25) & (d.group[:, None] > 0))),
    ("copy", "a copy of the group", lambda d: np.where(np.arange(d.k) == 0, d.group[:, None], d.scores())),
    ("not rise", "one unrelated column", lambda d: np.where(np.arange(d.k) == 0, d.cells(0.3), d.scores())),
    ("2 separate", "two scales, correlating .3", lambda d: d.scores(ability=d.second_ability(0.3))),
)


def trial(rng, make, *lengths, **sizes):
    draw = Draw(rng, *lengths, **sizes)
    scores = make(draw)
    return draw.cautions(scores, mixed=(scores.max(0) == 1).mean() > 0.5)


def print_cost():
    print_table(["Data", "Checks, ms", "Share of the analysis"], title="Processor time, the best of 10")
    for examinees, items, categories in (
        (400, 75, 2),
        (100_000, 100, 2),
        (100_000, 30, 5),
        (1_000_000, 100, 2),
    ):
        scores, group = exam(examinees, items, categories=categories)
        settings = ReadSettings(group="group")
        checking = partial(find_cautions, load_responses(scores, settings, {"group": group}), settings)
        checks, whole = (
            min(Timer(work, timer=process_time).repeat(10, 1))
            for work in (checking, partial(difkit.analyze, scores, group=group))
        )
        print_row(
            [
                f"{examinees:,} x {items}, {categories} categories",
                f"{1e3 * checks:.2f}",
                f"{checks / whole:.2f}",
            ]
        )


def is_withheld(rng, rho, lower=0.0, unfair=0):
    """Of 20 items, 6 measure an ability of their own. The focal group is lower on it, or some of them are unfair."""
    d = Draw(rng, [20], [500])
    d.ability = rng.normal(size=d.n)
    own = rho * d.ability + np.sqrt(1 - rho**2) * rng.normal(size=d.n) - lower * d.group
    place, focal = np.arange(d.k), d.group[:, None]
    ability = np.where(place < 6, own[:, None], d.ability[:, None])
    scores = d.scores(ability=ability, harder=0.6 * (place < unfair) * focal).astype(np.int8)
    return "withheld" in difkit.analyze(scores, group=d.group, as_is=True).items["evidence"]


def print_leaning(rng):
    print_table(
        ["Correlation", "Lower by 0.5 SD", "2 of the 6 unfair"], title="Subscales of 6 and 14: withheld"
    )
    for rho in (0.4, 0.6, 0.8):
        kinds = ({"lower": 0.5}, {"unfair": 2})
        shares = (
            np.mean([is_withheld(rng, rho, **kind) for _ in range(REPLICATIONS // 5)]) for kind in kinds
        )
        print_row([rho, *(f"{share:.2f}" for share in shares)])


def main():
    print_cost()
    rng, stopped = np.random.default_rng(2027), 0
    print_table(["Sound data", "Stopped", "Cautioned"], title=f"Of {REPLICATIONS:,} data sets of each kind")
    for name, *kind in SOUND:
        found = [trial(rng, *kind) for _ in range(REPLICATIONS)]
        stops = sum(any(caution.stops for caution in cautions) for cautions in found)
        stopped += stops
        print_row([name, stops, sum(map(bool, found)) - stops])
    print_row(["All", stopped, ""])
    print_table(
        ["Fault", "50 a group", "200", "1,000"], title=f"The share of {REPLICATIONS // 10} named rightly"
    )
    for words, name, *kind in FAULTS:
        found = [[trial(rng, *kind, sizes=[n]) for _ in range(REPLICATIONS // 10)] for n in (50, 200, 1000)]
        shares = (
            np.mean([bool(cautions) and words in cautions[0].text for cautions in some]) for some in found
        )
        print_row([name, *(f"{share:.2f}" for share in shares)])
    print_leaning(rng)
    return int(stopped > REPLICATIONS * len(SOUND) / 500)


if __name__ == "__main__":
    sys.exit(main())
