"""How often the score effect's interval covers the truth, and how close the fair pass rate comes.

The truth is what the items that were flagged in that replication really cost the focal group: nothing, for a
fair item flagged by chance. Run it as a script; an argument scales the replications.
"""

import sys

import numpy as np
from scipy.special import ndtri

from difkit.analysis.engine import Job, run_job
from difkit.analysis.followups.groups import describe_groups
from difkit.analysis.followups.total_scores import total_score_tables
from difkit.settings.methods import MethodSettings

from exams import LIKERT, Condition
from printing import print_table

HARD = {"gap": 1, "guessing": 0.2}
DIF = {"unfair": 3, "harder": 0.6}
CONDITIONS = [
    Condition("200 a group, 20 fair items", 200),
    Condition("200 x 40, fair, gap, guessing", 200, 40, **HARD),
    Condition("200 x 20", 200, **DIF),
    Condition("200 x 40, gap, guessing", 200, 40, **HARD, **DIF),
    Condition("1,000 x 20", 1000, **DIF),
    Condition("1,000 x 20, gap", 1000, gap=1, **DIF),
    Condition("1,000 x 20, gap, guessing", 1000, **HARD, **DIF),
    Condition("1,000 x 40, gap, guessing", 1000, 40, **HARD, **DIF),
    Condition("1,000 x 40, 6 items harder by .3", 1000, 40, unfair=6, harder=0.3),
    Condition("1,000 x 20, crossing DIF, gap of .5", 1000, gap=0.5, unfair=3, flatter=2.5),
    Condition("5,000 x 20", 5000, **DIF),
    Condition("5,000 x 20, gap, guessing", 5000, **HARD, **DIF),
    Condition("50,000 x 40, gap, guessing", 50000, 40, **HARD, **DIF),
    Condition("1,000 x 30, 3% and 12% blank, gap of .5", 1000, 30, gap=0.5, blanks=(0.03, 0.12), **DIF),
    Condition("500 x 20, five categories, gap", 500, gap=1, steps=LIKERT, **DIF),
    Condition("1,000 x 20, weights and clusters, gap of .5", 1000, gap=0.5, survey=True, **DIF),
]
REPLICATIONS, BATCH, NODES = 600, 10, 200


def curves(condition, test):
    """Return the focal group's P(score >= k) without and with DIF: each (step, ability, item)."""
    ability = ndtri((np.arange(NODES) + 0.5) / NODES) - condition.gap
    shifts = 0.3 * ndtri((np.arange(20) + 0.5) / 20) if condition.survey else [0]

    def averaged(harder, flatter):
        return np.mean([test.above(ability, harder + shift, flatter) for shift in shifts], 0)

    return averaged(0, 1), averaged(*condition.dif())


def total_distribution(above):
    """Return the chance of each total score, by the recursion of Lord and Wingersky."""
    chances = -np.diff(above, axis=0, prepend=1, append=0)
    totals = np.zeros((NODES, above.shape[0] * above.shape[2] + 1))
    totals[:, 0] = 1
    for item in chances.transpose(2, 0, 1):
        totals = sum(chance[:, None] * np.roll(totals, k, axis=1) for k, chance in enumerate(item))
    return totals.mean(0)


def replicate(condition, rng, replications):
    """Yield (truth, points, low, high, true rise in the pass rate, its estimate) wherever an item is flagged."""
    test = condition.test(rng)
    fair, real = curves(condition, test)
    totals = total_distribution(real)
    cut = int(totals.cumsum().searchsorted(0.5)) + 1
    outcome = run_job(Job.of(condition.batch(rng, test, replications), MethodSettings(), []))
    table = total_score_tables(outcome, describe_groups(outcome.job.start.counter), cut)["score_effects"]
    for flagged, row in zip(outcome.columns["severity"] > 0, table.iter_rows(named=True), strict=True):
        if flagged.any():
            rise = (total_distribution(np.where(flagged, fair, real)) - totals)[cut:].sum()
            found = row["fair_pass_rate_focal"] - row["pass_rate_focal"]
            truth = (fair - real).sum(0).mean(0) @ flagged
            yield truth, row["points"], row["points_low"], row["points_high"], rise, found


def check(condition, scale):
    rng, large = np.random.default_rng(3), condition.n > 5000
    batches = round(scale * REPLICATIONS / BATCH) * (2 if large else 1)
    rows = [row for _ in range(batches) for row in replicate(condition, rng, 1 if large else BATCH)]
    truth, points, low, high, rise, found = np.array(rows, float).T
    figures = [((low <= truth) & (truth <= high)).mean(), truth.mean(), points.mean(), (high - low).mean()]
    shown = [f"{value:.3f}" for value in (*figures, rise.mean(), found.mean())]
    return [condition.name, str(len(rows)), *shown]


def main(scale=1.0):
    heads = ["Data", "With a flag", "Coverage", "True points", "Estimated", "Width"]
    print_table([*heads, "True rise in pass rate", "Estimated"], (check(c, scale) for c in CONDITIONS))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
