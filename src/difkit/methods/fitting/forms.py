"""Regressions with very many forms, in time and memory that grow in step with their number.

Each form's intercept and slope meet no other form's. So only the information's columns for the common terms are
kept, (row, p, common), and the forms are solved out two terms at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.methods.fitting.design import Design
from difkit.methods.fitting.newton import RIDGE, with_ridge
from difkit.tables.sums import run_starts


@dataclass(frozen=True)
class FormDesign:
    """Like a `Design` of 1, x, an intercept and a slope for each form after the first, and further terms."""

    # Without the forms' terms. Its cells are those of each group in turn.
    common: Design
    # (cell,) Of one group; sorted.
    form: Ints

    @property
    def terms(self) -> Floats:
        return self.common.terms

    @property
    def groups(self) -> int:
        return int(self.terms.shape[1]) // len(self.form)

    def __len__(self) -> int:
        return len(self.common) + 2 * int(self.form[-1])

    def first(self, terms: int) -> Self:
        return replace(self, common=self.common.first(terms - len(self) + len(self.common)))

    def rows(self, which: Ints) -> Self:
        return self

    def predict(self, coefficients: Floats) -> Floats:
        end = 2 + 2 * self.form[-1]
        own = coefficients[..., :end].copy()
        own[..., :2] = 0
        intercepts, slopes = (
            np.tile(own[..., term::2].take(self.form, -1), self.groups) for term in range(2)
        )
        common = np.delete(coefficients, slice(2, end), axis=-1)
        return common @ self.terms + intercepts + slopes * self.terms[1]

    def project(self, values: Floats) -> Floats:
        return self._over_terms(values[..., None, :])[..., 0]

    def squares(self, weights: Floats) -> Floats:
        return self._over_terms(weights[..., None, :] * self.terms)

    def inverse(self, information: Floats, steps: int) -> "FormInverse":
        return FormInverse(information, steps)

    def solve(self, information: Floats, gradient: Floats, steps: int) -> Floats:
        return (gradient[:, None] @ self.inverse(information, steps))[:, 0]

    def leverages(self, weights: Floats) -> Floats:
        inverse, form = self.inverse(self.squares(weights), 1), np.tile(self.form, self.groups)
        # The first form has no terms of its own.
        whiten, shared = (np.insert(part, 0, 0, axis=1)[:, form] for part in (inverse.whiten, inverse.shared))
        own = np.vecdot(whiten, self.terms[:2].T[:, None])
        left = self.terms.T - (own[..., None] * shared).sum(-2)
        return np.vecdot(own, own) + np.vecdot(left @ inverse.common, left)

    def _over_terms(self, values: Floats) -> Floats:
        """(..., k, cell) in, the sums of values x each term (..., term, k) out."""
        cells, x = len(self.form), self.terms[1, : len(self.form)]
        both, starts = values.reshape(*values.shape[:-1], -1, cells).sum(-2), run_starts(self.form)
        own = np.stack([np.add.reduceat(part, starts, axis=-1)[..., 1:] for part in (both, both * x)], -1)
        common = values @ self.terms.T
        sums = common[..., :2], own.reshape(*values.shape[:-1], -1), common[..., 2:]
        return np.concatenate(sums, -1).swapaxes(-1, -2)


@dataclass(frozen=True)
class FormInverse:
    """The inverse of such an information, as far as it is used: its diagonal, and products with it."""

    information: Floats
    # The number of thresholds, which share the constant term among them.
    steps: int
    # NumPy leaves `array @ self` to this class.
    __array_ufunc__ = None

    @cached_property
    def _forms(self) -> slice:
        _, p, common = self.information.shape
        return slice(self.steps + 1, self.steps + 1 + p - common)

    @cached_property
    def _rows(self) -> Floats:
        """(row, form, 2, common) The information between each form's terms and the common ones."""
        rows, _, common = self.information.shape
        return self.information[:, self._forms].reshape(rows, -1, 2, common)

    @cached_property
    def whiten(self) -> Floats:
        """(row, form, 2, 2) W, with W'W the inverse for a form's terms alone.

        A small form's terms are often redundant, and W'W itself would then be mostly rounding error.
        """
        size, total = np.moveaxis(self._rows[..., : self.steps].sum(-1), -1, 0)
        size, squares = (
            with_ridge(v[..., None, None])[..., 0, 0] for v in (size, self._rows[..., 1, self.steps])
        )
        spread = np.maximum(squares - total**2 / size, RIDGE * squares)
        whiten = np.zeros((*size.shape, 2, 2))
        whiten[..., 0, 0], whiten[..., 1, 1] = size**-0.5, spread**-0.5
        whiten[..., 1, 0] = -total / size * whiten[..., 1, 1]
        return whiten

    @cached_property
    def shared(self) -> Floats:
        """(row, form, 2, common) The information between each form's whitened terms and the common ones."""
        return self.whiten @ self._rows

    @cached_property
    def common(self) -> Floats:
        """(row, common, common) The covariance of the common terms."""
        alone = with_ridge(np.delete(self.information, self._forms, axis=1))
        shared = self.shared.reshape(len(alone), -1, alone.shape[-1])
        return np.asarray(np.linalg.inv(alone - shared.swapaxes(1, 2) @ shared), float)

    def __rmatmul__(self, left: Floats) -> Floats:
        """(row, q, p) in and out."""
        rows, q, _ = left.shape
        own = self.whiten @ left[..., self._forms].swapaxes(1, 2).reshape(rows, -1, 2, q)
        common = (
            np.delete(left, self._forms, axis=-1) - (own.swapaxes(2, 3) @ self.shared).sum(1)
        ) @ self.common
        own = self.whiten.swapaxes(2, 3) @ (own - self.shared @ common.swapaxes(1, 2)[:, None])
        return self._in_order(common, own.reshape(rows, -1, q).swapaxes(1, 2))

    def diagonal(self, axis1: int, axis2: int) -> Floats:
        """(row, p), as an array's method gives it."""
        absorbed = self.whiten.swapaxes(2, 3) @ self.shared
        own = (self.whiten**2).sum(2) + np.vecdot(absorbed @ self.common[:, None], absorbed)
        return self._in_order(self.common.diagonal(0, axis1, axis2), own.reshape(len(own), -1))

    def _in_order(self, common: Floats, own: Floats) -> Floats:
        return np.concatenate([common[..., : self._forms.start], own, common[..., self._forms.start :]], -1)
