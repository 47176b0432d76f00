"""The seam between data and solvers: queries go in, sums come out, and sums add."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # always 64-bit, but NumPy's stubs lose track of that
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

# The matrix that a query asks for is the sum of c x x', with w the row's weight and c as below.
NO_MATRIX = 0
HESSIAN = 1  # w p (1 - p)
EXPECTED_VARIANCE = 2  # w^2 p (1 - p): the gradient's variance, if the model holds
OBSERVED_VARIANCE = 3  # w^2 (y - p)^2: the same, from the residuals


class Rows(NamedTuple):
    """Encoded rows. Term 0 is the intercept, the numeric terms follow, then the 0/1 terms."""

    numeric: Floats  # rows by numeric terms
    codes: NDArray[np.uint16]  # rows by coded columns: the term that is 1, or 0 for none
    outcome: NDArray[np.uint8]
    weight: Floats  # empty if the rows have none
    fold: NDArray[np.uint8]  # from 1
    dense_columns: int  # this many coded columns, the first, are narrow enough to expand
    dense_terms: int  # terms up to the end of those columns


class Queries(NamedTuple):
    """Models to evaluate in one pass. Neighbours on one cell share the reading of its rows."""

    cell: Integers  # which set of rows
    fold: Integers  # 0: every fold; f: fold f alone; -f: all but fold f
    matrix: Integers
    weights: Floats


class Sums(NamedTuple):
    """Weighted sums over rows, for each query, without any penalty."""

    mass: Floats  # of the rows themselves
    loss: Floats
    correct: Floats
    gradient: Floats
    matrix: Floats  # only for the queries that asked for one, in their order


Evaluate = Callable[[Queries], Sums]


def add(*parts: Sums) -> Sums:
    return Sums(*(sum(field[1:], field[0]) for field in zip(*parts, strict=True)))


def ask(cell: Integers, weights: Floats, matrix: int = NO_MATRIX) -> Queries:
    """Query each cell, whole, at its own weights."""
    return Queries(cell, np.zeros_like(cell), np.full_like(cell, matrix), weights)


def take(sums: Sums, index: Integers) -> Sums:
    """Pick some of the answers to queries that all asked for a matrix."""
    return Sums(*(field[index] for field in sums))
