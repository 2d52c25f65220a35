"""Work out the items' scales from how often each code occurs, and refuse codes that do not fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.names import select
from difkit.data.remedies import as_blank, as_right, as_scores, as_spec, leaving_out
from difkit.errors import InputError, Remedy, listing
from difkit.settings.reading import ReadSettings

# A real scale thins out towards its ends. A code this much rarer than its neighbour is a slip.
_RARE_BESIDE_NEIGHBOUR = 0.02
_RARE_THIRD = 0.1
_THINNING = 0.6
# An item whose highest code holds this share of its answers ends there, rather than thinning out.
_ABRUPT_END = 0.15

# Takes an item's name and a code, and says where the code first stands.
Locate = Callable[[str, int], str]


@dataclass(frozen=True)
class Scale:
    """How the file's codes become scores from 0 to `top`."""

    lowest: int
    top: Ints
    # (item,): code c of a reversed item scores `turn` - c. Zero for the other items.
    turn: Ints | None = None
    notes: tuple[str, ...] = ()

    def scores(self, codes: Array, items: Ints | slice = slice(None)) -> Array:
        """Recode cells whose last axis is the items, or that each belong to one of `items`."""
        if not self.lowest and self.turn is None:
            return codes
        scores = codes - np.int8(self.lowest)
        if self.turn is not None:
            turn = self.turn.astype(np.int8)[items]
            scores = np.where(turn > 0, turn - codes, scores)
        # Shifting the sign bit across gives BLANK for a blank and 0 for any other code.
        return scores | (codes >> 7)


def find_scale(counts: Ints | None, items: Sequence[str], settings: ReadSettings, locate: Locate) -> Scale:
    """Return the scale. `counts` is (item, code), or None where no code is above 1."""
    lows: Ints = np.zeros(len(items), np.int64)
    lowest, highest, notes = 0, lows + 1, list[str]()
    if settings.levels:
        highest = lows + len(settings.levels) - 1
        notes.append(
            f"The answers '{settings.levels[0]}' to '{settings.levels[-1]}' were scored 0 to {highest[0]}."
        )
    elif counts is not None:
        lows, highest, notes = _Codes(counts, items, settings, locate).ranges()
        lowest = int(lows.min())
    turn = None
    if settings.reverse:
        reverse = select(settings.reverse, items, "reverse")
        turn = np.zeros(len(items), np.int64)
        turn[reverse] = np.minimum(highest + lows - lowest, 127)[reverse]
        notes.append(f"Reversed: {listing(items[i] for i in reverse)}.")
    return Scale(lowest, highest - lowest, turn, tuple(notes))


