"""Coordinates in which a gap's length is its root-mean-square log-odds over the population.

Coordinate 0 is the level, the gap's mean. The others are slopes along uncorrelated directions of
unit variance, so no choice of units or of omitted level changes a length.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.rows import Floats

COLLINEAR = 1e-9  # a term with less of its mean square to itself adds no direction


class Whitening(NamedTuple):
    moments: Floats  # the mean of x x'
    basis: Floats  # terms by coordinates: coefficients = basis @ coordinates
    metric: Floats  # squared length, plus a hold on terms that repeat others

    def of_gradient(self, gradient: Floats) -> Floats:
        return gradient @ self.basis

    def of_matrix(self, matrix: Floats) -> Floats:
        return self.basis.T @ matrix @ self.basis

    def of_coefficients(self, coefficients: Floats) -> Floats:
        return coefficients @ (self.moments @ self.basis)


def whiten(moments: Floats) -> Whitening:
    """Gram-Schmidt in term order, which unlike eigenvectors is continuous in the moments."""
    terms = len(moments)
    basis, repeated = np.zeros((terms, 0)), np.zeros(terms)
    for j in range(terms):
        direction = np.eye(1, terms, j)[0]
        for _ in range(2):  # the second round removes what rounding left of the first
            direction -= basis @ (basis.T @ (moments @ direction))
        own = direction @ moments @ direction
        if own > COLLINEAR * moments[j, j]:
            basis = np.column_stack([basis, direction / np.sqrt(own)])
        else:
            repeated[j] = 1.0
    return Whitening(moments, basis, moments + np.diag(repeated))
