"""Find clusters of items that look like separate scales.

Factors above the noise are rotated, each item joins its strongest, and clusters that measure nearly the same are
merged. Which way an item runs plays no part.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from difkit.arrays import Array, Floats, Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.pairs import Pairs
from difkit.checks.panel import Panel, standardized
from difkit.errors import Remedy, listing

SEPARATE_SCALES = "separate scales"
SMALLEST, _MOST_FACTORS = 3, 12
# One factor will do if the residuals, beyond chance, are under this share of the mean correlation.
_ONE_FACTOR = 0.12
# Two clusters are one scale if their true scores correlate above the first figure. The second, in size, is enough
# if one runs against the other, as reverse-worded items do, or if one is only a facet of a few items.
_SAME, _NEAR, _FACET = 0.7, 0.5, 4
# A cluster whose alpha is below this is only some weak items.
_RELIABLE = 0.45
_FEWEST_IN_GROUP, _ROTATIONS = 10, 30


def separate_scales(panel: Panel, groups: Ints) -> tuple[list[Ints], list[Ints]]:
    """Return the places in the panel of each cluster's items, or nothing if there is one scale.

    The second list also has clusters that are set apart by their difficulty alone, as zeros filled in would be.
    """
    places = np.flatnonzero(panel.counts & panel.varies)
    if len(places) < 2 * SMALLEST or not _needs_more_factors(panel.scored.pairs):
        return [], []
    pairs = _within_groups(panel.scored, groups)
    if pairs is None or not _needs_more_factors(pairs):
        return [], []
    correlation, n = pairs.correlation.astype(np.float64), 1 / pairs.noise
    values, vectors = np.linalg.eigh(correlation + np.eye(len(places)))
    # The largest eigenvalue of noise (Marchenko and Pastur), less what the first factor explains.
    noise = (1 + np.sqrt(len(places) / n)) ** 2 * (1 - values[-1] / len(places) / 2)
    factors = min(int((values > max(noise, 1)).sum()), _MOST_FACTORS)
    if factors < 2:
        return [], []
    loadings = _varimax(vectors[:, -factors:] * np.sqrt(values[-factors:]))

    def clusters(room: Floats) -> list[Ints]:
        members = _merged(correlation, room, _strongest(loadings), n)
        return sorted((places[column != 0] for column in members.T), key=min) if members.shape[1] > 1 else []

    rough = clusters(1 - np.eye(len(places)))
    return clusters(_room(panel.scored)) if rough and panel.top == 1 else rough, rough


def scale_caution(case: Case, found: Sequence[Ints]) -> Caution:
    """Describe the clusters, which are indices into the items."""
    clusters = [case.names(cluster) for cluster in found]
    shown = "; ".join(listing(cluster, 6) for cluster in clusters)
    return Caution(
        f"The items look like {len(clusters)} {SEPARATE_SCALES}: {shown}. Groups that differ on one of them "
        "will seem to show DIF on its items.",
        case.names(np.concatenate(found)),
        as_scales(case, clusters, "If they are, match each on its own items"),
    )


def as_scales(case: Case, clusters: Sequence[Sequence[str]], label: str) -> tuple[Remedy, ...]:
    """Return the remedy that makes each cluster a scale, unless scales or field-test items are already named."""
    if case.responses.scales or case.responses.field_test:
        return ()
    stems = [{re.split(r"[\W\d_]", item)[0] for item in cluster} for cluster in clusters]
    names = [stem for found in stems if len(found) == 1 for stem in found if stem]
    if len(set(map(str.casefold, names))) < len(clusters):
        names = [f"scale{number}" for number in range(1, len(clusters) + 1)]
    scale = [f"{name}={','.join(cluster)}" for name, cluster in zip(names, clusters, strict=True)]
    return (Remedy(label, {"scale": scale}),)


def _needs_more_factors(pairs: Pairs | None) -> bool:
    return pairs is not None and pairs.excess.sum() / pairs.count > (_ONE_FACTOR * pairs.level) ** 2


def _within_groups(panel: Panel, groups: Ints) -> Pairs | None:
    """Take out the groups' means, since items with large DIF go together through the group alone.

    Those who took the same items are a group too: in a multistage test they were chosen by their first answers.
    """
    unit, given = panel.unit, (panel.scores >= 0).astype(np.float32)
    routes = given @ np.sqrt(np.arange(2, given.shape[1] + 2))
    for labels in (*groups.T, routes.round(6)):
        values, counts = np.unique(labels, return_counts=True)
        members = (labels == values[counts >= _FEWEST_IN_GROUP, None]).astype(np.float32)
        sizes = members @ given
        unit = unit - members.T @ (members @ unit / np.maximum(sizes, 1) * (sizes >= _FEWEST_IN_GROUP))
    return Pairs.of(standardized(unit, panel.answered), panel.answered, panel.signs)


def _room(panel: Panel) -> Floats:
    """Return the highest correlation that two 0/1 items can have, with 0 on the diagonal."""
    log_odds = logit(panel.with_points / panel.n)
    return np.exp(-np.abs(log_odds[:, None] - log_odds) / 2) - np.eye(len(log_odds))


def _varimax(loadings: Floats) -> Floats:
    """Rotate by Kaiser's (1958) criterion."""
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-9)
    # The unrotated factors of two equal scales are a saddle point, so start a little away from them.
    size = loadings.shape[1]
    rotation = np.linalg.qr(np.eye(size) + 0.3 * np.tri(size, k=-1))[0]
    for _ in range(_ROTATIONS):
        rotated = rows @ rotation
        left, _, right = np.linalg.svd(rows.T @ (rotated**3 - rotated * (rotated**2).mean(0)))
        # Half steps, because whole ones can swing to and fro for ever.
        left, _, right = np.linalg.svd(rotation + left @ right)
        rotation = left @ right
    return loadings @ rotation


