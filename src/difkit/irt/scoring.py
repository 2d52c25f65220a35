"""Estimates of people's trait, from items of which some have their own parameters in some groups.

Only estimates are wanted here, and no tests, so no matrix spans the items: a bank of thousands can be fitted.
The fit is EM with parameter expansion (Liu, Rubin and Wu, 1998): after each step the trait is brought back to
mean 0 and SD 1, which settles the two directions in which plain EM crawls. Anderson's (1965) mixing does the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.irt.answers import Block
from difkit.irt.layout import Curves, Layout
from difkit.irt.model import Model
from difkit.irt.priors import Prior

NODES = np.linspace(-5, 5, 81)
_POWERS = np.stack([NODES**0, NODES, NODES**2], axis=1)
# The root mean square change in the parameters at which the fit stops.
_TOLERANCE = 3e-4
_MOST_STEPS, _STEPS_MIXED = 200, 6
_LONGEST_STEP = 1.0
_LEAST_GAP = 1e-3
# A category is merged if fewer than this chose it, in any group with so many answers to the item.
_RARE, _TELLING_ANSWERS = 5, 200
# Imaginary people at N(0, 1) in each group, who keep a tiny group's spread from collapsing.
_IMAGINARY_PEOPLE = 2.0


@dataclass(frozen=True)
class Versions:
    """The items, and after them a further version of an item for each group that has its own."""

    model: Model
    # (item, category): the score that it counts as, once rare ones are merged.
    merged: Ints
    # (item,): whether it was scored 0 or 1 to begin with.
    binary: Bools
    # (group, item)
    own: Bools

    @cached_property
    def item(self) -> Ints:
        """(version,)"""
        return np.concatenate([np.arange(len(self.merged)), self.own.nonzero()[1]])

    @cached_property
    def layout(self) -> Layout:
        top = self.merged[self.item, -1]
        return self.model.layout(np.arange(self.merged.shape[1]) <= top[:, None], self.binary[self.item])

    @cached_property
    def cells(self) -> Ints:
        """(group, item x category): the layout's cell for each answer; -1 for one that says nothing."""
        cell = np.full((len(self.item), self.merged.shape[1]), -1)
        cell[self.layout.cell_column, self.layout.cell_code] = np.arange(len(self.layout.cell_code))
        version = np.tile(np.arange(len(self.merged)), (len(self.own), 1))
        version[self.own] = np.arange(len(self.merged), len(self.item))
        return cell[version[..., None], self.merged].reshape(len(self.own), -1)


class _Step(NamedTuple):
    """Where one EM step leads, and the log-likelihood where it began."""

    estimates: Floats
    loglik: float


