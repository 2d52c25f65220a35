"""How often the default verdict is wrong: the tables of docs/verdict.md. An argument scales the replications.

An item has moderate DIF if its true log odds ratio, averaged where the groups overlap, is 0.426 or more. The score
effect's truth is what the items flagged in that replication really cost: nothing, for one flagged by chance.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import difkit
from difkit.analysis.engine import Job, run_job
from difkit.analysis.followups.groups import describe_groups
from difkit.analysis.followups.score_effect import score_effect
from difkit.analysis.verdict.rule import RULED_OUT, chance_flags
from difkit.data.responses import Chunk
from difkit.settings.methods import MethodSettings
from difkit.settings.simulation import DataSettings
from difkit.studies.blueprint import make_blueprint
from difkit.studies.sample import draw_sample

from exams import LIKERT, Condition, in_pairs, step_probabilities
from printing import print_table

REPLICATIONS, BATCH = 600, 20
NODES = ndtri((np.arange(100) + 0.5) / 100)
ANXIETY = Path(__file__).parents[2] / "shared/data/anxiety.csv"

USUAL = {"group_size": 500, "items": 20, "model": "3pl", "gap": 1, "dif": {"share": 0.1}}
FLOOR = {"group_size": 1000, "items": 7, "model": "graded", "categories": 4, "floor": True, "dif": []}
LEANING = {"group_size": 1000, "model": "2pl", "gap": 0, "dif": {"count": 8}}
CROSSING = {"type": "nonuniform", "count": 2, "a": 1.25, "b": -0.25, "a_ratio": 0.4}
GENERATED = {
    "As described": {},
    "No DIF, 30 items, 1,000 a group": {"items": 30, "group_size": 1000, "dif": []},
    "Symptom scale: 7 items, 1,000 a group, no DIF": FLOOR,
    "The same, one item 0.3 against the lower group": FLOOR | {"dif": {"shift": 0.3}},
    "The same, 0.3 in its favour": FLOOR | {"dif": {"shift": 0.3, "favors": "focal"}},
    "Symptom scale, 5 items": FLOOR | {"items": 5},
    "Symptom scale, 7 yes/no items": FLOOR | {"categories": 2},
    "Symptom scale, 8 steep items of 5 categories": FLOOR
    | {"items": 8, "categories": 5, "a": "uniform(1.5,2.4)", "b": "uniform(-0.2,0.7)"},
    "8 items unfair, 2PL, no gap, 1,000 a group": LEANING,
    "The same, 300 a group": LEANING | {"group_size": 300},
    "The same, 1,000 a group, guessing and a gap": LEANING | {"model": "3pl", "gap": 1},
    "10 items unfair, 2PL, no gap, 1,000 a group": LEANING | {"dif": {"count": 10}},
    "6 items unfair": {"dif": {"count": 6}},
    "Crossing DIF, 2PL, no gap": {"dif": CROSSING, "model": "2pl", "gap": 0},
    "Crossing DIF, 2PL": {"dif": CROSSING, "model": "2pl"},
    "Crossing DIF": {"dif": CROSSING},
    "Crossing DIF, 2,000 a group": {"dif": CROSSING, "group_size": 2000},
    "50 a group": {"group_size": 50},
    "2,000 against 200": {"group_size": 2000, "focal_size": 200},
    "200 against 2,000": {"group_size": 200, "focal_size": 2000},
    "5,000 a group, 10 items": {"group_size": 5000, "items": 10},
    "Focal SD 0.6": {"spread": 0.6},
    "Focal SD 1.4": {"spread": 1.4},
    "Focal SD 1.4, 10 items": {"spread": 1.4, "items": 10},
    "Four items, one unfair, no gap": {"items": 4, "gap": 0, "dif": {"count": 1}},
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


def truth(fair, real, ability):
    """Return each item's (is unfair, log odds ratio, points lost), from the focal group's (ability, item, step)."""
    weight = (fair * (1 - fair) + real * (1 - real)) * expit(
        -ability.mean() * (ability - ability.mean() / 2)
    )[:, None, None]
    gap = logit(fair.clip(1e-9, 1 - 1e-9)) - logit(real.clip(1e-9, 1 - 1e-9))
    return (
        (fair != real).any((0, 2)),
        (weight * gap).sum((0, 2)) / weight.sum((0, 2)),
        (fair - real).sum(2).mean(0),
    )


def in_one_chunk(samples, sizes, top, **design):
    labels = np.arange(len(sizes)).repeat(sizes)
    return in_pairs(Chunk(np.ascontiguousarray(np.vstack(samples), np.int8), labels[:, None], **design), top)


def generated(changes, number, outside=0):
    """The last `outside` items, all fair, are summed into an outside score."""
    settings = DataSettings.parse(USUAL | changes)
    blueprint, ability = make_blueprint(settings, None), NODES * settings.spread - settings.gap
    samples = [draw_sample(blueprint, 13, number, replication) for replication in range(BATCH)]
    kept = slice(settings.items - outside)
    curves = [
        [step_probabilities(group.take(kept), ability) for group in (s.items.reference, s.items.focal)]
        for s in samples
    ]
    design = (
        {"match": np.concatenate([s.scores[:, -outside:].sum(1) for s in samples]) * 1.0} if outside else {}
    )
    comparisons = in_one_chunk(
        [s.scores[:, kept] for s in samples], settings.sizes * BATCH, blueprint.categories - 1, **design
    )
    return comparisons, [truth(*pair, ability) for pair in curves]


def damaged(condition, number):
    rng, ability = np.random.default_rng([13, number]), NODES - condition.gap
    test = condition.test(rng)
    fair, real = (np.moveaxis(test.above(ability, *dif), 0, 2).astype(float) for dif in ((), condition.dif()))
    return condition.batch(rng, test, 2), [truth(fair, real, ability)] * 2


def real_split(length, number):
    """Each person's group is drawn with a chance that depends only on their total on 15 other items."""
    scores, rng = pl.read_csv(ANXIETY).select("^R.*$").to_numpy() - 1, np.random.default_rng([13, number])
    groups = []
    for _ in range(BATCH):
        order = rng.permutation(scores.shape[1])
        rank = scores[:, order[:15]].sum(1).argsort().argsort() / len(scores)
        higher = rng.random(len(scores)) < expit(4.5 * (rank - 0.5))
        groups += [scores[side][:, order[15 : 15 + length]] for side in (higher, ~higher)]
    return in_one_chunk(groups, list(map(len, groups)), 4), np.zeros((BATCH, 3, length))


