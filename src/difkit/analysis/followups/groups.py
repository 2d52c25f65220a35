"""What every analysis states about its groups: their sizes, score distributions, ability gap and reliability."""

import numpy as np

from difkit.arrays import Floats
from difkit.columns import SIDES, Columns, ColumnSpec, Kind, number
from difkit.data.responses import Comparisons
from difkit.methods.moments import cohen_d, cronbach_alpha
from difkit.screening.adaptive import is_adaptive
from difkit.tables.counter import Counter
from difkit.tables.profile import Profile, profile
from difkit.tables.sums import item_moments

GROUP_COLUMNS = (
    *(ColumnSpec(f"n_{side}", Kind.INTEGER, f"n ({side})") for side in SIDES),
    *(
        number(f"{name}_{side}", f"{name} ({side})")
        for name in ("mean", "sd", "blank_rate")
        for side in SIDES
    ),
    ColumnSpec("unlabelled", Kind.INTEGER, "Without a label"),
    number("gap", "Gap"),
    number("alpha", "Reliability"),
)


def describe_groups(counter: Counter) -> Columns:
    """Return a value for each comparison. Scores are totals, prorated over blanks, or the outside score."""
    comparisons = counter.comparisons
    responses, pairs = comparisons.responses, comparisons.pairs
    grouping = comparisons.column
    heads = np.array(grouping.sizes)[pairs]
    blank_rate, alpha = np.full(pairs.shape, np.nan), np.full(len(pairs), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        if responses.matched_on.has_totals:
            own = profile(counter.on_total())
            heads = own.heads if responses.matched_on.from_items else heads
            sums = np.array([own.weight, own.total, own.squares, own.answered]).sum(-1)
            blank_rate = np.maximum(1 - sums[3] / sums[0], 0)
            alpha = alpha if is_adaptive(responses) else _alpha(own)
        if not responses.matched_on.from_items:
            sums = _outside_score_sums(comparisons)
        mean = sums[1] / sums[0]
        variance = np.maximum(sums[2] / sums[0] - mean**2, 0) * heads / (heads - 1)
        gap = cohen_d(mean, variance, heads)
    by_group = {"n": heads, "mean": mean, "sd": np.sqrt(variance), "blank_rate": blank_rate}
    return {
        **{f"{name}_{side}": by_group[name][:, g] for name in by_group for g, side in enumerate(SIDES)},
        "unlabelled": np.full(len(heads), grouping.unlabelled),
        "gap": np.where(np.isfinite(gap), gap, np.nan),
        "alpha": alpha,
    }


def _outside_score_sums(comparisons: Comparisons) -> Floats:
    """Return the weighted sums of the outside score's powers 0, 1 and 2: (power, comparison, group)."""
    responses = comparisons.responses
    sums = np.zeros((3, len(comparisons.own_labels) + 1))
    for chunk in responses.people():
        assert chunk.match is not None
        labels = chunk.groups[:, comparisons.grouping] + np.intp(1)
        weight = 1 if chunk.weight is None else chunk.weight
        sums += [np.bincount(labels, weight * chunk.match**power, sums.shape[1]) for power in range(3)]
    return comparisons.with_pooled(sums.T[1:]).T[:, comparisons.pairs]


def _alpha(own: Profile) -> Floats:
    """Return alpha for both groups together, at the number of items answered, averaged over the forms."""
    weight, total, squares, _, shortness, item_counts = (sums.sum(1) for sums in own[:-1])
    answers, item_squares = item_moments(item_counts)
    given = (answers > 0).sum(-1)
    answered = given * weight / shortness
    variance = (squares / weight - (total / weight) ** 2) * (answered / given) ** 2
    alpha = cronbach_alpha(answered * item_squares.sum(-1) / answers.sum(-1), variance, answered)
    known = np.isfinite(alpha)
    return np.where(known, alpha * weight, 0).sum(1) / (known * weight).sum(1)