class _Codes:
    def __init__(self, counts: Ints, items: Sequence[str], settings: ReadSettings, locate: Locate) -> None:
        self.counts, self.items, self.settings, self.locate = counts, items, settings, locate
        self.seen = counts > 0
        self.codes = np.flatnonzero(self.seen.any(axis=0))
        self.lows = self.seen.argmax(axis=1)
        self.highs = counts.shape[1] - 1 - self.seen[:, ::-1].argmax(axis=1)

    def ranges(self) -> tuple[Ints, Ints, list[str]]:
        """Return each item's lowest and highest possible code, and a note on them."""
        low, high = int(self.codes[0]), int(self.codes[-1])
        if (declared := self.settings.max_score) is None:
            self.refuse_two_codes()
            self.refuse_gap(self.highs >= 0)
        elif high > declared:
            raise self.stray(
                int(self.codes[self.codes > declared][0]), f"--max-score allows no more than {declared}"
            )
        if high - low >= MOST_CATEGORIES:
            raise InputError(
                f"The scores run from {low} to {high}, and the limit is {MOST_CATEGORIES} categories. "
                "Group them into fewer, or leave out the columns that are not items with --exclude."
            )
        odd = self.other_formats()
        if declared is None:
            self.refuse_rare_ends(mixed=bool(odd.any()))
        if not odd.any():
            high = high if declared is None else min(declared, low + MOST_CATEGORIES - 1)
            note = f"The items were read as ordered scores from {low} to {high}."
            return np.full(len(self.items), low), np.full(len(self.items), max(high, low + 1)), [note]
        if not self.settings.items:
            raise self.mixed(odd)
        if declared is None:
            self.refuse_gaps_within_items()
        # A rating scale from 1 keeps its own lowest code beside right-or-wrong items.
        alike = self.highs[:, None] == np.arange(high + 1)
        lows = np.where(alike, self.lows[:, None], high).min(axis=0)[self.highs].clip(low, max(low, 1))
        lows[self.highs < 2] = low
        note = (
            f"The items differ in format, so each one's top score is the highest that occurs (up to {high})."
        )
        return lows, np.maximum(self.highs, low + 1), [note]

    def refuse_two_codes(self) -> None:
        common = np.flatnonzero(self.seen.mean(axis=0) >= 0.5)
        one_two = common.tolist() == [1, 2] and not self.seen[:, 3:4].any()
        if one_two or (len(common) == len(self.codes) == 2 and common[1] > 1):
            low, high = map(str, common)
            cause = f"The items are coded {low}/{high}, and which code is right is unknown."
            raise InputError(cause, *as_right([high, low]))

    def refuse_gap(self, among: Bools, item: int | None = None) -> None:
        totals = self.counts[among].sum(axis=0)
        codes = np.flatnonzero(totals)
        runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
        if len(runs) > 1:
            # The scale is the lowest run of codes, unless a lone 0 lies below it.
            main = runs[1] if len(runs[0]) == 1 and len(runs[1]) > 2 else runs[0]
            others = np.setdiff1d(codes, main)
            reason = f"the other scores run from {main[0]} to {main[-1]}"
            raise self.stray(int(others[0]), reason, item, others.tolist())

    def refuse_gaps_within_items(self) -> None:
        # An empty category is no fault where another item with the same top score fills it.
        for high in np.unique(self.highs[self.highs > 1]):
            alike = self.highs == high
            self.refuse_gap(alike, int(alike.argmax()))

    def refuse_rare_ends(self, mixed: bool) -> None:
        low, high = int(self.codes[0]), int(self.codes[-1])
        for code in np.unique(self.highs[self.highs > low + 1]).tolist() if mixed else [high]:
            ending = self.counts[self.highs == code].sum(axis=0)
            # A third code is suspect sooner, unless most items have it and the second is already the rarer.
            thinning = ending[code - 1] < _THINNING * ending[code - 2] and self.seen[:, code].mean() >= 0.5
            rare = _RARE_THIRD if code == low + 2 and not thinning else _RARE_BESIDE_NEIGHBOUR
            if ending[code] < rare * ending[code - 1]:
                item = int((self.highs == code).argmax())
                raise self.stray(code, f"the scores otherwise end at {code - 1}", item)
        starting = self.counts[self.lows == low].sum(axis=0)
        if low == 0 and starting[0] < _RARE_BESIDE_NEIGHBOUR * starting[1] and self.seen[:, 0].mean() < 0.5:
            raise self.stray(0, "the scores otherwise begin at 1")

    def other_formats(self) -> Bools:
        """Return the items whose scale is plainly not that of most."""
        shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        low, high = np.sort(self.lows)[(len(shares) - 1) // 2], np.sort(self.highs)[(len(shares) - 1) // 2]
        # A skewed scale's last category is often empty in most items, but then it is thin in the rest.
        below, above = shares[:, :low].sum(axis=1), shares[:, high + 1 :].sum(axis=1)
        beyond = np.maximum(below, above) > _ABRUPT_END
        ends = shares[np.arange(len(shares)), self.highs] > _ABRUPT_END
        short = ends & (self.highs < high) & (self.seen.sum(axis=1) > 1)
        if high <= 1:
            return self.highs > 1
        return beyond | (short if short.mean() > 0.2 else short & (self.highs <= low + 1))

    def mixed(self, odd: Bools) -> InputError:
        names = [self.items[i] for i in np.flatnonzero(odd).tolist()]
        first, usual = int(odd.argmax()), ~odd if not odd.all() else odd
        low, high = self.lows[usual].min(), self.highs[usual].max()
        code = int(self.highs[first] if self.highs[first] > high else self.lows[first])
        remedies = [] if odd.all() else [leaving_out(names, self.settings)]
        remedies.append(Remedy("If the test mixes item formats, keep all", {"items": as_spec(self.items)}))
        if not low <= code <= high:
            remedies += as_blank([code], self.settings)
        return InputError(
            f"'{names[0]}' holds codes from {self.lows[first]} to {self.highs[first]} ({code} in "
            f"{self.locate(names[0], code)}), where most items run from {low} to {high}.",
            *remedies,
        )

    def stray(self, code: int, reason: str, item: int | None = None, codes: Sequence[int] = ()) -> InputError:
        item = int(self.seen[:, code].argmax()) if item is None or not self.seen[item, code] else item
        name, times = self.items[item], self.counts[:, code].sum()
        cause = f"'{name}' holds {code} in {self.locate(name, code)}, but {reason}"
        if times > 1:
            cause += f"; {code} stands {times:,} times in all"
        remedies = as_blank(codes if 0 < len(codes) < 5 else [code], self.settings)
        if self.seen[:, code].sum() < 4:
            remedies.append(leaving_out([name], self.settings))
        # Codes that fill under a third of their range, such as 10, 11 and 79, are labels rather than scores.
        low, high = int(self.codes[0]), int(self.codes[-1])
        if 3 * len(self.codes) > high - low:
            remedies.append(as_scores(low, high))
        return InputError(f"{cause}.", *remedies)
