"""Matching cells: each kind of matching score packs an examinee's cell into one integer, in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difkit.arrays import Bools, Floats, Ints
from difkit.data.responses import Chunk, Responses
from difkit.tables import sums

# Rounding an outside score to this many values moves an estimate by under a thousandth of its standard error.
MOST_MATCH_VALUES = 50_000
# Strata of a continuous outside score. Coarse ones leave an ability gap inside each, which looks like DIF.
EXAMINEES_IN_STRATUM = 10
MOST_STRATA = 1000
_BLANK_BYTE = 255


@dataclass(frozen=True)
class Grid(ABC):
    """Packs a matching cell (form, amount answered, score level) into one integer that sorts in that order."""

    responses: Responses
    most_match_values: int

    @staticmethod
    def of(responses: Responses, most_match_values: int = MOST_MATCH_VALUES) -> "Grid":
        return (TotalGrid if responses.matched_on.from_items else OutsideGrid)(responses, most_match_values)

    @cached_property
    def units(self) -> Ints:
        """How much each item counts towards the amount answered: 1 unless the test mixes formats."""
        return self.responses.top // np.gcd.reduce(self.responses.top)

    @cached_property
    def categories(self) -> int:
        return int(self.responses.top.max()) + 1

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return max(1, len(self.responses.forms)), *self._within_form()

    @cached_property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def prorated(self) -> bool:
        """Whether the amount answered varies, and scores are scaled up from it."""
        return self.shape[1] > 1

    def unpack(self, cells: Ints) -> tuple[Ints, Ints, Ints]:
        """Return (form, amount answered, score level). The amount is 0 where it does not vary."""
        rest, level = np.divmod(cells, self.shape[2])
        return *np.divmod(rest, self.shape[1]), level

    def pack(self, chunk: Chunk, anchor: Bools, leading: Ints) -> Ints:
        """Return `leading` x size + each examinee's cell. `anchor` is one mask, or one for each examinee."""
        code = leading if chunk.form is None else leading * self.shape[0] + chunk.form.astype(leading.dtype)
        return self._add_score(code, chunk, anchor)

    def score(self, level: Ints) -> Floats:
        """Return the score that each level stands for."""
        return level.astype(float)

    def strata(self, form: Ints, score: Floats, count_levels: Callable[[], Floats]) -> Ints:
        """Number Mantel-Haenszel's strata, for sorted cells. `count_levels` gives the examinees at each level."""
        return np.arange(len(score))

    @abstractmethod
    def _within_form(self) -> tuple[int, int]:
        """Return the number of amounts answered, and of score levels."""

    @abstractmethod
    def _add_score(self, code: Ints, chunk: Chunk, anchor: Bools) -> Ints: ...


class TotalGrid(Grid):
    """The levels are the sums of the anchor's items."""

    def _within_form(self) -> tuple[int, int]:
        return int(self.units.sum()) + 1 if self.responses.has_blanks else 1, int(
            self.responses.top.sum()
        ) + 1

    def _add_score(self, code: Ints, chunk: Chunk, anchor: Bools) -> Ints:
        _, amounts, levels = self.shape
        scores, mask = chunk.scores.view(np.uint8), None if anchor.all() else anchor.view(np.uint8)
        if amounts == len(self.units) + 1 and levels <= _BLANK_BYTE:
            # Read as an unsigned byte a blank is 255, so one sum holds both the blanks and the score.
            both = sums.row_sums(scores, mask, _BLANK_BYTE * amounts)
            blanks = both // _BLANK_BYTE
            answered = (anchor.sum(-1) - blanks).astype(code.dtype)
            return (code * amounts + answered) * levels + (both - blanks * _BLANK_BYTE)
        if self.responses.has_blanks:
            given = (chunk.scores >= 0).view(np.uint8)
            code = code * amounts + sums.row_sums(given, (anchor * self.units).astype(np.uint8), amounts - 1)
            scores = scores * given
        return code * levels + sums.row_sums(scores, mask, levels - 1)


class OutsideGrid(Grid):
    """The levels are the values of an outside score."""

    @cached_property
    def values(self) -> Floats:
        """The values to which the score is rounded: all that occur, unless there are too many.

        Then half are evenly spaced in rank and half in value, so that both the middle and the tails stay fine.
        """
        values = np.unique(np.concatenate([np.unique(chunk.match) for chunk in self.responses.chunks()]))  # type: ignore[arg-type]
        if len(values) <= self.most_match_values:
            return values
        half = self.most_match_values // 2
        by_rank = np.linspace(0, len(values) - 1, half).round().astype(int)
        return values[np.union1d(by_rank, values.searchsorted(np.linspace(values[0], values[-1], half)))]

    def score(self, level: Ints) -> Floats:
        return self.values[level]

    def strata(self, form: Ints, score: Floats, count_levels: Callable[[], Floats]) -> Ints:
        stratum = outside_strata(self.values, count_levels())[self.values.searchsorted(score)]
        return np.unique(form * (stratum.max() + 1) + stratum, return_inverse=True)[1]

    def _within_form(self) -> tuple[int, int]:
        return 1, len(self.values)

    def _add_score(self, code: Ints, chunk: Chunk, anchor: Bools) -> Ints:
        assert chunk.match is not None
        # A binary search is several times quicker when the values sought are in order.
        order, level = chunk.match.argsort(), np.empty(len(chunk), code.dtype)
        values, ordered = self.values, chunk.match[order]
        above = np.minimum(values.searchsorted(ordered), len(values) - 1)
        level[order] = above - (np.abs(ordered - values[above - 1]) < values[above] - ordered)
        return code * len(values) + level


def outside_strata(values: Floats, examinees: Floats) -> Ints:
    """Return the stratum of each level (..., level): itself if the values are whole and few, or else a quantile."""
    total, held = examinees.sum(-1, keepdims=True), examinees > 0
    strata = (total // EXAMINEES_IN_STRATUM).clip(1, MOST_STRATA)
    whole = ((values == values.round()) | ~held).all(-1, keepdims=True)
    few = held.sum(-1, keepdims=True) <= np.where(whole, total / 2, strata)
    rank = examinees.cumsum(-1) - examinees / 2
    return np.where(few, np.arange(values.shape[-1]), (rank * strata / total).astype(int))
