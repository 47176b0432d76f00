"""How much the way that the rows were collected changes a gap's variance (Rao and Scott 1981).

A design effect is the true variance of a contrast L' score over the model's, L' V L. Each
comparison has three: for the gap's intercept, for the two sides' common rate, and one for all the
slopes. That few can be estimated from a dozen units, where a whole matrix could not.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.design.algebra import times
from sddist.design.block import Block, effective_size
from sddist.design.units import UnitSums
from sddist.inference.differences.likelihood import contrasts
from sddist.inference.differences.pairs import Expansion, Pairs
from sddist.inference.survey import corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate
from sddist.numerics.links import LOGIT
from sddist.numerics.matrices import regression_on_intercept, trace
from sddist.numerics.rows import Floats, Integers

INTERCEPT, RATE, SLOPES = range(3)
# Residuals show the noise of a side only if it has this many effective events, in so many units.
FEWEST_EVENTS, LEAST_DOF = 3.0, 4.0
TRUSTED_EVENTS = 50.0  # with this many, residuals may halve the variance that the model implies
# Fewer directions estimate the slopes' design effect as well, and bound the memory of unit sums.
DIRECTIONS = 24
LEAST_DESIGN_EFFECT = 0.05  # perfectly matched units would otherwise give a variance of zero
NO_VARIANCE = 1e-100  # stands for none, so that a contrast without information has an effect of 1


class DesignEffects(NamedTuple):
    weighting: Floats  # (3, n): of weights that depend on the outcome, or of an amount's own spread
    clustering: Floats  # (3, n): of units and strata, beyond that
    dof: Floats  # (n,): of the variances; infinite for independent rows
    evenness: Floats  # (n,): 1 if the slopes all have the same design effect, and else less

    @property
    def total(self) -> Floats:
        return self.weighting * self.clustering


def design_effects(pairs: Pairs, coefficients: Floats) -> DesignEffects:
    """coefficients: (2, n, p), of a model with a gap, or a real one would pass for noise."""
    weighting, ones, is_amount = (
        np.ones((3, pairs.count)),
        np.ones(pairs.count),
        pairs.noise.link != LOGIT,
    )
    independent = DesignEffects(weighting, weighting, np.inf * ones, ones)
    if not (pairs.sampling.is_weighted or pairs.sampling.has_units or is_amount):
        return independent
    fitted = pairs.expand(coefficients)
    directions = _directions(fitted, pairs.whitening.gap_size)
    information, noise = fitted.hessian_in_terms[..., 0, 0], fitted.variance_in_terms[..., 0, 0]
    events = effective_size(information, noise).min(0)  # or non-events, if those are fewer

    def variances(matrix: Floats) -> Floats:
        return _by_contrast((directions.mT @ matrix @ directions).sum(0))

    model = variances(fitted.variance)
    if pairs.sampling.is_weighted or is_amount:
        weighting = variances(pairs.squared_residuals(coefficients)) / model
        if not is_amount:
            # Only the weights' part counts, so equal weights give exactly 1, however few events.
            weighting *= variances(fitted.hessian) / variances(
                pairs.squared_residuals(coefficients, 1)
            )
        # A fit runs through a heavy row, and leaves it no residual.
        trusted = max(TRUSTED_EVENTS, pairs.noise.trusted_events)
        weighting = np.maximum(weighting, 1 / (1 + events / trusted))
    if not pairs.sampling.has_units:
        return independent._replace(weighting=weighting)

    influence = partial(_influences, pairs.cells, coefficients, pairs.whitening.basis @ directions)
    moments = pairs.rows.by_unit(influence, stratum_factors(pairs.sampling.drawn))
    covariance, dof = corrected(
        unit_variance(moments, pairs.count, pairs.sampling.drawn), pairs.sampling
    )
    clustering = np.maximum(_by_contrast(covariance) / model, LEAST_DESIGN_EFFECT) / weighting
    # Where one side's residuals say little, its units are taken to be at least as alike as both
    # sides' are together, and never to be matched.
    is_rough = (events < FEWEST_EVENTS) | (dof < LEAST_DOF)
    of_both_sides = np.maximum(clustering[RATE], 1)
    clustering = np.where(is_rough, np.maximum(clustering, of_both_sides), clustering)
    slopes = covariance[:, SLOPES:, SLOPES:]
    expected = (directions.mT @ fitted.variance @ directions).sum(0)[:, SLOPES:, SLOPES:]
    evenness = np.minimum(_rank(slopes) / _rank(expected), 1)
    return DesignEffects(weighting, clustering, dof, evenness)


def inflate(matrix: Floats, effects: Floats) -> Floats:
    """Scale the intercept's part of (n, d, d), and the rest of the slopes', by their effects."""
    if (effects == 1).all():
        return matrix
    intercept = matrix[:, :, :1] * regression_on_intercept(matrix)[:, None]
    of_intercept, of_slopes = effects[[INTERCEPT, SLOPES], :, None, None]
    return of_slopes * matrix + (of_intercept - of_slopes) * intercept


def discount(vector: Floats, information: Floats, effects: Floats) -> tuple[Floats, Floats]:
    """Divide a likelihood's b, (n, d), and I, (n, d, d), by the effects in the same way."""
    intercept = vector[:, :1] * regression_on_intercept(information)
    of_intercept, of_slopes = 1 / effects[[INTERCEPT, SLOPES], :, None]
    discounted = of_slopes * vector + (of_intercept - of_slopes) * intercept
    return discounted, inflate(information, 1 / effects)