def _strongest(loadings: Floats) -> Floats:
    """Return (item, cluster): the sign of each item's strongest loading, with most of a cluster's positive."""
    members = np.sign(loadings) * (np.abs(loadings).argmax(1)[:, None] == np.arange(loadings.shape[1]))
    members = members[:, members.any(0)]
    return members * np.where(members.sum(0) < 0, -1, 1)


def _merged(correlation: Floats, room: Floats, members: Floats, n: float) -> Floats:
    """Dissolve the clusters that are too small or loose, and merge those that are not clearly distinct."""
    while members.shape[1] > 1:
        sizes, sums = np.abs(members).sum(0), members.T @ correlation @ members
        pairs = np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
        means = sums / pairs
        within = np.diag(means)
        loose = (
            (sizes < SMALLEST) | (within <= 0.05) | (sizes * within < _RELIABLE * (1 + (sizes - 1) * within))
        )
        firmness = np.where(loose, 0, within * np.sqrt(n * np.diag(pairs) / 2))
        if firmness.min() < 8:
            members = _reassigned(correlation, np.delete(members, firmness.argmin(), 1))
            continue
        scale = np.sqrt(np.outer(within, within))
        # Easy and hard items cannot correlate highly, so each mean is set against the most that it could be.
        most = np.abs(members).T @ room @ np.abs(members) / pairs
        true = (
            means / scale * np.where(means > 0, np.sqrt(np.outer(most.diagonal(), most.diagonal())) / most, 1)
        )
        # Items were sorted on these same data, which makes clusters look further apart than they are.
        # No allowance is made for that where it would end in advice to reverse a whole scale.
        limit = np.where((true < 0) | (np.minimum.outer(sizes, sizes) <= _FACET), _NEAR, _SAME)
        closeness = np.abs(true) + (true > 0) * 0.7 / (scale * np.sqrt(n)) - limit
        np.fill_diagonal(closeness, -1)
        if closeness.max() < 0:
            return _reassigned(correlation, members)
        first, second = divmod(int(closeness.argmax()), len(sizes))
        members[:, first] += np.sign(true[first, second]) * members[:, second]
        members = _strongest(np.delete(members, second, 1))
    return members


def _reassigned(correlation: Floats, members: Array) -> Floats:
    """Give each item to the cluster whose true score it follows best."""
    sizes = np.abs(members).sum(0)
    within = np.diag(members.T @ correlation @ members) / np.maximum(sizes * (sizes - 1), 1)
    means = correlation @ members / np.maximum(sizes - np.abs(members), 1)
    return _strongest(means / np.sqrt(np.where(sizes > 1, np.maximum(within, 0.05), np.inf)))
