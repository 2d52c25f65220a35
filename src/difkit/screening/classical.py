"""Classical item statistics and Cronbach's alpha, from two passes: item means, then deviations from them.

Every answer that was given is used, so blanks and booklets need no complete cases. Without blanks the
formulas are the textbook's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from difkit.arrays import Array, Bools, Floats
from difkit.data.responses import BLANK, Chunk, Responses, Survey
from difkit.methods.distributions import TAIL
from difkit.methods.moments import cronbach_alpha
from difkit.screening.passes import EVERYONE, Subgroup, Sums, add_up, form_codes
from difkit.stored import or_none

# A sum of squares under this share of the terms that it was worked out from is rounding error.
ROUNDING = 1e-11


@dataclass(frozen=True)
class ItemStatistics:
    """One value an item; NaN where there is none."""

    n: Array
    mean: Floats
    sd: Floats
    blank_rate: Floats
    correlation: Floats
    alpha_without: Floats


@dataclass(frozen=True)
class Reliability:
    """The total score of a whole test, or of a booklet of average length; NaN where there is no value."""

    n: int
    n_items: float = np.nan
    mean: float = np.nan
    sd: float = np.nan
    alpha: float = np.nan
    alpha_low: float = np.nan
    alpha_high: float = np.nan
    sem: float = np.nan


@dataclass(frozen=True)
class Classical:
    """The statistics of everyone, and of each group that was asked for."""

    items: dict[Subgroup, ItemStatistics]
    reliability: dict[Subgroup, Reliability]
    # (form, item): whether the booklet holds the item. Without booklets, one row.
    offered: Bools
    # (form,): how many examinees took each.
    takers: Array

    @property
    def alpha(self) -> float | None:
        return or_none(self.reliability[EVERYONE].alpha)


class _Parts(NamedTuple):
    """What each item adds to the total's sums. A field-test item adds nothing."""

    # The share of examinees whose booklet holds it.
    share: Floats
    # Its centred sum of squares, and the weight of its answers.
    squares: Floats
    answers: Floats
    # Its centred products with the other items, and the weight of those pairs of answers.
    products: Floats
    pairs: Floats


def classical_statistics(responses: Responses, groups: Sequence[Subgroup] = ()) -> Classical:
    """Return item statistics and reliability.

    An item's correlation is with the sum of the other scored items, among those who answered it; in that sum a
    blank counts as its item's mean. Alpha is k c / (v + (k - 1) c), for k items whose mean variance is v and
    whose mean covariance, over all pairs of answers by one examinee, is c.
    """
    subgroups = [EVERYONE, *groups]
    sums = add_up(responses, subgroups, lambda _, block: answer_sums(block, responses))
    offered = sums[EVERYONE]["seen"] > 0 if responses.forms else np.ones((1, len(responses.items)), bool)
    means = {subgroup: np.nan_to_num(ratio(s["score"], s["weight"])) for subgroup, s in sums.items()}
    scored = responses.operational.astype(float)
    products = add_up(responses, subgroups, lambda subgroup, block: _products(block, means[subgroup], scored))
    items, reliability = {}, {}
    for subgroup, found in sums.items():
        items[subgroup], reliability[subgroup] = _statistics(found | products[subgroup], offered, responses)
    return Classical(items, reliability, offered, sums[EVERYONE]["takers"])


def ratio(numerator: Array | float, denominator: Array | float) -> Floats:
    """Return the quotient, or NaN where the denominator is not positive."""
    return numerator / np.where(np.greater(denominator, 0), denominator, np.nan)


def split_blanks(block: Chunk) -> tuple[Floats, Floats]:
    """Return the scores with 0 for a blank, and 1 for each answer. Without blanks one column serves all."""
    if block.scores.min() > BLANK:
        return block.scores.astype(np.float64), np.ones((len(block), 1))
    answered = block.scores > BLANK
    return (block.scores * answered).astype(np.float64), answered.astype(np.float64)


def answer_sums(block: Chunk, responses: Responses) -> Sums:
    """Return the counts and the weighted sums that give each item's mean, variance and blank rate."""
    scores, answered = split_blanks(block)
    weight, each = block.weights_or_ones, np.ones(scores.shape[1])
    form, forms = form_codes(block), max(1, len(responses.forms))
    sums = {
        "n": np.ones(len(block)) @ answered * each,
        "weight": weight @ answered * each,
        "score": weight @ scores,
        "takers": np.bincount(form, minlength=forms),
        "takers_weight": np.bincount(form, weight, minlength=forms),
        "squared_weight": weight @ weight,
    }
    sums["square"] = weight @ scores**2 if responses.top.max() > 1 else sums["score"]
    # Marking has turned blank raw answers into wrong ones.
    sums["given"] = sums["weight"] if block.answers is None else weight @ (block.answers > BLANK)
    if responses.forms:
        sums["seen"] = (form == np.arange(forms)[:, None]) @ answered * each
    return sums


def criterion_sums(scores: Floats, answered: Floats, weight: Floats, criterion: Floats) -> Sums:
    """Return the sums that correlate each item with `criterion`, among those who answered it."""
    weighted, each = weight * criterion, np.ones(scores.shape[1])
    return {
        "criterion": weighted @ answered * each,
        "criterion_square": (weighted * criterion) @ answered * each,
        "product": weighted @ scores,
    }


