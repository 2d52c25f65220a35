"""Kelley's estimate of true score, given the covariates: regression calibration (Carroll et al., 2006).

    T = m + reliability x (X - m)

m is the regression of the rest score X on the basis, and the reliability is that of its residuals: Cronbach's alpha
for the number of items that the person answered. An outside score is taken as exact.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from difkit.analysis.covariates.people import Block, People
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.methods.fitting.design import Design
from difkit.methods.fitting.kelley import LEAST_RELIABILITY

# A direction in which the basis varies this much less than in another, in squares, is one in which it does not.
REDUNDANT = 1e-11


class Moments(NamedTuple):
    """Weighted sums over those who answered each item. The first axis is the item's."""

    # The products of the basis with itself, with X and with the item's score.
    squares: Floats
    with_x: Floats
    with_score: Floats
    # X squared, 1 / the share answered, and the weight itself.
    x_squares: Floats
    shortness: Floats
    weights: Floats
    # (item, score) Those with at least this score.
    at_least: Floats
    # (item, term) Those in whom a term is not zero, unweighted.
    heads: Floats

    @classmethod
    def of(cls, people: People) -> Self:
        top = people.responses.top

        def sums(block: Block) -> list[Array]:
            weight, terms, weighed_x = block.weight, block.basis.T, block.weight * block.x
            found = [
                Design.of(block.basis).squares(weight),
                weighed_x @ terms,
                (weight * block.scores) @ terms,
                np.vecdot(weighed_x, block.x),
                (weight / block.answered).sum(1),
                np.vecdot(weight, weight),
                np.stack([np.vecdot(weight, block.scores >= k) for k in range(top.max() + 1)], 1),
                block.counts @ (1.0 * (terms != 0)),
            ]
            return [np.broadcast_to(values, (len(top), *values.shape[1:])) for values in found]

        return cls(*people.total(sums, np.arange(len(top))))

    @property
    def size(self) -> Floats:
        return np.maximum(self.squares[:, 0, 0], 1e-100)

    @property
    def mean(self) -> Floats:
        """(item, term)"""
        return self.squares[:, 0] / self.size[:, None]

    @property
    def occurs(self) -> Bools:
        """(item, score)"""
        return np.asarray(-np.diff(self.at_least, append=0) > 1e-12 * self.size[:, None])

    def inverse(self, without: int | None = None) -> Floats:
        """Return the inverse of `squares`, as far as it has one, or of those `without` one term."""
        kept = np.arange(self.squares.shape[1]) != without
        return np.linalg.pinv(self.squares * np.outer(kept, kept), REDUNDANT, hermitian=True)


@dataclass(frozen=True)
class TrueScore:
    """u, the estimated true score in its own SDs from its mean. The first axis is the item's."""

    # (item, term) The regression of X on the basis; and the part of it that stands for ability, about its mean.
    fitted: Floats
    ability: Floats
    # The residuals' mean reliability, and the variances of their true part and of their error if all is answered.
    reliability: Floats
    true: Floats
    error: Floats
    # T's mean and SD, in X's units.
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, people: People, moments: Moments) -> Self:
        inverse, size = moments.inverse(), moments.size
        fitted = np.matvec(inverse, moments.with_x)
        variance = np.maximum((moments.x_squares - np.vecdot(fitted, moments.with_x)) / size, 1e-12)
        ability, reliability, shortness = fitted.copy(), np.ones(len(size)), moments.shortness / size
        if people.responses.matched_on.from_items:
            # var X = true + shortness x error, where true + length x error = length^2 x item variance.
            length = people.anchor.sum() - people.anchor
            excess = length**2 * _item_variance(people.anchor, moments, inverse) - variance
            error = excess / np.maximum(length - shortness, 1e-9)
            reliability = (1 - shortness * error / variance).clip(LEAST_RELIABILITY, 1)
            # Forms differ in difficulty, and those who omit what they would miss have too high a prorated score.
            ability[:, : people.basis.variables[0].terms.start] = 0
        ability[:, 0] -= np.vecdot(ability, moments.mean)
        between = np.vecdot(ability, np.matvec(moments.squares, ability)) / size
        true, error = reliability * variance, (1 - reliability) * variance
        sd = np.sqrt(np.maximum(between, 0) + reliability * true)
        mean = moments.with_x[:, 0] / size
        return cls(fitted, ability, reliability, true, error / np.maximum(shortness, 1), mean, sd)

    def at(self, block: Block, items: Ints) -> Floats:
        """Return u (row, person)."""
        true, sd = self.true[items, None], self.sd[items, None]
        slope = true / (true + self.error[items, None] / block.answered) / sd
        if slope.shape[1] == 1:
            return slope * block.x + (self.ability[items] / sd - slope * self.fitted[items]) @ block.basis
        return slope * (block.x - self.fitted[items] @ block.basis) + (self.ability[items] / sd) @ block.basis


def _item_variance(anchor: Bools, moments: Moments, inverse: Floats) -> Floats:
    """Return the mean variance, given the basis, of the anchor's other items."""
    squares = moments.at_least[:, 1:] @ (2.0 * np.arange(1, moments.at_least.shape[1]) - 1)
    left = anchor * (squares - np.vecdot(moments.with_score, np.matvec(inverse, moments.with_score)))
    answers = anchor * moments.size
    return (left.sum() - left) / np.maximum(answers.sum() - answers, 1e-100)
