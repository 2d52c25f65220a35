"""Check that a higher code means doing better: that no code stands for a blank, and that these are no raw answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import logit, stdtrit

from difkit.arrays import Array, Bools, Floats
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.checks.ordering import MOST_CODES, Ordering
from difkit.checks.panel import Panel, standardized
from difkit.data.remedies import as_blank
from difkit.data.responses import BLANK
from difkit.data.scoring.rules import as_recode
from difkit.errors import Remedy, listing

# Standard errors by which those who gave a code must do worse than those who gave the code below.
_ERRORS = 4.0
_REKEYINGS = 3
# A mean correlation between items.
_WEAK = 0.08
# Codes are alike if their givers differ by less than this share of their distance from the remaining code's.
_ALIKE = 0.3
_FEWEST_ITEMS = 5
# In logits, the share of a real top score rises about as fast over the items as that of the scores below it. Under
# the first share of that it is doubted, and under the second if its step is short too.
_FLAT, _SLACK = 0.3, 0.7
# The least SD of the items' ease, in logits, that can show this.
_VARIED = 0.3
# Such a code is given less often than this, and to an average item at least so many times.
_RARE, _FEWEST_GIVEN = 0.2, 5
# Those who give a real top score lead the next by more than this share of the usual step between two scores.
_SHORT_STEP = 0.5


def raw_answers(case: Case, panel: Panel) -> Caution | None:
    """Find numbered options: right and wrong by some key go together far better than the numbers do."""
    top = panel.top
    if not 2 <= top < MOST_CODES or panel.outside is not None or len(panel.items) < _FEWEST_ITEMS:
        return None
    if panel.mean_correlation(panel.unit)[0] > _WEAK:
        return None
    chosen = [standardized(panel.scores == code, panel.answered) for code in range(top + 1)]
    key = np.argmax([(panel.scores == code).sum(0) for code in range(top + 1)], axis=0)
    for _ in range(_REKEYINGS):
        marks = standardized(panel.scores == key, panel.answered)
        rest = marks.sum(1, keepdims=True) - marks
        key = np.argmax([np.einsum("ij,ij->j", one, rest) for one in chosen], axis=0)
    keyed, error, _ = panel.mean_correlation(standardized(panel.scores == key, panel.answered))
    numbered = panel.mean_correlation(panel.unit * panel.signs)[0]
    inner = (key > 0) & (key < top)
    if keyed < 1.6 * numbered + 3 * error or inner.mean() < 0.2 or np.bincount(key).max() > 0.7 * len(key):
        return None
    if _Scale(case, panel, np.ones(len(panel.items), bool)).ordering.misplaced:
        return None
    names = case.names(panel.items)
    return Caution(
        f"The items {listing(names, 4)} look like raw answers, numbered: those who do well choose one option "
        "of each, and not the highest. As scores they hardly correlate. Give their key with --key.",
        names,
        stops=True,
    )


def code_out_of_order(case: Case, panel: Panel, parts: list[Panel]) -> Caution | None:
    """Find a code whose givers do no better on the other items than those who gave the code below.

    `parts` are the panel's clusters, or itself. Several sound scales make a weak total too.
    """
    tops, flat = case.responses.top[panel.items], None
    for top in sorted(set(tops.tolist()) - {0, 1}):
        scale = _Scale(case, panel, tops == top)
        suspects, lone = scale.suspects(), scale.lone_end()
        # Codes in the wrong order spoil the score by which they are judged, so a better one is sought.
        if suspects or lone is not None or (_is_weak(panel) and any(map(_is_weak, parts))):
            suspects = scale.ordering.revised(suspects)
        if lone is not None and not scale.ordering.order:
            return _one_code_apart(case, scale, lone)
        if suspects:
            return _caution(case, scale, suspects)
        flat = _flat_top(case, scale) or flat
    return flat


def _is_weak(panel: Panel) -> bool:
    return panel.signs.min() < 0 and panel.mean_correlation(panel.unit * panel.signs)[0] < _WEAK


class _Scale:
    """The answers to the items that share a top score, as the file has them: before any were turned."""

    def __init__(self, case: Case, panel: Panel, alike: Bools) -> None:
        self.panel, self.alike, self.items = panel, alike, panel.items[alike]
        self.blanks_are_zero = case.responses.missing == "wrong"
        turned, scores = case.turned[self.items], panel.scores[:, alike]
        if turned.any():
            flipped = case.responses.top[self.items].astype(np.int8) - scores
            scores = np.where(turned & (scores >= 0), flipped, scores)
        self.codes, self.top, self.turned = scores, int(scores.max()), turned
        self.directions = panel.signs[alike] * np.where(turned, -1, 1).astype(np.float32)
        self.cells = ((scores + np.intp(1)) * len(self.items) + np.arange(len(self.items))).ravel()
        self.sizes = self._by_code(None)
        self.standing = panel.standing(panel.unit)[:, alike] * self.directions
        self.sums = self._by_code(self.standing)
        self.used = [
            code for code in range(int(self.blanks_are_zero), self.top + 1) if self.sizes[code].any()
        ]

    def lone_end(self) -> int | None:
        """Return the code at one end, if the givers of all the others are alike, as those of wrong options are."""
        if not 3 <= len(self.used) <= MOST_CODES or len(self.items) < _FEWEST_ITEMS:
            return None
        means, sizes = self.means(), self.sizes.sum(1)
        for end, *rest in (self.used, self.used[::-1]):
            error = self.standing.std() * (2 / sizes[rest].min()) ** 0.5
            if np.ptp(means[rest]) + 2 * error < _ALIKE * np.abs(means[rest] - means[end]).min():
                return end
        return None

    @cached_property
    def ordering(self) -> Ordering:
        return Ordering(
            self.codes[:, ~self.turned if _is_weak(self.panel) else self.directions > 0], self.used
        )

    def suspects(self) -> list[int]:
        """Return the codes at one end that do not belong, or all codes if the disorder lies elsewhere."""
        used = self.used
        if len(used) < 3 - self.blanks_are_zero:
            return []
        steps = list(pairwise(used))
        steps = steps if len(used) <= MOST_CODES else [steps[0], steps[-1]]
        falls = [high for low, high in steps if self._falls(low, high, self.standing, self.sums)]
        means = self.means()
        if not falls:
            return list(self._given_in_runs(used))[:1]
        tail = [code for code in used if code >= falls[0]]
        for ends in (tail, used[:1], [used[0], used[-1]]):
            kept = [code for code in used if code not in ends]
            if len(ends) > 2 or len(kept) + self.blanks_are_zero < 2 or set(falls) & set(kept[1:]):
                continue
            # Those who skip are unremarkable, or on a right-or-wrong test weak. Beyond that, it is an answer.
            lowest = means[kept[0]] if len(kept) > 2 else -np.inf
            if lowest < means[ends].min() and means[ends].max() < means[kept[-1]]:
                return ends
        return used

    def top_slope(self) -> float:
        """Return an upper limit for how fast the top code's share rises with an item's ease; infinite if unknown."""
        sizes = self.sizes[:, self.sizes.any(0)] + 0.5
        k, reach = sizes.shape[1], sizes[::-1].cumsum(0)[::-1] / sizes.sum(0)
        if self.top < 2 or k < _FEWEST_ITEMS or reach[-1].mean() > _RARE or sizes[-1].mean() < _FEWEST_GIVEN:
            return np.inf
        ease, share = (values - values.mean() for values in logit([reach[1:-1].mean(0), reach[-1]]))
        if ease.std() < _VARIED:
            return np.inf
        slope = ease @ share / (ease @ ease)
        error = np.linalg.norm(share - slope * ease) / np.sqrt((k - 2) * (ease @ ease))
        return float(slope + stdtrit(k - 2, 0.99) * error)

    def means(self) -> Floats:
        """Return how well those who gave each code do, over all the items."""
        centres = self.sums.sum(0) / np.maximum(self.sizes.sum(0), 1)
        return (self.sums - self.sizes * centres).sum(1) / np.maximum(self.sizes.sum(1), 1)

    def _given_in_runs(self, used: list[int]) -> Iterator[int]:
        """Yield an end code that looks right only because the same people give it to many items.

        The examinees are ranked without it. A longer scale also loses its other end, or else those who like
        extreme answers would be ranked by that end alone.
        """
        if self.panel.outside is not None or len(used) < 3:
            return
        shares = self.sizes.sum(1) / self.sizes.sum()
        for end, neighbour in ((used[-1], used[-2]), (used[0], used[1])):
            if shares[end] > (0.25 if len(used) > 3 else min(0.25, shares[neighbour])):
                continue
            left_out = (
                (self.codes == end) if len(used) == 3 else (self.codes == used[0]) | (self.codes == used[-1])
            )
            scores = self.panel.scores.copy()
            scores[:, self.alike] = np.where(left_out, BLANK, scores[:, self.alike])
            standing = self.panel.standing(standardized(scores, scores >= 0))[:, self.alike] * self.directions
            sums = self._by_code(standing)
            lead = sums.sum(1) / np.maximum(self.sizes.sum(1), 1) * np.sign(end - neighbour)
            low, high = sorted((end, neighbour))
            falls = lead[end] < 0.4 * lead[neighbour] and self._falls(low, high, standing, sums)
            if falls and not self._borders(end, neighbour):
                yield end

    def _borders(self, end: int, neighbour: int) -> bool:
        """Say whether the end's givers otherwise keep to its neighbour, as on items that agree very closely."""
        own, beside = (self.codes == end).sum(1), (self.codes == neighbour).sum(1)
        others = (self.codes >= 0).sum(1) - own
        return bool(own @ beside > (own @ others) * (1 + beside.sum() / others.sum()) / 2)

    def _falls(self, low: int, high: int, standing: Array, sums: Floats) -> bool:
        """Test the difference within items, pooled over them, with each examinee as one sampling unit."""
        both = np.maximum(self.sizes[low] + self.sizes[high], 1)
        share, centre = self.sizes[high] / both, (sums[low] + sums[high]) / both
        difference = (sums[high] - self.sizes[high] * centre).sum()
        if difference >= 0:
            return False
        contrast = (self.codes == high) * (1 - share) - (self.codes == low) * share
        pulls = np.einsum("ij,ij->i", contrast, standing - centre)
        return bool(difference < -_ERRORS * np.linalg.norm(pulls))

    def _by_code(self, values: Array | None) -> Floats:
        """Return (code, item) sums of the values, or counts."""
        shape = self.top + 2, len(self.items)
        sums = np.bincount(self.cells, None if values is None else values.ravel(), shape[0] * shape[1])
        return sums.reshape(shape)[1:].astype(np.float64)


