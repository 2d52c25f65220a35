"""Error rates and power of --covariate, and of comparing the same people twice. Usage: check_covariates.py [REPS]"""

import sys

import numpy as np
import polars as pl
from scipy.special import expit

import difkit

from exams import LIKERT, Condition, Test
from printing import print_table

# Each variable's own effect on ability: in SDs for each SD of age, and between the two labels of the others.
GAPS = {"age": -0.3, "education": 0.5, "sex": 0.3}
# The first items are harder for the older, by this many logits over 2 SD of age.
UNFAIR, SIZE = 2, 1.0
SYMPTOMS = (0.0, 0.4, 0.8)
CONDITIONS = (
    Condition("", 500, 30),
    Condition("", 1000, 20),
    Condition("guessing", 1000, 20, guessing=0.2),
    Condition("guessing", 2000, 10, guessing=0.2),
    Condition("guessing", 10_000, 10, guessing=0.2),
    Condition("five categories", 500, 10, steps=LIKERT),
    Condition("symptoms", 2000, 9, steps=SYMPTOMS),
    Condition("a tenth blank", 1000, 20, blanks=(0.1, 0.1)),
    Condition("weights and 80 clusters", 2000, 20, survey=True),
)


def new_test(rng, condition):
    if condition.steps != SYMPTOMS:
        return condition.test(rng)
    return Test(rng.uniform(1.5, 3, condition.items), rng.uniform(0, 1.3, condition.items), SYMPTOMS, 0.0)


def answers(rng, test, ability, harder=0.0):
    above = test.above(ability, harder)
    scores = (rng.random(above.shape[1:], np.float32) < above).sum(0, dtype=np.int8)
    return pl.DataFrame({f"Q{j}": column for j, column in enumerate(scores.T, 1)})


def sample(rng, condition):
    """Return people whose education goes with their age (r = .55), and in whom age alone has DIF."""
    n, test = condition.n, new_test(rng, condition)
    age, sex = rng.normal(size=n), rng.random(n) < 0.5
    education = rng.random(n) < expit(-1.7 * age)
    ability = GAPS["age"] * age + GAPS["education"] * (education - 0.5) + GAPS["sex"] * (sex - 0.5)
    harder = np.outer(age, SIZE / 2 / test.slope * (np.arange(condition.items) < UNFAIR))
    design = {}
    if condition.survey:
        # Schools differ in age, and each has its own difficulty for each item.
        school = (age + rng.normal(size=n)).argsort().argsort() * 80 // n
        harder += rng.normal(0, 0.3, (80, condition.items))[school]
        design = {"weight": rng.lognormal(0, 0.5, n), "school": school}
    data = answers(rng, test, ability + rng.normal(0, 0.85, n), harder)
    if share := condition.blanks[0]:
        data = data.select(pl.when(pl.Series(rng.random(n) > share)).then(column) for column in data)
    people = {"education": np.where(education, "long", "short"), "sex": np.where(sex, "f", "m")}
    return data.with_columns(age=50 + 15 * age, **people, **design)


def rates(condition, replications):
    rng, adjusted, plain = np.random.default_rng(16), [], []
    options = {"items": "Q*", "as_is": True}
    options |= {"weights": "weight", "cluster": "school"} if condition.survey else {}
    for _ in range(replications):
        data = sample(rng, condition)
        adjusted.append(difkit.analyze(data, covariate=list(GAPS), **options).items)
        plain.append(difkit.analyze(data, group="education", **options).items)
    flagged = pl.col("evidence").eq_missing("flagged").mean()
    rows, planted = pl.concat(adjusted), pl.col("item").is_in([f"Q{j + 1}" for j in range(UNFAIR)])
    unfair = planted & (pl.col("group") == "age")
    shares = [
        rows.filter(~unfair).select(flagged),
        rows.filter(~unfair).select((pl.col("effect_p") < 0.05).mean()),
        pl.concat(plain).filter(planted).select(flagged),
        rows.filter(planted, group="education").select(flagged),
        rows.filter(unfair).select(flagged),
        rows.filter(unfair).select(pl.mean("effect")),
    ]
    name = f"{condition.n:,} x {condition.items}" + f", {condition.name}" * bool(condition.name)
    return [name, *(f"{share.item():.3f}" for share in shares)]


def twice(rng, n, items, steps):
    """Return the same people on two occasions, between which the trait moves. Each has a lasting lean on each item."""
    test = Condition("", n, items, steps=steps).test(rng)
    trait, lean = rng.normal(size=n), rng.normal(0, 0.6, (n, items))
    occasions = {"before": trait, "after": 0.8 * trait + rng.normal(-0.5, 0.6, n)}
    return pl.concat(
        answers(rng, test, level, lean).with_columns(person=np.arange(n), occasion=pl.lit(name))
        for name, level in occasions.items()
    )


def occasion_rates(n, items, steps, replications):
    rng, rows = np.random.default_rng(16), {None: [], "person": []}
    for _ in range(replications):
        data = twice(rng, n, items, steps)
        for cluster, found in rows.items():
            found.append(
                difkit.analyze(data, items="Q*", group="occasion", cluster=cluster, as_is=True).items
            )
    tests = (pl.col("effect_p") < 0.05).mean(), pl.col("evidence").eq_missing("flagged").mean()
    shares = [share for found in rows.values() for share in pl.concat(found).select(*tests).row(0)]
    return [f"{n:,} x {items}, {len(steps) + 1} categories", *(f"{share:.3f}" for share in shares)]


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 200
    heads = [
        "Data",
        "Fair: flagged",
        "p < .05",
        "Education blamed: alone",
        "adjusted",
        "Found",
        "Mean effect",
    ]
    print_table(heads, (rates(condition, replications) for condition in CONDITIONS))
    designs = (200, 9, LIKERT), (1000, 9, LIKERT), (500, 20, (0.0,))
    heads = [
        "The same people twice",
        "As if independent: p < .05",
        "flagged",
        "--cluster: p < .05",
        "flagged",
    ]
    print_table(heads, (occasion_rates(*design, replications) for design in designs))
