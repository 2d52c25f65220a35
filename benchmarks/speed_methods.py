"""What the further methods, the omnibus tests and the score effect add to an analysis."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import difkit
from difkit.analysis.engine import Job, run_job
from difkit.analysis.followups.groups import describe_groups
from difkit.analysis.followups.omnibus import omnibus_table
from difkit.analysis.followups.total_scores import total_score_tables
from difkit.data import load_responses
from difkit.data.responses import Comparisons
from difkit.settings.analysis import AnalyzeSettings

from exams import LIKERT, Condition
from timing import DIFKIT, Row, best_of, command, main

BLOCK = 10_000


def exam(n, items, steps=(0.0,)):
    """Return the scores of n examinees. Three items are harder for the second half."""
    condition, rng = Condition("", n // 2, items, steps=steps, unfair=3, harder=0.8), np.random.default_rng(0)
    test, block = condition.test(rng), min(n // 2, BLOCK)
    return np.concatenate([condition.group(rng, test, k >= n // 2, block) for k in range(0, n, block)])


def labels(n, groups):
    return np.arange(n) * groups // n


def outcome_of(scores, groups, methods=()):
    settings = AnalyzeSettings.parse({"group": "group"})
    responses = load_responses(scores, settings, {"group": labels(len(scores), groups)})
    return run_job(Job.of(Comparisons.of(responses), settings, methods))


def whole(scores, groups=2, **options):
    group = labels(len(scores), groups)
    return best_of(lambda: difkit.analyze(scores, group=group, **options), budget=0.5)


def size(scores):
    return "{:,} x {}".format(*scores.shape)


def method_rows(scores, names, bundle=True):
    plain = whole(scores)
    additions = {f"--methods {name}": {"methods": name} for name in names}
    if bundle:
        additions["a bundle of 5"] = {"bundle": "b=Q1:Q5"}
    for addition, options in additions.items():
        yield Row(f"Analysis with {addition}, {size(scores)}", whole(scores, **options), "without", plain)


def score_effect_row(scores):
    outcome = outcome_of(scores, 2)
    groups = describe_groups(outcome.job.start.counter)
    seconds = best_of(lambda: total_score_tables(outcome, groups, None), budget=0.3)
    return Row(f"Score effect and test curves, {size(scores)}", seconds, "the whole analysis", whole(scores))


def omnibus_row(scores, groups):
    outcome = outcome_of(scores, groups)
    # Only the first call counts the examinees on a new anchor.
    seconds = best_of(lambda: omnibus_table(outcome), most=1)
    work = f"Omnibus tests, {groups:,} groups, {size(scores)}"
    return Row(work, seconds, "the whole analysis", whole(scores, groups))


def forms_row(groups, given):
    """Each form has its own choice of so many items."""
    scores, rng = exam(20_000, 50), np.random.default_rng(0)

    def seconds(forms):
        form, lacking = rng.integers(forms, size=len(scores)), rng.random((forms, 50)).argsort(1) >= given
        return whole(np.ma.array(scores, mask=lacking[form]), groups, form=form)

    work = f"1,000 forms of {given} items, {groups} groups, {size(scores)}"
    return Row(work, seconds(1000), "100 forms", seconds(100), "at most 10x")


def large_forms_row():
    """Forms too large to be pooled, in the omnibus tests under a sampling design."""

    def seconds(forms):
        scores, rng = exam(200 * forms, 20), np.random.default_rng(0)
        return whole(scores, 3, form=np.arange(len(scores)) % forms, weights=rng.uniform(1, 3, len(scores)))

    return Row(
        "1,000 forms of 200 examinees, 3 groups, weights", seconds(1000), "100 such forms", seconds(100)
    )


def categories_row():
    rng = np.random.default_rng(0)
    shares = (0.5 + 0.16 * rng.normal(size=(2000, 1)) + 0.12 * rng.normal(size=(2000, 20))).clip(0, 1)
    schools = {"cluster": rng.integers(100, size=len(shares))}
    many, few = (whole((shares * top).round().astype(np.int8), **schools) for top in (99, 24))
    return Row(f"100 categories with clusters, {size(shares)}", many, "25 categories", few, "at most 4x")


def command_row(scores):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "exam.csv"
        pl.DataFrame(scores).with_columns(group=labels(len(scores), 3)).write_csv(path)
        plain = [*DIFKIT, "analyze", path, "--group", "group"]
        seconds, peak = command(*plain, "--methods", "std,bd,sibtest,exact,eb", "--cut-score", 20)
        work = f"difkit analyze with all five methods, 3 groups, {size(scores)}"
        return Row(work, seconds, "without them", command(*plain)[0], peak_mb=peak)


def rows(sizes: set[str]) -> Iterator[Row]:
    if "small" in sizes:
        scores, ordered = exam(3000, 40), exam(3000, 30, LIKERT)
        yield from method_rows(scores, ["std", "bd", "sibtest", "exact", "eb"])
        yield score_effect_row(exam(400, 75))
        yield omnibus_row(scores, 5)
        yield omnibus_row(ordered, 5)
        yield command_row(scores)
    for name, n in (("large", 1_000_000), ("huge", 10_000_000)):
        if name in sizes:
            scores = exam(n, 100)
            yield from method_rows(scores, ["std,bd,sibtest,eb"])
            yield score_effect_row(scores)
            yield omnibus_row(scores, 50)
    if "large" in sizes:
        yield forms_row(2, 50)
        yield forms_row(3, 50)
        yield forms_row(2, 30)
        yield large_forms_row()
        yield categories_row()
        yield omnibus_row(exam(200_000, 40), 1000)
        yield from method_rows(exam(40_000, 100), ["exact"], bundle=False)


if __name__ == "__main__":
    main(rows)
