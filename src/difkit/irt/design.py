"""How the gradient of a weighted fit varies under the sampling design: the middle of Binder's (1983) sandwich."""

from collections.abc import Iterator

import numpy as np

from difkit.arrays import Floats
from difkit.data.responses import Chunk, Survey
from difkit.irt.marginal import Expectation
from difkit.tables.sampling import between_clusters


def gradient_covariance(survey: Survey, groups: tuple[Expectation, Expectation]) -> Floats:
    """Return the covariance of the gradient by the reference's own parameters and then the focal group's."""
    size = groups[0].group.layout.size
    if not survey.replicates and not survey.clusters:
        covariance = np.zeros((2, size, 2, size))
        for side, group in enumerate(groups):
            for _, gradients in _weighted_gradients(group):
                covariance[side, :, side] += gradients.T @ gradients
        return covariance.reshape(2 * size, -1)
    totals = np.zeros((2, survey.replicates or survey.clusters, size))
    for total, group in zip(totals, groups, strict=True):
        for people, gradients in _weighted_gradients(group):
            assert people.weight is not None
            if people.replicate_weights is not None:
                total += (people.replicate_weights.T / people.weight - 1) @ gradients
            elif people.cluster is not None:
                np.add.at(total, people.cluster, gradients)
    both = np.hstack(list(totals))
    if survey.replicates:
        return survey.replicate_factor * both.T @ both
    return between_clusters(both[None], np.arange(survey.clusters), survey)[0]


def _weighted_gradients(expectation: Expectation) -> Iterator[tuple[Chunk, Floats]]:
    """Yield some people, and each one's part in the gradient: (person, parameter)."""
    group, layout, curves = expectation.group, expectation.group.layout, expectation.curves
    for slab, _, heights, _ in group.posteriors(curves, group.sample.slabs()):
        assert slab.people is not None
        weighted = heights * (slab.counts / heights.sum(axis=0))
        yield slab.people, layout.by_parameter((curves.derivative @ weighted) * layout.linked(slab.scores)).T
