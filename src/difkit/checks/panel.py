"""The sampled answers to one scale, and how each item goes with the others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.checks.pairs import Pairs

_ITERATIONS = 25
_MOST_PAIRED = 300
# Two halves that run against each other can all rise a little with their total, but not by this much on average.
_PLENTY = 0.25


def standardized(values: Array, answered: Bools | None = None) -> Array:
    """Return each column with a mean of 0 and an SD of 1, and 0 for a blank or where nothing varies."""
    return _standardized(values, answered)[0]


def _standardized(values: Array, answered: Bools | None) -> tuple[Array, Array]:
    """Also return how many values each column has, or 0 if they are all alike."""
    centred, ones = values.astype(np.float32), np.ones(len(values), np.float32)
    if answered is None:
        counts: Array | int = len(values)
        centred -= ones @ centred / counts
    else:
        given = answered.astype(np.float32)
        counts = np.maximum(ones @ given, 1)
        centred -= ones @ (centred * given) / counts
        centred *= given
    variance = np.einsum("ij,ij->j", centred, centred) / counts
    varies = (variance > 1e-8).astype(np.float32)
    centred *= varies / np.sqrt(np.maximum(variance, 1e-8))
    return centred, varies * counts


@dataclass(frozen=True)
class Panel:
    """Arrays are (examinee, item) or (item,)."""

    # Indices into `Responses.items`.
    items: Ints
    scores: Array
    # Whether the item counts in the score, as a field-test item does not.
    counts: Bools
    # In an adaptive test, the outside score of each answer. It then stands in for the other items.
    outside: Array | None = None

    def part(self, keep: Array) -> Self:
        """Return the panel of the items that a mask or indices pick."""
        outside = None if self.outside is None else self.outside[:, keep]
        return replace(
            self,
            items=self.items[keep],
            scores=self.scores[:, keep],
            counts=self.counts[keep],
            outside=outside,
        )

    @property
    def scored(self) -> Self:
        """The panel of the items that count and vary."""
        return self._fewer or self

    @cached_property
    def _fewer(self) -> Self | None:
        keep = self.counts & self.varies
        return None if keep.all() else self.part(keep)

    @cached_property
    def top(self) -> int:
        return int(self.scores.max())

    @cached_property
    def points(self) -> Array:
        """1 for any score above 0."""
        return (self.scores > 0).astype(np.float32)

    @cached_property
    def with_points(self) -> Array:
        """How many have a score above 0."""
        return np.ones(len(self.points), np.float32) @ self.points

    @cached_property
    def total(self) -> Array:
        """(examinee,) The sum of the standardized scores, once those that run against it are turned."""
        return self.unit @ (self.signs * self.counts)

    @cached_property
    def pairs(self) -> Pairs | None:
        """None where there are too many, or none to go by."""
        if len(self.items) > _MOST_PAIRED or self.outside is not None:
            return None
        return Pairs.of(self.unit, self.answered, self.signs)

    @cached_property
    def answered(self) -> Bools | None:
        """None where nothing is blank."""
        return None if self.scores.min() >= 0 else self.scores >= 0

    @cached_property
    def _standardized(self) -> tuple[Array, Array]:
        return _standardized(self.scores, self.answered)

    @property
    def unit(self) -> Array:
        return self._standardized[0]

    @cached_property
    def varies(self) -> Bools:
        return self.n > 0

    @property
    def n(self) -> Array:
        """How many answered each item; 0 if they all answered alike."""
        return self._standardized[1]

    @cached_property
    def rise_together(self) -> bool:
        """Whether every item plainly rises with the sum of the others."""
        return bool(self._plain.min() >= 0 and self._plain.sum() > _PLENTY * len(self.items))

    @cached_property
    def signs(self) -> Array:
        """1 for an item that runs with most others on their first principal component, and -1 if against.

        The plain total would not do: where half the items are reverse-worded, it measures nothing.
        """
        ones = np.ones(len(self.items), np.float32)
        if self.outside is not None or self.rise_together:
            return ones
        loadings: Array = np.linspace(2, 1, len(ones), dtype=np.float32)
        weights = self.counts / np.maximum(self.n, 1)
        for _ in range(_ITERATIONS):
            loadings = (self.unit @ (loadings * weights)) @ self.unit
            loadings /= np.abs(loadings).max() or 1
        signs = np.sign(loadings)
        # The majority sets the direction, or in a tie the first item that has one.
        return np.where(signs * (signs @ self.counts or signs[np.abs(signs).argmax()]) < 0, -ones, ones)

    @cached_property
    def correlations(self) -> Array:
        """Each item's correlation with the sum of the others, once those that run against it are turned."""
        return (
            self._plain
            if self.rise_together or self.signs.min() > 0
            else self._with_rest(self.signs * self.counts)
        )

    @cached_property
    def z(self) -> Array:
        """The correlations over their standard error where there is none."""
        return self.correlations * np.sqrt(self.n)

    def standing(self, unit: Array) -> Array:
        """Return how well the examinee does apart from each item, by these standardized scores."""
        if self.outside is not None:
            return standardized(self.outside, self.answered)
        weights = self.signs * self.counts
        return (unit @ weights)[:, None] - unit * weights

    def mean_correlation(self, unit: Array) -> tuple[float, float, float]:
        """Return the mean correlation of two scored items, its standard error if 0, and a usual test's length."""
        weights = (self.counts & self.varies).astype(np.float32)
        lengths = np.full(len(unit), weights.sum()) if self.answered is None else self.answered @ weights
        total, pairs = unit @ weights, max(float(lengths @ (lengths - 1)), 1)
        products = float(total @ total - np.einsum("ij,ij->j", unit, unit) @ weights)
        return products / pairs, (2 / pairs) ** 0.5, float(lengths.mean())

    @cached_property
    def _plain(self) -> Array:
        if self.outside is not None:
            return np.einsum("ij,ij->j", self.unit, self.standing(self.unit)) / np.maximum(self.n, 1)
        return self._with_rest(self.counts.astype(np.float32))

    def _with_rest(self, weights: Array) -> Array:
        total = self.unit @ weights
        products, own = total @ self.unit, weights * self.n
        if self.answered is None:
            squares = total @ total
        else:
            sums, squares = np.array([total, total**2]) @ self.answered.astype(np.float32)
            squares = squares - sums**2 / np.maximum(self.n, 1)
        rest = squares - 2 * weights * products + weights * own
        return np.where(rest > 1e-3 * self.n, (products - own) / np.sqrt(np.maximum(rest * self.n, 1e-9)), 0)
