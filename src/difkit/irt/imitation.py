"""New examinees like a fitted group's, on a test whose items treat both groups alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Floats
from difkit.data.responses import BLANK
from difkit.irt.fit import LatentFit
from difkit.irt.groups import GroupResponses, Scores, in_slabs
from difkit.irt.marginal import Expectation

# Chances are held as whole numbers out of this, so that one random word serves four responses.
_CERTAIN = 2**16 - 1
# Responses made at a time, so that the work stays in the processor's cache.
_BLOCK = 1 << 17
# The equally likely abilities that stand for an examinee's posterior.
_QUANTILES = 256


@dataclass(frozen=True)
class Imitation:
    """Each new examinee copies a real one's blanks, and takes an ability from that one's posterior.

    So the ability distribution keeps much of its shape, and of its relation to blanks and forms.
    """

    # (real examinee, item): BLANK, which has every bit set, or else 0. None if nothing is blank.
    blanks: Scores | None
    # (real examinee, quantile): a node.
    posteriors: NDArray[np.int16]
    # (step, node, item): the chance of a score above the step, out of _CERTAIN.
    above: NDArray[np.uint16]
    # (item,): the lowest score that was given.
    lowest: Scores

    @classmethod
    def of(cls, fits: Sequence[LatentFit], scores: Scores, focal: bool, rng: np.random.Generator) -> Self:
        """Return the imitation of these real examinees, who are of the focal group or else the reference.

        Abilities come from the first fit, and each item's curves from the first fit that has the item.
        """
        point = fits[0].point
        at, expectation = point.parameters, point.focal if focal else point.reference
        top, nodes = expectation.group.sample.top, expectation.group.nodes
        counts = np.add(*(group.sample.moments.counts for group in fits[-1].point.groups))
        lowest = (counts > 0).argmax(axis=1).astype(np.int8)
        above = np.zeros((top.max(), len(nodes), len(top)), np.uint16)
        for one in reversed(fits):
            _write_fair_curves(one, at.mean + at.sd * nodes if focal else nodes, lowest, above)
        blanks = np.minimum(scores, 0) if (scores == BLANK).any() else None
        return cls(blanks, _quantiles(expectation, scores, rng), above, lowest)

    def draw(self, examinees: int, rng: np.random.Generator) -> Scores:
        """Return new scores for the first so many of the real examinees."""
        node = self.posteriors[np.arange(examinees), rng.integers(_QUANTILES, size=examinees, dtype=np.int16)]
        scores, step = np.zeros((examinees, len(self.lowest)), np.int8), max(1, _BLOCK // len(self.lowest))
        for start in range(0, examinees, step):
            block = scores[start : start + step]
            bits = rng.bit_generator.random_raw(-(-block.size // 4)).view(np.uint16)
            chance = bits[: block.size].reshape(block.shape)
            for above in self.above:
                block += (chance < above.take(node[start : start + step], axis=0)).view(np.int8)
        if self.lowest.any():
            scores += self.lowest
        if self.blanks is not None:
            scores |= self.blanks[:examinees]
        return scores


def _quantiles(expectation: Expectation, scores: Scores, rng: np.random.Generator) -> NDArray[np.int16]:
    """Return equally likely nodes (examinee, quantile) from the posterior of each row of `scores`."""
    group, examinees = expectation.group, len(scores)
    real = GroupResponses(lambda: in_slabs(scores, np.ones(examinees)), examinees, group.sample.top)
    posteriors = replace(group, sample=real).posteriors(expectation.curves, real.slabs())
    cumulative = np.hstack([heights.cumsum(axis=0) for _, _, heights, _ in posteriors])
    # Each examinee's quantiles start at a random place, so that the tails get their share.
    edges = (cumulative / cumulative[-1] * _QUANTILES + rng.random(examinees)).astype(int)
    at_node = np.diff(np.minimum(edges, _QUANTILES), axis=0, prepend=0)
    nodes = np.tile(np.arange(group.n_nodes, dtype=np.int16), examinees)
    return nodes.repeat(at_node.T.ravel()).reshape(examinees, -1)


def _write_fair_curves(fit: LatentFit, ability: Floats, lowest: Scores, above: NDArray[np.uint16]) -> None:
    """An item with its own parameters in each group gets their mean."""
    at, layout = fit.point.parameters, fit.point.constraints.layout
    sizes = [group.sample.size for group in fit.point.groups]
    reached = layout.reached(np.average([at.reference, at.focal], axis=0, weights=sizes), ability)
    for chance, cell in zip(reached, layout.step_cell, strict=True):
        column = layout.cell_column[cell]
        low, high = layout.cell_code[cell - 1 : cell + 1] - lowest[column]
        above[low:high, :, column] = (chance * _CERTAIN).round()
