"""The seam between data and solvers: queries go in, sums come out, and sums add."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.arrays import Fields, each_array
from sddist.numerics.links import LOGIT, Link

Floats = NDArray[np.floating[Any]]  # always 64-bit, but NumPy's stubs lose track of that
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

# The matrix that a query asks for is the sum of c x x', with w the row's weight, m its fitted mean,
# v the link's curvature there, and c as below.
NO_MATRIX = 0
HESSIAN = 1  # w v
EXPECTED_VARIANCE = 2  # w^2 v: the gradient's variance, if v is the outcome's
OBSERVED_VARIANCE = 3  # w^2 (y - m)^2: the same, from the residuals
MOMENTS = 4  # w, whatever the model

# A linear predictor that is zero but for rounding predicts "no event", however it was rounded.
BOUNDARY = 1e-9


class Rows(NamedTuple):
    """Encoded rows. Term 0 is the intercept, the numeric terms follow, then the 0/1 terms."""

    numeric: Floats  # rows by numeric terms
    codes: NDArray[np.uint16]  # rows by coded columns: the term that is 1, or 0 for none
    outcome: NDArray[Any]  # bytes of 0 or 1, or floats: amounts over the table's mean
    sample_weight: Floats  # empty if the rows have none
    fold: NDArray[np.uint8]  # from 1
    dense_columns: int  # this many coded columns, the first, are narrow enough to expand
    dense_terms: int  # terms up to the end of those columns
    link: Link = LOGIT
    offset: Floats = np.zeros(0)  # added to each row's predictor; empty if the rows have none


class Queries(NamedTuple):
    """Models to evaluate in one pass. Neighbours on one cell share the reading of its rows."""

    cell: Integers  # which set of rows
    fold: Integers  # 0: every fold; f: fold f alone; -f: all but fold f
    matrix: Integers  # which kind, as above
    coefficients: Floats  # (queries, terms)


class Sums(NamedTuple):
    """Sums over rows for each query, without any penalty.

    A row has terms x, outcome y, sample weight w, and the fitted mean m = link.mean(offset + x'b).
    """

    mass: Floats  # (queries,): w
    loss: Floats  # (queries,): w times the link's loss
    gradient: Floats  # (queries, terms): w (m - y) x
    matrix: Floats  # (queries that asked for one, terms, terms), in their order: c x x'


class Classified(NamedTuple):
    """How well each query's model tells events from other rows. This is a sum too."""

    correct: Floats  # (queries,): w, where y is the likelier outcome
    sums: Sums


class Evaluate(Protocol):
    """All that Newton's method needs of the rows."""

    def __call__(self, queries: Queries, /) -> Sums: ...


class ChosenRows(Evaluate, Protocol):
    """Sets of rows, which can also be classified."""

    def classify(self, queries: Queries, /) -> Classified: ...


def add(*parts: Fields) -> Fields:
    """Add the answers that different rows gave to the same queries."""
    return each_array(lambda first, *others: sum(others, first), *parts)


def ask(
    cell: Integers, coefficients: Floats, matrix: int = NO_MATRIX, fold: Integers | None = None
) -> Queries:
    """Query each cell at its own coefficients: the whole of it, unless folds are given."""
    zero = np.zeros(len(cell), np.int64)
    return Queries(cell, zero if fold is None else fold, zero + matrix, coefficients)
