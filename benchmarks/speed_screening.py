"""The screening's time: DETECT beside R's sirt, and the whole beside drawing random numbers."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import difkit
from difkit.screening.detect import detect

from exams import as_frame, two_abilities
from timing import DIFKIT, IMPORTS, Row, best_of, command, in_r, main, uniform_draws


def exam(n, items):
    """Return scores and groups. Two equal clusters give DIMTEST its largest subtest, and so its most work."""
    rng = np.random.default_rng(0)
    scores = two_abilities(rng, min(n, 100_000), items, rho=0.7)
    return scores[rng.permutation(n) % len(scores)], rng.integers(2, size=n)


def python_time(scores, group, **options):
    return best_of(lambda: difkit.screen(scores, group=group, **options))


def command_row(work, scores, group, folder, repeats):
    as_frame(scores, group).write_csv(path := folder / "exam.csv")
    seconds, peak = command(*DIFKIT, "screen", path, "--group", "group", repeats=repeats)
    script = f"{IMPORTS}; polars.read_csv({str(path)!r})"
    floor, _ = command(sys.executable, "-c", script, repeats=repeats)
    return Row(f"`difkit screen`, {work}", seconds, "imports and read_csv", floor, peak_mb=peak)


def small(folder):
    scores, group = exam(2000, 75)
    names = [f"Q{j}" for j in range(75)]
    ours = best_of(lambda: detect(scores, names, np.arange(75) % 2))
    as_frame(scores, group).drop("group").write_csv(path := folder / "items.csv")
    if peer := in_r("sirt_detect.R", "sirt", path):
        yield Row("DETECT, all three kinds, 2,000 x 75", ours, "sirt's conf.detect", *peer, "20x faster")
    yield command_row("2,000 x 75", scores, group, folder, 3)


def large(folder):
    scores, group = exam(100_000, 100)
    whole, draws = python_time(scores, group), uniform_draws()
    yield Row("Screening, 100,000 x 100", whole, "drawing 10^9 uniform numbers", draws, "at most 1x")
    tenth = python_time(scores[:10_000], group[:10_000])
    yield Row("Screening, 100,000 x 100", whole, "10,000 x 100", tenth, "at most 10x")
    blanks = np.where(np.random.default_rng(1).random(scores.shape) < 0.01, np.nan, scores)
    yield Row("Screening, 100,000 x 100, 1% blanks", python_time(blanks, group), "without blanks", whole)
    yield command_row("100,000 x 100", scores, group, folder, 2)


def huge(folder):
    whole = python_time(*exam(100_000, 100))
    scores, group = exam(1_000_000, 100)
    yield Row("Screening, 1,000,000 x 100", python_time(scores, group), "100,000 x 100", whole, "at most 10x")
    many = np.arange(100_000) % 50
    yield Row("Screening, 100,000 x 100, 50 groups", python_time(scores[:100_000], many), "2 groups", whole)
    yield Row("Screening, 20,000 x 500", python_time(*exam(20_000, 500)), "100,000 x 100", whole)
    yield command_row("1,000,000 x 100", scores, group, folder, 1)


def rows(sizes: set[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for size in (small, large, huge):
            if size.__name__ in sizes:
                yield from size(Path(folder))


if __name__ == "__main__":
    main(rows)
