"""A location's model of the odds ratio: one term for the group, and slopes common to both groups.

    logit mu = x' beta + gamma [row is of the group]

A ridge R draws the slopes toward those that all locations share, and keeps gamma finite under
separation.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import FREE_RIDGE, ODDS_RATIO_RIDGE
from sddist.inference.evidence.pairs import GROUP, REFERENCE, Expansion, Pairs, fit_ridge
from sddist.numerics.arrays import pick
from sddist.numerics.matrices import quadratic
from sddist.numerics.rows import Flags, Floats, Queries, Sums, add


class SlopePrior(NamedTuple):
    centres: Floats  # (compared groups, p): the model that each one's locations share
    ridge: Floats  # (d - 1, d - 1): on the whitened slopes


class OddsRatioFit(NamedTuple):
    log: Floats  # (n,): gamma
    variance: Floats  # (n,): for independent rows
    influence: Floats  # (2, n, d): gamma's error is the sum of influence' score over the sides
    coefficients: Floats  # (2, n, p)
    expansion: Expansion  # at those
    converged: Flags
    ridge: Floats  # (d + 1, d + 1): R, on the whitened coordinates and then gamma


def fit_odds_ratio(
    pairs: Pairs, joint: Floats, at_joint: Expansion, prior: SlopePrior
) -> OddsRatioFit:
    """Start from the model without a gap, (n, p). The parameters are beta, and then gamma."""
    ridge = np.pad(prior.ridge, 1)
    ridge[0, 0], ridge[-1, -1] = FREE_RIDGE, ODDS_RATIO_RIDGE
    metric = np.pad(pairs.whitening.metric_of(ridge[:-1, :-1]), (0, 1))
    metric[-1, -1] = ODDS_RATIO_RIDGE
    group = pairs.cells[GROUP] - pairs.cells[REFERENCE]
    centre = np.pad(prior.centres[group - 1], ((0, 0), (0, 1)))
    fits = fit_ridge(
        partial(_evaluate, pairs),
        np.arange(pairs.count),
        pairs.joint_scale,
        metric,
        centre,
        start=np.column_stack([joint, np.zeros(pairs.count)]),
        at_start=_join_sides(at_joint.sums),
    )
    coefficients = _of_each_side(fits.coefficients)
    expansion = pairs.expand(coefficients)
    variance, influence = variance_and_influence(pairs, expansion, ridge)
    log = fits.coefficients[:, -1]
    return OddsRatioFit(log, variance, influence, coefficients, expansion, fits.converged, ridge)


def variance_and_influence(
    pairs: Pairs, expansion: Expansion, ridge: Floats
) -> tuple[Floats, Floats]:
    """Return gamma's variance and its influence.

        Var(gamma) = a' (V + scale R) a / (1 - slopes / rows),    a = (H + R)^-1 e_gamma

    The ridge's share widens the interval where the groups' features hardly overlap. The divisor
    counts the slopes that the ridge leaves free, since many make a fit vary more than H says.
    """
    ridge = pairs.joint_scale[:, None, None] * ridge
    both_sides = pairs.whitening.of_matrix(expansion.hessian_in_terms.sum(0))
    hessian = _bordered(both_sides, expansion.with_level)
    inverse = np.linalg.inv(hessian + ridge)

    a = inverse[:, -1]
    influence = np.stack([a[:, :-1], a[:, :-1]])
    influence[GROUP, :, 0] += a[:, -1]
    of_rows = expansion.variance_along(influence).sum(0)
    of_ridge = pairs.joint_scale * quadratic(a, ridge)
    held_by_ridge = (inverse * ridge)[:, 1:-1, 1:-1].sum((1, 2))
    free_slopes = ridge.shape[1] - 2 - held_by_ridge
    effective_rows = pairs.weight.sum(0) / pairs.joint_scale
    return (of_rows + of_ridge) / np.maximum(1 - free_slopes / effective_rows, 0.1), influence


def _evaluate(pairs: Pairs, queries: Queries) -> Sums:
    """Answer the solver about each comparison, by asking about its two cells."""
    twice = pick(queries, np.tile(np.arange(len(queries.cell)), 2))
    cells = np.r_[queries.cell, queries.cell + pairs.count]
    coefficients = np.concatenate(_of_each_side(queries.coefficients))
    return _join_sides(pairs.each_cell(twice._replace(cell=cells, coefficients=coefficients)))


def _of_each_side(parameters: Floats) -> Floats:
    """From (n, p + 1) to (2, n, p): gamma adds to the group's intercept."""
    coefficients = np.stack([parameters[:, :-1], parameters[:, :-1]])
    coefficients[GROUP, :, 0] += parameters[:, -1]
    return coefficients


def _join_sides(sums: Sums) -> Sums:
    """From the references' sums and then the groups' to each pair's, with gamma's term last."""
    reference, group = map(Sums._make, zip(*(np.split(field, 2) for field in sums), strict=True))
    both = add(reference, group)
    gradient = np.column_stack([both.gradient, group.gradient[:, 0]])
    return both._replace(gradient=gradient, matrix=_bordered(both.matrix, group.matrix[:, 0]))


def _bordered(matrix: Floats, border: Floats) -> Floats:
    """Add gamma's row and column to (n, d, d). border: (n, d), the group's first row."""
    bordered = np.pad(matrix, ((0, 0), (0, 1), (0, 1)))
    bordered[:, -1, :-1] = bordered[:, :-1, -1] = border
    bordered[:, -1, -1] = border[:, 0]
    return bordered
