"""Work out the items' scales from how often each code occurs, and refuse codes that do not fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from difkit.arrays import Array, Bools, Ints
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.remedies import as_right, as_spec, leaving_out
from difkit.data.roles.plan import Plan
from difkit.data.scoring.cells import Scorer
from difkit.data.scoring.evidence import is_total
from difkit.data.scoring.rules import HIGHEST_CODE
from difkit.errors import InputError, Remedy, listing

# A real scale thins out towards its ends. A code this much rarer than its neighbour is a slip.
_RARE_BESIDE_NEIGHBOUR = 0.02
_RARE_THIRD = 0.1
_THINNING = 0.6
# An item whose highest code holds this share of its answers ends there, rather than thinning out.
_ABRUPT_END = 0.15
# With this many codes, a scale is a slider: its ends are thin, and a gap counts only past this share of its range.
_SLIDER_CODES, _SLIDER_GAP = 20, 0.25
# How often 0 and a higher code must each stand, with none between, for that code to be the item's weight.
_WEIGHT_AMONG_STEPS, _WEIGHT_AMONG_WEIGHTS = 20, 5

# Takes an item's name and a code, and says where the code first stands.
Locate = Callable[[str, int], str]


@dataclass(frozen=True)
class Scale:
    """How the file's codes become scores from 0 to `top`. Each array has a value for each item."""

    lowest: Ints
    top: Ints
    # Code c of a reversed item scores `turn` - c. Zero for the other items.
    turn: Ints | None = None
    # The highest code that counts: 1 for an item that is marked 0 or its weight.
    cap: Ints | None = None
    notes: tuple[str, ...] = ()

    def scores(self, codes: Array, items: Ints | slice = slice(None)) -> Array:
        """Recode cells whose last axis is the items, or that each belong to one of `items`."""
        if self.cap is not None:
            codes = np.minimum(codes, self.cap.astype(np.int8)[items])
        if not self.lowest.any() and self.turn is None:
            return codes
        lowest = self.lowest.astype(np.int8)
        scores = codes - (lowest[0] if (lowest == lowest[0]).all() else lowest[items])
        if self.turn is not None:
            turn = self.turn.astype(np.int8)[items]
            scores = np.where(turn > 0, turn - codes, scores)
        # Shifting the sign bit across gives BLANK for a blank and 0 for any other code.
        return scores | (codes >> 7)


def find_scale(counts: Ints | None, places: Ints, scorer: Scorer, plan: Plan, locate: Locate) -> Scale:
    """Return the scale of the scorer's items at `places`. `counts` is (item, code), or None if no code is above 1."""
    items = [scorer.items[j] for j in places.tolist()]
    lowest, lows, highs = np.zeros((3, len(items)), np.int64) + np.array([[0], [0], [1]])
    weighted, cap, read = scorer.per_item("weight")[places] != "", None, dict[str, list[str]]()
    if counts is not None:
        rules = [scorer.rules.of_item[j] for j in places.tolist()]
        stated = np.array([rule.states(own) for rule, own in zip(rules, counts, strict=True)])
        limits = scorer.per_item("highest")[places]
        whole = _whole_weights(counts, bool(weighted.any())) & (limits == HIGHEST_CODE)
        if whole.any() and plan.settings.max_score is None:
            cap, weighted, stated = np.where(whole, 1, HIGHEST_CODE), weighted | whole, stated | whole
            counts, limits = counts.copy(), np.minimum(limits, cap)
            counts[whole, 1], counts[whole, 2:] = counts[whole, 1:].sum(axis=1), 0
        for own in (own for own in plan.sharing_a_scale(items) if counts[own, 2:].any()):
            codes = _Codes(counts[own], [items[j] for j in own], scorer, locate)
            lows[own], highs[own], note = codes.ranges(
                stated[own], plan.complete, bool(counts[own, -1].any())
            )
            lowest[own] = lows[own].min()
            read.setdefault(note, []).extend(codes.items)
        highs[stated] = np.minimum(highs, limits).clip(lowest + 1)[stated]
    if (tops := scorer.per_item("top")[places]).any():
        lowest[tops > 0], lows[tops > 0], highs = 0, 0, np.where(tops, tops, highs)
        read = {} if tops.all() else read
    notes = [
        f"{'The items' if len(own) == len(items) else listing(own, 3)} {note}" for note, own in read.items()
    ]
    if weighted.any():
        names = listing(compress(items, weighted))
        notes.append(f"Read as right or wrong, since each holds only 0 or its own marks: {names}.")
    turn = None
    if reverse := plan.reversed(items):
        turn = np.zeros(len(items), np.int64)
        turn[reverse] = np.minimum(highs + lows - lowest, HIGHEST_CODE)[reverse]
        notes.append(f"Reversed: {listing(items[i] for i in reverse)}.")
    return Scale(lowest, highs - lowest, turn, cap, tuple(notes))


