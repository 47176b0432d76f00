"""Linear algebra on stacks: matrices are (..., d, d) and vectors (..., d)."""

import numpy as np

from sddist.numerics.rows import Floats


def divide(matrix: Floats, divisor: Floats) -> Floats:
    """Return A B^-1 for a symmetric B, with just enough ridge to survive its null directions."""
    transposed: Floats = np.linalg.solve(with_ridge(divisor), matrix.mT)
    return transposed.mT


def solve(matrix: Floats, vector: Floats) -> Floats:
    solution: Floats = np.linalg.solve(matrix, vector[..., None])[..., 0]
    return solution


def with_ridge(matrix: Floats, ridge: Floats | float | None = None) -> Floats:
    """Add to the diagonal. ridge: (...), by default the least that `divide` needs."""
    ridge = 1e-10 * trace(matrix) + 1e-100 if ridge is None else ridge
    raised = matrix.copy()
    np.einsum("...ii->...i", raised)[:] += np.expand_dims(ridge, -1)
    return raised


def trace(matrix: Floats) -> Floats:
    traces: Floats = np.trace(matrix, axis1=-2, axis2=-1)
    return traces


def dot(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[..., None])[..., 0]


def quadratic(vector: Floats, matrix: Floats) -> Floats:
    """Return v' A v."""
    value: Floats = (vector * dot(matrix, vector)).sum(-1)
    return value


def regression_on_level(matrix: Floats) -> Floats:
    """Return A[0, :] / A[0, 0]: how each coordinate of a score follows its first."""
    return matrix[..., 0, :] / (matrix[..., :1, 0] + 1e-100)
