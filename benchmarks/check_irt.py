"""Size and power of the latent-variable tests, under the default model and purification.

Run: python benchmarks/check_irt.py [size|power] (about 5 minutes). It fails if irt_uniform rejects more than .075
of fair items in any design, or finds an unfair item less often than T3 by more than .05.
"""

import sys

import numpy as np

from difkit.analysis.engine import Job, run_job
from difkit.irt.generate import random_stream
from difkit.settings.methods import MethodSettings

from exams import Design
from printing import print_row, print_table

SIZE = [
    Design(200, 40),
    Design(200, 10),
    Design(500, 40),
    Design(1000, 20),
    Design(1000, 40),
    Design(5000, 20),
    Design(5000, 20, "no guessing", guessing=0),
    Design(2000, 30, "focal group of 100", n_focal=100),
    Design(1000, 20, "focal SD 1.4", focal_sd=1.4),
    Design(1000, 30, "blanks", blank=0.3),
    Design(1000, 30, "booklets", booklets=True),
    Design(500, 15, "5 categories", guessing=0, categories=5),
    Design(1000, 20, "skewed ability", skewed=True),
    Design(1000, 40, "4 other items unfair", unfair=4),
]
# Beyond what the model promises. These are reported, and cannot fail.
STRAINED = [
    Design(5000, 20, "skewed ability", skewed=True),
    Design(5000, 20, "2 other items unfair", unfair=2),
]
POWER = [Design(1000, 40, f"gap {gap:g}", gap=gap, unfair=1, harder=0.4) for gap in (1, 0)]
TESTS = ("wald_uniform", "irt_uniform", "irt_joint", "irt_wald")
HEADS = ("Design", "T3", *TESTS[1:], "Items", "Untested")


def rates(design, replications, items):
    """Print and return each test's rejection rate at .05 among these items."""
    p = []
    for replication in range(replications):
        data = design.draw(random_stream(8, design.n, design.items, replication))
        final = run_job(Job.of(data, MethodSettings(), ["lr", "irt"], studied=items, verdict=False)).columns
        p.append([final[f"{test}_p"][0, items] for test in TESTS])
    p = np.hstack(p)
    rejected = (p < 0.05).sum(axis=1) / np.isfinite(p).sum(axis=1)
    cells = [design, *(f"{rate:.3f}" for rate in rejected), f"{p.shape[1]:,}", np.isnan(p[1]).sum()]
    print_row(cells)
    return rejected


def size_holds():
    print_table(HEADS, title="Fair items rejected")
    sizes = [rates(d, 4000 // d.items, np.arange(d.unfair, d.items))[1] for d in SIZE + STRAINED]
    return max(sizes[: len(SIZE)]) <= 0.075


def power_holds():
    print_table(HEADS, title="An item harder by .4 found")
    powers = [rates(design, 400, np.array([0])) for design in POWER]
    return all(latent >= t3 - 0.05 for t3, latent, *_ in powers)


if __name__ == "__main__":
    checks = {"size": size_holds, "power": power_holds}
    held = [checks[name]() for name in sys.argv[1:] or checks]
    sys.exit(not all(held))