def _by_contrast(covariance: Floats) -> Floats:
    """From (n, 2 + k, 2 + k) to two variances and the sum of the slopes': (3, n)."""
    variances = np.diagonal(covariance, axis1=1, axis2=2).T
    return np.vstack([variances[:SLOPES], variances[SLOPES:].sum(0)]) + NO_VARIANCE


def _rank(covariance: Floats) -> Floats:
    """Satterthwaite's effective number of directions: tr(A)^2 / tr(A^2)."""
    return (trace(covariance) ** 2 + NO_VARIANCE) / (trace(covariance @ covariance) + NO_VARIANCE)


def _directions(fitted: Expansion, size: int) -> Floats:
    """Return L: (2, n, d, 2 + k). The slopes' are the best informed, given the intercept."""
    contrast = contrasts(fitted.hessian)[:, :, :size]
    covariance = (contrast @ fitted.variance @ contrast.mT).sum(0)
    on_intercept = regression_on_intercept(covariance)[:, 1:, None]
    rest = covariance[:, 1:, 1:] - on_intercept * covariance[:, :1, 1:]
    axes = np.linalg.eigh(rest)[1][:, :, -DIRECTIONS:]
    slopes = (contrast[:, :, 1:] - on_intercept * contrast[:, :, :1]).mT @ axes
    intercept = contrast[:, :, :1].mT
    common_rate = np.zeros_like(intercept) + np.eye(intercept.shape[2], 1)
    return np.concatenate([intercept, common_rate, slopes], axis=3)


def _influences(
    cells: Integers, coefficients: Floats, directions: Floats, block: Block
) -> UnitSums:
    """Return each row's w (y - mu) x'L, and then its information about the intercept."""
    parts, link = [], block.rows.link
    for (side, comparison), cell in np.ndenumerate(cells):
        own = block.between(int(cell), int(cell))
        mu = link.mean(times(own.rows, coefficients[side, comparison]))
        along = times(own.rows, directions[side, comparison])
        residual, curvature = own.weight * (own.rows.outcome - mu), own.weight * link.curvature(mu)
        values = np.column_stack([residual[:, None] * along, curvature * along[:, INTERCEPT] ** 2])
        parts.append(own.unit_sums(comparison, values))
    return concatenate(parts)
