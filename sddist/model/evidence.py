"""What one location's rows say about the gap between two groups, in whitened coordinates.

Arrays here hold a batch of comparisons. Where they hold cells, the compared groups come first
and the references after them, so `np.split(array, 2)` gives the two sides.

Ridges are counted in rows. `unit`, the weight that is worth one row, keeps that true under
sampling weights, and every variance is a sandwich, so the weights' scale cancels.
"""

from typing import Any, NamedTuple

import numpy as np

from sddist.design.block import Select, one_range_each
from sddist.design.whitening import Whitening
from sddist.model.base import Pooled
from sddist.model.findings import Gaps
from sddist.numerics.newton import Fits, minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import (
    EXPECTED_VARIANCE,
    HESSIAN,
    OBSERVED_VARIANCE,
    Evaluate,
    Floats,
    Integers,
    Queries,
    Sums,
    take,
)

LOCATION_RIDGE = 4.0  # toward the pooled anchor
# Toward the location's model. A gap's likelihood is expanded there, so best near a plausible gap.
CELL_LEVEL_RIDGE, CELL_SLOPE_RIDGE = 8.0, 32.0
PREDICTION_RIDGE = 1.0  # on the slopes of the reference model behind the adjusted gap
Z_95 = 1.959963984540054


class _Local(NamedTuple):
    """The log-likelihood round a point, whitened."""

    gradient: Floats
    hessian: Floats
    variance: Floats  # of the gradient


def weigh(select: Select, pairs: Integers, pooled: Pooled) -> tuple[dict[str, Any], Gaps]:
    """Return Comparisons' columns on the gap, and its likelihood. A pair is (cell, reference)."""
    whitening, count = pooled.whitening, len(pairs)
    evaluate = select(one_range_each(pairs.T.ravel()))
    cell = np.arange(2 * count)

    zero = np.zeros((2 * count, len(pooled.anchor)))
    plain, squared = _measure(evaluate, cell, zero, HESSIAN, EXPECTED_VARIANCE)
    rate = 0.5 - plain.gradient[:, 0] / plain.mass
    mass, square = plain.mass.reshape(2, -1), 4 * squared.matrix[:, 0, 0].reshape(2, -1)
    unit = (square / mass).ravel()

    anchor = np.tile(pooled.anchor, (count, 1))
    strength = LOCATION_RIDGE * square.sum(0) / mass.sum(0)
    joint = _fit(select(one_range_each(pairs)), cell[:count], strength, whitening.metric, anchor)
    centre = np.tile(joint.coefficients, (2, 1))
    at_joint = _measure(evaluate, cell, centre, HESSIAN, EXPECTED_VARIANCE, OBSERVED_VARIANCE)
    statistic, freedom = _score_test(
        _local(whitening, *at_joint[:2]), whitening.of_matrix(at_joint[2].matrix)
    )

    level = np.outer(whitening.moments[0], whitening.moments[0])
    slopes = whitening.metric - level
    metric = CELL_LEVEL_RIDGE * level + CELL_SLOPE_RIDGE * slopes
    own = _fit(evaluate, cell, unit, metric, centre, at_joint[0])
    at_own = _measure(evaluate, cell, own.coefficients, HESSIAN, EXPECTED_VARIANCE)
    gaps = _gap_likelihood(
        _local(whitening, *at_own), whitening.of_coefficients(own.coefficients - centre)
    )

    # The level goes unpenalised, so that without features the adjusted gap is the raw gap.
    strength, references = PREDICTION_RIDGE * unit[count:], cell[count:]
    metric = slopes + 1e-7 * level  # finite even for a reference without events
    reference = _fit(
        evaluate, references, strength, metric, joint.coefficients, take(at_joint[0], references)
    )
    adjusted, variance = _adjusted_gap(evaluate, whitening, reference.coefficients, unit[count:])
    variance += at_own[1].matrix[:count, 0, 0] / mass[0] ** 2
    margin = Z_95 * np.sqrt(variance)

    converged = joint.converged & reference.converged & own.converged.reshape(2, -1).all(0)
    separation, shift = _separation(whitening, plain, plain.mass / unit)
    columns = {
        "converged": converged,
        "statistic": statistic,
        "freedom": freedom,
        "raw_gap": rate[:count] - rate[count:],
        "adjusted_gap": adjusted,
        "adjusted_low": np.maximum(adjusted - margin, -1),
        "adjusted_high": np.minimum(adjusted + margin, 1),
        "adjusted_variance": variance,
        "mass": mass[0],
        "separation": separation,
        "shift": shift,
    }
    return columns, gaps


def _measure(evaluate: Evaluate, cell: Integers, coefficients: Floats, *kinds: int) -> list[Sums]:
    """Return the sums with each kind of matrix, from one pass."""
    each = cell.repeat(len(kinds))
    matrix = np.tile(kinds, len(cell))
    sums = evaluate(Queries(each, np.zeros_like(each), matrix, coefficients.repeat(len(kinds), 0)))
    return [take(sums, np.flatnonzero(matrix == kind)) for kind in kinds]


