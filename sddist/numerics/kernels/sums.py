"""The hot loop: `numerics/plain.py`'s sums, for many models in one pass over the rows.

Rows are copied a tile at a time into a buffer that stays in the first-level cache, and
every model is evaluated on the tile before the next is read. Wide categoricals stay as codes, so
a row costs the same however many levels they have.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.kernels.jit import kernel, routine
from sddist.numerics.kernels.lanes import (
    WIDTH,
    add_totals,
    filled,
    if_equal,
    if_less,
    load,
    load_down,
    low_bits_as_exponent,
    polynomial,
    prefetch,
    product,
    store,
    total,
)
from sddist.numerics.rows import (
    BOUNDARY,
    EXPECTED_VARIANCE,
    HESSIAN,
    NO_MATRIX,
    Floats,
    Integers,
    Queries,
    Rows,
    Sums,
)

TILE = 128
SPARE = 3  # terms are handled four at a time. Omitted levels point to the first spare one.

# The tile's first lines describe its rows. The terms follow, and lines of zeros after them.
SIGN, WEIGHT, FOLD, CHOSEN, PREDICTOR, RARER, RESIDUAL, CURVATURE, SCALED, TERMS = range(10)

# Padé's exp(x) = (even + odd) / (even - odd), to 1e-15 within log(2) / 2 of zero
_EVEN, _ODD = (1.0, 1 / 9, 1 / 1008), (1 / 2, 1 / 72, 1 / 30240)
_ATANH = tuple(2 / (2 * n + 1) for n in range(14))  # to 1e-14 within 1/3 of zero
_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves round(x) + 1023 in a float's low bits

Codes = NDArray[np.uint16]
unsigned = np.uint64  # an index that cannot be negative needs no test
Line = np.int64  # a plain constant would compile a routine of its own


def compiled_sums(rows: Rows, spans: Integers, queries: Queries) -> Sums:
    """Lay out the kernel's padded arrays, run it, and return views of its sums."""
    count, terms = queries.coefficients.shape
    coefficients = np.zeros((count, terms + SPARE))
    coefficients[:, :terms] = queries.coefficients
    cell, fold, matrix = np.array([queries.cell, queries.fold, queries.matrix], np.int64)
    padded = Queries(cell, fold, matrix, coefficients, queries.margin.copy())
    slots = np.zeros(count + 1, np.int64)  # matrices asked for before each query
    np.cumsum(queries.matrix != NO_MATRIX, out=slots[1:])
    # Given None, Numba leaves the loops over codes out, and compiles sooner.
    columns = rows.codes.shape[1] - rows.dense_columns
    wide = np.empty((TILE, columns), np.uint16) if columns else None
    # NumPy is faster on a matrix in one piece. Without codes, only zeros run over its rows' ends.
    width = max(terms + SPARE, rows.dense_terms + WIDTH) if columns else terms
    matrices = np.zeros((slots[-1], terms + SPARE, width))
    sums = Sums._make([*np.zeros((5, count)), np.zeros((count, terms + SPARE)), matrices])
    tile = _aligned_zeros(TERMS + rows.dense_terms + WIDTH, TILE + 3 * WIDTH)
    folds, reach = int(np.abs(queries.fold).max(initial=0)), np.empty((512, 2), np.int64)
    _add_sums(rows, spans, padded, slots, tile, wide, folds, reach, sums)
    return sums._replace(gradient=sums.gradient[:, :terms], matrix=sums.matrix[:, :terms, :terms])


def _aligned_zeros(lines: int, width: int) -> Floats:
    """Zeros that start on a cache line, so that no load straddles two."""
    buffer = np.zeros(lines * width + WIDTH)
    skip = -buffer.ctypes.data // 8 % WIDTH
    return buffer[skip : skip + lines * width].reshape(lines, width)


