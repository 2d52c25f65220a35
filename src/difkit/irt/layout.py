"""Where each item's parameters and score categories lie in the flat arrays that the fit works on.

A parameter vector holds every slope, then every intercept, then every guessing logit:
P(score >= k) = c + (1 - c) expit(slope * ability + intercept[k]), with c = expit(guessing logit).
A cell is one score category of one item. Categories that nobody used have none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from difkit.arrays import Bools, Floats, Ints
from difkit.irt.curves import D, ItemParameters


@dataclass(frozen=True)
class Curves:
    """The items' curves at some abilities."""

    # (cell, ability)
    probability: Floats
    # (link, ability): the derivative of the link's cell's log probability by the link's parameter.
    derivative: Floats


class Layout:
    """The flat arrays' structure for items with these `used` categories, shaped (item, score)."""

    def __init__(self, used: Bools, guessing: Bools) -> None:
        # The data's columns that vary. Everywhere else in the fit, "item" is an index into these.
        self.columns = np.flatnonzero(used.sum(axis=1) > 1)
        self.cell_item, codes = np.nonzero(used[self.columns])
        self.cell_column, self.cell_code = self.columns[self.cell_item], codes.astype(np.int8)
        self.n_items, cells = len(self.columns), np.arange(len(codes))
        self.cell_rank = cells - np.searchsorted(self.cell_item, self.cell_item)
        first = np.flatnonzero(self.cell_rank == 0)
        self.lowest, self.highest = self.cell_code[first], self.cell_code[np.roll(first, -1) - 1]
        # Each step leads from one cell up to the next.
        self.step_cell = cells[self.cell_rank > 0]
        self.step_item = self.cell_item[self.step_cell]
        self._same_item = np.diff(self.step_item) == 0
        self.guess_item = np.flatnonzero(guessing[self.columns])
        self.guess_cell = np.searchsorted(self.cell_item, self.guess_item) + 1
        self.owner = np.concatenate([np.arange(self.n_items), self.step_item, self.guess_item])
        self.size = len(self.owner)
        self.slopes = slice(0, self.n_items)
        self.intercepts = slice(self.n_items, self.n_items + len(self.step_cell))
        self.guesses = slice(self.intercepts.stop, self.size)
        # A link joins a parameter to a cell that depends on it. Every parameter has two links, which come
        # first, in the parameters' order; the slope of an ordered item has one more for each further cell.
        upper = np.concatenate([cells[self.cell_rank == 1], self.step_cell, self.guess_cell])
        self._further = cells[self.cell_rank > 1]
        self.link_cell = np.concatenate([upper, upper - 1, self._further])
        self.link_parameter = np.concatenate([*[np.arange(self.size)] * 2, self.cell_item[self._further]])
        self.upper_links, self.lower_links = slice(0, self.size), slice(self.size, 2 * self.size)
        # By the rank of their cell, so that no slope comes twice in one array.
        ranks = self.cell_rank[self._further]
        self.further_links = [
            self.lower_links.stop + np.flatnonzero(ranks == rank) for rank in np.unique(ranks)
        ]

    @cached_property
    def link_pairs(self) -> tuple[Ints, ...]:
        """All ordered pairs of links that share a cell."""
        return np.nonzero(self.link_cell[:, None] == self.link_cell)

    def curves(self, parameters: Floats, ability: Floats) -> Curves:
        """Return the curves. Probabilities are negative where an item's intercepts are out of order."""
        slope, intercept = parameters[self.slopes], parameters[self.intercepts]
        logit = np.clip(slope[self.step_item, None] * ability + intercept[:, None], -100, 100)
        # A graded probability expit(u) - expit(v) is expit(u) expit(-v) (1 - exp(v - u)), free of cancellation.
        reached, not_passed = np.ones((2, len(self.cell_item), len(ability)))
        reached[self.step_cell], not_passed[self.step_cell - 1] = expit(logit), expit(-logit)
        spread = np.ones((len(self.cell_item), 1))
        spread[self._further - 1, 0] = -np.expm1(np.minimum(np.diff(intercept)[self._same_item], 1))
        spread[spread == 0] = -1
        probability = reached * not_passed * spread
        by_lower = 1 / spread - reached
        by_upper = not_passed - 1 / spread

        right, c = self.guess_cell, expit(np.minimum(parameters[self.guesses, None], 30))
        known = (1 - c) * probability[right]
        probability[right - 1] *= 1 - c
        probability[right] = c + known
        by_lower[right] *= known / probability[right]
        by_guess = c * probability[right - 1] / probability[right]

        by_slope = (by_lower + by_upper) * ability
        second = self.link_cell[self.slopes]
        upper = by_slope[second], by_lower[self.step_cell], by_guess
        lower = by_slope[second - 1], by_upper[self.step_cell - 1], np.broadcast_to(-c, by_guess.shape)
        return Curves(probability, np.concatenate([*upper, *lower, by_slope[self._further]]))

    def items(self, parameters: Floats) -> ItemParameters:
        """Return the items as a, b and c, with steps counted from each one's `lowest` score.

        A step to a category that nobody used repeats the next one's b.
        """
        slope = parameters[self.slopes]
        slope = np.where(np.abs(slope) < 1e-6, 1e-6, slope)
        steps = np.full((self.n_items, self.cell_code.max()), np.inf)
        difficulty = -parameters[self.intercepts] / slope[self.step_item]
        low, high = self.cell_code[self.step_cell - 1], self.cell_code[self.step_cell]
        lowest = self.lowest[self.step_item]
        for item, start, stop, b in zip(self.step_item, low - lowest, high - lowest, difficulty, strict=True):
            steps[item, start:stop] = b
        c = np.zeros(self.n_items)
        c[self.guess_item] = expit(parameters[self.guesses])
        return ItemParameters(slope / D, steps, c)
