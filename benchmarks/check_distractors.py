"""How often a planted distractor is found, and how often any other option is flagged.

Run: python benchmarks/check_distractors.py (about half a minute). It fails if, at 1,000 a group, under .80 of those
planted are found, or if over .06 of the other options are flagged anywhere.
"""

import sys

import numpy as np
import polars as pl
from scipy.special import expit, softmax

import difkit

from printing import print_row, print_table

REPLICATIONS, ITEMS, PULL = 100, 30, 0.8


def answers(rng, n, gap):
    """Return raw answers with the key 0. Option 1 of the first item draws the focal group; items 2 to 4 are harder."""
    focal = np.arange(2).repeat(n)
    ability = rng.normal(size=2 * n) - gap * focal
    # The nominal response model: each wrong option has its own appeal, and its own slope.
    appeal = rng.normal(0, 0.5, (ITEMS, 3)) + rng.normal(0, 0.3, (ITEMS, 3)) * ability[:, None, None]
    appeal[:, 0, 0] += PULL * focal
    difficulty = rng.normal(0, 0.8, ITEMS) + 0.6 * np.isin(range(ITEMS), (0, 1, 2, 3)) * focal[:, None]
    right = rng.random(difficulty.shape) < expit(
        rng.lognormal(0.2, 0.3, ITEMS) * (ability[:, None] - difficulty)
    )
    wrong = 1 + (rng.random(difficulty.shape)[..., None] > softmax(appeal, -1).cumsum(-1)[..., :2]).sum(-1)
    return np.where(right, 0, wrong), focal


def main():
    heads = ["A group", "Gap", "Planted, found", "Its item's others", "Harder items' options", "All others"]
    print_table(heads, title=f"{ITEMS} items, a log odds ratio of {PULL}, {REPLICATIONS} replications")
    rng, sound = np.random.default_rng(2027), True
    planted = (pl.col("item") == "Q1") & (pl.col("option") == "1")
    kinds = planted, (pl.col("item") == "Q1") & ~planted, pl.col("item").is_in(["Q2", "Q3", "Q4"]), ~planted
    for n, gap in ((200, 0), (1000, 0), (1000, 1), (5000, 1)):
        draws = (answers(rng, n, gap) for _ in range(REPLICATIONS))
        found = pl.concat(difkit.analyze(raw, group=g, key=[0] * ITEMS).distractors for raw, g in draws)
        rates = [found.filter(kind, ~pl.col("keyed"))["flagged"].fill_null(False).mean() for kind in kinds]
        print_row([f"{n:,}", gap, *(f"{rate:.3f}" for rate in rates)])
        sound &= (n != 1000 or rates[0] >= 0.8) and rates[-1] <= 0.06
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
