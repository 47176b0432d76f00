"""The hot loop: loss, accuracy, gradient and Hessian of many models in one pass over the rows.

Rows are copied a tile at a time into a buffer that stays in the first-level cache, and
every model is evaluated on the tile before the next is read. Wide categoricals stay as codes, so
a row costs the same however many levels they have.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.jit import kernel, routine
from sddist.numerics.lanes import (
    WIDTH,
    add_totals,
    aligned_zeros,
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
    CORRECT,
    EXPECTED_VARIANCE,
    GRADIENT,
    HESSIAN,
    LOSS,
    MASS,
    NO_MATRIX,
    SPARE,
    Floats,
    Integers,
    Queries,
    Rows,
    Sums,
)

TILE = 128
# A score that is zero but for rounding predicts "no event", whichever way it was rounded.
BOUNDARY = 1e-9

# The tile's first lines describe its rows. The terms follow, and lines of zeros after them.
SIGN, WEIGHT, FOLD, SCORE, RESIDUAL, CURVATURE, SCALED, TERMS = range(8)

# Padé's exp(x) = (even + odd) / (even - odd), to 1e-15 within log(2) / 2 of zero
_EVEN, _ODD = (1.0, 1 / 9, 1 / 1008), (1 / 2, 1 / 72, 1 / 30240)
_ATANH = tuple(2 / (2 * n + 1) for n in range(14))  # to 1e-14 within 1/3 of zero
_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves round(x) + 1023 in a float's low bits

Codes = NDArray[np.uint16]
Line = np.int64  # a plain constant would compile a routine of its own


class InMemory(NamedTuple):
    """Rows at hand, which answer queries. One thread may ask at a time."""

    rows: Rows
    spans: Integers  # cell c is the row ranges `spans[c]`, each (start, stop)
    tile: Floats

    @classmethod
    def of(cls, rows: Rows, spans: Integers) -> Self:
        return cls(rows, spans, aligned_zeros(1, TERMS + rows.dense_terms + WIDTH, TILE + WIDTH)[0])

    def __call__(self, queries: Queries) -> Sums:
        return Sums(*answer(self, queries))


@kernel
def answer(table: InMemory, queries: Queries) -> tuple[Floats, Floats]:
    rows, spans, tile = table
    count, terms = queries.coefficients.shape
    padded = terms + SPARE  # omitted levels point to the first spare term
    slots = np.zeros(count + 1, np.int64)  # matrices asked for before each query
    coefficients = np.zeros((count, padded))
    for q in range(count):
        slots[q + 1] = slots[q] + (queries.matrix[q] != NO_MATRIX)
        for j in range(terms):
            coefficients[q, j] = queries.coefficients[q, j]
    totals = np.zeros((count, GRADIENT + padded))
    squares = np.zeros((slots[count], terms + 1, padded + -padded % WIDTH))
    wide = np.empty((rows.codes.shape[1] - rows.dense_columns, TILE), np.uint16)
    reach = np.empty((256, 2), np.int64)

    first = 0
    while first < count:
        cell, last, folds = queries.cell[first], first, 0
        while last < count and queries.cell[last] == cell:
            folds = max(folds, abs(queries.fold[last]))
            last += 1
        for span in range(spans.shape[1]):
            for start in range(spans[cell, span, 0], spans[cell, span, 1], TILE):
                size = min(TILE, spans[cell, span, 1] - start)
                _read_tile(rows, start, size, tile)
                _read_codes(rows.codes[start : start + size, rows.dense_columns :], terms, wide)
                _find_folds(tile, size, folds, reach)
                for q in range(first, last):
                    fold, kind, dense = queries.fold[q], queries.matrix[q], rows.dense_terms
                    low, high = reach[fold, 0], reach[fold, 1]
                    if low < high:
                        _scores(tile, wide, coefficients[q], dense, low, high)
                        seen, lost, right = _logistic(
                            tile, fold, kind, len(rows.sample_weight), low, high
                        )
                        totals[q, MASS] += seen
                        totals[q, LOSS] += lost
                        totals[q, CORRECT] += right
                        _add_gradient(tile, wide, dense, low, high, totals[q, GRADIENT:])
                        if kind != NO_MATRIX:
                            _add_matrix(tile, wide, dense, low, high, squares[slots[q]])
        for slot in range(slots[first], slots[last]):
            _mirror(squares[slot], rows.dense_terms, terms)
        first = last
    return totals, squares


@routine
def _read_tile(rows: Rows, start: int, size: int, tile: Floats) -> None:
    numeric, codes, whole = rows.numeric[start:], rows.codes[start:], size - size % WIDTH
    outcome, fold, weight = rows.outcome[start:], rows.fold[start:], rows.sample_weight[start:]
    for i in range(0, size, WIDTH):
        store(tile, TERMS, i, filled(1.0))
        store(tile, WEIGHT, i, filled(1.0))
        for j in range(1 + numeric.shape[1], rows.dense_terms):
            store(tile, TERMS + j, i, filled(0.0))
    store(tile, WEIGHT, size, filled(0.0))
    for i in range(min(size, len(weight))):
        tile[WEIGHT, i] = weight[i]
    for i in range(0, whole, WIDTH):
        for j in range(numeric.shape[1]):
            store(tile, TERMS + 1 + j, i, load_down(numeric, i, j))
            prefetch(numeric, i + TILE, WIDTH * j)  # the next tile, a cache line at a time
    for i in range(whole, size):
        for j in range(numeric.shape[1]):
            tile[TERMS + 1 + j, i] = numeric[i, j]
    for i in range(size):
        tile[SIGN, i] = 1.0 - 2.0 * outcome[i]
        tile[FOLD, i] = fold[i]
    for j in range(rows.dense_columns):
        for i in range(size):
            tile[TERMS + codes[i, j], i] = 1.0


@routine
def _read_codes(codes: Codes, spare: int, wide: Codes) -> None:
    for j in range(len(wide)):
        for i in range(len(codes)):
            wide[j, i] = codes[i, j]
        for i in range(TILE):  # apart from the copy, so that it is vectorised
            wide[j, i] = wide[j, i] if wide[j, i] else np.uint16(spare)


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
def _scores(
    tile: Floats, wide: Codes, coefficients: Floats, dense: int, low: int, high: int
) -> None:
    for i in range(low, high, WIDTH):
        store(tile, SCORE, i, filled(coefficients[0]))
    for j in range(1, dense, 4):
        a, b, c, d = coefficients[j], coefficients[j + 1], coefficients[j + 2], coefficients[j + 3]
        line = TERMS + j
        for i in range(low, high, WIDTH):
            score = load(tile, SCORE, i) + a * load(tile, line, i) + b * load(tile, line + 1, i)
            store(tile, SCORE, i, score + c * load(tile, line + 2, i) + d * load(tile, line + 3, i))
    for j in range(len(wide)):
        for i in range(max(low, 0), high):
            tile[SCORE, i] += coefficients[wide[j, i]]


@routine
def _logistic(
    tile: Floats, fold: int, kind: int, weighted: int, low: int, high: int
) -> tuple[float, float, float]:
    """Turn scores into residuals and curvatures. Return the mass, loss and correct mass."""
    inside, outside = (1.0, 0.0) if fold > 0 else (0.0, 1.0)
    for i in range(low, high, WIDTH):
        score = load(tile, SCORE, i)
        exponent = if_less(score, 0.0, score, 0.0 - score)
        exponent = if_less(exponent, -700.0, -700.0, exponent)
        rounded = exponent * (1 / _LOG_2) + _ROUNDER
        rest = exponent - (rounded - _ROUNDER) * _LOG_2
        even, odd = polynomial(_EVEN, rest * rest), rest * polynomial(_ODD, rest * rest)
        numerator = (even + odd) * low_bits_as_exponent(rounded)
        store(tile, SCALED, i, numerator / (numerator + (even - odd)))

    mass, loss, correct, likelihood = filled(0.0), filled(0.0), filled(0.0), filled(1.0)
    for i in range(low, high, WIDTH):
        rarer, sign = load(tile, SCALED, i), load(tile, SIGN, i)  # the less likely outcome's chance
        chosen = if_equal(load(tile, FOLD, i), float(abs(fold)), inside, outside)
        weight, miss = load(tile, WEIGHT, i) * chosen, sign * load(tile, SCORE, i)
        residual = sign * weight * if_less(0.0, miss, 1.0 - rarer, rarer)
        store(tile, RESIDUAL, i, residual)
        mass += weight
        correct += if_less(miss, sign * BOUNDARY, weight, 0.0)
        loss += weight * if_less(0.0, miss, miss, 0.0)
        if weighted:
            ratio = rarer / (2.0 - rarer)
            loss += weight * ratio * polynomial(_ATANH, ratio * ratio)
        else:  # one logarithm then serves the whole tile
            likelihood *= 1.0 - weight * rarer
        if kind == HESSIAN:
            store(tile, CURVATURE, i, weight * rarer * (1.0 - rarer))
        elif kind == EXPECTED_VARIANCE:
            store(tile, CURVATURE, i, weight * weight * rarer * (1.0 - rarer))
        elif kind != NO_MATRIX:
            store(tile, CURVATURE, i, residual * residual)
    return total(mass), total(loss) - math.log(product(likelihood)), total(correct)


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
def _add_gradient(tile: Floats, wide: Codes, dense: int, low: int, high: int, out: Floats) -> None:
    residuals = filled(0.0)
    for i in range(low, high, WIDTH):
        residuals += load(tile, RESIDUAL, i)
    out[0] += total(residuals)
    _add_products(tile, Line(RESIDUAL), dense, low, high, out)
    for j in range(len(wide)):
        for i in range(max(low, 0), high):
            out[wide[j, i]] += tile[RESIDUAL, i]


@routine
def _add_matrix(tile: Floats, wide: Codes, dense: int, low: int, high: int, out: Floats) -> None:
    """Add to the lower triangle. What lands above the diagonal is never read."""
    for j in range(dense):
        with_intercept = filled(0.0)
        for i in range(low, high, WIDTH):
            scaled = load(tile, CURVATURE, i) * load(tile, TERMS + j, i)
            store(tile, SCALED, i, scaled)
            with_intercept += scaled
        out[j, 0] += total(with_intercept)
        _add_products(tile, Line(SCALED), j + 1, low, high, out[j])
    for j in range(0, dense if len(wide) else 0, WIDTH):
        for i in range(max(low, 0), high):
            scaled = tile[CURVATURE, i] * load_down(tile, TERMS + j, i)
            for k in range(len(wide)):
                store(out, wide[k, i], j, load(out, wide[k, i], j) + scaled)
    for j in range(len(wide)):
        for k in range(0, j - 1, 2):  # two at a time, to look up the row once for both
            for i in range(max(low, 0), high):
                term, curvature = wide[j, i], tile[CURVATURE, i]
                out[term, wide[k, i]] += curvature
                out[term, wide[k + 1, i]] += curvature
        for i in range(max(low, 0), high if j % 2 else 0):
            out[wide[j, i], wide[j - 1, i]] += tile[CURVATURE, i]


@routine
def _mirror(matrix: Floats, dense: int, terms: int) -> None:
    for j in range(terms):
        for k in range(j):
            matrix[k, j] = matrix[j, k]
    for j in range(dense, terms):  # a 0/1 term times itself is itself times 1
        matrix[j, j] = matrix[j, 0]
