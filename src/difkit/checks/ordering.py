"""Put a scale's codes in order by the answers alone, where their own order has spoilt the score."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from difkit.arrays import Array
from difkit.checks.panel import standardized
from difkit.data.responses import BLANK
from difkit.data.scoring.evidence import Trial, in_order
from difkit.data.scoring.sample import Sample

# On a longer scale, such as a slider, only the two ends are checked.
MOST_CODES = 12
# Those who skip are of every level. The givers of a real answer keep less than this share of everyone's variance.
_NARROW = 0.85
# A real answer is given at least this share as often as the average code.
_COMMON = 0.4


class Ordering:
    """`codes` are (examinee, item), of items that run one way. `used` are those that occur, ascending."""

    def __init__(self, codes: Array, used: list[int]) -> None:
        self.codes, self.used = codes, used
        person, item = np.nonzero(codes >= 0)
        texts = list(map(str, range(used[-1] + 1)))
        self.sample = Sample(texts, person, item, codes[person, item].astype(np.int64), codes.shape[1])
        self.items = range(self.sample.items)

    @cached_property
    def order(self) -> list[int]:
        """The codes from one end of their scale to the other, if the data tell each from the next."""
        if len(self.used) > MOST_CODES or len(self.items) < 2:
            return []
        return list(map(int, in_order(self.sample, self.items, list(map(str, self.used)))))

    @cached_property
    def misplaced(self) -> list[int]:
        """The codes at the ends without which the others are in order, or else all codes."""
        used = self.used
        if not self.order:
            return used[-1:] if 3 < len(used) <= MOST_CODES and self._top_falls() else []
        if self._sorted_without([]):
            return []
        pairs = [used[-2:], [used[0], used[-1]]] if len(used) > 4 else []
        return next(filter(self._sorted_without, [used[-1:], used[:1], *pairs]), used)

    def revised(self, suspects: list[int]) -> list[int]:
        """Return the misplaced codes, unless these explain the disorder as well and look like blanks."""
        fit = self.order and 0 < len(suspects) <= 2 and self._sorted_without(suspects)
        return suspects if fit and not self.are_answers(suspects) else self.misplaced or suspects

    def are_answers(self, codes: list[int]) -> bool:
        """Say whether these codes are common, and those who give each lie close together."""
        counts = np.bincount(self.sample.value, minlength=self.used[-1] + 1)
        common = counts[codes].min() >= _COMMON * counts[self.used].mean()
        return bool(self.order and self.misplaced and common and self._lie_close(codes))

    def _sorted_without(self, ends: list[int]) -> bool:
        kept = [code for code in self.order if code not in ends]
        return sorted(kept) in (kept, kept[::-1])

    def _lie_close(self, codes: list[int]) -> bool:
        places = np.full(self.used[-1] + 2, BLANK)
        places[self.order] = range(len(self.order))
        unit = standardized(places[self.codes], self.codes >= 0)
        rest = unit.sum(1, keepdims=True) - unit
        return all(rest[self.codes == code].var() < _NARROW * rest[self.codes >= 0].var() for code in codes)

    def _top_falls(self) -> bool:
        """Say whether the other codes make a scale, on which the givers of the highest do badly."""
        *others, top = ([str(code)] for code in self.used)
        trial = Trial(self.sample, self.items, {code: place for place, (code,) in enumerate(others)})
        return all(trial.gap(*step).rises for step in pairwise(others)) and trial.gap(others[-2], top).below()
