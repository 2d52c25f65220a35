"""Fair tests on which the focal group leaves more blanks. benchmarks/check_blanks.py uses these too."""

import numpy as np

import difkit

from support import exam


def at_random(scores, rate, rng):
    return rng.random(scores.shape) < rate[:, None]


def not_reached(scores, rate, rng):
    """Some examinees run out of time, at a random point in the last two thirds of the test."""
    n, items = scores.shape
    reached = np.where(rng.random(n) < 3 * rate, rng.integers(items // 3, items, n), items)
    return np.arange(items) >= reached[:, None]


def omits_what_it_would_miss(scores, rate, rng):
    return (scores == 0) & (rng.random(scores.shape) < 2 * rate[:, None])


PATTERNS = (at_random, not_reached, omits_what_it_would_miss)


def p_values(pattern, replications, *, guessing=0.0, **options):
    """Return T2's and Mantel-Haenszel's, (test, replication, item), for 1,000 a group and 30 items.

    About 2% of the reference group's answers are blank, and 12% of the focal group's.
    """
    found = []
    for seed in range(replications):
        scores, group = exam(1000, 30, seed=seed, guessing=guessing)
        blank = pattern(scores, np.where(group == "foc", 0.12, 0.02), np.random.default_rng([seed, 1]))
        items = difkit.analyze(np.where(blank, np.nan, scores), group=group, reference="ref", **options).items
        found.append(items["lrt_uniform_p", "mh_p"].to_numpy())
    return np.array(found).transpose(2, 0, 1)
