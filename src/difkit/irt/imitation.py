"""New examinees like a fitted group's, on a test whose items treat both groups alike."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Floats, Ints
from difkit.data.responses import BLANK
from difkit.irt.curves import ItemParameters
from difkit.irt.fit import LatentFit
from difkit.irt.generate import draw_responses
from difkit.irt.groups import GroupResponses, Scores, in_slabs


@dataclass(frozen=True)
class Imitation:
    """Each new examinee copies a real one's blanks, and takes an ability from that one's posterior.

    So the ability distribution keeps much of its shape, and of its relation to blanks and forms.
    """

    # (real examinee, item)
    scores: Scores
    # (node, real examinee): cumulative posteriors over `abilities`, less the last node's 1.
    cumulative: NDArray[np.float32]
    abilities: Floats
    # Every item, those that never varied too; each one's steps count up from its `lowest` score.
    items: ItemParameters
    lowest: Scores

    @classmethod
    def of(cls, fit: LatentFit, scores: Scores, focal: bool) -> Self:
        """Return the imitation of these real examinees, who are of the focal group or else the reference."""
        at, layout = fit.point.parameters, fit.point.constraints.layout
        expectation = fit.point.focal if focal else fit.point.reference
        top = expectation.group.sample.top
        real = GroupResponses(lambda: in_slabs(scores, np.ones(len(scores))), len(scores), top)
        posteriors = replace(expectation.group, sample=real).posteriors(expectation.curves)
        cumulative = np.hstack([heights.cumsum(axis=0, dtype=np.float32) for _, _, heights, _ in posteriors])
        cumulative = cumulative[:-1] / cumulative[-1]
        nodes = expectation.group.nodes

        samples = [group.sample for group in fit.point.groups]
        fair = layout.items(np.average([at.reference, at.focal], axis=0, weights=[s.size for s in samples]))
        items = ItemParameters.of(1, np.full((scores.shape[1], fair.b.shape[1]), np.inf))
        items.a[layout.columns], items.b[layout.columns], items.c[layout.columns] = fair.a, fair.b, fair.c
        lowest = (samples[0].moments.counts + samples[1].moments.counts > 0).argmax(axis=1).astype(np.int8)
        return cls(scores, cumulative, at.mean + at.sd * nodes if focal else nodes, items, lowest)

    def draw(self, examinees: int, rng: np.random.Generator) -> Scores:
        """Return new scores for the first so many of the real examinees."""
        passed = self.cumulative[:, :examinees] < rng.random(examinees, np.float32)
        node: Ints = passed.sum(axis=0, dtype=np.int16)
        scores = draw_responses(self.items, self.abilities[node], rng)
        if self.lowest.any():
            scores += self.lowest
        np.copyto(scores, BLANK, where=self.scores[:examinees] == BLANK)
        return scores
