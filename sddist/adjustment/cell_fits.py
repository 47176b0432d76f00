"""Each large cell's own fit on the sample, and what it leaves for a further term to explain.

A cell has lines of its own, so that a real gap between two groups calls for no further term.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.adjustment.selection import Scores
from sddist.adjustment.shapes import Shape, beside_shapes, chunks, shape_columns
from sddist.adjustment.terms import Adjustment
from sddist.design.algebra import times
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.hashing import hash_columns
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.numerics.arrays import pick
from sddist.numerics.newton import Fits, minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import HESSIAN, Floats, Integers, Rows, ask
from sddist.numerics.sums import LocalRows

INTERCEPT_RIDGE, SLOPE_RIDGE = 0.1, 4.0  # toward the pooled model
TOLERANCE = 0.02  # on a coefficient. The scores allow for the step that is left
TINY = 1e-9  # keeps a cell without information from dividing by zero


class SortedCells(NamedTuple):
    """Records sorted by cell, and so by location."""

    rows: Rows  # in the user's terms; each cell's weights sum to its effective rows
    counts: Floats  # the rows that each record stands for
    unit: Integers | None  # numbered anew in each cell
    cell: Integers
    bounds: Integers  # where each cell's records start, then the end
    first_cells: Integers  # of each location
    pooled: Floats  # (records, 1 or 2): the pooled model's log-odds, and any risk score
    converged: bool  # the pooled model


class CellFits(NamedTuple):
    shapes: Sequence[Shape]
    coefficients: Floats  # (cells, k): of the intercept, the pooled columns and the shapes
    residual: Floats  # w (y - p)
    curvature: Floats  # w p (1 - p)
    design_effect: float
    converged: bool


def sort_cells(adjustment: Adjustment, records: Records) -> SortedCells:
    groups = int(records.group.max()) + 1
    cells, cell = renumber(cell_number(records.location, records.group, groups))
    order = np.argsort(cell, kind="stable")
    records, cell = pick(records, order), cell[order]
    count, weight = counts_and_weights(records)
    weight = weight * (add_by(cell, weight) / add_by(cell, weight**2 / count))[cell]
    rows = adjustment.linear_rows(records)._replace(sample_weight=weight)

    adjusted = adjustment.with_shared_terms(records, rows)
    fit = _ridge_fits(adjusted, np.array([0, len(cell)]), np.zeros(adjustment.terms))
    risk_score = adjusted.numeric[:, rows.numeric.shape[1] :]
    pooled = np.column_stack([times(adjusted, fit.coefficients[0]), risk_score])
    unit = None
    if records.unit is not None:
        _, unit = np.unique(hash_columns([records.unit, cell], len(cell), 0), return_inverse=True)
    bounds = np.r_[0, np.bincount(cell).cumsum()]
    _, first_cells = np.unique(cells // groups, return_index=True)
    return SortedCells(rows, count, unit, cell, bounds, first_cells, pooled, bool(fit.converged[0]))


def fit_cells(cells: SortedCells, shapes: Sequence[Shape]) -> CellFits:
    """Fit the shapes beside the pooled columns, which stand for all the other terms."""
    rows = _in_shapes(cells, shapes, slice(None))
    pooled_model = np.eye(rows.dense_terms)[1]
    fits = _ridge_fits(rows, cells.bounds, pooled_model)
    by_cell = zip(np.split(rows.numeric, cells.bounds[1:-1]), fits.coefficients, strict=True)
    chance = special.expit(np.concatenate([b[0] + x @ b[1:] for x, b in by_cell]))
    residual = rows.sample_weight * (rows.outcome - chance)
    curvature = rows.sample_weight * chance * (1 - chance)
    effect = _design_effect(cells, rows.numeric, residual, curvature)
    return CellFits(shapes, fits.coefficients, residual, curvature, effect, all(fits.converged))


def efficient_scores(cells: SortedCells, fits: CellFits, candidates: Sequence[Shape]) -> Scores:
    """Return each location's scores. With z the candidates and x the terms that were fitted,

        U = sum over its cells of g_z - H_zx H_xx^-1 g_x
        V = sum over its cells of H_zz - H_zx H_xx^-1 H_xz

    where g and H are the gradient and the Hessian of a cell's loss.
    """
    coefficients = np.pad(fits.coefficients, ((0, 0), (0, len(candidates))))
    gradient = np.zeros_like(coefficients)
    hessian = np.zeros((*coefficients.shape, coefficients.shape[1]))
    for chunk in chunks(len(cells.cell)):
        rows = _in_shapes(cells, [*fits.shapes, *candidates], chunk)
        present, starts = np.unique(cells.cell[chunk], return_index=True)
        evaluate = _between(rows, np.r_[starts, len(rows.outcome)])
        sums = evaluate(ask(np.arange(len(present)), coefficients[present], HESSIAN))
        gradient[present] += sums.gradient
        hessian[present] += sums.matrix

    fitted = fits.coefficients.shape[1]
    x, z = slice(fitted), slice(fitted, None)
    # The pooled log-odds may be a sum of the other terms, and a cell may lack a level.
    jitter = (1e-6 * hessian[:, :1, :1] + TINY) * np.eye(fitted)
    regression = np.linalg.solve(hessian[:, x, x] + jitter, hessian[:, x, z])
    score = gradient[:, z] - (gradient[:, None, x] @ regression)[:, 0]
    covariance = hessian[:, z, z] - hessian[:, z, x] @ regression
    return Scores(
        np.add.reduceat(score, cells.first_cells) / np.sqrt(fits.design_effect),
        np.add.reduceat(covariance, cells.first_cells),
    )


def screen_products(cells: SortedCells, fits: CellFits, factors: Sequence[Shape]) -> Floats:
    """Sum over the locations a rough U^2 / V - 1, for each product of two factors.

    It only makes a shortlist, so centring the factors stands in for projecting out every term.
    """
    promise = np.zeros((len(factors), len(factors)))
    bounds = [*cells.bounds[cells.first_cells], len(cells.cell)]
    for start, end in pairwise(bounds):
        score, variance = np.zeros_like(promise), np.zeros_like(promise)
        for chunk in chunks(end, start):
            columns = shape_columns(factors, pick(cells.rows, chunk))
            curvature = fits.curvature[chunk]
            centred = columns - curvature @ columns / (curvature.sum() + TINY)
            squared = centred**2
            score += (centred.T * fits.residual[chunk]) @ centred
            variance += (squared.T * curvature) @ squared
        promise += (score**2 - variance) / (variance + 1)
    return promise.round(4)  # the last digits of a sum vary with the cluster, and must break no tie


def _design_effect(
    cells: SortedCells, columns: Floats, residual: Floats, curvature: Floats
) -> float:
    """Return the most by which weights and units raise the variance of a column's score."""
    information = add_by(cells.cell, curvature) + TINY
    largest = 1.0
    for column in columns.T:
        mean = add_by(cells.cell, curvature * column) / information
        centred = column - mean[cells.cell]
        if cells.unit is None:
            observed = ((residual * centred) ** 2 / cells.counts).sum()
        else:
            observed = (add_by(cells.unit, residual * centred) ** 2).sum()
        largest = max(largest, observed / (curvature @ centred**2 + 1))
    return largest


def _in_shapes(cells: SortedCells, shapes: Sequence[Shape], which: slice) -> Rows:
    """Return some of the rows, with the pooled columns and the shapes as their only terms."""
    rows = pick(cells.rows, which)
    rows = rows._replace(
        numeric=beside_shapes(cells.pooled[which], shapes, rows), codes=rows.codes[:, :0]
    )
    return rows._replace(dense_columns=0, dense_terms=1 + rows.numeric.shape[1])


def _ridge_fits(rows: Rows, bounds: Integers, centre: Floats) -> Fits:
    """Fit the rows between each two bounds, with a ridge toward `centre`: (terms,)."""
    each = np.arange(len(bounds) - 1)
    ridge = np.r_[INTERCEPT_RIDGE, np.full(len(centre) - 1, SLOPE_RIDGE)]
    centres = np.tile(centre, (len(each), 1))
    problems = Problems(each, np.zeros_like(each), np.ones(len(each)), ridge, centres)
    return minimise(_between(rows, bounds), problems, centres, tolerance=TOLERANCE)


def _between(rows: Rows, bounds: Integers) -> LocalRows:
    return LocalRows.of(rows, np.column_stack([bounds[:-1], bounds[1:]])[:, None])
