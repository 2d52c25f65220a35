"""Test a way of scoring on a sample: those who gave a code that scores more should do better on the other items."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.scoring.sample import Sample
from difkit.data.values import as_number

# A difference is believed at this many standard errors.
_ERRORS = 3
# The least difference, in standard deviations, between the takers of two neighbouring scores.
_STEP = 0.15
_ITERATIONS = 30
_TOTAL = 0.95


@dataclass(frozen=True)
class Gap:
    """How much better some examinees do than others on the other items, in standard deviations."""

    size: float
    error: float

    def above(self, bound: float = 0) -> bool:
        return self.size - _ERRORS * self.error > bound

    def below(self, bound: float = 0) -> bool:
        return self.size + _ERRORS * self.error < bound

    @property
    def rises(self) -> bool:
        return self.above() and self.size > _STEP


class Trial:
    """A sample's `items` under some `scores`, by plain spelling. A code without a score counts as a blank."""

    def __init__(self, sample: Sample, items: Collection[int], scores: Mapping[str, float]) -> None:
        self.sample, self.scores = sample, scores
        cells = np.isin(sample.item, list(items))
        person, item, value = sample.person[cells], sample.item[cells], sample.value[cells]
        score = np.array([scores.get(text, np.nan) for text in sample.texts], float)[value]
        known = ~np.isnan(score)
        centred = np.where(known, score - _means(item[known], score[known], sample.items)[item], 0)
        others = np.bincount(person, known)[person] - known
        rest = (np.bincount(person, centred)[person] - centred)[others > 0] / others[others > 0]
        self.item, self.value = item[others > 0], value[others > 0]
        self.rest = rest / (np.sqrt(rest @ rest / max(len(rest), 1)) or 1)

    def gap(self, lower: Collection[str], upper: Collection[str]) -> Gap:
        """Compare those who gave one of the `upper` codes with those who gave a `lower` one to the same item."""
        sizes, means = [], []
        for codes in (lower, upper):
            cells = np.array([text in codes for text in self.sample.texts])[self.value]
            sizes.append(np.bincount(self.item[cells], minlength=self.sample.items))
            means.append(_means(self.item[cells], self.rest[cells], self.sample.items))
        weight = sizes[0] * sizes[1] / np.maximum(sizes[0] + sizes[1], 1)
        if not (total := float(weight.sum())):
            return Gap(0, np.inf)
        return Gap(float(weight @ (means[1] - means[0])) / total, total**-0.5)

    def steps(self) -> list[tuple[list[str], list[str]]]:
        """Return the codes of each score, with those of the next."""
        ranks = sorted(set(self.scores.values()))
        return list(
            pairwise([code for code, score in self.scores.items() if score == rank] for rank in ranks)
        )

    def hangs_together(self) -> bool:
        """Say whether the scores mostly rise with the other items."""
        return any(self.gap(*step).rises for step in self.steps()) and not self.is_refuted()

    def is_refuted(self) -> bool:
        """Say whether the takers of some code plainly do no better than those of the score below, or the reverse."""
        return any(
            self.gap(*pair).below(_STEP)
            for lower, upper in self.steps()
            for pair in (*(([code], upper) for code in lower), *((lower, [code]) for code in upper))
        )

    def code_means(self) -> Floats:
        """Return, for each of the sample's texts, how its takers do on the other items."""
        return _means(self.value, self.rest, len(self.sample.texts))


def in_order(sample: Sample, items: Collection[int], codes: Collection[str]) -> list[str]:
    """Return the codes from one end of their scale to the other, by reciprocal averaging (Guttman, 1941).

    The list is empty unless the data tell every code from the next.
    """
    scores = {code: float(place**2) for place, code in enumerate(codes)}
    for _ in range(_ITERATIONS):
        means = dict(zip(sample.texts, Trial(sample, items, scores).code_means().tolist(), strict=True))
        scores = {code: means[code] for code in codes}
    ordered = sorted(codes, key=scores.__getitem__)
    trial = Trial(sample, items, {code: place for place, code in enumerate(ordered)})
    return ordered if all(trial.gap(*step).rises for step in trial.steps()) else []


def is_total(sample: Sample, item: int) -> bool:
    """Say whether a column follows the sum of the others more closely than any item could."""
    numbers = np.array([as_number(text) or 0 for text in sample.texts])[sample.value]
    own, rest = (
        np.bincount(sample.person, numbers * side) for side in (sample.item == item, sample.item != item)
    )
    own, rest = own - own.mean(), rest - rest.mean()
    return bool(own @ rest > _TOTAL * np.sqrt((own @ own) * (rest @ rest)))


def _means(index: Ints, values: Floats, length: int) -> Floats:
    return np.bincount(index, values, length) / np.maximum(np.bincount(index, minlength=length), 1)
