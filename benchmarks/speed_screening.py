"""The screening's time: DETECT beside R's sirt, and the whole beside drawing random numbers."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from check_dimensionality import simulate

import difkit
from difkit.screening.detect import detect

import timing
from timing import Row, best_of

IMPORTS = "import numpy, polars, scipy.special"


def exam(n, items):
    """Return scores and groups. Two equal clusters give DIMTEST its largest subtest, and so its most work."""
    rng = np.random.default_rng(0)
    scores = simulate(rng, min(n, 100_000), items, rho=0.7)
    return scores[rng.permutation(n) % len(scores)], rng.integers(2, size=n)


def as_csv(scores, path, **columns):
    pl.DataFrame(scores, [f"Q{j + 1}" for j in range(scores.shape[1])], orient="row").with_columns(
        **columns
    ).write_csv(path)
    return path


def python_time(scores, group, **options):
    return best_of(lambda: difkit.screen(scores, group=group, **options))


def command_row(work, scores, group, folder, repeats):
    path = as_csv(scores, folder / "exam.csv", group=group)
    seconds, peak = timing.command(*timing.DIFKIT, "screen", path, "--group", "group", repeats=repeats)
    floor, _ = timing.command(
        sys.executable, "-c", f"{IMPORTS}; polars.read_csv({str(path)!r})", repeats=repeats
    )
    return Row(f"`difkit screen`, {work}", seconds, "imports and read_csv", floor, peak_mb=peak)


def small(folder):
    scores, group = exam(2000, 75)
    names = [f"Q{j}" for j in range(75)]
    ours = best_of(lambda: detect(scores, names, np.arange(75) % 2))
    script = Path(__file__).with_name("sirt_detect.R")
    peer = timing.RSCRIPT and subprocess.run(
        [timing.RSCRIPT, script, as_csv(scores, folder / "items.csv")], capture_output=True, text=True
    )
    if peer and peer.returncode == 0:
        work = "DETECT, all three kinds, 2,000 x 75"
        yield Row(work, ours, "sirt's conf.detect", float(peer.stdout), "20x faster")
    else:
        print("DETECT is not compared with sirt: RSCRIPT names no R that has it.", file=sys.stderr)
    yield command_row("2,000 x 75", scores, group, folder, 3)


def large(folder):
    scores, group = exam(100_000, 100)
    whole, draws = python_time(scores, group), timing.uniform_draws()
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
    print(timing.HEADER)
    for row in rows(set(sys.argv[1:]) or {"small", "large"}):
        print(row, flush=True)