def _fit(
    evaluate: Evaluate,
    cell: Integers,
    strength: Floats,
    metric: Floats,
    centre: Floats,
    at_centre: Sums | None = None,
) -> Fits:
    problems = Problems(cell, np.zeros_like(cell), strength, metric, centre)
    return minimise(evaluate, problems, centre, at_centre)


def _local(whitening: Whitening, hessian: Sums, variance: Sums) -> _Local:
    matrices = (whitening.of_matrix(sums.matrix) for sums in (hessian, variance))
    return _Local(whitening.of_gradient(hessian.gradient), *matrices)


def _inverse(matrix: Floats) -> Floats:
    """Invert, with just enough ridge to survive directions in which the rows do not vary."""
    ridge = 1e-10 * np.trace(matrix, axis1=1, axis2=2)[:, None, None] + 1e-100
    inverse: Floats = np.linalg.inv(matrix + ridge * np.eye(matrix.shape[1]))
    return inverse


def _times(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[..., None])[..., 0]


def _score_test(at_joint: _Local, observed: Floats) -> tuple[Floats, Integers]:
    """Test "no gap" at the location's joint model.

    Under the model's variance, one surprising row in a rare level looks like proof. Under the
    residuals' variance, a small group without events does. Their mean is fooled by neither, and
    in large samples the two agree.
    """
    group, reference = np.split(at_joint.hessian, 2)
    inverse = _inverse(group + reference)
    contrast = np.concatenate([reference @ inverse, -group @ inverse])
    score = np.add(*np.split(_times(contrast, at_joint.gradient), 2))
    expected, seen = (
        np.add(*np.split(contrast @ variance @ contrast.mT, 2))
        for variance in (at_joint.variance, observed)
    )
    values, axes = np.linalg.eigh(expected)
    scale = np.minimum(*np.split(np.trace(at_joint.variance, axis1=1, axis2=2), 2))
    informed = values > 1e-7 * scale[:, None]
    axes = axes * (informed / np.sqrt(np.where(informed, values, 1.0)))[:, None]
    standard = _times(axes.mT, score)
    robust = _times(_inverse((axes.mT @ seen @ axes + np.eye(values.shape[1])) / 2), standard)
    return (standard * robust).sum(1), informed.sum(1)


def _gap_likelihood(at_own: _Local, position: Floats) -> Gaps:
    """Profile the groups' common model out of their two likelihoods.

    The information form stays finite under separation, and a level that either cell lacks simply
    carries no information.
    """
    discount = at_own.hessian @ _inverse(at_own.variance)
    group, reference = np.split(discount @ at_own.hessian, 2)
    pulls = np.split(_times(discount, _times(at_own.hessian, position) - at_own.gradient), 2)
    inverse = _inverse(group + reference)
    score = _times(reference @ inverse, pulls[0]) - _times(group @ inverse, pulls[1])
    information = group @ inverse @ reference
    information = (information + information.mT) / 2

    values, axes = np.linalg.eigh(information[:, 1:, 1:])
    return Gaps(
        np.column_stack([score[:, 0], _times(axes.mT, score[:, 1:])]),
        np.column_stack([information[:, 0, 0], values]).clip(0),
        _times(axes.mT, information[:, 1:, 0]),
        axes,
    )


def _adjusted_gap(
    evaluate: Evaluate, whitening: Whitening, coefficients: Floats, unit: Floats
) -> tuple[Floats, Floats]:
    """Return the group's rate minus the reference model's for it, and the latter's variance."""
    count = len(coefficients)
    cell, both = np.arange(2 * count), np.tile(coefficients, (2, 1))
    sums = _measure(evaluate, cell, both, HESSIAN, EXPECTED_VARIANCE)
    local, mass = _local(whitening, *sums), sums[0].mass[:count]
    slopes = np.diag(np.arange(local.gradient.shape[1]) > 0)
    unit = unit[:, None, None]
    ridge = PREDICTION_RIDGE * unit * slopes
    influence = _times(_inverse(local.hessian[count:] + ridge), local.hessian[:count, 0])
    # The ridge's own share widens the interval where the reference has no rows like the group's.
    variance = (influence * _times(local.variance[count:] + unit * ridge, influence)).sum(1)
    return -local.gradient[:count, 0] / mass, variance / mass**2


def _separation(whitening: Whitening, at_zero: Sums, rows: Floats) -> tuple[Floats, Floats]:
    moments = whitening.of_matrix(at_zero.matrix / at_zero.matrix[:, :1, :1])
    mean = moments[:, 0]
    within = sum(np.split(moments - mean[:, :, None] * mean[:, None], 2)) / 2
    shift, identity = np.subtract(*np.split(mean, 2)), np.eye(mean.shape[1])
    squared = (shift * _times(np.linalg.inv(within + 1e-3 * identity), shift)).sum(1)
    by_chance = (len(identity) - 1) * sum(np.split(1 / rows, 2))
    return np.sqrt(np.maximum(squared - by_chance, 0)), shift