def _whole_weights(counts: Ints, among_fractions: bool) -> Bools:
    """Return the items that hold only 0 and one higher code, too often for the codes between to be merely unused."""
    positive = (counts[:, 1:] > 0).sum(axis=1)
    lone = (positive == 1) & (counts[:, 1] == 0)
    rarer = np.minimum(counts[:, 0], counts[:, 2:].sum(axis=1))
    if positive.max() > 1:
        return lone & (rarer >= _WEIGHT_AMONG_STEPS)
    return lone & (among_fractions or bool((rarer[lone] >= _WEIGHT_AMONG_WEIGHTS).any()))


class _Codes:
    """The items of one scale."""

    def __init__(self, counts: Ints, items: Sequence[str], scorer: Scorer, locate: Locate) -> None:
        self.counts, self.items, self.scorer, self.locate = counts, items, scorer, locate
        self.settings = scorer.settings
        self.seen = counts > 0
        self.codes = np.flatnonzero(self.seen.any(axis=0))
        self.lows = self.seen.argmax(axis=1)
        self.highs = counts.shape[1] - 1 - self.seen[:, ::-1].argmax(axis=1)

    def ranges(self, stated: Bools, named: bool, longest: bool) -> tuple[Ints, Ints, str]:
        """Return each item's lowest and highest possible code, and what a note says of the items.

        The `stated` items' codes need no check. Only `named` items may differ in format, and only the `longest`
        scale reaches up to --max-score.
        """
        low, high = int(self.codes[0]), int(self.codes[-1])
        odd = self.other_formats()
        if not stated.all():
            doubtful = _Codes(
                self.counts[~stated], list(compress(self.items, ~stated)), self.scorer, self.locate
            )
            doubtful.check(odd[~stated], mixed=bool(odd.any()), named=named)
        if not odd.any():
            declared = self.settings.max_score if longest else None
            high = high if declared is None else max(high, min(declared, low + MOST_CATEGORIES - 1))
            note = f"were read as ordered scores from {low} to {high}."
            return np.full(len(self.items), low), np.full(len(self.items), max(high, low + 1)), note
        # A rating scale from 1 keeps its own lowest code beside right-or-wrong items.
        alike = self.highs[:, None] == np.arange(high + 1)
        lows = np.where(alike, self.lows[:, None], high).min(axis=0)[self.highs].clip(low, max(low, 1))
        lows[self.highs < 2] = low
        note = f"differ in format, so each one's top score is the highest that occurs (up to {high})."
        return lows, np.maximum(self.highs, low + 1), note

    def check(self, odd: Bools, mixed: bool, named: bool) -> None:
        """Refuse codes that do not fit. The `odd` items are of another format than most."""
        low, high = int(self.codes[0]), int(self.codes[-1])
        if high < 2:
            return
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
        if declared is None and len(self.codes) < _SLIDER_CODES:
            self.refuse_rare_ends(mixed)
        if odd.any() and not named:
            raise self.mixed(odd)
        if mixed and declared is None:
            self.refuse_gaps_within_items()

    def refuse_two_codes(self) -> None:
        common = np.flatnonzero(self.seen.mean(axis=0) >= 0.5)
        one_two = common.tolist() == [1, 2] and not self.seen[:, 3:4].any()
        if one_two or (len(common) == len(self.codes) == 2 and common[1] > 1):
            seen = {str(code): int(self.counts[:, code].sum()) for code in common[::-1]}
            cause = (
                f"coded {common[0]}/{common[1]}, and which code is right is unknown. The data fit either, and the "
                "wrong choice turns every finding round, so look it up."
            )
            if 2 * len(self.items) > len(self.scorer.items) and not self.settings.scale:
                raise InputError(f"The items are {cause}", *as_right(list(seen), seen))
            raise InputError(
                f"The items {listing(self.items)} are {cause} Then give them a recode with --item-map."
            )

    def refuse_gap(self, among: Bools, item: int | None = None) -> None:
        totals = self.counts[among].sum(axis=0)
        codes = np.flatnonzero(totals)
        widest = _SLIDER_GAP * np.ptp(codes) if len(codes) >= _SLIDER_CODES else 1
        runs = np.split(codes, np.flatnonzero(np.diff(codes) > widest) + 1)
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
        if len(self.codes) >= _SLIDER_CODES and np.median(self.seen.sum(axis=1)) >= _SLIDER_CODES / 2:
            return (self.highs < high / 4) | (self.highs > 2 * high)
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
        if not is_total(self.scorer.sample(), self.scorer.items.index(names[0])):
            remedies.append(
                Remedy("If the test mixes item formats, keep all", {"items": as_spec(self.scorer.items)})
            )
        # A code for "not reached" is absent from the first items, which then seem to be the odd ones.
        lacking = bool((self.highs[odd] == high - 1).all())
        if lacking or code in (low - 1, high + 1):
            advised = self.scorer.remedies(names[0], [str(high if lacking else code)])
            blank = [remedy for remedy in advised if "missing_codes" in remedy.settings]
            if len(names) > 1 and not any("max_score" in remedy.settings for remedy in advised):
                remedies = blank + remedies
            elif not lacking:
                remedies += blank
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
        remedies = self.scorer.remedies(name, list(map(str, codes or [code])))
        hint = "" if remedies else " Say what the codes score with --recode, or item by item with --item-map."
        return InputError(f"{cause}.{hint}", *remedies)
