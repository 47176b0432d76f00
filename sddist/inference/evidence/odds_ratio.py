"""A location's model of the odds ratio: one term for the group, and slopes common to both groups.

    logit mu = x' beta + gamma [row is of the group]

A ridge R draws the slopes toward those that all locations share, and keeps gamma finite under
separation.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import FREE_RIDGE, LOCATION_RIDGE, ODDS_RATIO_RIDGE, TIGHTEST_RIDGE
from sddist.inference.evidence.pairs import GROUP, REFERENCE, Expansion, Pairs, fit_ridge
from sddist.numerics.arrays import pick
from sddist.numerics.matrices import quadratic
from sddist.numerics.rows import Flags, Floats, Queries, Sums, add

PRIOR_FREEDOM = 4.0  # nu: tails heavy enough for one location in a thousand to be wholly unlike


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
    ridge: Floats  # (n, d + 1, d + 1): R, on the whitened coordinates and then gamma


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
    strength = _strength(pairs, joint - centre[:, :-1], at_joint, prior.ridge)
    fits = fit_ridge(
        partial(_evaluate, pairs),
        np.arange(pairs.count),
        strength * pairs.joint_scale,
        metric,
        centre,
        start=np.column_stack([joint, np.zeros(pairs.count)]),
        at_start=_join_sides(at_joint.sums),
    )
    coefficients = _of_each_side(fits.coefficients)
    expansion, ridge = pairs.expand(coefficients), strength[:, None, None] * ridge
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


def _strength(pairs: Pairs, departure: Floats, at_joint: Expansion, ridge: Floats) -> Floats:
    """Relax the ridge where a location's slopes are unlike the rest, as Student's prior would.

        strength = (nu + slopes) / (nu + Q), up to 1,    Q = departure' (R^-1 + noise)^-1 departure

    departure: (n, p), of a fit with a weak ridge. The result is (n,).
    """
    precisions, axes = np.linalg.eigh(ridge)
    squares = (pairs.whitening.of_coefficients(departure)[:, 1:] @ axes) ** 2
    information = at_joint.hessian_in_terms[:, :, 0, 0].sum(0) / pairs.joint_scale
    variances = 1 / precisions + 1 / (information[:, None] + LOCATION_RIDGE)
    distance = (squares / variances).sum(1)
    strength: Floats = (PRIOR_FREEDOM + len(ridge)) / (PRIOR_FREEDOM + distance)
    return strength.clip(LOCATION_RIDGE / TIGHTEST_RIDGE, 1)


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
