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
    # (pair, cell) The products of those pairs of terms that are not zero everywhere, and last a row of zeros.
    products: Floats
    # (term, term) Each pair's row.
    pair: Ints

    @classmethod
    def of(cls, columns: ArrayLike) -> Self:
        terms = np.asarray(columns)
        size, order = np.abs(terms), np.arange(len(terms))
        first, second = ((size @ size.T > 0) & (order[:, None] <= order)).nonzero()
        pair = np.full((len(terms), len(terms)), len(first))
        pair[first, second] = pair[second, first] = np.arange(len(first))
        products = np.zeros((len(first) + 1, terms.shape[1]))
        for product, one, other in zip(products, first.tolist(), second.tolist(), strict=False):
            np.multiply(terms[one], terms[other], out=product)
        return cls(terms, products, pair)

    def __len__(self) -> int:
        return len(self.terms)

    def first(self, terms: int) -> Self:
        """Return the design of the leading terms."""
        return type(self)(self.terms[:terms], self.products, self.pair[:terms, :terms].copy())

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
        return ((inverse @ self.terms) * self.terms).sum(-2)
