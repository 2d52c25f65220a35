"""Error rates of --match-irt at lordif's settings, on symptom scales with a floor and on item banks.

Run: python benchmarks/check_match_irt.py [REPLICATIONS] (about 2 minutes). It fails if the verdict flags more than
.06 of the fair items in any design.
"""

import sys
from functools import partial

import numpy as np
from scipy.special import expit

import difkit

from printing import print_row, print_table

AS_LORDIF = {"match_irt": True, "alpha": 0.01, "purify": "iterative", "purify_on": "significance"}
TESTS = ("lrt_uniform", "lrt_joint", "lrt_nonuniform")


def symptoms(rng, ability, shift):
    """Return answers of 0 to 3, on which many people score nothing at all."""
    slope, first = rng.uniform(1.5, 3, shift.shape[1]), rng.uniform(0, 1.3, shift.shape[1])
    logits = slope * (ability[:, None] - first - shift - 0.8 * np.arange(3)[:, None, None])
    return (rng.random(shift.shape) < expit(logits)).sum(axis=0)


def bank(rng, ability, shift, adaptive):
    """Return 20 answers each, to items that are drawn at random or lie near a running guess at ability."""
    slope, difficulty = rng.lognormal(0.2, 0.25, shift.shape[1]), rng.normal(size=shift.shape[1])
    scores, guess, people = np.full(shift.shape, np.nan), np.zeros(len(ability)), np.arange(len(ability))
    for taken in range(20):
        distance = adaptive * np.abs(difficulty - guess[:, None]) + rng.random(shift.shape)
        item = np.where(np.isnan(scores), distance, np.inf).argmin(axis=1)
        right = rng.random(len(people)) < expit(
            slope[item] * (ability - difficulty[item] - shift[people, item])
        )
        scores[people, item] = right
        guess += (2 * right - 1) * 2 / (taken + 3)
    return scores


# Name, answers, items, gap, unfair items, and the share of the replications that it gets.
DESIGNS = [
    ("7 symptoms, gap 0.5", symptoms, 7, 0.5, 0, 1),
    ("9 symptoms, gap 1", symptoms, 9, 1, 0, 0.5),
    ("9 symptoms, gap 1, 2 unfair", symptoms, 9, 1, 2, 0.5),
    ("20 of 80 at random, gap 1, 4 unfair", partial(bank, adaptive=False), 80, 1, 4, 0.08),
    ("20 of 80 adaptively, gap 1, 4 unfair", partial(bank, adaptive=True), 80, 1, 4, 0.08),
]


def flagged_share(name, answers, items, gap, unfair, replications):
    """Print one design's rates, and return the share of fair items that the verdict flags."""
    rng, focal, found = np.random.default_rng(16), np.repeat([0, 1], 1000), []
    shift = 0.5 * focal[:, None] * (np.arange(items) < unfair)
    for _ in range(replications):
        scores = answers(rng, rng.normal(-gap * focal), shift)
        table = difkit.analyze(scores, group=focal, reference=0, as_is=True, **AS_LORDIF).items
        rules = [*(table[f"{test}_p"] < 0.01 for test in TESTS), table["severity"] > "A"]
        found.append([rule.cast(float).to_numpy() for rule in rules])
    fair = np.nanmean(np.array(found)[..., unfair:], axis=(0, 2))
    power = f"{np.nanmean(np.array(found)[:, -1, :unfair]):.2f}" if unfair else ""
    print_row([name, *(f"{rate:.3f}" for rate in fair), power, f"{replications * (items - unfair):,}"])
    return fair[-1]


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 200
    print_table(("Design", "T2", "T1", "T5", "Verdict", "Unfair found", "Fair items"))
    rates = [flagged_share(*design, round(most * share)) for *design, share in DESIGNS]
    sys.exit(int(max(rates) > 0.06))
