"""The sums over rows in plain NumPy: the definition that the compiled kernel is tested against."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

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

CHUNK = 2048  # rows that are expanded into a design matrix at once


def plain_sums(rows: Rows, spans: Integers, queries: Queries, margins: Floats) -> Classified:
    """Return the sums that `Sums` and `Classified` define.

    spans: (cells, ranges in a cell, 2) row numbers. margins: (queries,); empty for `Sums` alone.
    """
    count, terms = queries.coefficients.shape
    slot = np.cumsum(queries.matrix != NO_MATRIX) - 1
    mass, loss, correct, borderline, lengths = np.zeros((5, count))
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
            if len(margins):
                length = np.sqrt(1 + (rows.numeric[chosen] ** 2).sum(1) + rows.codes.shape[1])
                correct[same] += ((z > BOUNDARY) == y) @ w
                borderline[same] += (np.abs(z) < np.outer(margins[same], length)) @ w
                lengths[same] += length**8 @ (w > 0)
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
    return Classified(correct, borderline, lengths, Sums(mass, loss, gradient, matrix))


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
