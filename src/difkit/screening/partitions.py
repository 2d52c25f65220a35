"""The search for the partition of items that DETECT rates highest."""

import numpy as np

from difkit.arrays import Bools, Floats, Ints

MOST_CLUSTERS = 12
# A smaller gain is rounding error, and following it could go round in circles.
SMALLEST_GAIN = 1e-13


def signed_sum(covariances: Floats, clusters: Ints) -> float:
    """Return the sum over pairs of the covariances within clusters, less those between clusters."""
    return float(np.where(clusters[:, None] == clusters, covariances, -covariances).sum() / 2)


def best_partition(covariances: Floats) -> Ints:
    """Return each item's cluster, numbered from 0 by falling size, in the best partition that is found.

    The starts are an average-linkage tree's cuts into 2 to 12 clusters.
    """
    nodes = tree_nodes(covariances)
    clusters = np.zeros(len(covariances), np.intp)
    found = []
    # The last nodes made are the first to be split; numbering one side of a split anew makes the next cut.
    for number, (side, _) in enumerate(nodes[:-MOST_CLUSTERS:-1], start=1):
        clusters[side] = number
        found.append(improve(covariances, clusters, MOST_CLUSTERS))
    best = max(found, key=lambda partition: signed_sum(covariances, partition))
    _, first, clusters, sizes = np.unique(best, return_index=True, return_inverse=True, return_counts=True)
    return np.lexsort((first, -sizes)).argsort()[clusters]


def tree_nodes(covariances: Floats) -> list[tuple[Bools, Bools]]:
    """Return the two sets of items that each merge of an average-linkage tree joins, in order of merging."""
    from scipy.cluster.hierarchy import linkage

    pairs = covariances[np.triu_indices(len(covariances), 1)]
    members = list(np.eye(len(covariances), dtype=bool))
    merges = []
    for left, right in linkage(pairs.max() - pairs, "average")[:, :2].astype(int):
        merges.append((members[left], members[right]))
        members.append(members[left] | members[right])
    return merges


def improve(covariances: Floats, start: Ints, most: int) -> Ints:
    """Repeat the move of one item that raises `signed_sum` most, among `most` clusters, until none does."""
    clusters, items = start.copy(), np.arange(len(start))
    # (cluster, item): the item's summed covariance with the cluster's members.
    pull = (clusters == np.arange(most)[:, None]) @ covariances
    while True:
        gain = pull - pull[clusters, items]
        target, item = divmod(int(gain.argmax()), len(items))
        if gain[target, item] <= SMALLEST_GAIN:
            return clusters
        pull[clusters[item]] -= covariances[item]
        pull[target] += covariances[item]
        clusters[item] = target
