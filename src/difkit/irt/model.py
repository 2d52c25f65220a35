"""The item response models that can be asked for by name."""

from typing import NamedTuple

from difkit.arrays import Bools
from difkit.irt.layout import Layout, PartialCreditLayout


class Model(NamedTuple):
    # Whether 0/1 items can be guessed, all items share one slope, and ordered items are of partial credit.
    guessing: bool = False
    one_slope: bool = False
    partial_credit: bool = False

    def layout(self, used: Bools, binary: Bools) -> Layout:
        """Return the layout of items with these `used` categories, shaped (item, score)."""
        return (PartialCreditLayout if self.partial_credit else Layout)(used, binary & self.guessing)


MODELS = {
    "rasch": Model(one_slope=True),
    "2pl": Model(),
    "3pl": Model(guessing=True),
    "graded": Model(),
    "pcm": Model(one_slope=True, partial_credit=True),
    "gpcm": Model(partial_credit=True),
}
