"""One group's marginal likelihood, gradient and information, with its ability standard normal."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.responses import BLANK
from difkit.irt.groups import GroupResponses, Scores, Slab
from difkit.irt.layout import Curves, Layout
from difkit.irt.priors import Prior
from difkit.threads import in_threads

Found = TypeVar("Found")

_REACH = 6.0
_FEWEST_NODES, _MOST_NODES = 41, 301
# Node spacing in posterior SDs. The trapezoid rule's relative error is 2 exp(-2 pi^2 / 1.4^2), under 1e-4.
_SPACING = 1.4
# The least share of the complete data's information that any direction is taken to keep.
_LEAST_KEPT = 1e-4
_SLABS_IN_A_JOB = 16


class Posteriors(NamedTuple):
    """Those of one slab's patterns."""

    slab: Slab
    # (row, pattern): see `Group._indicators`.
    indicators: Floats
    # (node, pattern), and the log of each pattern's scale.
    heights: Floats
    peak: Floats


@dataclass(frozen=True)
class Expectation:
    """The E-step at some parameters."""

    group: "Group"
    curves: Curves
    # (cell, node): examinees expected there, the priors' imaginary ones included.
    counts: Floats
    loglik: float
    log_prior: float
    gradient: Floats

    @cached_property
    def complete_root(self) -> Floats:
        """The Cholesky factor of the information that there would be if abilities were known."""
        return self._root(self._predicted)

    @cached_property
    def _predicted(self) -> Floats:
        """(cell, node): how the curves would divide those who answered."""
        layout = self.group.layout
        return layout.by_item(self.counts)[layout.cell_item] * self.curves.probability

    def _root(self, counts: Floats) -> Floats:
        layout = self.group.layout
        row, column, terms = layout.information_terms(self.curves, counts)
        complete = np.bincount(row * layout.size + column, terms, layout.size**2).reshape(layout.size, -1)
        # The ridge stands in for items that this group never saw.
        np.fill_diagonal(complete, complete.diagonal() * (1 + 1e-10) + self.group.prior.precision + 1e-8)
        return np.linalg.cholesky(complete)

    def information(self, kept: Floats) -> Floats:
        """Return the information, given the shares `kept`, measured here or at parameters nearby."""
        return self.complete_root @ kept @ self.complete_root.T

    def kept(self, rough: bool = False) -> Floats:
        """Return the matrix of shares of the complete information that is left when abilities are unknown.

        Louis (1982): the loss is the sum over examinees of the posterior covariance of their gradient. That
        gradient is smooth in ability, so its covariance is taken through a few orthogonal polynomials.
        Unlike the outer product of gradients, this stays accurate with about as many parameters as examinees.
        """
        layout = self.group.layout
        parts = self.group.in_parts(self.curves, partial(self._lost, rough=rough))
        lost = sum(parts, np.zeros((layout.size, layout.size)))
        # With guessing, the loss depends much on the answers given. Set against those, its sampling error cancels.
        guessed = np.isin(layout.cell_item, layout.guess_item)[:, None]
        whiten = np.linalg.inv(self._root(np.where(guessed, self.counts, self._predicted)))
        return _positive(np.eye(layout.size) - whiten @ lost @ whiten.T)

    def _lost(self, posteriors: Iterable[Posteriors], rough: bool) -> Floats:
        layout = self.group.layout
        # A short test leaves wide posteriors, over which the gradient bends more.
        length = len(layout.step_item) * self.group.share_answered
        degree = 1 if rough else int(np.clip(100 / length, 3, 10))
        derivative, lost = self.curves.derivative.astype(np.float32), np.zeros((layout.size, layout.size))
        for slab, _, posterior, _ in posteriors:
            linked = layout.linked(slab.scores).astype(np.float32)
            posterior *= 1 / posterior.sum(axis=0)
            scale = (posterior * np.sqrt(slab.counts)).astype(np.float32)
            for polynomial in _orthonormal(posterior, self.group.nodes, degree):
                weights = polynomial.astype(np.float32) * scale
                moments = layout.by_parameter((derivative @ weights) * linked)
                lost += moments @ moments.T
        return lost

    def nodes_needed(self) -> int:
        """Return how many nodes resolve the narrowest posterior, which a long or steep test makes narrow."""
        group, probability = self.group, self.curves.probability
        steepness = np.gradient(np.log(probability), group.nodes, axis=1)
        precision = 1 + group.share_answered * (probability * steepness**2).sum(axis=0).max()
        return int(np.clip(2 * _REACH * np.sqrt(precision) / _SPACING + 1, _FEWEST_NODES, _MOST_NODES))


