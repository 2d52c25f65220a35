"""What the benchmarks share: timers, the peers in R, the cost of drawing random numbers, and their table."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from printing import print_table

DIFKIT = [sys.executable, "-m", "difkit"]
RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
# The least that any command must load.
IMPORTS = "import numpy, polars, scipy.special"


@dataclass(frozen=True)
class Row:
    """One piece of work, timed beside a peer or a floor in the same run."""

    work: str
    seconds: float
    beside: str
    beside_seconds: float
    target: str = ""
    peak_mb: float | None = None

    def cells(self) -> list[str]:
        ratio = self.seconds / self.beside_seconds
        verdict = f"{1 / ratio:,.0f}x faster" if ratio < 0.1 else f"{ratio:.2f}x its time"
        peak = "" if self.peak_mb is None else f"{self.peak_mb:,.0f} MB"
        cells = [self.work, f"{self.seconds:.3g} s", peak, self.beside, f"{self.beside_seconds:.3g} s"]
        return [*cells, verdict, self.target]


def best_of(work, budget=2.0, most=200):
    """Return the shortest time of `work()`, repeating it for about `budget` seconds."""
    times = []
    while sum(times) < budget and len(times) < most:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*arguments, repeats=3):
    """Return (shortest seconds, peak MB of the largest process) of a command."""
    # A small launcher starts it, because on Linux a child's peak memory starts at its parent's.
    launcher = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    runs = [
        subprocess.check_output([sys.executable, "-c", launcher, *map(str, arguments)]).split()
        for _ in range(repeats)
    ]
    return min(float(run[0]) for run in runs), max(int(run[1]) for run in runs) / per_mb


def in_r(script, package, data):
    """Return the numbers that an R script in this folder prints for a data file; none, if R lacks its package."""
    run = RSCRIPT and subprocess.run([RSCRIPT, Path(__file__).with_name(script), data], capture_output=True)
    if not run or run.returncode:
        print(f"There is no comparison with {package}: RSCRIPT names no R that has it.", file=sys.stderr)
        return []
    return [float(number) for number in run.stdout.split()]


def uniform_draws():
    """Return the seconds that NumPy needs to draw 10^9 uniform numbers into one reused buffer."""
    rng, buffer = np.random.default_rng(0), np.empty(10**6)
    return best_of(lambda: [rng.random(out=buffer) for _ in range(1000)], budget=0.1)


def main(rows):
    """Print a benchmark's table, at the sizes named on the command line."""
    heads = ["Work", "Time", "Peak memory", "Beside", "Its time", "Ratio", "Target"]
    print_table(heads, (row.cells() for row in rows(set(sys.argv[1:]) or {"small", "large"})))
