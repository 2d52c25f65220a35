"""Time the analysis itself: arrays, frames, blanks, booklets, groups, ordered items, weights, and start-up.

python benchmarks/speed_analysis.py [small] [large] [huge]
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from speed_reading import write_bank
from statsmodels.miscmodels.ordinal_model import OrderedModel

import difkit

from exams import as_frame, exam
from timing import DIFKIT, IMPORTS, RSCRIPT, Row, best_of, command, main


def analysis(data, budget=1.5, **options):
    return best_of(lambda: difkit.analyze(data, **options), budget)


def statsmodels_loop(scores, group, fit, first=0):
    """Return the seconds for Models 1 to 3 of every item, with log-likelihoods and standard errors."""
    total, reference = scores.sum(1), group == 0
    terms = np.column_stack([np.ones(len(total)), total, reference, total * reference])

    def loop():
        for item in scores.T:
            for size in (2, 3, 4):
                model = fit(item.astype(float), terms[:, first:size])
                assert np.isfinite(model.llf + len(model.bse))

    with warnings.catch_warnings(action="ignore"):
        return best_of(loop, budget=1.5)


def against_statsmodels(examinees, items, target):
    scores, group = exam(examinees, items)
    peer = statsmodels_loop(scores, group, lambda y, x: sm.Logit(y, x).fit(disp=0))
    seconds = analysis(scores, group=group, purify="none")
    return Row(f"Unpurified array, {examinees:,} x {items}", seconds, "statsmodels loop", peer, target)


def against_r(folder, examinees, items):
    scores, group = exam(examinees, items)
    as_frame(scores, group).write_csv(folder / "r.csv")
    script = """d <- read.csv(commandArgs(TRUE)); g <- d$group; Y <- d[names(d) != "group"]; x <- rowSums(Y)
        kept <- ave(x, x, FUN = length) > 1
        cat(system.time(for (y in Y) {
          for (f in c(y ~ x, y ~ x + g, y ~ x * g)) vcov(glm(f, binomial))
          mantelhaen.test(1 * table(g[kept], y[kept], x[kept]))
        })[["elapsed"]])"""
    (folder / "peer.R").write_text(script)
    peer = float(subprocess.check_output([RSCRIPT, folder / "peer.R", folder / "r.csv"]))
    seconds = analysis(scores, group=group, purify="none")
    return Row(f"Unpurified array, {examinees:,} x {items}", seconds, "R's glm and mantelhaen.test", peer)


def kinds_of_input(examinees, items):
    scores, group = exam(examinees, items)
    size, plain = f"{examinees:,} x {items}", analysis(scores, group=group)
    yield Row(f"Default, int8 array, {size}", plain, "`Y.sum()`", best_of(scores.sum, 0.5), "at most 4x")

    rng = np.random.default_rng(1)
    booklet = rng.integers(0, 4, examinees)
    blank = rng.random(scores.shape, np.float32) < 0.05
    not_given = np.arange(items) % 4 == booklet[:, None]
    frame = as_frame(scores, group)
    cases = {
        "5% blanks, masked array": lambda: (np.ma.array(scores, mask=blank), {"group": group}),
        "5% blanks, float array": lambda: (np.where(blank, np.nan, scores), {"group": group}),
        "5% blanks, polars frame": lambda: (
            frame.with_columns(frame[:, j].set(pl.Series(blank[:, j]), None) for j in range(items)),
            {"group": "group"},
        ),
        "polars frame, int8": lambda: (frame, {"group": "group"}),
        "polars frame, int64": lambda: (frame.cast(pl.Int64), {"group": "group"}),
        "pandas frame, int8": lambda: (
            pd.DataFrame(scores).add_prefix("Q").assign(group=group),
            {"group": "group"},
        ),
        "4 booklets": lambda: (np.ma.array(scores, mask=not_given), {"group": group, "form": booklet}),
        "weights": lambda: (scores, {"group": group, "weights": rng.uniform(1, 3, examinees)}),
        "continuous --match": lambda: (
            scores,
            {"group": group, "match": scores.sum(1) + rng.normal(size=examinees)},
        ),
    }
    for name, prepare in cases.items():
        data, options = prepare()
        target = "" if "match" in name else "at most 3x"
        yield Row(f"Default, {name}, {size}", analysis(data, 1.0, **options), "the int8 array", plain, target)
    scores, group = exam(examinees, items, groups=50)
    yield Row(f"50 groups, {size}", analysis(scores, group=group), "2 groups", plain, "at most 5x")


def ordered(examinees, items):
    scores, group = exam(examinees, items, categories=5)
    peer = statsmodels_loop(
        scores, group, lambda y, x: OrderedModel(y, x, distr="logit").fit(method="bfgs", disp=0), 1
    )
    seconds = analysis(scores, group=group, purify="none")
    return Row(
        f"Unpurified, 5 categories, {examinees:,} x {items}",
        seconds,
        "OrderedModel loop",
        peer,
        "200x faster",
    )


def replicates(examinees, items):
    (scores, group), rng = exam(examinees, items), np.random.default_rng(1)
    weight, school = rng.uniform(1, 3, examinees), rng.integers(0, 160, examinees)
    fay = weight[:, None] * rng.choice([0.5, 1.5], (160, 80))[school]
    single, size = analysis(scores, group=group, weights=weight), f"{examinees:,} x {items}"
    seconds = analysis(scores, group=group, weights=weight, replicate_weights=fay, replicate_method="fay")
    yield Row(f"80 replicate weights, {size}", seconds, "one weight", single, "at most 20x")
    yield Row(
        f"160 clusters, {size}",
        analysis(scores, group=group, weights=weight, cluster=school),
        "one weight",
        single,
    )


def survey_frame(examinees=110_000, items=28, countries=26, booklets=7, replicates=80):
    """Return data shaped as PISA's: booklets of item clusters, some omits, and Fay's weights for pairs of schools."""
    (scores, country), rng = exam(examinees, items, countries), np.random.default_rng(1)
    by_country = country.argsort()
    scores, country = scores[by_country], country[by_country]
    booklet, school = rng.integers(booklets, size=examinees), rng.integers(2 * replicates, size=examinees)
    blank = (np.arange(items) * 4 // items + booklet[:, None]) % 4 >= 2
    blank |= rng.random(scores.shape) < 0.04
    frame = as_frame(np.where(blank, np.nan, scores), country).fill_nan(None).cast(pl.Int8)
    weight = rng.lognormal(0, 0.4, examinees) * rng.uniform(1, 300, countries)[country]
    halves = rng.choice([-0.5, 0.5], (replicates, replicates)).repeat(2, axis=0)
    halves[1::2] *= -1
    fay = {f"rep{r}": (weight * (1 + half[school])).round(4) for r, half in enumerate(halves.T, 1)}
    return frame.with_columns(booklet=booklet, weight=weight.round(4), **fay)


def survey_file(folder):
    path = folder / "survey.csv"
    survey_frame().write_csv(path)
    roles = ["--group", "group", "--items", "Q*", "--form", "booklet", "--weights", "weight"]
    design = ["--replicate-weights", "rep*", "--replicate-method", "fay"]
    seconds, peak = command(*DIFKIT, "analyze", path, *roles, *design, repeats=2)
    floor, _ = command(sys.executable, "-c", f"{IMPORTS}; polars.read_csv({str(path)!r})")
    work = "`difkit analyze`, CSV, 110,000 x 28, 26 countries, booklets, 80 replicate weights"
    return Row(work, seconds, "imports and `polars.read_csv()`", floor, "at most 8x", peak)


def survey_call(folder):
    survey_frame().write_csv(path := folder / "survey.csv")
    design = {"weights": "weight", "replicate_weights": "rep*", "replicate_method": "fay"}
    seconds = analysis(path, 5, group="group", items="Q*", form="booklet", **design)
    work = "`difkit.analyze`, the same CSV"
    return Row(work, seconds, "`polars.read_csv()`", best_of(lambda: pl.read_csv(path)), "at most 8x")


def item_bank(folder):
    write_bank(path := folder / "bank.csv", 100_000)
    seconds = analysis(path, group="group", long="id,item,score", match="theta")
    work = "`difkit.analyze`, long CSV, 40 of 5,000 items for each of 100,000"
    return Row(work, seconds, "`polars.read_csv()`", best_of(lambda: pl.read_csv(path)), "at most 35x")


def start_up(folder):
    as_frame(*exam(1500, 20)).write_csv(folder / "small.csv")
    floor, _ = command(sys.executable, "-c", IMPORTS, repeats=7)
    for work, arguments, target in (
        (
            "`difkit analyze`, CSV, 1,500 x 20",
            ["analyze", folder / "small.csv", "--group", "group"],
            "at most 2x",
        ),
        ("`difkit analyze --help`", ["analyze", "--help"], "under 1x"),
    ):
        seconds, peak = command(*DIFKIT, *arguments, repeats=7)
        yield Row(work, seconds, "bare imports", floor, target, peak)


def ten_times():
    def timed(examinees, items, groups):
        scores, group = exam(examinees, items, groups)
        return analysis(scores, group=group)

    base = timed(1_000_000, 100, 2)
    yield Row("Default, 10,000,000 x 100", timed(10_000_000, 100, 2), "a tenth of the examinees", base)
    yield Row("Default, 1,000,000 x 1,000", timed(1_000_000, 1000, 2), "a tenth of the items", base)
    yield Row(
        "500 groups, 1,000,000 x 100", timed(1_000_000, 100, 500), "50 groups", timed(1_000_000, 100, 50)
    )


def rows(sizes: set[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        if "small" in sizes:
            yield against_statsmodels(400, 75, "20x faster")
            if RSCRIPT:
                yield against_r(Path(name), 3000, 100)
            yield from start_up(Path(name))
            yield ordered(3000, 30)
            yield from replicates(6000, 40)
        if "large" in sizes:
            yield against_statsmodels(100_000, 100, "1,500x faster")
            yield from kinds_of_input(1_000_000, 100)
            yield from replicates(200_000, 60)
            yield survey_file(Path(name))
            yield survey_call(Path(name))
            yield item_bank(Path(name))
        if "huge" in sizes:
            yield from ten_times()


if __name__ == "__main__":
    main(rows)
