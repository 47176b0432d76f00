"""Linear algebra on stacks: matrices are (..., d, d) and vectors (..., d)."""

import numpy as np

from sddist.numerics.rows import Floats


def inverse(matrix: Floats) -> Floats:
    """Invert, with just enough ridge to survive directions in which the rows do not vary."""
    ridge = 1e-10 * trace(matrix)[..., None, None] + 1e-100
    inverted: Floats = np.linalg.inv(matrix + ridge * np.eye(matrix.shape[-1]))
    return inverted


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
