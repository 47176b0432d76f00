"""The hot loop: `numerics/sums.py`'s plain sums, for many models in one pass over the rows.

Every model is evaluated on a `tile` of rows before the next is read.
"""

import math
from typing import Any

import numpy as np

from sddist.numerics.kernels.jit import exactly, kernel, routine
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
from sddist.numerics.kernels.tile import (
    CHOSEN,
    CURVATURE,
    FOLD,
    OFFSET,
    OUTCOME,
    PREDICTOR,
    RARER,
    RESIDUAL,
    SCALED,
    SPARE,
    TERMS,
    TILE,
    WEIGHT,
    KernelRows,
    aligned_zeros,
    unsigned,
)
from sddist.numerics.kernels.wide import (
    Wide,
    add_coded_matrix,
    add_predictors,
    begin_team,
    end_team,
    keep_residuals,
    read_codes,
    wide_part,
)
from sddist.numerics.links import LARGEST_LOG_MEAN
from sddist.numerics.rows import (
    BOUNDARY,
    EXPECTED_VARIANCE,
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

# Padé's exp(x) = (even + odd) / (even - odd), to 1e-15 within log(2) / 2 of zero
_EVEN, _ODD = (1.0, 1 / 9, 1 / 1008), (1 / 2, 1 / 72, 1 / 30240)
_ATANH = tuple(2 / (2 * n + 1) for n in range(14))  # to 1e-14 within 1/3 of zero
_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves round(x) + 1023 in a float's low bits
_LEAST_EXPONENT = -700.0  # a little lower, and e^x is no normal float
MOST_FOLDS = 255  # a fold is a byte

Line = np.int64  # a plain constant would compile a routine of its own


def compiled_sums(rows: Rows, spans: Integers, queries: Queries, classifies: bool) -> Classified:
    """Lay out the kernel's padded arrays, run it, and return views of its sums."""
    count, terms = queries.coefficients.shape
    coefficients = np.zeros((count, terms + SPARE))
    coefficients[:, :terms] = queries.coefficients
    cell, fold, matrix = np.array([queries.cell, queries.fold, queries.matrix], np.int64)
    padded = Queries(cell, fold, matrix, coefficients)
    slots = np.zeros(count + 1, np.int64)  # matrices asked for before each query
    np.cumsum(queries.matrix != NO_MATRIX, out=slots[1:])
    columns = rows.codes.shape[1] - rows.dense_columns
    wide = wide_part(coefficients, columns)
    # NumPy is faster on a matrix in one piece. Without codes, only zeros run over its rows' ends.
    width = max(terms + SPARE, rows.dense_terms + WIDTH) if columns else terms
    matrices = np.zeros((slots[-1], terms + SPARE, width))
    mass, loss, correct = np.zeros((3, count))
    sums = Sums(mass, loss, np.zeros((count, terms + SPARE)), matrices)
    classified = Classified(correct, sums)
    tile = aligned_zeros(TERMS + rows.dense_terms + WIDTH, TILE + 3 * WIDTH)
    folds = int(np.abs(queries.fold).max(initial=0))
    reach = np.empty((2 * MOST_FOLDS + 1, 2), np.int64)
    typed = KernelRows.of(rows), exactly(spans, np.int64)
    _add_sums(*typed, padded, classifies, slots, tile, wide, folds, reach, classified)
    if columns:
        sums.gradient[:] += wide.gradients.mT.reshape(-1, terms + SPARE)[:count]
    unpadded = Sums(mass, loss, sums.gradient[:, :terms], sums.matrix[:, :terms, :terms])
    return classified._replace(sums=unpadded)


@kernel
def _add_sums(
    rows: KernelRows,
    spans: Integers,
    queries: Queries,
    classifies: bool,
    slots: Integers,
    tile: Floats,
    wide: Wide,
    folds: int,
    reach: Integers,
    classified: Classified,
) -> None:
    sums = classified.sums
    count, terms = len(queries.cell), queries.coefficients.shape[1] - SPARE
    first, mass, dense, weighted = 0, 0.0, rows.dense_terms, len(rows.sample_weight)
    is_wide = wide.codes.shape[1] > 0
    while first < count:
        cell, last = queries.cell[first], first
        while last < count and queries.cell[last] == cell:
            last += 1
        for span in range(spans.shape[1]):
            for start in range(spans[cell, span, 0], spans[cell, span, 1], TILE):
                size = min(TILE, spans[cell, span, 1] - start)
                _read_tile(rows, start, size, folds, tile)
                if is_wide:
                    read_codes(rows, start, size, terms, wide.codes)
                _find_folds(tile, size, folds, reach)
                for team in range(first // WIDTH, (last - 1) // WIDTH + 1):
                    is_begun = False
                    for q in range(max(first, WIDTH * team), min(last, WIDTH * (team + 1))):
                        fold, kind = queries.fold[q], queries.matrix[q]
                        low, high = reach[fold, 0], reach[fold, 1]
                        if low >= high:
                            continue
                        if q == first or fold != queries.fold[q - 1]:
                            mass = _choose(tile, fold, low, high)
                        _predict(tile, queries.coefficients[q], dense, low, high)
                        if is_wide:
                            if not is_begun:
                                begin_team(wide, team, size)
                            add_predictors(wide, q, low, high, tile)
                        is_begun = True
                        if rows.is_log:
                            loss, residual = _poisson(tile, low, high)
                        else:
                            loss, residual = _logistic(tile, weighted, low, high)
                        sums.mass[q] += mass
                        sums.loss[q] += loss
                        if classifies:
                            classified.correct[q] += _correct(tile, low, high)
                        sums.gradient[q, 0] += residual
                        _add_products(tile, Line(RESIDUAL), dense, low, high, sums.gradient[q])
                        if is_wide:
                            keep_residuals(wide, q, low, high, tile)
                        if kind != NO_MATRIX:
                            out = sums.matrix[slots[q]]
                            _add_matrix(tile, kind, dense, low, high, out)
                            if is_wide:
                                add_coded_matrix(tile, wide.codes, dense, low, high, out)
                    if is_wide and is_begun:
                        end_team(wide, team, size)
        first = last
    _mirror(sums.matrix, dense, terms)


@routine
def _read_tile(rows: KernelRows, start: int, size: int, folds: int, tile: Floats) -> None:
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
    for i in range(size if len(rows.events) else 0):
        tile[OUTCOME, i] = rows.events[unsigned(start + i)]
    for i in range(size if len(rows.amounts) else 0):
        tile[OUTCOME, i] = rows.amounts[unsigned(start + i)]
    for i in range(size if len(rows.offset) else 0):
        tile[OFFSET, i] = rows.offset[unsigned(start + i)]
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
        a = coefficients[0] + load(tile, OFFSET, i)
        b = coefficients[0] + load(tile, OFFSET, i + WIDTH)
        c = coefficients[0] + load(tile, OFFSET, i + 2 * WIDTH)
        d = coefficients[0] + load(tile, OFFSET, i + 3 * WIDTH)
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
def _exp_as_fraction(exponent: Any) -> tuple[Any, Any]:
    """Return the numerator and the denominator of e^x, in lanes. The caller divides once."""
    exponent = if_less(exponent, _LEAST_EXPONENT, _LEAST_EXPONENT, exponent)
    rounded = exponent * (1 / _LOG_2) + _ROUNDER
    rest = exponent - (rounded - _ROUNDER) * _LOG_2
    even, odd = polynomial(_EVEN, rest * rest), rest * polynomial(_ODD, rest * rest)
    return (even + odd) * low_bits_as_exponent(rounded), even - odd


@routine
def _poisson(tile: Floats, low: int, high: int) -> tuple[float, float]:
    """Do as `_logistic` does, for the log link."""
    loss, residuals = filled(0.0), filled(0.0)
    for i in range(low, high, WIDTH):
        z, y, weight = load(tile, PREDICTOR, i), load(tile, OUTCOME, i), load(tile, CHOSEN, i)
        numerator, denominator = _exp_as_fraction(if_less(LARGEST_LOG_MEAN, z, LARGEST_LOG_MEAN, z))
        mean = numerator / denominator
        residual = weight * (mean - y)
        store(tile, CURVATURE, i, weight * mean)
        store(tile, RESIDUAL, i, residual)
        residuals += residual
        loss += weight * (mean - y * z)
    return total(loss), total(residuals)


@routine
def _logistic(tile: Floats, weighted: int, low: int, high: int) -> tuple[float, float]:
    """Turn predictors into residuals and curvatures. Return the sums of losses and of residuals.

    The loops are short, so that their numbers stay in the processor's registers.
    """
    for i in range(low, high, WIDTH):
        z = load(tile, PREDICTOR, i)
        numerator, denominator = _exp_as_fraction(if_less(z, 0.0 - z, z, 0.0 - z))
        store(tile, RARER, i, numerator)
        store(tile, SCALED, i, numerator + denominator)

    loss, residuals, likelihood = filled(0.0), filled(0.0), filled(1.0)
    for i in range(low, high, WIDTH):
        rarer = load(tile, RARER, i) / load(tile, SCALED, i)  # the less likely outcome's chance
        z, weight = load(tile, PREDICTOR, i), load(tile, CHOSEN, i)
        miss = if_less(0.0, z, 1.0, 0.0) - load(tile, OUTCOME, i)  # of the likelier outcome
        residual = weight * (miss + if_less(0.0, z, 0.0 - rarer, rarer))
        store(tile, RARER, i, rarer)
        store(tile, CURVATURE, i, weight * rarer * (1.0 - rarer))
        store(tile, RESIDUAL, i, residual)
        residuals += residual
        loss += weight * miss * z
        likelihood *= 1.0 - weight * rarer
    if not weighted:  # one logarithm then serves the whole tile
        return total(loss) - math.log(product(likelihood)), total(residuals)
    for i in range(low, high, WIDTH):
        rarer = load(tile, RARER, i)
        ratio = rarer / (2.0 - rarer)
        loss += load(tile, CHOSEN, i) * ratio * polynomial(_ATANH, ratio * ratio)
    return total(loss), total(residuals)


@routine
def _correct(tile: Floats, low: int, high: int) -> float:
    """Return the weight of the rows whose outcome is the likelier one."""
    correct = filled(0.0)
    for i in range(low, high, WIDTH):
        z, sign = load(tile, PREDICTOR, i), 1.0 - 2.0 * load(tile, OUTCOME, i)
        correct += if_less(sign * z, sign * BOUNDARY, load(tile, CHOSEN, i), 0.0)
    return float(total(correct))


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
        curvature, weight = load(tile, CURVATURE, i), load(tile, CHOSEN, i)
        if kind == EXPECTED_VARIANCE:
            curvature *= weight
        elif kind == OBSERVED_VARIANCE:
            curvature = load(tile, RESIDUAL, i) * load(tile, RESIDUAL, i)
        elif kind == MOMENTS:
            curvature = weight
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
