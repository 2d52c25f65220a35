"""How often each further test rejects fair items at .05. Run it as a script; an argument scales the replications."""

import sys

import numpy as np

import difkit
from difkit.analysis.engine import Job, run_job
from difkit.data.responses import BLANK
from difkit.settings.methods import MethodSettings

from exams import CLUSTER, LIKERT, Condition
from printing import print_table

RARE_TOP = (0.3, 1.3, 2.3, 3.3)
THIN = {"blanks": (0.1, 0.1), "oversampled": 10}
BINARY = [
    Condition("50 a group, 20 items", 50),
    Condition("200 x 40", 200, 40),
    Condition("1,000 x 20", 1000),
    Condition("1,000 x 80", 1000, 80),
    Condition("1,000 x 20, 1 SD gap, guessing", 1000, gap=1, guessing=0.2),
    Condition("1,000 x 30, 3% and 12% blank", 1000, 30, blanks=(0.03, 0.12)),
    Condition("The same, omitting what they would miss", 1000, 30, blanks=(0.03, 0.12), omits=True),
    Condition("1,000 x 20, weights and clusters", 1000, survey=True),
    Condition("The same, with blanks, oversampled 10 times", 1000, survey=True, **THIN),
]
ORDERED = [
    Condition("100 a group, 10 items", 100, 10, steps=LIKERT),
    Condition("1,000 x 20", 1000, steps=LIKERT),
    Condition("400 x 30, rare top categories", 400, 30, steps=RARE_TOP),
    Condition("1,000 x 20, 1 SD gap", 1000, gap=1, steps=LIKERT),
    Condition("1,000 x 20, 3% and 12% blank", 1000, steps=LIKERT, blanks=(0.03, 0.12)),
    Condition("1,000 x 20, weights and clusters", 1000, steps=LIKERT, survey=True),
    Condition("The same, with blanks, oversampled 10 times", 1000, steps=LIKERT, survey=True, **THIN),
]
# (condition, groups)
SEVERAL = [
    (Condition("3 groups of 200, 20 items", 200), 3),
    (Condition("5 of 1,000, 3% and 12% blank", 1000, 30, blanks=(0.03, 0.12)), 5),
    (Condition("5 of 500, gaps of .5 SD, guessing", 500, gap=0.5, guessing=0.2), 5),
    (Condition("50 of 500", 500), 50),
    (Condition("50 of 50", 50), 50),
    (Condition("5 of 300, five categories", 300, steps=LIKERT), 5),
    (Condition("5 of 300, rare top categories", 300, steps=RARE_TOP), 5),
    (Condition("5 of 1,000, weights and clusters", 1000, survey=True), 5),
    (Condition("The same, two of them weighing 30 times more", 1000, survey=True, oversampled=30), 5),
]
ITEM_TESTS, BATCH = 4000, 10


def rate(p):
    p = np.concatenate([np.ravel(part) for part in p])
    p = p[~np.isnan(p)]
    return f"{(p < 0.05).mean():.3f}" if len(p) else ""


def pairwise_sizes(condition, methods, stems, scale):
    rng, found = np.random.default_rng(1), []
    methods = [m for m in methods if not condition.survey or m in ("mh", "std", "steps")]
    for _ in range(max(1, round(scale * ITEM_TESTS / condition.items / BATCH))):
        batch = condition.batch(rng, condition.test(rng), BATCH)
        found.append(run_job(Job.of(batch, MethodSettings(), methods, verdict=False)).columns)
    return [rate([final.get(f"{stem}_p", np.nan) for final in found]) for stem in stems]


def several_sizes(condition, groups, scale):
    rng, found = np.random.default_rng(2), []
    for _ in range(max(1, round(scale * ITEM_TESTS / 2 / condition.items))):
        test = condition.test(rng)
        scores = np.concatenate([condition.group(rng, test, g % 2, condition.n) for g in range(groups)])
        data, labels = np.where(scores == BLANK, np.nan, scores), np.arange(groups).repeat(condition.n)
        design = {}
        if condition.survey:
            weights = rng.lognormal(0, 0.5, len(data)) * condition.oversampled ** (labels % 2)
            design = {"weights": weights, "cluster": np.arange(len(data)) // CLUSTER}
        found.append(difkit.analyze(data, group=labels, items="*", **design).omnibus)
    return [rate([t[f"{stem}_p"].to_numpy() for t in found]) for stem in ("lrt_joint", "lrt_uniform", "gmh")]


def main(scale=1.0):
    for conditions, methods, stems in (
        (BINARY, "mh std bd exact sibtest", "mh std bd bd_unpooled exact sibtest sibtest_crossing"),
        (ORDERED, "mh steps sibtest", "mh steps sibtest sibtest_crossing"),
    ):
        rows = ([c.name, *pairwise_sizes(c, methods.split(), stems.split(), scale)] for c in conditions)
        print_table(["Data", *stems.split()], rows)
    rows = ([c.name, *several_sizes(c, groups, scale)] for c, groups in SEVERAL)
    print_table(["Data", "lrt_joint", "lrt_uniform", "gmh"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
