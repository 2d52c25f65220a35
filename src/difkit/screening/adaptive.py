"""Item statistics for an adaptive test, where the outside score stands in for the total.

Each examinee gets items that suit their ability, so totals, alpha and covariances between items say nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from difkit import progress
from difkit.data.responses import BLANK, BankScore, Chunk, Responses
from difkit.screening import classical
from difkit.screening.classical import Classical, ItemStatistics, Reliability, ratio
from difkit.screening.passes import EVERYONE, Subgroup, Sums, add_up

SUMS = ("n", "weight", "score", "square", "criterion", "criterion_square", "product")


def is_adaptive(responses: Responses) -> bool:
    """Return whether there is an outside score, no booklets, and an answer to under half the scored items."""
    if responses.matched_on.from_items or not responses.has_blanks or responses.forms:
        return False
    if responses.field_test:
        responses = responses.select(np.flatnonzero(responses.operational))
    n_items, score = len(responses.items), responses.matched_on
    chunks = map(score.takers, range(n_items)) if isinstance(score, BankScore) else responses.chunks()
    return sum(int(np.count_nonzero(c.scores > BLANK)) for c in chunks) < responses.n_examinees * n_items / 2


def adaptive_statistics(responses: Responses, groups: Sequence[Subgroup] = ()) -> Classical:
    """Return each item's mean and its correlation with the outside score."""
    subgroups = [EVERYONE, *groups]
    score = responses.matched_on
    sums = (
        _bank_sums(responses, score, subgroups)
        if isinstance(score, BankScore)
        else _sums(responses, subgroups)
    )
    sizes = {s: responses.groupings[s.grouping].sizes[s.label] for s in groups}
    return Classical(
        {subgroup: _statistics(s) for subgroup, s in sums.items()},
        {subgroup: Reliability(sizes.get(subgroup, responses.n_examinees)) for subgroup in sums},
        np.ones((1, len(responses.items)), bool),
        np.array([responses.n_examinees]),
    )


def _sums(responses: Responses, subgroups: Sequence[Subgroup]) -> dict[Subgroup, Sums]:
    def work(_: Subgroup, block: Chunk) -> Sums:
        assert block.match is not None
        criterion = classical.criterion_sums(
            *classical.split_blanks(block), block.weights_or_ones, block.match
        )
        return classical.answer_sums(block, responses) | criterion

    return add_up(responses, subgroups, work)


def _bank_sums(responses: Responses, bank: BankScore, subgroups: Sequence[Subgroup]) -> dict[Subgroup, Sums]:
    n_items = len(responses.items)
    sums = {subgroup: {name: np.zeros(n_items) for name in SUMS} for subgroup in subgroups}
    for item in range(n_items):
        # One item's pass is too short for a progress report of its own.
        with progress.heard_by(None):
            found = _sums(replace(responses, chunks=[bank.takers(item)].copy), subgroups)
        for subgroup, values in found.items():
            for name in SUMS:
                sums[subgroup][name][item] = values[name][0]
        progress.advance("Item statistics", item + 1, n_items)
    return sums


def _statistics(sums: Sums) -> ItemStatistics:
    item, outside, product = classical.sums_of_squares(sums)
    nothing = np.full(len(item), np.nan)
    return ItemStatistics(
        n=sums["n"],
        mean=ratio(sums["score"], sums["weight"]),
        sd=classical.standard_deviation(item, sums["weight"], sums["n"]),
        blank_rate=nothing,
        correlation=ratio(product, np.sqrt(item * outside)).clip(-1, 1),
        alpha_without=nothing,
    )
