"""Rows at hand, which answer queries by the compiled kernel or by its twin in NumPy.

The twin is the definition that the kernel is tested against.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from sddist.numerics.arrays import each_array
from sddist.numerics.kernels.jit import exactly
from sddist.numerics.kernels.sums import compiled_sums
from sddist.numerics.rows import (
    BOUNDARY,
    EXPECTED_VARIANCE,
    HESSIAN,
    MOMENTS,
    NO_MATRIX,
    OBSERVED_VARIANCE,
    Classified,
    Floats,
    Integers,
    Queries,
    Rows,
    Sums,
)

MOST_DENSE_TERMS = 128  # beyond this, BLAS outruns the kernel
CHUNK = 2048  # rows that the twin expands into a design matrix at once


class LocalRows(NamedTuple):
    rows: Rows
    spans: Integers  # cell c is the row ranges `spans[c]`, each (start, stop)

    @classmethod
    def of(cls, rows: Rows, spans: Integers) -> Self:
        """Copy now any array that the kernel would copy for every batch of queries."""
        return cls(each_array(lambda array: exactly(array, array.dtype), rows), spans)

    def __call__(self, queries: Queries) -> Sums:
        return self._answer(queries, classifies=False).sums

    def classify(self, queries: Queries) -> Classified:
        return self._answer(queries, classifies=True)

    def _answer(self, queries: Queries, classifies: bool) -> Classified:
        if numba.config.DISABLE_JIT or self.rows.dense_terms > MOST_DENSE_TERMS:
            return plain_sums(self.rows, self.spans, queries, classifies)
        return compiled_sums(self.rows, self.spans, queries, classifies)


def plain_sums(rows: Rows, spans: Integers, queries: Queries, classifies: bool) -> Classified:
    """Return the sums that `Sums` and `Classified` define.

    spans: (cells, ranges in a cell, 2) row numbers. `correct` is zero unless `classifies`.
    """
    count, terms = queries.coefficients.shape
    slot = np.cumsum(queries.matrix != NO_MATRIX) - 1
    mass, loss, correct = np.zeros((3, count))
    gradient = np.zeros((count, terms))
    matrix = np.zeros((np.count_nonzero(queries.matrix), terms, terms))

    for (cell, fold), run in groupby(range(count), lambda q: (queries.cell[q], queries.fold[q])):
        same = list(run)
        for chosen in _chunks(rows, spans[cell], fold):
            x, y = _design_matrix(rows, chosen, terms), rows.outcome[chosen]
            w = rows.sample_weight[chosen] if len(rows.sample_weight) else np.ones(len(y))
            z = queries.coefficients[same] @ x.T  # the linear predictors: (queries, rows)
            z += rows.offset[chosen] if len(rows.offset) else 0.0
            means = rows.link.mean(z)
            residuals, variances = means - y, rows.link.curvature(means)

            mass[same] += w.sum()
            loss[same] += rows.link.loss(y, z) @ w
            if classifies:
                correct[same] += ((z > BOUNDARY) == y) @ w
            gradient[same] += (w * residuals) @ x
            for q, residual, variance in zip(same, residuals, variances, strict=True):
                if queries.matrix[q] != NO_MATRIX:
                    c = {
                        HESSIAN: w * variance,
                        EXPECTED_VARIANCE: w**2 * variance,
                        OBSERVED_VARIANCE: (w * residual) ** 2,
                        MOMENTS: w,
                    }[queries.matrix[q]]
                    matrix[slot[q]] += x.T @ (c[:, None] * x)
    return Classified(correct, Sums(mass, loss, gradient, matrix))


def _chunks(rows: Rows, spans: Integers, fold: int) -> Iterator[NDArray[np.intp]]:
    """Yield the numbers of the rows that a query covers."""
    for start, stop in spans:
        for first in range(start, stop, CHUNK):
            folds = rows.fold[first : min(first + CHUNK, stop)]
            yield first + np.flatnonzero(folds == fold if fold > 0 else folds != -fold)


def _design_matrix(rows: Rows, chosen: NDArray[np.intp], terms: int) -> Floats:
    x = np.zeros((len(chosen), terms))
    x[:, 0], x[:, 1 : 1 + rows.numeric.shape[1]] = 1.0, rows.numeric[chosen]
    np.put_along_axis(x, rows.codes[chosen], 1.0, axis=1)
    return x
