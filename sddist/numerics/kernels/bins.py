"""The two loops of boosted trees that NumPy runs several times slower."""

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.kernels.jit import kernel
from sddist.numerics.rows import Floats, Integers

BINS = 256


@kernel
def find_bins(edges: Floats, numeric: Floats, column: int, bins: NDArray[np.uint8]) -> None:
    """Count the edges below each value of a column, by a bisection without branches.

    edges: (BINS - 1,), ascending. NaN falls in the last bin.
    """
    for row in range(len(bins)):
        value, found = numeric[row, column], 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            found += step * (not value <= edges[max(found + step - 1, 0)])
        bins[row] = found


@kernel
def add_histograms(
    bins: NDArray[np.uint8], node: Integers, residual: Floats, curvature: Floats, sums: Floats
) -> None:
    """bins: (features, rows). sums: (nodes, features, BINS, 2), of residuals and curvatures."""
    for feature in range(len(bins)):
        for row in range(len(node)):
            own, place = np.uint64(node[row]), bins[feature, row]
            sums[own, feature, place, 0] += residual[row]
            sums[own, feature, place, 1] += curvature[row]