@dataclass(frozen=True)
class TraitModel:
    """Item parameters on the scale where everyone together has mean 0 and SD 1."""

    versions: Versions
    # The layout's parameters, then each group's mean, then each one's log SD.
    estimates: Floats
    converged: bool = False

    @classmethod
    def fitted(cls, blocks: Sequence[Block], model: Model, top: Ints, groups: int) -> Self:
        """Return the fit that takes no notice of the groups."""
        heads = np.zeros((groups, blocks[0].chosen.shape[1]))
        for block in blocks:
            heads[block.group] += block.chosen.sum(axis=0)
        by_item = heads.reshape(groups, len(top), -1)
        versions = Versions(model, _merged(by_item), top == 1, np.zeros((groups, len(top)), bool))
        layout = versions.layout
        in_cell: Array = np.bincount(versions.cells[0] + 1, heads.sum(axis=0))[1:] + 0.5
        cells = layout.step_cell
        if model.partial_credit:
            intercepts = np.log(in_cell[cells] / in_cell[cells - 1])
        else:
            reached, answered = layout.at_least(in_cell)[cells], layout.by_item(in_cell)[layout.step_item]
            intercepts = 1.3 * np.log(reached / (answered - reached))
        start = Prior.of(layout).mean
        start[layout.intercepts] = intercepts
        return cls(versions, np.concatenate([start, np.zeros(2 * groups)]))._maximized(blocks)

    def split(self, blocks: Sequence[Block], own: Bools) -> Self:
        """From a `fitted` model, return the fit in which groups have their `own` (group, item) parameters.

        Each group then has its own mean and SD too, so that those parameters do not take up the groups' gap.
        """
        if not own.any():
            return self
        versions, shared = replace(self.versions, own=own), self.versions.layout
        layout = versions.layout
        by_item = np.zeros((len(versions.merged), shared.place.max() + 1))
        by_item[shared.columns[shared.owner], shared.place] = self.estimates[: shared.size]
        start = by_item[versions.item[layout.columns[layout.owner]], layout.place]
        return type(self)(versions, np.concatenate([start, self.estimates[shared.size :]]))._maximized(blocks)

    def scores(self, block: Block) -> tuple[Floats, Floats]:
        """Return each person's posterior mean and SD (Bock and Mislevy, 1982).

        The prior is N(0, 1) in every group, so that the same answers to the same items give the same estimate.
        """
        mass, first, second = (self._posteriors(block, -(NODES**2) / 2)[0] @ _POWERS).T
        mean = first / mass
        return mean, np.sqrt(np.maximum(second / mass - mean**2, 0))

    @cached_property
    def _curves(self) -> Curves:
        return self.versions.layout.curves(self.estimates[: self.versions.layout.size], NODES)

    @cached_property
    def _log_chances(self) -> Array:
        """(cell, node), and a last row of zeros for the answers that say nothing."""
        return np.vstack([np.log(self._curves.probability), 0 * NODES], dtype=np.float32)

    def _posteriors(self, block: Block, log_prior: Floats) -> tuple[Array, Array]:
        """Return the posteriors (person, node) as heights, and their log scale."""
        heights = block.chosen @ self._log_chances[self.versions.cells[block.group]]
        heights += log_prior.astype(np.float32)
        peak = heights.max(axis=1)
        heights -= peak[:, None]
        # The floor keeps out subnormal numbers, which are slow.
        return np.exp(np.maximum(heights, -30, out=heights), out=heights), peak

    def _maximized(self, blocks: Sequence[Block]) -> Self:
        at, last = self, _Step(self.estimates, -np.inf)
        ends: list[Floats] = []
        moves: list[Floats] = []
        for _ in range(_MOST_STEPS):
            step = at._step(blocks)
            if len(ends) > 1 and step.loglik < last.loglik - 1:
                # The mixture overshot.
                at, ends, moves = replace(self, estimates=last.estimates), [], []
                continue
            last, move = step, step.estimates - at.estimates
            if np.sqrt(np.mean(move**2)) < _TOLERANCE:
                return replace(self, estimates=step.estimates, converged=True)
            ends, moves = [*ends[-_STEPS_MIXED:], step.estimates], [*moves[-_STEPS_MIXED:], move]
            shares = np.linalg.lstsq(np.diff(moves, axis=0).T, move, rcond=1e-6)[0]
            mixed = step.estimates - np.clip(shares @ np.diff(ends, axis=0), -_LONGEST_STEP, _LONGEST_STEP)
            at = replace(self, estimates=self._in_order(mixed))
        return replace(self, estimates=last.estimates)

    def _step(self, blocks: Sequence[Block]) -> _Step:
        layout = self.versions.layout
        counts, people, loglik = self._expected(blocks)
        parameters = self.estimates[: layout.size] + self._newton_step(counts)
        mean, sd = _moments(people.sum(axis=0))
        parameters[layout.intercepts] += mean * parameters[layout.step_item]
        parameters[layout.slopes] *= sd
        groups = np.zeros((2, len(people)))
        if self.versions.own.any():
            means, sds = _moments(people + _IMAGINARY_PEOPLE * np.exp(_log_normal(0, 1)))
            groups[:] = (means - mean) / sd, np.log(sds / sd)
        return _Step(self._in_order(np.concatenate([parameters, *groups])), loglik)

    def _expected(self, blocks: Sequence[Block]) -> tuple[Floats, Floats, float]:
        """Return the people expected by (cell, node) and by (group, node), and the log-likelihood."""
        means, log_sds = self.estimates[self.versions.layout.size :].reshape(2, -1)
        counts, people = np.zeros(self._log_chances.shape), np.zeros((len(means), len(NODES)))
        loglik = 0.0
        for group, own in groupby(blocks, lambda block: block.group):
            log_prior, by_answer = _log_normal(means[group], np.exp(log_sds[group])), 0.0
            for block in own:
                heights, peak = self._posteriors(block, log_prior)
                total = heights.sum(axis=1)
                loglik += float(block.weight @ (peak + np.log(total)))
                heights *= (block.weight / total).astype(np.float32)[:, None]
                by_answer += block.chosen.T @ heights
                people[group] += heights.sum(axis=0, dtype=float)
            places = self.versions.cells[group, :, None] * len(NODES) + np.arange(len(NODES))
            np.add.at(counts.reshape(-1), places.ravel(), np.asarray(by_answer, float).ravel())
        return counts[:-1], people, loglik

    def _newton_step(self, counts: Floats) -> Floats:
        """Return one step of Fisher scoring for every item at once, as if the expected counts were data."""
        layout, curves, prior = self.versions.layout, self._curves, Prior.of(self.versions.layout)
        counts = counts + prior.imaginary * np.exp(_log_normal(0, 1))
        owner, place, width = layout.owner, layout.place, layout.place.max() + 1
        gradient = np.zeros((layout.n_items, width))
        gradient[owner, place] = layout.gradient(curves, counts)
        gradient[owner, place] -= prior.precision * (self.estimates[: layout.size] - prior.mean)
        row, column, terms = layout.information_terms(curves, counts)
        at = (owner[row] * width + place[row]) * width + place[column]
        information: Array = np.bincount(at, terms, gradient.size * width).reshape(-1, width, width)
        information[owner, place, place] += prior.precision
        information += 1e-6 * np.eye(width)
        if self.versions.model.one_slope:
            # The shared slope moves only as the trait is brought back to an SD of 1.
            gradient[:, 0], information[:, 0, 1:], information[:, 1:, 0] = 0, 0, 0
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        return step[owner, place]

    def _in_order(self, estimates: Floats) -> Floats:
        """Return the estimates with each graded item's intercepts falling, as a step may have left them otherwise."""
        layout = self.versions.layout
        if not self.versions.model.partial_credit:
            intercepts, rank = estimates[layout.intercepts], layout.cell_rank[layout.step_cell]
            for later in range(2, rank.max() + 1):
                steps = np.flatnonzero(rank == later)
                intercepts[steps] = np.minimum(intercepts[steps], intercepts[steps - 1] - _LEAST_GAP)
        return estimates


def _merged(heads: Floats) -> Ints:
    """Return the score that each category counts as, from the people by (group, item, category).

    A rare category joins the one below (Choi, Gibbons and Crane, 2011), unless the item would be left with one.
    Small groups have no say, as they would leave every item with two.
    """
    everyone, telling = heads.sum(axis=0), heads.sum(axis=2, keepdims=True) >= _TELLING_ANSWERS
    common = (everyone >= _RARE) & ~(telling & (heads < _RARE)).any(axis=0)
    kept = np.where(common.sum(axis=1, keepdims=True) > 1, common, everyone > 0)
    if kept.sum(axis=1).max() < 2:
        # Where no item varies, the priors alone place them.
        kept[:, :2] = True
    return np.maximum(kept.cumsum(axis=1) - 1, 0)


def _log_normal(mean: float, sd: float) -> Floats:
    """Return the log of each node's share of a normal distribution."""
    height = -(((NODES - mean) / sd) ** 2) / 2
    return height - np.logaddexp.reduce(height)


def _moments(people: Floats) -> tuple[Floats, Floats]:
    """Return the mean and SD of people counted by (..., node)."""
    mass, first, second = (people @ _POWERS).T
    return first / mass, np.sqrt(second / mass - (first / mass) ** 2)
