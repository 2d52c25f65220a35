"""How often the default verdict is wrong: the tables of docs/verdict.md. An argument scales the replications."""

import sys

import numpy as np
import polars as pl

import difkit
from difkit.analysis.engine import Job, run_job
from difkit.settings.methods import MethodSettings

from exams import LIKERT, Condition
from printing import print_table

RULES = ("severity", "highest")
CROSSING = [{"type": "nonuniform", "count": 2, "a": 1.25, "b": -0.25, "a_ratio": 0.4}]
# Changes to 500 a group, 20 items, 3PL, a 1 SD gap and two items harder by .6.
GENERATED = {
    "Crossing DIF, 2PL, no gap": {"dif": CROSSING, "model": "2pl", "gap": 0},
    "Crossing DIF, 2PL": {"dif": CROSSING, "model": "2pl"},
    "Crossing DIF": {"dif": CROSSING},
    "Crossing DIF, 2,000 a group": {"dif": CROSSING, "group_size": 2000},
    "50 a group": {"group_size": 50},
    "2,000 against 200": {"group_size": 2000, "focal_size": 200},
    "200 against 2,000": {"group_size": 200, "focal_size": 2000},
    "Focal SD 0.6": {"spread": 0.6},
    "Focal SD 1.4": {"spread": 1.4},
    "Focal SD 1.4, 10 items": {"spread": 1.4, "items": 10},
    "30% of the items unfair": {"dif": [{"share": 0.3, "shift": 0.6}]},
    "Four items, one unfair, no gap": {"items": 4, "gap": 0, "dif": [{"count": 1, "shift": 0.6}]},
    "Five categories": {"model": "graded"},
    "Five categories, 10 items, 200 a group": {"model": "graded", "items": 10, "group_size": 200},
}
COMMON = {"n": 500, "gap": 1, "unfair": 2, "harder": 0.6}
DAMAGED = [
    Condition("3% and 12% blank", guessing=0.2, blanks=(0.03, 0.12), **COMMON),
    Condition(
        "The same, omitting what they would miss", guessing=0.2, blanks=(0.03, 0.12), omits=True, **COMMON
    ),
    Condition("Weights and 40 clusters", guessing=0.2, survey=True, **COMMON),
    Condition("The same, five categories", steps=LIKERT, survey=True, **COMMON),
]


def built_in(scale):
    rates = difkit.study("verdict", replications=round(600 * scale)).rates
    fair, unfair = rates.filter(dif_type="none"), rates.filter(dif_type="uniform")

    def cells(size, items):
        picked = [frame.filter(group_size=size, items=items) for frame in (fair, unfair)]
        return [f"{picked[0].filter(test=rule)['rate'].max():.3f}" for rule in RULES] + [
            f"{picked[1].filter(test=rule)['rate'].mean():.2f}" for rule in RULES
        ]

    designs = fair["group_size", "items"].unique(maintain_order=True).rows()
    heads = ["A group", "Items", "Fair flagged: verdict", "highest", "Unfair found: verdict", "highest"]
    print_table(heads, ([f"{size:,}", str(items), *cells(size, items)] for size, items in designs))
    print(
        fair.group_by("test", maintain_order=True).agg(
            worst=pl.max("rate"), se=pl.max("se"), failed=pl.sum("failures")
        )
    )
    print(unfair.group_by("test", maintain_order=True).agg(found=pl.mean("rate")))


def generated(changes, scale):
    data = {"group_size": 500, "items": 20, "model": "3pl", "gap": 1, "dif": [{"share": 0.1, "shift": 0.6}]}
    spec = {"data": data | changes, "record": {"tests": list(RULES), "stages": ["final"]}}
    rates = difkit.study(spec, replications=round(400 * scale)).rates
    fair = pl.col("dif_type") == "none"
    return [rates.filter(kind, test=rule)["rate"].item() for kind in (fair, ~fair) for rule in RULES]


def damaged(condition, scale):
    rng = np.random.default_rng(1)
    batches = (condition.batch(rng, condition.test(rng), 2) for _ in range(round(200 * scale)))
    found = [run_job(Job.of(batch, MethodSettings(), [])).columns for batch in batches]
    flags = [np.concatenate([final[rule] > 0 for final in found]) for rule in RULES]
    return [flagged[:, items].mean() for items in (slice(2, None), slice(2)) for flagged in flags]


def main(scale=1.0):
    built_in(scale)
    results = {name: generated(changes, scale) for name, changes in GENERATED.items()}
    results |= {condition.name: damaged(condition, scale) for condition in DAMAGED}
    print_table(
        ["Data", "Fair flagged: verdict", "highest", "Unfair found: verdict", "highest"],
        ([name, f"{a:.3f}", f"{b:.3f}", f"{c:.2f}", f"{d:.2f}"] for name, (a, b, c, d) in results.items()),
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