@dataclass(frozen=True)
class Group:
    """A sample and the grid of abilities that its likelihood is summed over."""

    sample: GroupResponses
    layout: Layout
    priors: bool
    n_nodes: int = _FEWEST_NODES

    @cached_property
    def nodes(self) -> Floats:
        return np.linspace(-_REACH, _REACH, self.n_nodes)

    @cached_property
    def density(self) -> Floats:
        height = np.exp(-(self.nodes**2) / 2)
        return height / height.sum()

    @cached_property
    def prior(self) -> Prior:
        return Prior.of(self.layout, self.priors)

    @property
    def share_answered(self) -> float:
        """The share of the items in the longest booklet."""
        return float(np.clip(self.sample.moments.most_answered / self.layout.n_items, 1e-3, 1))

    @cached_property
    def _indicators(self) -> tuple[Ints, Scores, Floats]:
        """The fewest 0/1 rows that describe a pattern: their columns, their codes, and the map to its cells.

        There is a row for each step and for each item with blanks, and a last row of ones. An item's lowest
        cell is what is left of that, so a blank chooses no cell and drops out.
        """
        layout, steps = self.layout, self.layout.step_cell
        blank = np.flatnonzero(self.sample.moments.answered[layout.columns] < self.sample.size)
        item, lowest = np.append(layout.step_item, blank), layout.first_cell
        cells = np.zeros((len(layout.cell_item), len(item) + 1))
        cells[steps, np.arange(len(steps))] = cells[lowest, -1] = 1
        cells[lowest[item], np.arange(len(item))] = -1
        codes = np.append(layout.cell_code[steps], np.full(len(blank), BLANK, np.int8))
        return layout.columns[item], codes[:, None], cells

    def in_parts(self, curves: Curves, work: Callable[[Iterable[Posteriors]], Found]) -> Iterator[Found]:
        """Yield `work` on each part of the group. A large group's parts are shared among threads."""
        slabs = iter(self.sample.slabs())
        jobs = iter(lambda: list(islice(slabs, _SLABS_IN_A_JOB)), [])
        return in_threads(lambda some: work(self.posteriors(curves, some)), jobs)

    def posteriors(self, curves: Curves, slabs: Iterable[Slab]) -> Iterator[Posteriors]:
        """Yield the posteriors of each slab."""
        columns, codes, cells = self._indicators
        table = np.log(curves.probability).T @ cells
        table[:, -1] += np.log(self.density)
        for slab in slabs:
            indicators = np.empty((len(columns) + 1, len(slab.counts)))
            indicators[:-1], indicators[-1] = slab.scores[columns] == codes, 1
            heights = table @ indicators
            peak = heights.max(axis=0)
            heights -= peak
            # The floor keeps out subnormal numbers, which are slow.
            np.exp(np.maximum(heights, -36, out=heights), out=heights)
            yield Posteriors(slab, indicators, heights, peak)

    def expect(self, parameters: Floats) -> Expectation | None:
        """Return the E-step, or None if these parameters give no model."""
        layout, cells = self.layout, self._indicators[2]
        curves = layout.curves(parameters, self.nodes)
        if not (curves.probability > 0).all():
            return None
        sums, loglik = np.zeros((cells.shape[1], self.n_nodes)), 0.0
        for part, its_loglik in self.in_parts(curves, self._expected):
            sums += part
            loglik += its_loglik
        imaginary = self.prior.imaginary * self.density
        counts = np.maximum(cells @ sums, 0) + imaginary
        distance = parameters - self.prior.mean
        log_prior = (np.log(curves.probability) @ imaginary).sum() - self.prior.precision @ distance**2 / 2
        gradient = layout.gradient(curves, counts) - self.prior.precision * distance
        return Expectation(self, curves, counts, loglik, float(log_prior), gradient)

    def _expected(self, posteriors: Iterable[Posteriors]) -> tuple[Floats, float]:
        """Return the examinees expected by (indicator, node), and their log-likelihood."""
        sums, loglik = np.zeros((self._indicators[2].shape[1], self.n_nodes)), 0.0
        for slab, indicators, heights, peak in posteriors:
            total = heights.sum(axis=0)
            indicators *= slab.counts / total
            sums += indicators @ heights.T
            loglik += float((peak + np.log(total)) @ slab.counts)
        return sums, loglik


def _orthonormal(posterior: Floats, nodes: Floats, degree: int) -> Iterator[Floats]:
    """Yield each pattern's orthonormal polynomials of degree 1, 2, ..., by Stieltjes' recurrence."""
    earlier: Floats | float = 1.0
    latest = nodes[:, None] - nodes @ posterior
    for order in range(1, degree + 1):
        mass = posterior * latest
        mass *= latest
        variance = mass.sum(axis=0) + 1e-18
        latest *= variance**-0.5
        yield latest
        if order < degree:
            following = nodes[:, None] - nodes @ mass / variance
            following *= latest
            following -= np.sqrt(variance) * earlier
            earlier, latest = latest, following


def _positive(shares: Floats) -> Floats:
    """Return the matrix with no eigenvalue under the least share. Sampling error can push one below zero."""
    try:
        np.linalg.cholesky(shares - _LEAST_KEPT * np.eye(len(shares)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(shares)
        return (vectors * np.maximum(np.abs(values), _LEAST_KEPT)) @ vectors.T
    return shares
