"""Size and power of DIMTEST, and mean DETECT, beside the figures of an independent implementation.

Run: python benchmarks/check_dimensionality.py (about 4 minutes). It fails if any figure lies further from the
expected one than Monte Carlo error allows. `--limits` instead measures false alarms at the edges of their use.
"""

import sys

import numpy as np
from scipy.special import ndtri
from scipy.stats import fisher_exact, norm

from difkit.screening import dimtest as dimtest_module
from difkit.screening.detect import detect
from difkit.screening.dimtest import dimtest
from difkit.screening.unavailable import Unavailable

from exams import two_abilities
from printing import print_row, print_table

SHAPES = [(400, 25), (400, 75), (2000, 25), (2000, 75)]
GUESSING = (0.0, 0.2)
# For each figure, a (2PL, 3PL) pair for each of SHAPES. These came from an earlier, separate program, with
# the same numbers of replications as here. They are not DIMPACK's.
EXPECTED = {
    ("pooled", 1.0): [(0.050, 0.030), (0.052, 0.052), (0.058, 0.028), (0.030, 0.045)],
    ("pooled", 0.7): [(0.82, 0.36), (1, 0.84), (1, 0.99), (1, 1)],
    ("pooled", 0.5): [(0.99, 0.82), (1, 0.995), (1, 1), (1, 1)],
    # At 400 x 75 this is the share of data sets for which the classic form is undefined.
    ("classic", 1.0): [(0.020, 0.010), (0.92, 0.65), (0.005, 0.0), (0.013, 0.008)],
    ("classic", 0.7): [(0.76, 0.19), (0.04, 0.12), (1, 0.97), (1, 1)],
    ("classic", 0.5): [(0.98, 0.70), (0.06, 0.21), (1, 1), (1, 1)],
    ("maximum", 1.0): [(0.29, 0.36), (0.18, 0.20), (0.15, 0.19), (0.08, 0.09)],
    ("cross-validated", 1.0): [(0.01, 0.04), (0.00, 0.00), (0.02, 0.05), (0.00, 0.01)],
    ("cross-validated", 0.7): [(0.40, 0.17), (0.43, 0.20), (0.59, 0.35), (0.59, 0.37)],
    ("cross-validated", 0.5): [(0.94, 0.47), (0.81, 0.47), (1.01, 0.64), (0.98, 0.63)],
}
# Bonferroni's level: a correct program fails the whole check once in 20 seeds.
LEVEL = 0.05 / (len(EXPECTED) * len(SHAPES) * len(GUESSING))


def dimtest_statistics(rng, replications, form, *design):
    """Return T for each replication; NaN where it is undefined."""
    values = np.full(replications, np.nan)
    for i in range(replications):
        scores = two_abilities(rng, *design)
        try:
            values[i] = dimtest(scores, [""] * scores.shape[1], rng, form=form).statistic
        except Unavailable:
            continue
    return values


def rate(rng, form, expected, n, items, guessing, rho):
    """Return the rejection rate, and the p-value of its difference from the expected one."""
    replications = 400 if rho == 1 else 200
    values = dimtest_statistics(rng, replications, form, n, items, guessing, rho)
    undefined = (form, n, items, rho) == ("classic", 400, 75, 1)
    counted = np.isnan(values) if undefined else values > ndtri(0.95)
    counts = np.array([counted.sum(), round(expected * replications)])
    return counts[0] / replications, fisher_exact([counts, replications - counts]).pvalue


def mean(rng, kind, expected, n, items, guessing, rho):
    """Return mean DETECT, and the p-value of its difference from the expected one, which has two decimals."""
    found = [
        detect(two_abilities(rng, n, items, guessing, rho), list(map(str, range(items)))) for _ in range(100)
    ]
    values = np.array([one.exploratory.value if kind == "maximum" else one.value for one in found])
    beyond_rounding = max(0, abs(values.mean() - expected) - 0.005)
    return values.mean(), 2 * norm.sf(beyond_rounding / (values.std(ddof=1) * np.sqrt(2 / len(values))))


def compare():
    heads = ["Figure", "rho", *(f"{n} x {items}" for n, items in SHAPES)]
    print_table(heads, title="Each cell reads 2PL / 3PL, with the expected figure in brackets.")
    p_values = []
    for row, ((figure, rho), pairs) in enumerate(EXPECTED.items()):
        cells = []
        for (n, items), pair in zip(SHAPES, pairs, strict=True):
            texts = []
            for model, (guessing, expected) in enumerate(zip(GUESSING, pair, strict=True)):
                rng = np.random.default_rng([row, n, items, model])
                measure = rate if figure in ("pooled", "classic") else mean
                value, p = measure(rng, figure, expected, n, items, guessing, rho)
                p_values.append(p)
                texts.append(f"{value:.3f} ({expected:g}){' OFF' * int(p < LEVEL)}")
            cells.append(" / ".join(texts))
        print_row([figure, f"{rho:g}", *cells])
    off = sum(p < LEVEL for p in p_values)
    print(f"\n{off} of {len(p_values)} figures are off; {sum(p < 0.05 for p in p_values)} differ at .05.")
    return off


def dimtest_limits(n, items, replications):
    found = [
        dimtest_statistics(np.random.default_rng([n, items, model]), replications, None, n, items, guessing)
        for model, guessing in enumerate(GUESSING)
    ]
    rates = " / ".join(f"{(values > ndtri(0.95)).mean():.3f}" for values in found)
    means = " / ".join(f"{np.nanmean(values):.2f}" for values in found)
    return f"{n:,} x {items}", replications, rates, means


def detect_limits(items):
    rng, names = np.random.default_rng(items), list(map(str, range(items)))
    values = [detect(two_abilities(rng, 2000, items, c), names).value for c in GUESSING for _ in range(200)]
    found = np.reshape(values, (len(GUESSING), -1))
    means = (part.mean(axis=1) for part in (found, found >= 0.2, found >= 1))
    return items, *(" / ".join(f"{value:.2f}" for value in pair) for pair in means)


def limits():
    dimtest_module.FEWEST_ITEMS = 8
    designs = [(100, 20, 400), (2000, 10, 400), (2000, 15, 400), (100_000, 25, 60)]
    heads = ["Examinees x items", "Replications", "Rejected, 2PL / 3PL", "Mean T"]
    print_table(heads, (dimtest_limits(*design) for design in designs))
    heads = ["Items", "Mean DETECT at 2,000 examinees, 2PL / 3PL", "0.2 or more", "1 or more"]
    print_table(heads, map(detect_limits, (6, 10, 15)))


if __name__ == "__main__":
    sys.exit(limits() if "--limits" in sys.argv else int(compare() > 0))
