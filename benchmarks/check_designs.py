"""How fair sliders, field-test items and small forms fare. Run it as a script; an argument scales the replications."""

import sys

import numpy as np
import polars as pl

import difkit

from exams import Condition
from printing import print_table

SCORED, FIELD_TEST, BLOCKS = 25, 60, 10


def sliders(rng, n, gap):
    """Return the table of ten items of 0 to 99."""
    group = np.arange(2).repeat(n)
    trait = rng.normal(size=(2 * n, 1)) - gap * group[:, None]
    ratings = rng.uniform(35, 65, 10) + rng.uniform(10, 20, 10) * trait + 14 * rng.normal(size=(2 * n, 10))
    return difkit.analyze(
        ratings.round().clip(0, 99), group=group, reference=0, items="*", max_score=99, as_is=True
    ).items


def field_test(rng, n, guessing):
    """Return the table of the field-test items, of which each examinee took one block."""
    condition = Condition("", n, SCORED + FIELD_TEST, gap=1, guessing=guessing)
    test = condition.test(rng)
    scores = np.concatenate([condition.group(rng, test, focal, n) for focal in range(2)]).astype(float)
    scores[:, SCORED:][rng.integers(BLOCKS, size=(2 * n, 1)) != np.arange(FIELD_TEST) % BLOCKS] = np.nan
    spec = f"Q{SCORED + 1}:Q{SCORED + FIELD_TEST}"
    return difkit.analyze(scores, group=np.arange(2).repeat(n), reference=0, field_test=spec).items[SCORED:]


def small_forms(rng, n, forms, given):
    """Return the table of 30 items, of which each form has a random choice."""
    condition = Condition("", n, 30, gap=1)
    test = condition.test(rng)
    scores = np.concatenate([condition.group(rng, test, focal, n) for focal in range(2)])
    form, lacking = rng.integers(forms, size=2 * n), rng.random((forms, 30)).argsort(1) >= given
    return difkit.analyze(
        np.ma.array(scores, mask=lacking[form]), group=np.arange(2).repeat(n), form=form
    ).items


def row(name, analyse, replications, *arguments):
    rng = np.random.default_rng(5)
    items = pl.concat(analyse(rng, *arguments) for _ in range(max(1, round(replications))))
    rejected = [(items[f"{test}_p"] < 0.05).mean() for test in ("mh", "lrt_uniform")]
    figures = items["severity"].is_not_null().mean(), items["effect"].mean(), (items["severity"] > "A").mean()
    return [name, *(f"{figure:.3f}" for figure in (*figures, *rejected))]


def main(scale=1.0):
    rows = [
        row(f"Sliders, {n} a group, gap of {gap} SD", sliders, 100 * scale, n, gap)
        for n, gap in ((30, 0), (30, 1), (150, 1))
    ]
    rows += [
        row(f"Field test, {n:,} a group, gap of 1 SD, guessing {c}", field_test, 30 * scale, n, c)
        for n, c in ((2000, 0), (2000, 0.2), (10_000, 0.2))
    ]
    rows += [
        row(
            f"{forms} forms of {given} items, 500 a group, gap of 1 SD",
            small_forms,
            50 * scale,
            500,
            forms,
            given,
        )
        for forms, given in ((2, 30), (100, 30), (2, 18), (100, 18))
    ]
    print_table(["Data", "Judged", "Mean effect", "Flagged", "mh", "lrt_uniform"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