def _spelled(case: Case, scale: _Scale, codes: list[int]) -> list[str]:
    lowest, levels = case.lowest_code(scale.items), case.settings.levels
    return [f"'{levels[code]}'" if levels else str(code + lowest) for code in codes]


def _one_code_apart(case: Case, scale: _Scale, lone: int) -> Caution:
    names, rest = case.names(scale.items), [code for code in scale.used if code != lone]
    (one,), others = _spelled(case, scale, [lone]), listing(_spelled(case, scale, rest), MOST_CODES)
    text = (
        f"In {listing(names, 4)} the codes make no scale: those who gave {others} do alike on the other items, and "
        f"only {one} stands apart. Say what each scores with --recode, and name a blank's with --missing-codes."
    )
    remedies = []
    if _are_own(case, scale, scale.used) and not case.settings.levels:
        scores = {lone: 1} | dict.fromkeys(rest, 0)
        remedies.append(_recoding(case, scale, f"If {one} is right and {others} are wrong", scores))
        if len(rest) == 2:
            remedies += _blanking(case, scale, [max(rest, key=lambda code: abs(code - lone))])[:1]
    return Caution(text, names, tuple(remedies), stops=True)


def _caution(case: Case, scale: _Scale, suspects: list[int]) -> Caution:
    names, order = case.names(scale.items[scale.sizes[suspects].any(0)]), scale.ordering.order
    where, option = f"In {listing(names, 4)}", "--levels" if case.settings.levels else "--recode"
    answers = len(suspects) > 2 or scale.ordering.are_answers(suspects)
    reordering = _reordering(case, scale) if answers else ()
    # Those who omit are often the weakest, and then look like the givers of a scale's lowest answer.
    if len(suspects) > 2 or (
        answers and not (suspects == [scale.top] and scale.top in (order[0], order[-1]))
    ):
        ranked = _spelled(case, scale, order or sorted(suspects, key=scale.means().__getitem__))
        text = (
            f"{where} the codes are out of order: by how well their givers do, they run {listing(ranked, 12)}. "
            f"Give their true order with {option}, any blank's code with --missing-codes, or a key with --key."
        )
        return Caution(text, names, reordering, stops=True)
    first = suspects[0]
    better, neighbour = ("worse", first + 1) if 2 * first < scale.top else ("better", first - 1)
    *odd, beside = _spelled(case, scale, [*suspects, neighbour])
    text = (
        f"{where}, {' or '.join(odd)} is out of order: those who gave {odd[0]} do no {better} on the other items "
        f"than those who gave {beside}. It may stand for a skipped item. If it is a real answer, give its place "
        f"on the scale with {option}."
    )
    return _as_skipped(case, scale, suspects, text, reordering)


