"""Linear algebra on stacks: matrices are (..., d, d) and vectors (..., d)."""

import numpy as np

from sddist.numerics.rows import Floats

NULL_RIDGE = 1e-10  # of a matrix's trace: far above its rounding, and far below what matters
LEAST_DIVISOR = 1e-100  # for a matrix of zeros, as a cell without rows has


def divide(matrix: Floats, divisor: Floats) -> Floats:
    """Return A B^-1 for a symmetric B, with just enough ridge to survive its null directions."""
    return np.linalg.solve(with_ridge(divisor), matrix.mT).mT


def solve(matrix: Floats, vector: Floats) -> Floats:
    return np.linalg.solve(matrix, vector[..., None])[..., 0]


def with_ridge(matrix: Floats, ridge: Floats | float | None = None) -> Floats:
    """Add to the diagonal. ridge: (...), by default the least that `divide` needs."""
    ridge = NULL_RIDGE * trace(matrix) + LEAST_DIVISOR if ridge is None else ridge
    raised = matrix.copy()
    np.einsum("...ii->...i", raised)[:] += np.expand_dims(ridge, -1)
    return raised


def trace(matrix: Floats) -> Floats:
    return np.trace(matrix, axis1=-2, axis2=-1)


def matvec(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[..., None])[..., 0]


def quadratic(vector: Floats, matrix: Floats) -> Floats:
    """Return v' A v."""
    return (vector * matvec(matrix, vector)).sum(-1)


def regression_on_intercept(matrix: Floats) -> Floats:
    """Return A[0, :] / A[0, 0]: how each coordinate of a score follows its first."""
    return matrix[..., 0, :] / (matrix[..., :1, 0] + LEAST_DIVISOR)
