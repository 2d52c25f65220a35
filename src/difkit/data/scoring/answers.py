"""Number each item's raw answers, for the screening of distractors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from difkit.arrays import Array, Ints
from difkit.data.responses import BLANK
from difkit.data.scoring.marks import Marks

_MOST_OPTIONS = 100


@dataclass(frozen=True)
class Options:
    """Each item's answers, sorted. Past the commonest hundred, the rest count as one."""

    texts: tuple[tuple[str, ...], ...]
    keyed: tuple[tuple[bool, ...], ...]
    # For each item: the numbers that `Marks` gave to its answers, ascending, and their places in `texts`.
    lookups: tuple[tuple[Ints, Array], ...]

    @classmethod
    def of(cls, answers: Iterable[Array], marks: Marks, items: Ints) -> "Options":
        """Count the `answers`, each (examinee, item), to the items at these places in the key."""
        counts = [Counter[int]() for _ in items]
        for block in answers:
            for seen, column in zip(counts, block.T, strict=True):
                tally = np.bincount(column + 1)[1:]
                for number in np.flatnonzero(tally).tolist():
                    seen[number] += int(tally[number])
        spelled, texts, keyed, lookups = list(marks.numbers), [], [], []
        for item, seen in zip(items, counts, strict=True):
            right = marks.accepted[item]
            ranked = sorted(seen, key=lambda number: (-seen[number], spelled[number]))
            shown = sorted({*right[:20], *(spelled[n] for n in ranked[:_MOST_OPTIONS])} - {"(other)"})
            places = {text: place for place, text in enumerate(shown)}
            numbers = [BLANK, *sorted(seen)]
            found = [BLANK, *(places.get(spelled[number], len(shown)) for number in numbers[1:])]
            labels = [text.upper() for text in shown]
            if len(shown) in found:
                labels.append("(other)")
                shown.append("")
            texts.append(tuple(labels))
            keyed.append(tuple(text in right for text in shown))
            lookups.append((np.array(numbers), np.array(found, np.int8)))
        return cls(tuple(texts), tuple(keyed), tuple(lookups))

    def renumbered(self, answers: Array) -> Array:
        """Return (examinee, item) indices into `texts`, or BLANK."""
        out = np.empty(answers.shape, np.int8)
        for item, (numbers, places) in enumerate(self.lookups):
            lookup = np.zeros(numbers[-1] + 2, np.int8)
            lookup[numbers] = places
            out[:, item] = lookup.take(answers[:, item])
        return out
