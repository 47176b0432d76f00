"""The hot loop: `numerics/plain.py`'s sums, for many models in one pass over the rows.

Every model is evaluated on a `tile` of rows before the next is read.
"""

import math

import numpy as np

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
from sddist.numerics.kernels.tile import (
    CHOSEN,
    CURVATURE,
    FOLD,
    PREDICTOR,
    RARER,
    RESIDUAL,
    SCALED,
    SIGN,
    SPARE,
    TERMS,
    TILE,
    WEIGHT,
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
from sddist.numerics.rows import (
    BOUNDARY,
    EXPECTED_VARIANCE,
    HESSIAN,
    NO_MATRIX,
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

Line = np.int64  # a plain constant would compile a routine of its own


def compiled_sums(rows: Rows, spans: Integers, queries: Queries, margins: Floats) -> Classified:
    """Lay out the kernel's padded arrays, run it, and return views of its sums."""
    count, terms = queries.coefficients.shape
    coefficients = np.zeros((count, terms + SPARE))
    coefficients[:, :terms] = queries.coefficients
    cell, fold, matrix = np.array([queries.cell, queries.fold, queries.matrix], np.int64)
    padded = Queries(cell, fold, matrix, coefficients)
    slots = np.zeros(count + 1, np.int64)  # matrices asked for before each query
    np.cumsum(queries.matrix != NO_MATRIX, out=slots[1:])
    # Given None, Numba leaves the loops over codes out, and compiles sooner.
    columns = rows.codes.shape[1] - rows.dense_columns
    wide = wide_part(coefficients, columns) if columns else None
    # NumPy is faster on a matrix in one piece. Without codes, only zeros run over its rows' ends.
    width = max(terms + SPARE, rows.dense_terms + WIDTH) if columns else terms
    matrices = np.zeros((slots[-1], terms + SPARE, width))
    mass, loss, correct, borderline, lengths = np.zeros((5, count))
    sums = Sums(mass, loss, np.zeros((count, terms + SPARE)), matrices)
    classified = Classified(correct, borderline, lengths, sums)
    tile = aligned_zeros(TERMS + rows.dense_terms + WIDTH, TILE + 3 * WIDTH)
    folds, reach = int(np.abs(queries.fold).max(initial=0)), np.empty((512, 2), np.int64)
    _add_sums(rows, spans, padded, margins, slots, tile, wide, folds, reach, classified)
    if wide:
        sums.gradient[:] += wide.gradients.mT.reshape(-1, terms + SPARE)[:count]
    unpadded = Sums(mass, loss, sums.gradient[:, :terms], sums.matrix[:, :terms, :terms])
    return classified._replace(sums=unpadded)


@kernel
def _add_sums(
    rows: Rows,
    spans: Integers,
    queries: Queries,
    margins: Floats,
    slots: Integers,
    tile: Floats,
    wide: Wide | None,
    folds: int,
    reach: Integers,
    classified: Classified,
) -> None:
    sums = classified.sums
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
                        if wide is not None:
                            if not is_begun:
                                begin_team(wide, team, size)
                            add_predictors(wide, q, low, high, tile)
                        is_begun = True
                        loss, residual = _logistic(tile, weighted, low, high)
                        sums.mass[q] += mass
                        sums.loss[q] += loss
                        if len(margins):
                            _classify(tile, rows, margins[q], low, high, classified, q)
                        sums.gradient[q, 0] += residual
                        _add_products(tile, Line(RESIDUAL), dense, low, high, sums.gradient[q])
                        if wide is not None:
                            keep_residuals(wide, q, low, high, tile)
                        if kind != NO_MATRIX:
                            out = sums.matrix[slots[q]]
                            _add_matrix(tile, kind, dense, low, high, out)
                            if wide is not None:
                                add_coded_matrix(tile, wide.codes, dense, low, high, out)
                    if wide is not None and is_begun:
                        end_team(wide, team, size)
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
def _classify(
    tile: Floats, rows: Rows, margin: float, low: int, high: int, out: Classified, q: int
) -> None:
    correct = borderline = lengths = filled(0.0)
    for i in range(low, high, WIDTH):
        z, sign, weight = load(tile, PREDICTOR, i), load(tile, SIGN, i), load(tile, CHOSEN, i)
        square = filled(1.0 + rows.codes.shape[1])
        for j in range(TERMS + 1, TERMS + 1 + rows.numeric.shape[1]):
            square += load(tile, j, i) * load(tile, j, i)
        correct += if_less(sign * z, sign * BOUNDARY, weight, 0.0)
        borderline += if_less(z * z, margin * margin * square, weight, 0.0)
        lengths += if_less(0.0, weight, (square * square) * (square * square), 0.0)
    out.correct[q] += total(correct)
    out.borderline[q] += total(borderline)
    out.lengths[q] += total(lengths)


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
