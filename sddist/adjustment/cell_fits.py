"""Each large cell's own fit on the sample, and what it leaves for a further term to explain.

A cell has lines of its own, so that a real gap between two groups calls for no further term.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sddist.adjustment.score import RiskScore
from sddist.adjustment.shapes import Shape, beside_shapes, shape_columns
from sddist.adjustment.training import Training
from sddist.design.block import add_by, cell_number, effective_size, renumber
from sddist.design.hashing import hash_columns
from sddist.design.sample import counts_and_weights
from sddist.numerics.arrays import pick, stable_order
from sddist.numerics.chunks import chunks
from sddist.numerics.links import LOG
from sddist.numerics.newton import minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import HESSIAN, OBSERVED_VARIANCE, Floats, Integers, Rows, ask
from sddist.numerics.sums import LocalRows

# Toward the pooled model. A cell's intercept is all but free, and its slopes are not.
CELL_INTERCEPT_RIDGE, CELL_SLOPE_RIDGE = 0.1, 4.0
TOLERANCE = 0.02  # on a coefficient. The scores allow for the step that is left
LEAST_INFORMATION = 1e-9  # keeps a cell without any from dividing by zero
LEAST_VARIANCE = 1e-6  # likewise a candidate that a location lacks, or has fitted already
# Of a cell's information. The pooled predictor may be a sum of the other terms.
COLLINEARITY_RIDGE = 1e-6


class Scores(NamedTuple):
    score: Floats  # (locations, candidates): U
    covariance: Floats  # (locations, candidates, candidates), with V on the diagonal

    @property
    def variance(self) -> Floats:
        return self.covariance.diagonal(0, 1, 2).clip(0)

    def given(self, taken: int) -> "Scores":
        """Return the scores that would be left once every location had fitted one candidate."""
        # Rounding can leave more covariance than two variances allow, which would then grow.
        most = np.sqrt(self.variance * self.variance[:, taken, None])
        with_taken = self.covariance[:, :, taken].clip(-most, most)
        regression = with_taken / (self.variance[:, taken, None] + LEAST_VARIANCE)
        score = self.score - regression * self.score[:, taken, None]
        return Scores(score, self.covariance - regression[:, :, None] * with_taken[:, None])


class SortedCells(NamedTuple):
    """Records sorted by cell, and so by location."""

    rows: Rows  # in the user's terms; each cell's weights count its effective rows
    counts: Floats  # the rows that each record stands for
    unit: Integers | None  # numbered anew in each cell
    cell: Integers
    bounds: Integers  # where each cell's records start, then the end
    first_cells: Integers  # of each location
    pooled: Floats  # (records, 1 or 2): the pooled lines' predictor, and any risk score


class CellFits(NamedTuple):
    shapes: Sequence[Shape]
    coefficients: Floats  # (cells, k): of the intercept, the pooled columns and the shapes
    residual: Floats  # weighted, like the next
    curvature: Floats
    design_effect: float
    converged: bool


def sort_cells(training: Training, members: Integers, score: RiskScore | None) -> SortedCells:
    """Sort some of the training records. Their terms are copied once, since they may be many."""
    records = training.records
    groups = int(records.group.max()) + 1
    cells, cell = renumber(cell_number(records.location, records.group, groups)[members])
    by_cell = stable_order(cell)
    order, cell = members[by_cell], cell[by_cell]

    count, weight = (values[order] for values in counts_and_weights(records))
    total = add_by(cell, weight)
    weight *= (effective_size(total, add_by(cell, weight**2 / count)) / total)[cell]
    rows = pick(training.rows, order)._replace(sample_weight=weight * training.precision[order])

    pooled = [training.lines[order]]
    if score:
        parts = chunks(len(order))
        scores = [score.of(pick(records, order[part]), pick(rows, part)) for part in parts]
        pooled.append(np.concatenate(scores))
    unit = None
    if records.unit is not None:
        unit_in_cell = hash_columns([records.unit[order], cell], len(cell), 0)
        _, unit = np.unique(unit_in_cell, return_inverse=True)
    bounds = np.r_[0, np.bincount(cell).cumsum()]
    _, first_cells = np.unique(cells // groups, return_index=True)
    return SortedCells(rows, count, unit, cell, bounds, first_cells, np.column_stack(pooled))


def fit_cells(cells: SortedCells, shapes: Sequence[Shape]) -> CellFits:
    """Fit the shapes beside the pooled columns, which stand for all the other terms."""
    rows, every_cell = _in_shapes(cells, shapes, slice(None)), np.arange(len(cells.bounds) - 1)
    pooled_model = np.zeros((len(every_cell), rows.dense_terms))
    pooled_model[:, 1 : 1 + cells.pooled.shape[1]] = 1.0
    ridge = np.r_[CELL_INTERCEPT_RIDGE, np.full(rows.dense_terms - 1, CELL_SLOPE_RIDGE)]
    problems = Problems(every_cell, 0 * every_cell, np.ones(len(every_cell)), ridge, pooled_model)
    fits = minimise(_between(rows, cells.bounds), problems, pooled_model, tolerance=TOLERANCE)

    by_cell = zip(np.split(rows.numeric, cells.bounds[1:-1]), fits.coefficients, strict=True)
    mean = rows.link.mean(np.concatenate([b[0] + x @ b[1:] for x, b in by_cell]))
    residual = rows.sample_weight * (rows.outcome - mean)
    curvature = rows.sample_weight * rows.link.curvature(mean)
    effect = _design_effect(cells, rows.numeric, residual, curvature)
    return CellFits(shapes, fits.coefficients, residual, curvature, effect, all(fits.converged))


def efficient_scores(cells: SortedCells, fits: CellFits, candidates: Sequence[Shape]) -> Scores:
    """Return each location's scores. With z the candidates and x the terms that were fitted,

        U = sum over its cells of g_z - H_zx H_xx^-1 g_x
        V = sum over its cells of H_zz - H_zx H_xx^-1 H_xz

    where g and H are the gradient and the Hessian of a cell's loss. U is divided by the root of a
    design effect. An amount's spread may vary in any way, so for amounts that is at least the ratio
    of U's variance by the residuals to V.
    """
    is_amount = cells.rows.link == LOG
    coefficients = np.pad(fits.coefficients, ((0, 0), (0, len(candidates))))
    gradient = np.zeros_like(coefficients)
    hessian, observed = np.zeros((2, *coefficients.shape, coefficients.shape[1]))
    for chunk in chunks(len(cells.cell)):
        rows = _in_shapes(cells, [*fits.shapes, *candidates], chunk)
        present, starts = np.unique(cells.cell[chunk], return_index=True)
        bounds, every_cell = np.r_[starts, len(rows.outcome)], np.arange(len(present))
        sums = _between(rows, bounds)(ask(every_cell, coefficients[present], HESSIAN))
        gradient[present] += sums.gradient
        hessian[present] += sums.matrix
        if is_amount:  # a record of n rows then adds w^2 / n times its squared residual
            rows = rows._replace(sample_weight=rows.sample_weight / np.sqrt(cells.counts[chunk]))
            queries = ask(every_cell, coefficients[present], OBSERVED_VARIANCE)
            observed[present] += _between(rows, bounds)(queries).matrix

    fitted = fits.coefficients.shape[1]
    x, z = slice(fitted), slice(fitted, None)
    ridge = (COLLINEARITY_RIDGE * hessian[:, :1, :1] + LEAST_INFORMATION) * np.eye(fitted)
    regression = np.linalg.solve(hessian[:, x, x] + ridge, hessian[:, x, z])

    def left_over(matrix: Floats) -> Floats:
        """Return A_z - A_x H_xx^-1 H_xz. matrix: (cells, any, terms)."""
        return matrix[:, :, z] - matrix[:, :, x] @ regression

    def by_location(values: Floats) -> Floats:
        return np.add.reduceat(values, cells.first_cells)

    score = by_location(left_over(gradient[:, None])[:, 0])
    scores = Scores(score, by_location(left_over(hessian[:, z])))
    effect = np.full(score.shape, fits.design_effect)
    if is_amount:
        by_residuals = by_location(left_over(left_over(observed).mT).diagonal(0, 1, 2))
        effect = np.maximum(effect, by_residuals / (scores.variance + LEAST_VARIANCE))
    return scores._replace(score=score / np.sqrt(effect))


def screen_products(cells: SortedCells, fits: CellFits, factors: Sequence[Shape]) -> Floats:
    """Sum over the locations a rough U^2 / V - 1, for each product of two factors.

    It only makes a shortlist, so centring the factors stands in for projecting out every term.
    """
    promise = np.zeros((len(factors), len(factors)))
    bounds = [*cells.bounds[cells.first_cells], len(cells.cell)]
    for start, end in pairwise(bounds):
        score, variance = np.zeros_like(promise), np.zeros_like(promise)
        for chunk in chunks(end, start=start):
            columns = shape_columns(factors, pick(cells.rows, chunk))
            curvature = fits.curvature[chunk]
            centred = columns - curvature @ columns / (curvature.sum() + LEAST_INFORMATION)
            squared = centred**2
            score += (centred.T * fits.residual[chunk]) @ centred
            variance += (squared.T * curvature) @ squared
        promise += (score**2 - variance) / (variance + 1)
    return promise


def _design_effect(
    cells: SortedCells, columns: Floats, residual: Floats, curvature: Floats
) -> float:
    """Return the most by which weights and units raise the variance of a column's score."""
    information = add_by(cells.cell, curvature) + LEAST_INFORMATION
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


def _between(rows: Rows, bounds: Integers) -> LocalRows:
    return LocalRows.of(rows, np.column_stack([bounds[:-1], bounds[1:]])[:, None])
