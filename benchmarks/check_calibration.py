"""Whether --calibrate's cut-offs, p-values and expected flags are borne out by the data sets that they came from.

Run: python benchmarks/check_calibration.py (about 4 minutes). Each data set is calibrated on its own, with 99
replications, and its fair items are counted. It fails if a rate lies outside Bradley's liberal bounds, .025 to .075.
"""

import sys

import numpy as np

from difkit.analysis.engine import Job, run_job
from difkit.analysis.followups.calibration import calibrate
from difkit.irt.generate import random_stream
from difkit.settings.analysis import AnalyzeSettings

from exams import Design
from printing import print_row, print_table

DESIGNS = [
    Design(200, 40, "no gap", gap=0),
    Design(200, 40),
    Design(1000, 20),
    Design(5000, 20),
    Design(5000, 20, "no guessing", guessing=0),
    Design(1000, 20, "skewed ability", skewed=True),
    Design(1000, 20, "2 other items unfair", unfair=2),
    Design(500, 20, "blanks", blank=0.15),
    Design(500, 21, "booklets", booklets=True),
    Design(500, 15, "5 categories", guessing=0, categories=5),
]
EFFECTS = ("effect", "beta2", "mh_delta", "delta_r2_total", "beta1_change_pct")
FAIR_ITEMS = 2000


def one_data_set(design, replication):
    """Return the shares of fair items beyond each limit, and the ETS flags that were expected and found."""
    settings = AnalyzeSettings(calibrate=True, calibrate_replications=99, seed=replication)
    data = design.draw(random_stream(4, design.n, design.items, replication))
    fair = slice(design.unfair, None)
    outcome = run_job(Job.of(data, settings, ()))
    final, (columns, rows) = outcome.columns, calibrate(outcome, settings)
    row = rows["statistic"][0].tolist().index
    cutoffs = {name: rows["cutoff"][0, row(name)] for name in EFFECTS}
    beyond = [np.nan if np.isnan(c) else np.mean(np.abs(final[n][0, fair]) > c) for n, c in cutoffs.items()]
    plain = np.mean(final["lrt_joint_p"][0, fair] < 0.05)
    calibrated = np.mean(columns["calibrated_p"][0, fair] <= 0.05)
    expected = rows["chance_flags"][0, row("ets_lr")] * (1 - design.unfair / design.items)
    return [plain, calibrated, *beyond, expected, (final["ets_lr"][0, fair] > 0).sum()]


def main():
    print_table(["Design", "T1", "calibrated_p", *EFFECTS, "ets_lr flags expected", "found"])
    failed = False
    for design in DESIGNS:
        data_sets = [one_data_set(design, r) for r in range(FAIR_ITEMS // design.items)]
        *rates, expected, found = np.mean(data_sets, axis=0)
        cells = ("" if np.isnan(rate) else f"{rate:.3f}" for rate in rates)
        print_row([design, *cells, f"{expected:.2f}", f"{found:.2f}"])
        failed |= any(abs(rate - 0.05) > 0.025 for rate in rates[1:])
    return failed


if __name__ == "__main__":
    sys.exit(int(main()))
