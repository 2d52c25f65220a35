"""What every analysis states about its groups: their sizes, score distributions, ability gap and reliability."""

from dataclasses import replace

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.methods.method import Columns
from difkit.methods.moments import cohen_d, cronbach_alpha
from difkit.tables.counter import Counter
from difkit.tables.matching import item_moments
from difkit.tables.profile import Profile, profile


def describe_groups(counter: Counter) -> Columns:
    """Return a value for each comparison. Scores are totals, prorated over blanks, or the outside score."""
    comparisons = counter.comparisons
    responses = comparisons.responses
    labels, pairs = np.unique(comparisons.pairs, return_inverse=True)
    pairs, labels = pairs.reshape(-1, 2), labels.tolist()
    grouping = responses.groupings[comparisons.grouping]
    heads = np.array(grouping.sizes)[comparisons.pairs]
    own = None
    if not responses.bank:
        on_total = replace(comparisons, responses=replace(responses, has_match=False))
        own = profile(Counter(on_total) if responses.has_match else counter, labels)
    if own is None or responses.has_match:
        # Any one item's panel holds every examinee, except in a bank, where each is counted once for each answer.
        items = np.arange(len(responses.items) if responses.bank else 1)
        profiles = [profile(panel, labels) for _, panel in counter.panels(items)]
    else:
        profiles = [own]
    weight, total, squares = sum(np.array([p.weight, p.total, p.squares]).sum(-1)[:, pairs] for p in profiles)  # type: ignore[misc]
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / weight
        variance = np.maximum(squares / weight - mean**2, 0) * heads / (heads - 1)
        nothing = np.full(heads.shape, np.nan)
        blank_rate = nothing if own is None else (1 - own.answered.sum(1) / own.weight.sum(1))[pairs].clip(0)
        gap, alpha = cohen_d(mean, variance, heads), nothing[:, 0] if own is None else _alpha(own, pairs)
    by_group = {"n": heads, "mean": mean, "sd": np.sqrt(variance), "blank_rate": blank_rate}
    return {
        **{
            f"{name}_{group}": values[:, g]
            for name, values in by_group.items()
            for g, group in enumerate(("reference", "focal"))
        },
        "unlabelled": np.full(len(heads), grouping.unlabelled),
        "gap": np.where(np.isfinite(gap), gap, np.nan),
        "alpha": alpha,
    }


def _alpha(own: Profile, pairs: Ints) -> Floats:
    """Return alpha for both groups together, at the number of items answered, averaged over the forms."""
    _, weight, total, squares, _, shortness, item_counts = (sums[pairs].sum(1) for sums in own)
    answers, item_squares = item_moments(item_counts)
    given = (answers > 0).sum(-1)
    answered = given * weight / shortness
    variance = (squares / weight - (total / weight) ** 2) * (answered / given) ** 2
    alpha = cronbach_alpha(answered * item_squares.sum(-1) / answers.sum(-1), variance, answered)
    known = np.isfinite(alpha)
    return np.where(known, alpha * weight, 0).sum(1) / (known * weight).sum(1)
