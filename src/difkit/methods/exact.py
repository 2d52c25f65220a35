"""The exact Mantel-Haenszel test (Birch, 1964), with the conditional estimate of the common odds ratio.

Given each stratum's margins, S, the reference group's right answers, is a sum of hypergeometric counts. The
p-value adds up the values of S that are no likelier than the one observed. A positive log odds ratio counts
against the focal group.
"""

import numpy as np
from scipy.special import gammaln, softmax

from difkit.arrays import Floats, Ints
from difkit.columns import Columns, number, p_value
from difkit.errors import InputError
from difkit.methods.distributions import TAIL
from difkit.methods.method import Method
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE, CountTable

MOST_EXAMINEES = 50_000
# Tails below these shares of the mode are cut off. The product of two must stay a normal floating-point number.
NEGLIGIBLE_IN_TEST, NEGLIGIBLE_IN_ESTIMATE = 1e-150, 1e-30
# Rounding must not decide whether two probabilities are equal. R allows the same.
TIE = 1 + 1e-7
WIDEST_LOG_ODDS, HALVINGS = 32.0, 36


def exact_test(table: CountTable, _: MethodSettings) -> Columns:
    """Return the p-value, and the log odds ratio with its exact 95% interval, for every row."""
    if (most := int(table.heads.sum(1).max())) > MOST_EXAMINEES:
        raise InputError(
            f"The exact test takes up to {MOST_EXAMINEES:,} examinees in a comparison, and one has {most:,}. "
            "Take exact out of --methods: in a sample this large, mh_p serves as well."
        )
    wrong, right = table.by_stratum.round().astype(np.int64)
    tables = np.stack([right[:, REFERENCE], wrong[:, REFERENCE], right[:, FOCAL], wrong[:, FOCAL]], axis=1)
    log_factorial = gammaln(np.arange(most + 1) + 1)
    a, b, c, d = tables.swapaxes(0, 1)
    size = np.maximum(tables.sum(1), 1)
    # Under roughly the sample's own odds ratio, the observed S is near the mode however large the DIF.
    near = np.log(((a * d / size).sum(1) + 0.5) / ((b * c / size).sum(1) + 0.5))
    p, around = np.empty(len(table)), []
    for row, cells in enumerate(tables):
        excess, chance = _distribution(cells, 0.0, log_factorial, NEGLIGIBLE_IN_TEST)
        p[row] = chance[chance <= TIE * chance[excess == 0].sum()].sum() / chance.sum()
        around.append(_distribution(cells, near[row], log_factorial, NEGLIGIBLE_IN_ESTIMATE))
    log_or, low, high = near + _estimates(around)
    # Whether S could have been lower, or higher.
    falls, rises = (a * d).any(1), (b * c).any(1)
    log_or[~falls] = low[~falls] = -np.inf
    log_or[~rises] = high[~rises] = np.inf
    found = {"exact_p": p, "exact_log_or": log_or, "exact_log_or_low": low, "exact_log_or_high": high}
    return {name: np.where(falls | rises, values, np.nan) for name, values in found.items()}


def _distribution(cells: Ints, log_or: float, log_factorial: Floats, cut: float) -> tuple[Ints, Floats]:
    """Return the values of S minus the one observed, and their relative chances. `cells` is (4, stratum)."""
    fall, rise = np.minimum(cells[0], cells[3]), np.minimum(cells[1], cells[2])
    varies = fall + rise > 0
    lengths = (fall + rise + 1)[varies]
    starts = lengths.cumsum() - lengths
    move = np.arange(lengths.sum()) - (starts + fall[varies]).repeat(lengths)
    moved = cells[:, varies].repeat(lengths, axis=1) + np.array([[1], [-1], [-1], [1]]) * move
    logs = move * log_or - log_factorial[moved].sum(0)
    chances = np.exp(logs - np.maximum.reduceat(logs, starts).repeat(lengths))
    total, least = np.ones(1), 0
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        kept = start + (chances[start : start + length] > cut).nonzero()[0]
        total = np.convolve(total, chances[kept])
        total /= total.max()
        wide = (total > cut).nonzero()[0]
        total, least = total[wide], least + move[kept[0]] + wide[0]
    return least + np.arange(len(total)), total


def _estimates(distributions: list[tuple[Ints, Floats]]) -> Floats:
    """Return how far the estimate and its two limits lie from the log odds ratio of each distribution: (3, row).

    Raising the log odds ratio by t multiplies each chance by exp(t S). The estimate makes the mean of S the value
    observed, and each limit leaves 2.5% at or beyond that value. All three rise with t, so bisection finds them.
    """
    shape = len(distributions), max(len(values) for values, _ in distributions)
    excess, logs = np.zeros(shape), np.full(shape, -np.inf)
    for row, (values, chances) in enumerate(distributions):
        excess[row, : len(values)], logs[row, : len(values)] = values, np.log(chances)
    equations = np.array([excess, (excess >= 0) - TAIL, TAIL - (excess <= 0)])
    t = np.zeros((3, len(distributions)))
    for step in WIDEST_LOG_ODDS / 2 ** np.arange(1, HALVINGS):
        t -= step * np.sign(np.vecdot(softmax(logs + t[..., None] * excess, axis=-1), equations))
    return t


COLUMNS = (
    p_value("exact", "Exact"),
    number("exact_log_or", "Exact log OR"),
    number("exact_log_or_low", "Exact log OR low"),
    number("exact_log_or_high", "Exact log OR high"),
)
METHOD = Method(
    name="exact",
    title="the exact Mantel-Haenszel test",
    citation=(
        "Birch, M. W. (1964). The detection of partial association, I: The 2 x 2 case. Journal of the Royal "
        "Statistical Society, Series B, 26(2), 313-324."
    ),
    in_text="Birch, 1964",
    columns=COLUMNS,
    from_tables=exact_test,
    tests=("exact",),
)