def judge(comparisons, truths):
    """Return each figure's values, to be averaged over all batches."""
    unfair, effect, loss = np.swapaxes(truths, 0, 1)
    outcome = run_job(Job.of(comparisons, MethodSettings(), []))
    found, fair = outcome.columns, unfair == 0
    flagged, withheld = found["severity"] > 0, (found["agreeing_set"] > 0).any(1)
    points = score_effect(outcome, describe_groups(outcome.job.start.counter)).columns
    cost = (loss * flagged).sum(1)
    covered = (points["points_low"] <= cost) & (cost <= points["points_high"])
    return {
        "Fair flagged": flagged[fair],
        "Stated": chance_flags(found, outcome.job.settings)[~withheld] / flagged.shape[1],
        "Highest": (found["highest"] > 0)[fair],
        "Unfair found": flagged[~fair],
        "Moderate cleared": (found["evidence"] == RULED_OUT)[np.abs(effect) >= 0.426],
        "Withheld": withheld,
        "Coverage": covered[np.isfinite(points["points_low"])],
    }


def row(draw, replications):
    batches = []
    while sum(len(batch["Withheld"]) for batch in batches) < replications:
        batches.append(judge(*draw(len(batches))))
    figures = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return {
        name: f"{values.mean():.3f}".removeprefix("0") if len(values) else ""
        for name, values in figures.items()
    }


def shapes(scale, only=""):
    draws = {name: partial(generated, changes) for name, changes in GENERATED.items()}
    outside = {"items": 40, "dif": [{"item": "Q1"}, {"item": "Q2"}]}
    draws["Matched on the total of 20 other items"] = partial(generated, outside, outside=20)
    draws |= {condition.name: partial(damaged, condition) for condition in DAMAGED}
    if ANXIETY.exists():
        draws |= {f"PROMIS Anxiety, real answers: {n} items": partial(real_split, n) for n in (14, 7, 5)}
    heads = ["Data", *row(draws["As described"], 1)]
    print_table(
        heads,
        ([name, *row(draw, REPLICATIONS * scale).values()] for name, draw in draws.items() if only in name),
    )


def built_in(scale):
    rates = difkit.study("verdict", replications=round(300 * scale)).rates
    shape = pl.when(pl.col("model") == "floor").then(pl.lit("floor")).otherwise(pl.lit("exam")).alias("shape")
    many = (pl.col("dif_items") == "40%").alias("many")

    def rate(test, dif_type):
        return pl.col("rate").filter(test=test, dif_type=dif_type)

    figures = {f"worst fair, {test}": rate(test, "none").max() for test in ("severity", "highest")}
    figures |= {f"mean found, {test}": rate(test, "uniform").mean() for test in ("severity", "highest")}
    for keys in ([shape, many, "group_size"], [shape, many]):
        table = rates.group_by(keys).agg(**figures).sort(pl.all()).with_columns(pl.col(pl.Float64).round(3))
        print_table(table.columns, table.rows())


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1.0
    shapes(share)
    built_in(share)
