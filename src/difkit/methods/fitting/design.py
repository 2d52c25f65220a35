"""A regression's covariates, and the linear algebra that is done with them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from difkit.arrays import Floats, Ints
from difkit.methods.fitting.newton import with_ridge


@dataclass(frozen=True)
class Design:
    """Covariates that all rows share, so that every row's information comes from one matrix product."""

    # (term, cell) The first is the constant 1.
    terms: Floats
    # (pair, cell) The products of those pairs of terms that are not zero everywhere, after a row of zeros.
    products: Floats
    # (term, term) Each pair's row.
    pair: Ints

    @classmethod
    def of(cls, columns: ArrayLike) -> Self:
        terms = np.asarray(columns)
        size, order = np.abs(terms).reshape(len(terms), -1), np.arange(len(terms))
        # In this order, the leading terms have the leading pairs.
        first, second = ((size @ size.T > 0) & (order[:, None] >= order)).nonzero()
        pair = np.zeros((len(terms), len(terms)), np.intp)
        pair[first, second] = pair[second, first] = np.arange(1, len(first) + 1)
        products = np.zeros((len(first) + 1, *terms.shape[1:]))
        for product, one, other in zip(products[1:], first.tolist(), second.tolist(), strict=True):
            np.multiply(terms[one], terms[other], out=product)
        return cls(terms, products, pair)

    def __len__(self) -> int:
        return len(self.terms)

    def first(self, terms: int) -> Self:
        """Return the design of the leading terms."""
        pair = self.pair[:terms, :terms].copy()
        return type(self)(self.terms[:terms], self.products[: pair.max() + 1], pair)

    def rows(self, which: Ints) -> Self:
        """Return the design of the rows at these indices."""
        return self

    def predict(self, coefficients: Floats) -> Floats:
        """(..., term) in, (..., cell) out."""
        return coefficients @ self.terms

    def project(self, values: Floats) -> Floats:
        """(..., cell) in, the sum of value x term (..., term) out."""
        return values @ self.terms.T

    def squares(self, weights: Floats) -> Floats:
        """(..., cell) in, the sum of weight x term x term (..., term, term) out."""
        return (weights @ self.products.T).take(self.pair, axis=-1)

    def inverse(self, information: Floats, steps: int) -> Floats:
        """Return the covariance of a model on these terms, with so many thresholds in place of the constant."""
        return np.asarray(np.linalg.inv(with_ridge(information)), float)

    def solve(self, information: Floats, gradient: Floats, steps: int) -> Floats:
        """Return Newton's step."""
        return np.asarray(np.linalg.solve(with_ridge(information), gradient[..., None])[..., 0], float)

    def leverages(self, weights: Floats) -> Floats:
        """(row, cell) in, each cell's leverage for a unit of weight out."""
        inverse = np.linalg.pinv(self.squares(weights), rcond=1e-13, hermitian=True)
        terms = self.terms.swapaxes(0, -2)
        return ((inverse @ terms) * terms).sum(-2)


class RowDesign(Design):
    """Covariates of each row's own: `terms` and `products` are (term, row, cell) and (pair, row, cell)."""

    def rows(self, which: Ints) -> Self:
        return type(self)(self.terms.take(which, 1), self.products.take(which, 1), self.pair)

    def predict(self, coefficients: Floats) -> Floats:
        return (coefficients[..., None, :] @ self.terms.swapaxes(0, 1))[..., 0, :]

    def project(self, values: Floats) -> Floats:
        return (self.terms.swapaxes(0, 1) @ values[..., None])[..., 0]

    def squares(self, weights: Floats) -> Floats:
        return (self.products.swapaxes(0, 1) @ weights[..., None])[..., 0].take(self.pair, axis=-1)