def sums_of_squares(sums: Sums) -> tuple[Floats, Floats, Floats]:
    """Return each item's centred sum of squares, the criterion's, and their sum of products."""
    weight = np.where(sums["weight"] > 0, sums["weight"], 1)
    item, criterion = (
        beyond_rounding(squares - total**2 / weight, squares)
        for total, squares in ((sums["score"], sums["square"]), (sums["criterion"], sums["criterion_square"]))
    )
    return item, criterion, sums["product"] - sums["score"] * sums["criterion"] / weight


def standard_deviation(squares: Array | float, weight: Array | float, n: Array | float) -> Floats:
    """Return the SD from a weighted sum of squares, with the divisor n - 1 if all weights are equal."""
    return np.sqrt(ratio(squares * n, weight * (n - 1)))


def beyond_rounding(squares: Floats, scale: Floats) -> Floats:
    """Return a sum of squares, or 0 where it is only the rounding error of terms of this `scale`."""
    return np.where(squares > ROUNDING * scale, squares, 0)


def _products(block: Chunk, means: Floats, scored: Floats) -> Sums:
    """Return the sums that involve the total of the `scored` items, which is taken about its expected value."""
    scores, answered = split_blanks(block)
    weight, complete = block.weights_or_ones, answered.shape[1] == 1
    means = means * scored
    expected, count = (means.sum(), scored.sum()) if complete else (answered @ means, answered @ scored)
    sums = criterion_sums(scores, answered, weight, scores @ scored - expected)
    return sums | {"pairs": (weight * (count - 1)) @ answered * scored}


def _statistics(sums: Sums, offered: Bools, responses: Responses) -> tuple[ItemStatistics, Reliability]:
    item, total, product = sums_of_squares(sums)
    scored, offered_to = responses.operational, sums["takers_weight"] @ offered
    with_rest = product - scored * item
    rest = beyond_rounding(total - scored * (2 * product - item), total + item)
    share = offered_to / sums["takers_weight"].sum()
    parts = _Parts(*np.array([share, item, sums["weight"], with_rest, sums["pairs"]]) * scored)
    blank_rate = np.round(1 - ratio(sums["given"], offered_to), 12).clip(0)
    if responses.missing == "wrong" and not responses.options:
        # Blanks have become wrong answers, and no raw answers tell them apart.
        blank_rate[:] = np.nan
    items = ItemStatistics(
        n=sums["n"],
        mean=ratio(sums["score"], sums["weight"]),
        sd=standard_deviation(item, sums["weight"], sums["n"]),
        # A field-test item is given to only some.
        blank_rate=np.where(scored, blank_rate, np.nan),
        correlation=ratio(with_rest, np.sqrt(item * rest)).clip(-1, 1),
        alpha_without=np.where(scored, _alpha_without(parts), np.nan),
    )
    return items, _reliability(parts, items.mean, sums, responses.survey)


def _alpha_without(parts: _Parts) -> Floats:
    share, squares, answers, products, pairs = parts
    variance = ratio(squares.sum() - squares, answers.sum() - answers)
    covariance = ratio(products.sum() - 2 * products, beyond_rounding(pairs.sum() - 2 * pairs, pairs.sum()))
    return _alpha(share.sum() - share, variance, covariance)[0]


def _reliability(parts: _Parts, means: Floats, sums: Sums, survey: Survey | None) -> Reliability:
    length, squares, answers, products, pairs = (float(values.sum()) for values in parts)
    alpha, variance = map(float, _alpha(length, ratio(squares, answers), ratio(products, pairs)))
    n, everyone = int(sums["takers"].sum()), sums["takers_weight"].sum()
    sd = float(standard_deviation(variance, 1, n))
    # Kish's effective sample size, less the share of answers that are blank.
    effective = everyone**2 / sums["squared_weight"] * ratio(answers, length * everyone)
    clustered = survey and (survey.clusters or survey.replicates)
    low, high = (np.nan, np.nan) if clustered else feldt_interval(alpha, float(effective), length)
    mean = float(np.nansum(parts.share * means))
    return Reliability(n, length, mean, sd, alpha, low, high, sd * float(np.sqrt(1 - alpha)))


def _alpha(length: Array | float, variance: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Return alpha and the total's variance, from the items' number, mean variance and mean covariance."""
    # With blanks the two means come from different examinees, and in a tiny sample they can conflict.
    covariance = np.minimum(covariance, variance)
    total = beyond_rounding(length * (variance + (length - 1) * covariance), length * variance)
    usable = (total > 0) & np.greater(length, 1)
    usable_total, usable_length = (np.where(usable, value, np.nan) for value in (total, length))
    alpha = cronbach_alpha(length * variance, usable_total, usable_length)
    return np.minimum(alpha, 1), np.where(np.isnan(covariance), np.nan, total)


def feldt_interval(alpha: float, n: float, n_items: float) -> tuple[float, float]:
    """Return Feldt's (1965) 95% interval: (1 - true alpha) / (1 - alpha) is F on n - 1, (n - 1)(k - 1) df."""
    if not (n >= 2 and n_items > 1):
        return np.nan, np.nan
    low, high = 1 - (1 - alpha) * fdtri(n - 1, (n - 1) * (n_items - 1), np.array([1 - TAIL, TAIL]))
    return float(low), float(high)
