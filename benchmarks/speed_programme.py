"""A recipe of many tests, beside a script that only reads their files."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from exams import as_frame, exam
from timing import DIFKIT, Row, command, main

TESTS, ITEMS = 24, 60
EXAMINEES = {"small": 2_000, "large": 50_000}
# Each column's labels and their shares: eight comparisons in all.
GROUPS = {
    "ethnicity": {"white": 0.5, "hispanic": 0.25, "black": 0.15, "asian": 0.06, "other": 0.04},
    "learner": {"no": 0.88, "yes": 0.12},
    "disability": {"no": 0.86, "yes": 0.14},
    "low_income": {"no": 0.55, "yes": 0.45},
}
READ = "import glob, sys, polars; [polars.read_csv(path).height for path in glob.glob(sys.argv[1])]"


def write_programme(folder: Path, examinees: int) -> Path:
    """Write the tests' files, and return their recipe."""
    rng, lines = np.random.default_rng(1), ["version = 1", "[settings]", f"group = {['group', *GROUPS]}"]
    for test in range(TESTS):
        labels = {name: rng.choice(list(g), examinees, p=list(g.values())) for name, g in GROUPS.items()}
        as_frame(*exam(examinees, ITEMS, seed=test)).with_columns(**labels).write_csv(folder / f"{test}.csv")
        lines += ["[[test]]", f'data = "{test}.csv"']
    (recipe := folder / "recipe.toml").write_text("\n".join(lines))
    return recipe


def rows(sizes: set[str]) -> Iterator[Row]:
    for examinees in (examinees for size, examinees in EXAMINEES.items() if size in sizes):
        with tempfile.TemporaryDirectory() as name:
            recipe = write_programme(Path(name), examinees)
            reading, _ = command(sys.executable, "-c", READ, Path(name, "*.csv"))
            seconds, peak = command(*DIFKIT, "run", recipe)
            work = f"`difkit run`, {TESTS} tests of {examinees:,} x {ITEMS} with five group columns"
            target = "at most 4x" if examinees == EXAMINEES["large"] else ""
            yield Row(work, seconds, "polars reading the files", reading, target, peak)
            for kind in ("html", "xlsx", "docx"):
                out = Path(name, f"report.{kind}")
                writing, peak = command(*DIFKIT, "run", recipe, "--out", out, repeats=1)
                yield Row(f"The same with `--out` {kind}", writing, "without `--out`", seconds, "", peak)


if __name__ == "__main__":
    main(rows)
