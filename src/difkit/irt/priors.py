"""The weak priors that keep small samples' item parameters finite, for one group with its ability standardised."""

from typing import NamedTuple, Self

import numpy as np

from difkit.arrays import Floats
from difkit.irt.layout import Layout

# Imaginary examinees in every category keep intercepts finite and in order.
_IMAGINARY = 0.05
_SLOPE_MEAN, _SLOPE_PRECISION = 1.5, 1 / 4
# Two groups' priors on guessing multiply to logit c ~ N(-1.5, 1), or c of about .18.
_GUESS_MEAN, _GUESS_PRECISION = -1.5, 1 / 2


class Prior(NamedTuple):
    imaginary: float
    # (parameter,): of the normal priors.
    mean: Floats
    precision: Floats

    @classmethod
    def of(cls, layout: Layout, used: bool = True) -> Self:
        mean, precision = np.zeros((2, layout.size))
        mean[layout.slopes], precision[layout.slopes] = _SLOPE_MEAN, _SLOPE_PRECISION
        mean[layout.guesses], precision[layout.guesses] = _GUESS_MEAN, _GUESS_PRECISION
        return cls(_IMAGINARY * used, mean, precision * used)