@kernel
def _add_sums(
    rows: Rows,
    spans: Integers,
    queries: Queries,
    slots: Integers,
    tile: Floats,
    wide: Codes | None,
    folds: int,
    reach: Integers,
    sums: Sums,
) -> None:
    count, terms = len(queries.cell), queries.coefficients.shape[1] - SPARE
    first, mass, dense, weighted = 0, 0.0, rows.dense_terms, len(rows.sample_weight)
    while first < count:
        cell, last = queries.cell[first], first
        while last < count and queries.cell[last] == cell:
            last += 1
        for span in range(spans.shape[1]):
            for start in range(spans[cell, span, 0], spans[cell, span, 1], TILE):
                size = min(TILE, spans[cell, span, 1] - start)
                _read_tile(rows, start, size, folds, tile)
                if wide is not None:
                    _read_codes(rows, start, size, terms, wide)
                _find_folds(tile, size, folds, reach)
                for q in range(first, last):
                    fold, kind, b = queries.fold[q], queries.matrix[q], queries.coefficients[q]
                    low, high = reach[fold, 0], reach[fold, 1]
                    if low >= high:
                        continue
                    if q == first or fold != queries.fold[q - 1]:
                        mass = _choose(tile, fold, low, high)
                    _predict(tile, b, dense, low, high)
                    if wide is not None:
                        _predict_coded(tile, wide, b, low, high)
                    loss, residual = _logistic(tile, weighted, low, high)
                    sums.mass[q] += mass
                    sums.loss[q] += loss
                    if len(queries.margin):
                        _add_verdicts(tile, rows, queries.margin[q], low, high, sums, q)
                    sums.gradient[q, 0] += residual
                    _add_products(tile, Line(RESIDUAL), dense, low, high, sums.gradient[q])
                    if wide is not None:
                        _add_coded_gradient(tile, wide, low, high, sums.gradient[q])
                    if kind != NO_MATRIX:
                        _add_matrix(tile, kind, dense, low, high, sums.matrix[slots[q]])
                        if wide is not None:
                            _add_coded_matrix(tile, wide, dense, low, high, sums.matrix[slots[q]])
        first = last
    _mirror(sums.matrix, dense, terms)


@routine
def _read_tile(rows: Rows, start: int, size: int, folds: int, tile: Floats) -> None:
    numeric, whole = rows.numeric, size - size % WIDTH
    for i in range(0, size, WIDTH):
        store(tile, TERMS, i, filled(1.0))
        store(tile, WEIGHT, i, filled(1.0))
        for j in range(1 + numeric.shape[1], rows.dense_terms):
            store(tile, TERMS + j, i, filled(0.0))
    for i in range(0, whole, WIDTH):
        for j in range(numeric.shape[1]):
            store(tile, TERMS + 1 + j, i, load_down(numeric, start + i, j))
            prefetch(numeric, start + i + TILE, WIDTH * j)  # the next tile, a cache line at a time
    for i in range(size):
        tile[SIGN, i] = 1.0 - 2.0 * rows.outcome[unsigned(start + i)]
    for i in range(size if folds else 0):
        tile[FOLD, i] = rows.fold[unsigned(start + i)]
    for i in range(size if len(rows.sample_weight) else 0):
        tile[WEIGHT, i] = rows.sample_weight[unsigned(start + i)]
    for j in range(rows.dense_columns):
        for i in range(size):
            tile[TERMS + rows.codes[unsigned(start + i), j], i] = 1.0
    for i in range(whole, size):
        for j in range(numeric.shape[1]):
            tile[TERMS + 1 + j, i] = numeric[start + i, j]
    store(tile, WEIGHT, size, filled(0.0))


@routine
def _find_folds(tile: Floats, size: int, folds: int, reach: Integers) -> None:
    """Note the range of the tile that a query needs, for each value of its `fold`."""
    for fold in range(folds + 1):
        reach[fold, 0], reach[fold, 1] = size, 0
        reach[-fold, 0], reach[-fold, 1] = 0, size
    start = 0
    for stop in range(1, size + 1 if folds else 0):
        if stop == size or tile[FOLD, stop] != tile[FOLD, start]:
            fold = int(tile[FOLD, start])
            reach[fold, 0], reach[fold, 1] = min(reach[fold, 0], start - start % WIDTH), stop
            if start == 0:
                reach[-fold, 0] = stop - stop % WIDTH
            if stop == size:
                reach[-fold, 1] = start
            start = stop


