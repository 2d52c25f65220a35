"""DETECT: how far a test is from measuring one ability (Kim 1994; Zhang & Stout 1999)."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import compress

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.screening.covariances import conditional_covariances
from difkit.screening.partitions import best_partition, signed_sum
from difkit.screening.record import Detect, DetectIndices
from difkit.screening.unavailable import Unavailable

# Jang and Roussos (2007).
THRESHOLDS = (0.2, 0.4, 1.0)
SIZES = ("essentially unidimensional", "weak", "moderate", "strong")
FEWEST_ITEMS = 6
# A short total is a poor stand-in for ability, which inflates D. These many items bear out each size.
ITEMS_FOR_SIZE = (FEWEST_ITEMS, 15, 15, 10)


def detect(scores: Array, items: Sequence[str], clusters: Ints | None = None) -> Detect:
    """Return DETECT for complete 0/1 `scores` whose rows are in random order.

    The cross-validated value takes the partition found on the first half of the rows to the second half.
    `clusters` numbers each item's cluster for the confirmatory value.
    """
    if len(items) < FEWEST_ITEMS:
        raise Unavailable(f"It needs {FEWEST_ITEMS} items that vary, and there are {len(items)}.")
    everyone = conditional_covariances(scores)
    first, second = map(conditional_covariances, np.array_split(scores, 2))
    if not (first.any() and second.any()):
        raise Unavailable("Examinees of equal score do not differ in their answers.")
    cross_validated = indices(second, best_partition(first), items)
    return Detect(
        value=cross_validated.value,
        size=rating(cross_validated.value, len(items)),
        cross_validated=cross_validated,
        exploratory=indices(everyone, best_partition(everyone), items),
        confirmatory=None if clusters is None else indices(everyone, clusters, items),
        places={item: (x, y) for item, (x, y) in zip(items, _places(everyone).tolist(), strict=True)},
        n=len(scores),
    )


def rating(value: float, n_items: int) -> str:
    """Return the size of a cross-validated D in words; "inconclusive" if so few items could explain it."""
    band = bisect_right(THRESHOLDS, value)
    return SIZES[band] if n_items >= ITEMS_FOR_SIZE[band] else "inconclusive"


def indices(covariances: Floats, clusters: Ints, items: Sequence[str]) -> DetectIndices:
    """Return the indices of one partition.

    With d = +1 for a pair within a cluster and -1 for a pair between clusters, and C the pair's conditional
    covariance: D = 100 mean(d C), ASSI = mean(d sign C), IDN = (1 + ASSI) / 2, ratio = sum(d C) / sum |C|.
    """
    pairs = len(items) * (len(items) - 1) / 2
    total, most = signed_sum(covariances, clusters), float(np.abs(covariances).sum() / 2)
    assi = signed_sum(np.sign(covariances), clusters) / pairs
    return DetectIndices(
        value=100 * total / pairs,
        assi=assi,
        idn=(1 + assi) / 2,
        ratio=total / most if most else None,
        clusters=tuple(tuple(compress(items, clusters == c)) for c in np.unique(clusters)),
    )


def _places(covariances: Floats) -> Floats:
    """Return two coordinates an item, whose inner products come nearest to 100 times the covariances."""
    values, vectors = np.linalg.eigh(100 * covariances)
    places = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    # An eigenvector's sign is arbitrary, and differs between machines.
    return places * np.sign(places[np.abs(places).argmax(axis=0), [0, 1]])
