"""Item parameters of the 1PL, 2PL, 3PL and graded response models."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from difkit.arrays import Array, Floats, Ints

# Makes the logistic curve follow the normal ogive. Every `a` in this package is on that scale.
D = 1.7


@dataclass(frozen=True)
class ItemParameters:
    """Items for which P(score >= k) = expit(D a (ability - b[k - 1])), the first step lifted to a floor c.

    One step gives Birnbaum's (1968) 3PL, and several with c = 0 give Samejima's (1969) graded model.
    """

    # (item,): discrimination.
    a: Floats
    # (item, step): difficulties, rising along the steps; +inf for a step that the item lacks.
    b: Floats
    # (item,): the chance of a correct guess.
    c: Floats

    @classmethod
    def of(cls, a: ArrayLike, b: ArrayLike, c: ArrayLike = 0.0) -> Self:
        """Return items from `b` shaped (item,) or (item, step); `a` and `c` may be single numbers."""
        steps = np.array(b, dtype=float, ndmin=1)
        steps = steps[:, None] if steps.ndim == 1 else steps
        return cls(np.full(len(steps), a, dtype=float), steps, np.full(len(steps), c, dtype=float))

    def __len__(self) -> int:
        return len(self.a)

    @property
    def top(self) -> Ints:
        """Each item's highest score."""
        return (self.b < np.inf).sum(axis=1)

    def take(self, which: slice | Array) -> Self:
        """Return the items that a slice, a mask or indices pick."""
        return type(self)(self.a[which], self.b[which], self.c[which])
