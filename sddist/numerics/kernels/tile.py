"""The buffer that rows are copied into, a few at a time. It stays in the first-level cache."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.kernels.jit import exactly
from sddist.numerics.kernels.lanes import WIDTH
from sddist.numerics.links import LOG
from sddist.numerics.rows import Floats, Rows

TILE = 128
SPARE = 3  # terms are handled four at a time. Omitted levels point to the first spare one.

# The tile's first lines describe its rows. The terms follow, and lines of zeros after them.
OUTCOME, OFFSET, WEIGHT, FOLD = range(4)
CHOSEN, PREDICTOR, RARER, RESIDUAL, CURVATURE, SCALED, TERMS = range(4, 11)

unsigned = np.uint64  # an index that cannot be negative needs no test


class KernelRows(NamedTuple):
    """`Rows` in the one set of types that the kernel is compiled for."""

    numeric: Floats
    codes: NDArray[np.uint16]
    events: NDArray[np.uint8]  # the outcome is in this or in the next, and the other is empty
    amounts: Floats
    offset: Floats
    sample_weight: Floats
    fold: NDArray[np.uint8]
    dense_columns: int
    dense_terms: int
    is_log: bool

    @classmethod
    def of(cls, rows: Rows) -> Self:
        outcome, empty = rows.outcome, rows.outcome[:0]
        events, amounts = (outcome, empty) if outcome.dtype == np.uint8 else (empty, outcome)
        return cls(
            exactly(rows.numeric, np.float64),
            exactly(rows.codes, np.uint16),
            exactly(events, np.uint8),
            exactly(amounts, np.float64),
            exactly(rows.offset, np.float64),
            exactly(rows.sample_weight, np.float64),
            exactly(rows.fold, np.uint8),
            int(rows.dense_columns),
            int(rows.dense_terms),
            rows.link == LOG,
        )


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no load straddles two."""
    buffer = np.zeros(math.prod(shape) + WIDTH)
    skip = -buffer.ctypes.data // 8 % WIDTH
    return buffer[skip : skip - WIDTH].reshape(shape)
