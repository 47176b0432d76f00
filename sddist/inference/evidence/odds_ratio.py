"""A location's adjusted odds ratio: the group's coefficient, with slopes common to both groups."""

from typing import NamedTuple

import numpy as np

from sddist.inference.constants import FREE_RIDGE, LOCATION_RIDGE, ODDS_RATIO_RIDGE
from sddist.inference.evidence.pairs import GROUP, Expansion, Pairs
from sddist.numerics.matrices import solve
from sddist.numerics.rows import Flags, Floats

TOLERANCE = 1e-3  # on a step, which is then taken and leaves about its square
LONGEST_STEP = 1.5
MOST_ROUNDS = 50


class OddsRatioFit(NamedTuple):
    log: Floats  # (n,): gamma
    variance: Floats  # (n,): for independent rows
    influence: Floats  # (2, n, d): gamma's error is the sum of influence' score over the sides
    coefficients: Floats  # (2, n, p)
    expansion: Expansion  # at those
    converged: Flags


def fit_odds_ratio(pairs: Pairs, joint: Floats, at_joint: Expansion) -> OddsRatioFit:
    """Fit by Newton's method, from the model without a gap.

        logit mu = x' beta + gamma [row is of the group]
        Var(gamma) = a' (V + scale R) a / (1 - slopes / rows),    a = (H + R)^-1 e_gamma

    R is a ridge that draws the slopes toward the anchor's. Its share of the variance widens the
    interval where the groups' features hardly overlap. The divisor counts the slopes that the
    ridge leaves free, since many of them make a fit vary more than H says. joint: (n, p).
    """
    whitening, size = pairs.whitening, at_joint.gradient.shape[2]
    ridges = np.r_[FREE_RIDGE, np.full(size - 1, LOCATION_RIDGE), ODDS_RATIO_RIDGE]
    ridge = pairs.joint_scale[:, None] * ridges
    # The parameters are beta - anchor, whitened, and then gamma.
    start = whitening.of_coefficients(joint - pairs.anchor)
    parameters = np.column_stack([start, np.zeros(pairs.count)])
    coefficients, cells = np.stack([joint, joint]), at_joint
    for _ in range(MOST_ROUNDS):
        gradient = np.column_stack([cells.gradient.sum(0), cells.gradient[GROUP, :, 0]])
        hessian = _bordered(cells, ridge)
        step = -solve(hessian, gradient + ridge * parameters)
        length = np.linalg.norm(step, axis=1)
        if (converged := length < TOLERANCE).all():
            break
        # One that has converged stays put, so its result is the same in any batch.
        parameters += step * (~converged / np.maximum(length / LONGEST_STEP, 1))[:, None]
        coefficients[:] = joint + (parameters[:, :-1] - start) @ whitening.basis.T
        coefficients[GROUP, :, 0] += parameters[:, -1]
        cells = pairs.expand(coefficients)

    inverse = np.linalg.inv(hessian)
    a, fitted = inverse[:, -1], size - 1 - (np.diagonal(inverse, 0, 1, 2) * ridge)[:, 1:-1].sum(1)
    influence = np.stack([a[:, :-1], a[:, :-1]])
    influence[GROUP, :, 0] += a[:, -1]
    variance = cells.variance_along(influence).sum(0) + pairs.joint_scale * (ridge * a**2).sum(1)
    variance /= np.maximum(1 - fitted * pairs.joint_scale / pairs.weight.sum(0), 0.1)
    log = (parameters + step)[:, -1]
    return OddsRatioFit(log, variance, influence, coefficients, cells, converged)


def _bordered(cells: Expansion, ridge: Floats) -> Floats:
    """Return the pair's Hessian in (x, group), plus a ridge: (n, d + 1, d + 1)."""
    count, size = ridge.shape
    matrix = np.empty((count, size, size))
    matrix[:, :-1, :-1] = cells.whitening.of_matrix(cells.hessian_in_terms.sum(0))
    matrix[:, -1, :-1] = matrix[:, :-1, -1] = cells.with_level
    matrix[:, -1, -1] = matrix[:, -1, 0]
    matrix[:, np.arange(size), np.arange(size)] += ridge
    return matrix
