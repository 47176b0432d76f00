"""The buffer that rows are copied into, a few at a time. It stays in the first-level cache."""

import math

import numpy as np

from sddist.numerics.kernels.lanes import WIDTH
from sddist.numerics.rows import Floats

TILE = 128
SPARE = 3  # terms are handled four at a time. Omitted levels point to the first spare one.

# The tile's first lines describe its rows. The terms follow, and lines of zeros after them.
SIGN, WEIGHT, FOLD, CHOSEN, PREDICTOR, RARER, RESIDUAL, CURVATURE, SCALED, TERMS = range(10)

unsigned = np.uint64  # an index that cannot be negative needs no test


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load straddles two."""
    buffer = np.zeros(math.prod(shape) + WIDTH)
    skip = -buffer.ctypes.data // 8 % WIDTH
    return buffer[skip : skip - WIDTH].reshape(shape)