def _flat_top(case: Case, scale: _Scale) -> Caution | None:
    """Find a code for omitting that the able give. Its givers do well, but it does not follow the items' ease.

    If they stand a usual step above the rest, a rare score with one threshold for all items gives the same data.
    """
    if (slope := scale.top_slope()) > _SLACK:
        return None
    steps = np.diff(scale.means()[scale.used])
    short = len(steps) > 1 and steps[-1] < _SHORT_STEP * steps[:-1].mean()
    if slope > _FLAT and not short:
        return None
    (code,) = _spelled(case, scale, [scale.top])
    text = (
        f"In {listing(case.names(scale.items), 4)}, {code} does not behave like a top score: how often it is "
        "given has little to do with how high people otherwise score on the item. It may stand "
        "for a skipped item."
    )
    return replace(_as_skipped(case, scale, [scale.top], text), stops=bool(short))


def _as_skipped(
    case: Case, scale: _Scale, codes: list[int], text: str, also: tuple[Remedy, ...] = ()
) -> Caution:
    remedies = _blanking(case, scale, codes)
    if not remedies:
        text += " If it is a blank, say so for these items alone, in the recode column of an --item-map."
    return Caution(text, case.names(scale.items[scale.sizes[codes].any(0)]), remedies + also, stops=True)


