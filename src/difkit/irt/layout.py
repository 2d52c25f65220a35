"""Where each item's parameters and score categories lie in the flat arrays that the fit works on.

A parameter vector holds every slope, then every intercept, then every guessing logit:
P(score >= k) = c + (1 - c) expit(slope * ability + intercept[k]), with c = expit(guessing logit).
A cell is one score category of one item. Categories that nobody used have none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.irt.curves import D, ItemParameters


@dataclass(frozen=True)
class Curves:
    """The items' curves at some abilities."""

    # (cell, ability)
    probability: Floats
    # (link, ability): the derivative of the link's cell's log probability by the link's parameter.
    derivative: Floats


class Layout:
    """The flat arrays' structure for graded items with these `used` categories, shaped (item, score)."""

    def __init__(self, used: Bools, guessing: Bools) -> None:
        # The data's columns that vary. Everywhere else in the fit, "item" is an index into these.
        self.columns = np.flatnonzero(used.sum(axis=1) > 1)
        self.cell_item, codes = np.nonzero(used[self.columns])
        self.cell_column, self.cell_code = self.columns[self.cell_item], codes.astype(np.int8)
        self.n_items, cells = len(self.columns), np.arange(len(codes))
        self.cell_rank = cells - np.searchsorted(self.cell_item, self.cell_item)
        self.first_cell = first = np.flatnonzero(self.cell_rank == 0)
        self._further = cells[self.cell_rank > 1]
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
        # A link joins a parameter to a cell that depends on it.
        self.link_cell, self.link_parameter = self._links()

    def _links(self) -> tuple[Ints, Ints]:
        """Every parameter has two links, in the parameters' order. An ordered item's slope has further ones."""
        upper = np.concatenate([np.flatnonzero(self.cell_rank == 1), self.step_cell, self.guess_cell])
        parameters = [*[np.arange(self.size)] * 2, self.cell_item[self._further]]
        return np.concatenate([upper, upper - 1, self._further]), np.concatenate(parameters)

    @cached_property
    def _link_pairs(self) -> tuple[Ints, Ints]:
        """All ordered pairs of links that share a cell."""
        return _equal_pairs(self.link_cell, self.link_cell)

    @cached_property
    def place(self) -> Ints:
        """(parameter,): its number within its item."""
        return _ranks(self.owner)

    @cached_property
    def _link_rounds(self) -> list[Ints]:
        """Every parameter's first link, every one's second, and so on."""
        ranks, order = _ranks(self.link_parameter), self.link_parameter.argsort(kind="stable")
        return [order[ranks[order] == rank] for rank in range(ranks.max() + 1)]

    def linked(self, scores: Array) -> Bools:
        """Return (link, pattern): whether `scores`, shaped (column, pattern), fall in the link's cell."""
        return scores[self.cell_column[self.link_cell]] == self.cell_code[self.link_cell, None]

    def by_parameter(self, by_link: Array) -> Array:
        """Add up the rows of each parameter's links."""
        first, second, *further = self._link_rounds
        total = by_link[first] + by_link[second]
        for links in further:
            total[self.link_parameter[links]] += by_link[links]
        return total

    def gradient(self, curves: Curves, counts: Floats) -> Array:
        """Return the gradient of the log-likelihood of `counts`, shaped (cell, ability)."""
        return np.bincount(self.link_parameter, np.vecdot(curves.derivative, counts[self.link_cell]))

    def information_terms(self, curves: Curves, counts: Floats) -> tuple[Ints, Ints, Floats]:
        """Return the information in `counts` as terms to add up: the two parameters of each, and its value."""
        first, second = self._link_pairs
        weighted = curves.derivative * counts[self.link_cell]
        terms = np.vecdot(weighted[first], curves.derivative[second])
        return self.link_parameter[first], self.link_parameter[second], terms

    def by_item(self, by_cell: Floats) -> Floats:
        """Add up the rows of each item's cells."""
        return np.add.reduceat(by_cell, self.first_cell)

    def at_least(self, probability: Floats) -> Floats:
        """Return the chance of each cell or a higher one of its item, from the chance of each."""
        reached = probability.copy()
        for rank in range(self.cell_rank.max(), 0, -1):
            cells = np.flatnonzero(self.cell_rank == rank)
            reached[cells - 1] += reached[cells]
        return reached

    def reached(self, parameters: Floats, ability: Floats) -> Floats:
        """Return the chance of reaching each step, shaped (step, ability)."""
        return self.at_least(self.curves(parameters, ability).probability)[self.step_cell]

    def over_steps(self, by_step: Floats) -> Floats:
        """Add up the rows of each item's steps, each times the points that it is worth."""
        points = self.cell_code[self.step_cell] - self.cell_code[self.step_cell - 1]
        return np.add.reduceat(points[:, None] * by_step, self.first_cell - np.arange(self.n_items))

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


class PartialCreditLayout(Layout):
    """Items for which the log odds of score k against k - 1 is slope * ability + intercept[k] (Muraki, 1992)."""

    def _links(self) -> tuple[Ints, Ints]:
        """Each cell depends on all its item's parameters."""
        parameter, cell = _equal_pairs(self.owner, self.cell_item)
        return cell, parameter

    def curves(self, parameters: Floats, ability: Floats) -> Curves:
        climbed = np.zeros(len(self.cell_item))
        climbed[self.step_cell] = parameters[self.intercepts]
        climbed = climbed.cumsum()
        logit = (self.cell_rank * parameters[self.cell_item])[:, None] * ability + climbed[:, None]
        logit -= np.maximum.reduceat(logit, self.first_cell)[self.cell_item]
        height = np.exp(np.maximum(logit, -200))
        probability = height / self.by_item(height)[self.cell_item]

        by_slope = self.link_parameter < self.n_items
        cell, step = self.link_cell[~by_slope], self.step_cell[self.link_parameter[~by_slope] - self.n_items]
        expected = self.by_item(self.cell_rank[:, None] * probability)
        residual = self.cell_rank[:, None] - expected[self.cell_item]
        by_intercept = (cell >= step)[:, None] - self.at_least(probability)[step]
        return Curves(probability, np.concatenate([residual * ability, by_intercept]))


def _equal_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Return every (i, j) with first[i] == second[j], in order."""
    order = second.argsort(kind="stable")
    start, stop = second[order].searchsorted(first), second[order].searchsorted(first, "right")
    left = np.arange(len(first)).repeat(stop - start)
    return left, order[start[left] + _ranks(left)]


def _ranks(values: Ints) -> Ints:
    """Return how many equal values come before each."""
    order, ranks = values.argsort(kind="stable"), np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return ranks