@routine
def _choose(tile: Floats, fold: int, low: int, high: int) -> float:
    """Give the rows that a query leaves out no weight. Return that of the others."""
    inside, outside = 1.0 * (fold >= 0), 1.0 * (fold <= 0)
    mass = filled(0.0)
    for i in range(low, high, WIDTH):
        chosen = if_equal(load(tile, FOLD, i), float(abs(fold)), inside, outside)
        weight = load(tile, WEIGHT, i) * chosen
        store(tile, CHOSEN, i, weight)
        mass += weight
    return float(total(mass))


@routine
def _predict(tile: Floats, coefficients: Floats, dense: int, low: int, high: int) -> None:
    for i in range(low, high, 4 * WIDTH):  # four independent sums keep the processor busy
        a = b = c = d = filled(coefficients[0])
        for j in range(1, dense):
            a += coefficients[j] * load(tile, TERMS + j, i)
            b += coefficients[j] * load(tile, TERMS + j, i + WIDTH)
            c += coefficients[j] * load(tile, TERMS + j, i + 2 * WIDTH)
            d += coefficients[j] * load(tile, TERMS + j, i + 3 * WIDTH)
        store(tile, PREDICTOR, i, a)
        store(tile, PREDICTOR, i + WIDTH, b)
        store(tile, PREDICTOR, i + 2 * WIDTH, c)
        store(tile, PREDICTOR, i + 3 * WIDTH, d)


@routine
def _logistic(tile: Floats, weighted: int, low: int, high: int) -> tuple[float, float]:
    """Turn linear predictors into residuals. Return the sums of the losses and of the residuals.

    The loops are short, so that their numbers stay in the processor's registers.
    """
    for i in range(low, high, WIDTH):
        z = load(tile, PREDICTOR, i)
        exponent = if_less(z, 0.0 - z, z, 0.0 - z)
        exponent = if_less(exponent, -700.0, -700.0, exponent)
        rounded = exponent * (1 / _LOG_2) + _ROUNDER
        rest = exponent - (rounded - _ROUNDER) * _LOG_2
        even, odd = polynomial(_EVEN, rest * rest), rest * polynomial(_ODD, rest * rest)
        numerator = (even + odd) * low_bits_as_exponent(rounded)
        store(tile, RARER, i, numerator)
        store(tile, SCALED, i, numerator + (even - odd))

    loss, residuals, likelihood = filled(0.0), filled(0.0), filled(1.0)
    for i in range(low, high, WIDTH):
        rarer = load(tile, RARER, i) / load(tile, SCALED, i)  # the less likely outcome's chance
        sign, weight = load(tile, SIGN, i), load(tile, CHOSEN, i)
        miss = sign * load(tile, PREDICTOR, i)
        residual = sign * weight * if_less(0.0, miss, 1.0 - rarer, rarer)
        store(tile, RARER, i, rarer)
        store(tile, RESIDUAL, i, residual)
        residuals += residual
        loss += weight * if_less(0.0, miss, miss, 0.0)
        likelihood *= 1.0 - weight * rarer
    if not weighted:  # one logarithm then serves the whole tile
        return total(loss) - math.log(product(likelihood)), total(residuals)
    for i in range(low, high, WIDTH):
        rarer = load(tile, RARER, i)
        ratio = rarer / (2.0 - rarer)
        loss += load(tile, CHOSEN, i) * ratio * polynomial(_ATANH, ratio * ratio)
    return total(loss), total(residuals)


@routine
def _add_verdicts(
    tile: Floats, rows: Rows, margin: float, low: int, high: int, sums: Sums, q: int
) -> None:
    correct = close = lengths = filled(0.0)
    for i in range(low, high, WIDTH):
        z, sign, weight = load(tile, PREDICTOR, i), load(tile, SIGN, i), load(tile, CHOSEN, i)
        square = filled(1.0 + rows.codes.shape[1])
        for j in range(TERMS + 1, TERMS + 1 + rows.numeric.shape[1]):
            square += load(tile, j, i) * load(tile, j, i)
        correct += if_less(sign * z, sign * BOUNDARY, weight, 0.0)
        close += if_less(z * z, margin * margin * square, weight, 0.0)
        lengths += weight * (square * square) * (square * square)
    sums.correct[q] += total(correct)
    sums.close[q] += total(close)
    sums.lengths[q] += total(lengths)


