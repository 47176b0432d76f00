"""The hot loop: loss, accuracy, gradient and Hessian of many models in one pass over the rows.

Rows are copied a tile at a time into a term-major buffer that stays in the first-level cache, and
every model is evaluated on the tile before the next is read. Wide categoricals stay as codes, so
a row costs the same however many levels they have.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.jit import kernel, routine
from sddist.numerics.lanes import (
    WIDTH,
    filled,
    if_less,
    load,
    load_down,
    low_bits_as_exponent,
    polynomial,
    product,
    store,
    total,
)
from sddist.numerics.rows import (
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
# A score that is zero but for rounding predicts "no event", whichever way it was rounded.
BOUNDARY = 1e-9

# The tile's first lines describe its rows. The terms follow, padded with zeros to a multiple of 4.
SIGN, WEIGHT, FOLD, SCORE, RESIDUAL, CURVATURE, SCALED, TERMS = range(8)

_EXP = tuple(1 / math.factorial(n) for n in range(12))  # to 1e-14 within log(2) / 2 of zero
_ATANH = tuple(2 / (2 * n + 1) for n in range(14))  # to 1e-14 within 1/3 of zero
_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves round(x) + 1023 in a float's low bits

Codes = NDArray[np.uint32]


def sums(rows: Rows, spans: Integers, queries: Queries) -> Sums:
    """Answer queries on rows in memory. Cell c is the row ranges `spans[c]`, each (start, stop)."""
    return Sums(*_sums(rows, spans, queries))


@kernel
def _sums(rows: Rows, spans: Integers, queries: Queries) -> tuple[Floats, ...]:
    count, terms = queries.weights.shape
    padded = terms + 4  # room for dense padding, and a spare term that omitted levels point to
    slots = np.empty(count, np.int64)
    matrices = 0
    weights = np.zeros((count, padded))
    for q in range(count):
        slots[q] = matrices
        matrices += queries.matrix[q] != NO_MATRIX
        for j in range(terms):
            weights[q, j] = queries.weights[q, j]
    mass, loss, correct = np.zeros(count), np.zeros(count), np.zeros(count)
    gradient, triangle = np.zeros((count, padded)), np.zeros((matrices + 1, padded, padded))
    tile = np.zeros((TERMS + rows.dense_terms + 3, TILE + WIDTH))
    wide = np.empty((TILE, rows.codes.shape[1] - rows.dense_columns), np.uint32)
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
                _read_tile(rows, start, size, terms, tile, wide)
                _find_folds(tile, size, folds, reach)
                for q in range(first, last):
                    fold, kind = queries.fold[q], queries.matrix[q]
                    low, high = reach[max(fold, 0), 0], reach[max(fold, 0), 1]
                    if low < high:
                        _scores(tile, wide, weights[q], rows.dense_terms, low, high)
                        seen, lost, right = _logistic(tile, fold, kind, len(rows.weight), low, high)
                        mass[q] += seen
                        loss[q] += lost
                        correct[q] += right
                        _add_gradient(tile, wide, rows.dense_terms, low, high, gradient[q])
                        if kind != NO_MATRIX:
                            _add_matrix(tile, wide, rows.dense_terms, low, high, triangle[slots[q]])
        first = last

    slope, matrix = np.empty((count, terms)), np.empty((matrices, terms, terms))
    _unpad(gradient, triangle, slope, matrix)
    return mass, loss, correct, slope, matrix


@routine
def _read_tile(rows: Rows, start: int, size: int, spare: int, tile: Floats, wide: Codes) -> None:
    numeric, codes = rows.numeric[start:], rows.codes[start:]
    outcome, fold, weight = rows.outcome[start:], rows.fold[start:], rows.weight[start:]
    for i in range(0, size, WIDTH):
        store(tile, TERMS, i, filled(1.0))
        store(tile, WEIGHT, i, filled(1.0))
        for j in range(1 + numeric.shape[1], rows.dense_terms):
            store(tile, TERMS + j, i, filled(0.0))
    store(tile, WEIGHT, size, filled(0.0))
    for i in range(min(size, len(weight))):
        tile[WEIGHT, i] = weight[i]
    whole = size - size % WIDTH
    for i in range(0, whole, WIDTH):
        for j in range(numeric.shape[1]):
            store(tile, TERMS + 1 + j, i, load_down(numeric, i, j))
    for i in range(whole, size):
        for j in range(numeric.shape[1]):
            tile[TERMS + 1 + j, i] = numeric[i, j]
    for i in range(size):
        tile[SIGN, i] = 2.0 * outcome[i] - 1.0
        tile[FOLD, i] = fold[i]
    for j in range(rows.dense_columns):
        for i in range(size):
            tile[TERMS + codes[i, j], i] = 1.0
    for j in range(wide.shape[1]):
        for i in range(size):
            code = codes[i, rows.dense_columns + j]
            wide[i, j] = code if code else spare


@routine
def _find_folds(tile: Floats, size: int, folds: int, reach: Integers) -> None:
    """Note the range of the tile in which each fold lies. Range 0 is the whole tile."""
    for fold in range(1, folds + 1):
        reach[fold, 0], reach[fold, 1] = size, 0
    for i in range(size if folds else 0):
        fold = int(tile[FOLD, i])
        reach[fold, 0], reach[fold, 1] = min(reach[fold, 0], i - i % WIDTH), i + 1
    reach[0, 0], reach[0, 1] = 0, size


@routine
def _scores(tile: Floats, wide: Codes, weights: Floats, dense: int, low: int, high: int) -> None:
    for i in range(low, high, WIDTH):
        store(tile, SCORE, i, filled(0.0))
    for j in range(0, dense, 4):
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        line = TERMS + j
        for i in range(low, high, WIDTH):
            score = load(tile, SCORE, i) + a * load(tile, line, i) + b * load(tile, line + 1, i)
            store(tile, SCORE, i, score + c * load(tile, line + 2, i) + d * load(tile, line + 3, i))
    if wide.shape[1]:
        for i in range(max(low, 0), high):
            for j in range(wide.shape[1]):
                tile[SCORE, i] += weights[wide[i, j]]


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
        store(tile, SCALED, i, polynomial(_EXP, rest) * low_bits_as_exponent(rounded))

    mass, loss, correct, odds_product = filled(0.0), filled(0.0), filled(0.0), filled(1.0)
    for i in range(low, high, WIDTH):
        odds, sign = load(tile, SCALED, i), load(tile, SIGN, i)  # odds of the less likely outcome
        distance = load(tile, FOLD, i) - float(abs(fold))
        weight = load(tile, WEIGHT, i) * if_less(distance * distance, 0.5, inside, outside)
        margin = sign * load(tile, SCORE, i)
        likelier = 1.0 / (1.0 + odds)
        residual = (0.0 - sign) * weight * if_less(margin, 0.0, likelier, odds * likelier)
        store(tile, RESIDUAL, i, residual)
        mass += weight
        correct += if_less(sign * BOUNDARY, margin, weight, 0.0)
        loss -= weight * if_less(margin, 0.0, margin, 0.0)
        if weighted:
            ratio = odds / (2.0 + odds)
            loss += weight * ratio * polynomial(_ATANH, ratio * ratio)
        else:  # one logarithm then serves the whole tile
            odds_product *= 1.0 + weight * odds
        if kind == HESSIAN:
            store(tile, CURVATURE, i, weight * odds * likelier * likelier)
        elif kind == EXPECTED_VARIANCE:
            store(tile, CURVATURE, i, weight * weight * odds * likelier * likelier)
        elif kind != NO_MATRIX:
            store(tile, CURVATURE, i, residual * residual)
    return total(mass), total(loss) + math.log(product(odds_product)), total(correct)


@routine
def _add_products(tile: Floats, line: int, terms: int, low: int, high: int, out: Floats) -> None:
    """Add the dot product of a line with each of the first terms, four at a time."""
    for j in range(0, terms, 4):
        a = b = c = d = filled(0.0)
        for i in range(low, high, WIDTH):
            factor = load(tile, line, i)
            a += factor * load(tile, TERMS + j, i)
            b += factor * load(tile, TERMS + j + 1, i)
            c += factor * load(tile, TERMS + j + 2, i)
            d += factor * load(tile, TERMS + j + 3, i)
        out[j] += total(a)
        out[j + 1] += total(b)
        out[j + 2] += total(c)
        out[j + 3] += total(d)


@routine
def _add_gradient(tile: Floats, wide: Codes, dense: int, low: int, high: int, out: Floats) -> None:
    _add_products(tile, np.int64(RESIDUAL), dense, low, high, out)
    if wide.shape[1]:
        for i in range(max(low, 0), high):
            residual = tile[RESIDUAL, i]
            for j in range(wide.shape[1]):
                out[wide[i, j]] += residual


@routine
def _add_matrix(tile: Floats, wide: Codes, dense: int, low: int, high: int, out: Floats) -> None:
    """Add to the lower triangle. What lands above the diagonal is never read."""
    for j in range(dense):
        for i in range(low, high, WIDTH):
            store(tile, SCALED, i, load(tile, CURVATURE, i) * load(tile, TERMS + j, i))
        _add_products(tile, np.int64(SCALED), j + 1, low, high, out[j])
        if wide.shape[1]:
            for i in range(max(low, 0), high):
                scaled = tile[SCALED, i]
                for k in range(wide.shape[1]):
                    out[wide[i, k], j] += scaled
    if wide.shape[1]:
        for i in range(max(low, 0), high):
            curvature = tile[CURVATURE, i]
            for j in range(wide.shape[1]):
                line = out[wide[i, j]]
                for k in range(j + 1):
                    line[wide[i, k]] += curvature


@routine
def _unpad(gradient: Floats, triangle: Floats, slope: Floats, matrix: Floats) -> None:
    for q in range(len(slope)):
        for j in range(slope.shape[1]):
            slope[q, j] = gradient[q, j]
    for q in range(len(matrix)):
        for j in range(slope.shape[1]):
            for k in range(j + 1):
                matrix[q, j, k] = matrix[q, k, j] = triangle[q, j, k]
