"""What every check is given, and the remedies that several share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difkit.arrays import Bools, Ints
from difkit.data.remedies import as_spec, leaving_out
from difkit.data.responses import Chunk, Responses
from difkit.errors import Remedy
from difkit.settings.reading import ReadSettings
from difkit.settings.screening import ScreenSettings


@dataclass(frozen=True)
class Case:
    """The responses, the settings that they were read with, and the examinees sampled from them."""

    responses: Responses
    settings: ReadSettings
    people: Chunk

    def names(self, items: Ints | Iterable[int]) -> tuple[str, ...]:
        """Return the names of the items at these indices, in the data's order."""
        return tuple(self.responses.items[i] for i in sorted(items))

    def lowest_code(self, items: Ints) -> int:
        """Return the file's code for a score of 0 on these items of one scale."""
        codes = self.responses.lowest_codes
        return self.responses.lowest_code if codes is None else int(codes[items[0]])

    def without(self, names: tuple[str, ...], label: str) -> Remedy:
        """Return the remedy that takes these items out of the score. A key may go by position, and so keeps them."""
        if self.marked:
            return Remedy(label, {"field_test": as_spec([*self.settings.field_test, *names])})
        return leaving_out(names, self.settings, label)

    @cached_property
    def turned(self) -> Bools:
        """Whether each item was reversed on reading."""
        turned = set(self.responses.turned)
        return np.array([item in turned for item in self.responses.items])

    @property
    def drops_weak_items(self) -> bool:
        """Whether items that fall with the score are about to be dropped anyway."""
        minimum = self.settings.min_discrimination if isinstance(self.settings, ScreenSettings) else None
        return minimum is not None and minimum >= 0

    @property
    def marked(self) -> bool:
        """Whether raw answers were marked against a key."""
        return bool(self.responses.options) or self.settings.key is not None