@routine
def _add_products(tile: Floats, line: Line, terms: int, low: int, high: int, out: Floats) -> None:
    """Add a line's dot product with the first terms after the intercept, four at a time."""
    for j in range(1, terms, 4):
        a = b = c = d = filled(0.0)
        for i in range(low, high, WIDTH):
            factor = load(tile, line, i)
            a += factor * load(tile, TERMS + j, i)
            b += factor * load(tile, TERMS + j + 1, i)
            c += factor * load(tile, TERMS + j + 2, i)
            d += factor * load(tile, TERMS + j + 3, i)
        add_totals(out, j, (a, b, c, d))


@routine
def _add_matrix(tile: Floats, kind: int, dense: int, low: int, high: int, out: Floats) -> None:
    """Add to the lower triangle. What lands above the diagonal is never read."""
    for i in range(low, high, WIDTH):
        rarer, weight = load(tile, RARER, i), load(tile, CHOSEN, i)
        curvature = weight * rarer * (1.0 - rarer)
        if kind == EXPECTED_VARIANCE:
            curvature *= weight
        elif kind != HESSIAN:
            residual = load(tile, RESIDUAL, i)
            curvature = residual * residual
        store(tile, CURVATURE, i, curvature)
    for j in range(dense):
        with_intercept = filled(0.0)
        for i in range(low, high, WIDTH):
            scaled = load(tile, CURVATURE, i) * load(tile, TERMS + j, i)
            store(tile, SCALED, i, scaled)
            with_intercept += scaled
        out[j, 0] += total(with_intercept)
        _add_products(tile, Line(SCALED), j + 1, low, high, out[j])


@routine
def _mirror(matrices: Floats, dense: int, terms: int) -> None:
    for m in range(len(matrices)):
        for j in range(terms):
            for k in range(j + 1, terms):
                matrices[m, j, unsigned(k)] = matrices[m, unsigned(k), j]
            if j >= dense:  # a 0/1 term times itself is itself times 1
                matrices[m, j, j] = matrices[m, j, 0]


@routine
def _read_codes(rows: Rows, start: int, size: int, spare: int, wide: Codes) -> None:
    for i in range(size):
        for j in range(wide.shape[1]):
            code = rows.codes[unsigned(start + i), unsigned(rows.dense_columns + j)]
            wide[i, j] = code + spare * (code == 0)


@routine
def _predict_coded(tile: Floats, wide: Codes, coefficients: Floats, low: int, high: int) -> None:
    for j in range(0, wide.shape[1] - 1, 2):  # two at a time, to store the row once for both
        for i in range(max(low, 0), high):
            tile[PREDICTOR, i] += coefficients[wide[i, j]] + coefficients[wide[i, j + 1]]
    for i in range(max(low, 0), high if wide.shape[1] % 2 else 0):
        tile[PREDICTOR, i] += coefficients[wide[i, -1]]


@routine
def _add_coded_gradient(tile: Floats, wide: Codes, low: int, high: int, out: Floats) -> None:
    for j in range(0, wide.shape[1] - 1, 2):
        for i in range(max(low, 0), high):
            residual = tile[RESIDUAL, i]
            out[wide[i, j]] += residual
            out[wide[i, j + 1]] += residual
    for i in range(max(low, 0), high if wide.shape[1] % 2 else 0):
        out[wide[i, -1]] += tile[RESIDUAL, i]


@routine
def _add_coded_matrix(
    tile: Floats, wide: Codes, dense: int, low: int, high: int, out: Floats
) -> None:
    for j in range(0, dense, WIDTH):
        for i in range(max(low, 0), high):
            scaled = tile[CURVATURE, i] * load_down(tile, TERMS + j, i)
            for k in range(wide.shape[1]):
                store(out, wide[i, k], j, load(out, wide[i, k], j) + scaled)
    for j in range(wide.shape[1]):
        for k in range(0, j - 1, 2):  # two at a time, to look up the row once for both
            for i in range(max(low, 0), high):
                term, curvature = wide[i, j], tile[CURVATURE, i]
                out[term, wide[i, k]] += curvature
                out[term, wide[i, k + 1]] += curvature
        for i in range(max(low, 0), high if j % 2 else 0):
            out[wide[i, j], wide[i, j - 1]] += tile[CURVATURE, i]
