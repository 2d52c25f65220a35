"""Design-based covariances of estimates on persons, by linearization."""

import numpy as np

from difkit.analysis.covariates.people import Block
from difkit.analysis.covariates.regression import Regression
from difkit.arrays import Array, Floats
from difkit.tables.sampling import between_clusters
from difkit.tables.sums import run_starts

# The most totals by cluster that are held at a time.
MOST_TOTALS = 10_000_000


def design_covariance(regression: Regression, coefficients: Floats, directions: Floats) -> Floats:
    """Return the covariance (row, q, q) of the estimates whose influence lies along `directions` (row, q, p)."""
    survey = regression.people.responses.survey
    assert survey
    rows, q, _ = directions.shape
    batches = np.array_split(np.arange(rows), min(rows, rows * q * survey.clusters // MOST_TOTALS + 1))
    return np.concatenate(
        [_covariance(regression.rows(some), coefficients[some], directions[some]) for some in batches]
    )


def _covariance(regression: Regression, coefficients: Floats, directions: Floats) -> Floats:
    people, items, (rows, q, p) = regression.people, regression.items, directions.shape
    survey, steps, layers = people.responses.survey, regression.steps, p // 4
    assert survey
    slopes = (directions * regression.slopes)[..., regression.heights.start :].swapaxes(0, 1)

    def influence(block: Block) -> Floats:
        """(row, person, q)"""
        likelihood = regression.on(block)
        places = likelihood.counts.argmax(0), np.arange(rows)[:, None], np.arange(len(block.chunk))
        # The scores of the thresholds add up to that of the logit.
        own = likelihood.scores(coefficients, *places)[..., :steps] * block.weight[..., None]
        along = np.moveaxis(likelihood.design.predict(slopes), 0, -1)
        return own @ directions[..., :steps].mT + own.sum(-1, keepdims=True) * along

    def by_replicate(block: Block) -> list[Array]:
        changes = np.asarray(block.chunk.replicate_weights).T / np.asarray(block.chunk.weight) - 1
        return [changes @ influence(block)]

    def by_cluster(block: Block) -> tuple[Array, Floats]:
        clusters = np.asarray(block.chunk.cluster)
        order = clusters.argsort(kind="stable")
        starts = run_starts(clusters[order])
        return clusters[order[starts]], np.add.reduceat(influence(block)[:, order], starts, axis=1)

    def by_person(block: Block) -> list[Array]:
        own = influence(block)
        return [own.mT @ own]

    if survey.replicates:
        [changes] = people.total(by_replicate, items, layers)
        return survey.replicate_factor * changes.mT @ changes
    if survey.clusters:
        totals = np.zeros((rows, survey.clusters, q))
        for clusters, sums in people.each(by_cluster, items, layers):
            totals[:, clusters] += sums
        return between_clusters(totals, np.arange(survey.clusters), survey)
    examinees = max(people.responses.n_examinees, 2)
    return examinees / (examinees - 1) * people.total(by_person, items, layers)[0]
