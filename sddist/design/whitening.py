"""Coordinates in which a gap's length is its root-mean-square log-odds over the population.

    B' M B = I,    M = mean of x x',    coefficients = B coordinates

Coordinate 0 is the intercept, the gap's mean. The next are slopes along uncorrelated directions of
unit variance, so no choice of units or of omitted level changes a length. The terms that the
adjustment adds come last: the groups share their coefficients, so they are no part of a gap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sddist.numerics.rows import Floats

COLLINEAR = 1e-9  # a term with less of its mean square to itself adds no direction
BAND = 64  # coordinates that are whitened together


class Whitening(NamedTuple):
    moments: Floats  # (terms, terms): M
    basis: Floats  # (terms, coordinates): B
    metric: Floats  # (terms, terms): squared length, plus a hold on terms that repeat others
    gap_size: int  # the first so many coordinates make up a gap

    @property
    def intercept_metric(self) -> Floats:
        """The part of `metric` that measures the intercept."""
        return np.outer(self.moments[0], self.moments[0])

    @property
    def slopes_metric(self) -> Floats:
        return self.metric - self.intercept_metric

    def metric_of(self, ridge: Floats) -> Floats:
        """Turn a ridge on the coordinates into one on the terms, and hold those that repeat."""
        loadings = self.moments @ self.basis
        return loadings @ ridge @ loadings.T + (self.metric - self.moments)

    def of_gradient(self, gradient: Floats) -> Floats:
        return gradient @ self.basis

    def of_matrix(self, matrix: Floats) -> Floats:
        """matrix: (..., terms, terms). A level that none of them has is skipped."""
        used = np.flatnonzero(matrix.diagonal(0, -2, -1).reshape(-1, len(self.basis)).any(0))
        if len(used) < len(self.basis):
            matrix = matrix.take(used, -2).take(used, -1)
        return _sandwich(self.basis[used], matrix)

    def of_coefficients(self, coefficients: Floats) -> Floats:
        return coefficients @ (self.moments @ self.basis)

    def without(self, shared_terms: Sequence[int]) -> "Whitening":
        """Keep the user's own terms, and the coordinates of a gap."""
        own = np.setdiff1d(np.arange(len(self.moments)), shared_terms)
        square, basis = np.ix_(own, own), self.basis[own, : self.gap_size]
        return Whitening(self.moments[square], basis, self.metric[square], self.gap_size)


def _sandwich(basis: Floats, matrix: Floats) -> Floats:
    """Return B' A B for a symmetric A. B is about triangular, which saves half of the products."""
    size = basis.shape[1]
    whole = np.empty((*matrix.shape[:-2], size, size))
    for first in range(0, size, BAND):
        band, upto = slice(first, first + BAND), slice(first + BAND)
        terms = slice(np.flatnonzero(basis[:, upto].any(1)).max(initial=0) + 1)
        part = basis[terms, upto].T @ (matrix[..., terms, terms] @ basis[terms, band])
        whole[..., upto, band], whole[..., band, upto] = part, part.mT
    return whole


def whiten(moments: Floats, shared_terms: Sequence[int] = ()) -> Whitening:
    """Gram-Schmidt in term order, which unlike eigenvectors is continuous in the moments."""
    terms = len(moments)
    directions, repeated, size, gap_size = np.zeros((terms, terms)), np.zeros(terms), 0, 0
    for j in sorted(range(terms), key=lambda j: j in shared_terms):
        direction, earlier = np.eye(1, terms, j)[0], directions[:size]
        for _ in range(2):  # the second round removes what rounding left of the first
            direction -= (earlier @ (moments @ direction)) @ earlier
        own = direction @ moments @ direction
        if own > COLLINEAR * moments[j, j]:
            directions[size] = direction / np.sqrt(own)
            size, gap_size = size + 1, gap_size + (j not in shared_terms)
        else:
            repeated[j] = 1.0
    return Whitening(moments, directions[:size].T.copy(), moments + np.diag(repeated), gap_size)
