"""The wide categoricals' part of the sums. They stay as codes, so more levels cost a row nothing.

Each row looks up terms of its own, so lanes cannot run across rows. They run across a team of
WIDTH neighbouring queries instead, which share the look-ups.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.kernels.jit import routine
from sddist.numerics.kernels.lanes import WIDTH, filled, load, load_down, store
from sddist.numerics.kernels.tile import (
    CURVATURE,
    PREDICTOR,
    RESIDUAL,
    TERMS,
    TILE,
    KernelRows,
    aligned_zeros,
    unsigned,
)
from sddist.numerics.rows import Floats

Codes = NDArray[np.uint16]


class Wide(NamedTuple):
    codes: Codes  # (TILE, columns)
    predictors: Floats  # (TILE + WIDTH, WIDTH), like the next
    residuals: Floats
    coefficients: Floats  # (teams, terms, WIDTH), like the next
    gradients: Floats


def wide_part(coefficients: Floats, columns: int) -> Wide:
    """Without such columns the arrays are all but empty, and the kernel never reads them."""
    coefficients = coefficients if columns else coefficients[:0]
    count, terms = coefficients.shape
    predictors, residuals = aligned_zeros(2, TILE + WIDTH, WIDTH)
    across, gradients = aligned_zeros(2, -(-count // WIDTH), terms, WIDTH)
    across.mT[np.divmod(np.arange(count), WIDTH)] = coefficients
    return Wide(np.empty((TILE, columns), np.uint16), predictors, residuals, across, gradients)


@routine
def read_codes(rows: KernelRows, start: int, size: int, spare: int, codes: Codes) -> None:
    for i in range(size):
        for j in range(codes.shape[1]):
            code = rows.codes[unsigned(start + i), unsigned(rows.dense_columns + j)]
            codes[i, j] = code + spare * (code == 0)


@routine
def begin_team(wide: Wide, team: int, size: int) -> None:
    """Find the team's predictors. Nothing of the last team's may stay, since it could be NaN."""
    coefficients = wide.coefficients[team]
    for i in range(size + WIDTH):
        predictors = filled(0.0)
        for j in range(wide.codes.shape[1] if i < size else 0):
            predictors += load(coefficients, wide.codes[i, j], 0)
        store(wide.predictors, i, 0, predictors)
        store(wide.residuals, i, 0, filled(0.0))


@routine
def add_predictors(wide: Wide, query: int, low: int, high: int, tile: Floats) -> None:
    for i in range(low, high, WIDTH):
        coded = load_down(wide.predictors, i, query % WIDTH)
        store(tile, PREDICTOR, i, load(tile, PREDICTOR, i) + coded)


@routine
def keep_residuals(wide: Wide, query: int, low: int, high: int, tile: Floats) -> None:
    for i in range(max(low, 0), high):
        wide.residuals[i, unsigned(query % WIDTH)] = tile[RESIDUAL, i]


@routine
def end_team(wide: Wide, team: int, size: int) -> None:
    """Add the residuals that were kept to the team's gradients."""
    out = wide.gradients[team]
    for i in range(size):
        residuals = load(wide.residuals, i, 0)
        for j in range(wide.codes.shape[1]):
            store(out, wide.codes[i, j], 0, load(out, wide.codes[i, j], 0) + residuals)


@routine
def add_coded_matrix(
    tile: Floats, codes: Codes, dense: int, low: int, high: int, out: Floats
) -> None:
    for j in range(0, dense, WIDTH):
        for i in range(max(low, 0), high):
            scaled = tile[CURVATURE, i] * load_down(tile, TERMS + j, i)
            for k in range(codes.shape[1]):
                store(out, codes[i, k], j, load(out, codes[i, k], j) + scaled)
    for j in range(codes.shape[1]):
        for k in range(0, j - 1, 2):  # two at a time, to look up the row once for both
            for i in range(max(low, 0), high):
                term, curvature = codes[i, j], tile[CURVATURE, i]
                out[term, codes[i, k]] += curvature
                out[term, codes[i, k + 1]] += curvature
        for i in range(max(low, 0), high if j % 2 else 0):
            out[codes[i, j], codes[i, j - 1]] += tile[CURVATURE, i]
