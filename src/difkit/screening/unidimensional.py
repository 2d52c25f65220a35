"""A one-ability copy of a test, from kernel-smoothed item curves, by which DIMTEST measures its own bias."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from difkit.arrays import Array, Bools, Floats, Ints

ABILITIES = np.linspace(-3.5, 3.5, 71)
# The share of a standard normal population that is nearest to each of them.
SHARES = np.diff(ndtr((ABILITIES[1:] + ABILITIES[:-1]) / 2), prepend=0, append=1)
EXAMINEES_AT_ONCE = 4096
CELLS_AT_ONCE = 2**18


def item_curves(answers: Array, *, with_rest: bool) -> Floats:
    """Return the (item, ability) chances of a right answer, from (item, examinee) 0/1 `answers`.

    Examinees are ranked by total score, and must be in random order, which breaks the ties. `with_rest`
    averages each curve with one that ranks them by the total without the item.
    """
    n = answers.shape[1]
    totals = answers.sum(axis=0, dtype=np.int16)
    ranked = answers.take(np.argsort(totals, kind="stable"), axis=1)
    if with_rest:
        # A rank has the same kernel weights in both rankings, so the two curves are smoothed as one.
        for item, right in enumerate(answers):
            ranked[item] += right[np.argsort(totals - right, kind="stable")]
    ability, bandwidth = ndtri(np.arange(1, n + 1) / (n + 1)), 1.1 * n**-0.2
    weighted, weights = np.zeros((len(answers), len(ABILITIES))), np.zeros(len(ABILITIES))
    for start in range(0, n, EXAMINEES_AT_ONCE):
        block = slice(start, start + EXAMINEES_AT_ONCE)
        # The floor keeps far weights out of the subnormal numbers, which are slow.
        kernel = np.exp(np.maximum(-0.5 * ((ability[block, None] - ABILITIES) / bandwidth) ** 2, -300))
        weighted += ranked[:, block] @ kernel
        weights += kernel.sum(axis=0)
    return np.clip(weighted / weights / (1 + with_rest), 0, 1)


@dataclass(frozen=True)
class UnidimensionalTest:
    """Draws examinees' answers to the assessment subtest, grouped by their score on the other items.

    Those other items are never drawn one by one: their sum is drawn, from its exact distribution.
    """

    # (score on the other items, ability): the share of the population.
    population: Floats
    # (assessment item, ability): the chance of a right answer, in 65,536ths.
    chances: NDArray[np.uint16]

    @classmethod
    def from_curves(cls, curves: Floats, assessed: Bools) -> Self:
        """Build it by the recursion of Lord and Wingersky (1984)."""
        population = np.zeros((np.count_nonzero(~assessed) + 1, len(ABILITIES)))
        population[0] = SHARES
        for chance in curves[~assessed]:
            right = population[:-1] * chance
            population[:-1] -= right
            population[1:] += right
        chances = np.minimum(np.rint(curves[assessed] * 2**16), 2**16 - 1).astype(np.uint16)
        # Sorted, so that the order of the file's columns does not change the draws.
        return cls(population / population.sum(), chances[np.lexsort(chances.T)])

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Bools, Ints]:
        """Return (item, examinee) answers in order of the other items' score, and each score's count."""
        counts = rng.multinomial(n, self.population.ravel()).reshape(self.population.shape)
        score, ability = np.nonzero(counts)
        repeats = counts[score, ability]
        answers = np.empty((len(self.chances), n), bool)
        step = max(1, CELLS_AT_ONCE // n)
        for start in range(0, len(answers), step):
            chances = self.chances[start : start + step, ability].repeat(repeats, axis=1)
            # Each 64-bit draw decides four answers.
            luck = rng.bit_generator.random_raw(chances.size // 4 + 1).view(np.uint16)[: chances.size]
            np.less(luck.reshape(chances.shape), chances, out=answers[start : start + step])
        return answers, counts.sum(axis=1)