def _are_own(case: Case, scale: _Scale, codes: list[int]) -> bool:
    """Say whether an option can change these codes: no other item has them as real scores, or its own recoding."""
    responses, lowest = case.responses, case.lowest_code(scale.items)
    lows = np.full(len(responses.items), lowest) if responses.lowest_codes is None else responses.lowest_codes
    unlike = (responses.top != responses.top[scale.items[0]]) | (lows != lowest)
    real = any((unlike & (lows <= c + lowest) & (c + lowest <= lows + responses.top)).any() for c in codes)
    return not (real or case.settings.recode or case.settings.item_map)


def _recoding(case: Case, scale: _Scale, label: str, scores: dict[int, int]) -> Remedy:
    lowest = case.lowest_code(scale.items)
    recode = as_recode({str(code + lowest): scores[code] for code in sorted(scores)})
    return Remedy(
        label, {"recode": recode} | ({} if case.settings.max_score is None else {"max_score": None})
    )


def _reordering(case: Case, scale: _Scale) -> tuple[Remedy, ...]:
    """Return both directions of this order, since the data cannot tell which end is the high one."""
    order = scale.ordering.order
    if not (order and scale.ordering.misplaced) or scale.blanks_are_zero or not _are_own(case, scale, order):
        return ()
    remedies, levels = [], case.settings.levels
    for own in (order, order[::-1]):
        label = f"If the answers run {listing(_spelled(case, scale, own), MOST_CODES)} from low to high"
        if levels:
            remedies.append(Remedy(label, {"levels": [levels[code] for code in own]}))
        else:
            remedies.append(_recoding(case, scale, label, {code: place for place, code in enumerate(own)}))
    return tuple(remedies)


def _blanking(case: Case, scale: _Scale, suspects: list[int]) -> tuple[Remedy, ...]:
    """Return the remedies that make blanks of these codes."""
    settings, lowest = case.settings, case.lowest_code(scale.items)
    if not _are_own(case, scale, suspects):
        return ()
    codes = [settings.levels[c] if settings.levels else c + lowest for c in suspects]
    kept = [code for code in range(scale.top + 1) if code not in suspects]
    also: dict[str, object] = {}
    if settings.levels:
        also["levels"] = [level for level in settings.levels if level not in codes]
    elif settings.max_score is not None and scale.top in suspects:
        also["max_score"] = kept[-1] + lowest
    remedies = [Remedy(blank.label, blank.settings | also) for blank in as_blank(codes, settings)]
    if remedies and kept == [0, 1] and settings.missing is None:
        wrong = remedies[0].settings | {"missing": "wrong"}
        remedies.append(Remedy("If it does, and a blank counts as a wrong answer", wrong))
    return tuple(remedies)
