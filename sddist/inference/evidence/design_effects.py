"""How much the way that the rows were collected changes each variance (Rao and Scott 1981).

A design effect is the true variance of a contrast L' score over the model's, L' V L. Each
comparison has three: for the level, for the adjusted gap, and one for all the slopes. That few can
be estimated from a dozen units, where a whole matrix could not.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.algebra import times
from sddist.design.block import Block
from sddist.design.units import UnitSums
from sddist.inference.constants import DESIGN_DIRECTIONS, LEAST_DESIGN_EFFECT
from sddist.inference.evidence.gap_likelihood import contrasts
from sddist.inference.evidence.odds_ratio import OddsRatioFit
from sddist.inference.evidence.pairs import Pairs
from sddist.inference.survey.variance import corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate
from sddist.numerics.matrices import regression_on_level, trace
from sddist.numerics.rows import Floats, Integers

LEVEL, GAP, SLOPES = range(3)


class DesignEffects(NamedTuple):
    weighting: Floats  # (3, n): of weights that depend on the outcome
    clustering: Floats  # (3, n): of units and strata, beyond that
    freedom: Floats  # (n,): of the variances; infinite for independent rows
    evenness: Floats  # (n,): 1 if the slopes all have the same design effect, and else less

    @property
    def total(self) -> Floats:
        return self.weighting * self.clustering


def design_effects(pairs: Pairs, fit: OddsRatioFit, gap_influence: Floats) -> DesignEffects:
    """Residuals are the odds ratio's model's, so that a real gap does not pass for noise."""
    weighting, ones = np.ones((3, pairs.count)), np.ones(pairs.count)
    independent = DesignEffects(weighting, weighting.copy(), np.inf * ones, ones)
    if not pairs.sampling.is_weighted and not pairs.sampling.has_units:
        return independent
    influences = fit.influence[..., None], gap_influence[..., None]
    directions = np.concatenate([*influences, _slope_directions(pairs, fit)], axis=3)

    def variances(matrix: Floats) -> Floats:
        return _three((directions.mT @ matrix @ directions).sum(0))

    model = variances(fit.expansion.variance)
    if pairs.sampling.is_weighted:
        # The model's V has the mean weight of rows as their information counts them. The true one
        # has it as their squared residuals do. Equal weights give exactly 1, however few events.
        twice, once = (variances(pairs.squared_residuals(fit.coefficients, k)) for k in (2, 1))
        weighting[:] = (twice / once) / (model / variances(fit.expansion.hessian))
    if not pairs.sampling.has_units:
        return independent

    in_terms = pairs.whitening.basis @ directions
    influence = partial(_influences, pairs.cells, fit.coefficients, in_terms)
    moments = pairs.rows.by_unit(influence, stratum_factors(pairs.sampling.drawn))
    covariance, freedom = corrected(
        unit_variance(moments, pairs.count, pairs.sampling.drawn), pairs.sampling
    )
    clustering = np.maximum(_three(covariance) / model, LEAST_DESIGN_EFFECT) / weighting
    slopes = covariance[:, SLOPES:, SLOPES:]
    expected = (directions.mT @ fit.expansion.variance @ directions).sum(0)[:, SLOPES:, SLOPES:]
    evenness = np.minimum(_rank(slopes) / _rank(expected), 1)
    return DesignEffects(weighting, clustering, freedom, evenness)


def inflate(matrix: Floats, effects: Floats) -> Floats:
    """Scale the level's part of (n, d, d), and what is left of the slopes', by their effects."""
    if (effects == 1).all():
        return matrix
    level = matrix[:, :, :1] * regression_on_level(matrix)[:, None]
    of_level, of_slopes = effects[[LEVEL, SLOPES], :, None, None]
    inflated: Floats = of_slopes * matrix + (of_level - of_slopes) * level
    return inflated


def discount(vector: Floats, information: Floats, effects: Floats) -> tuple[Floats, Floats]:
    """Divide a likelihood's b, (n, d), and I, (n, d, d), by the effects in the same way."""
    level = vector[:, :1] * regression_on_level(information)
    of_level, of_slopes = 1 / effects[[LEVEL, SLOPES], :, None]
    return of_slopes * vector + (of_level - of_slopes) * level, inflate(information, 1 / effects)


def _three(covariance: Floats) -> Floats:
    """From (n, 2 + k, 2 + k) to the level's, the gap's and the slopes' summed variance, (3, n)."""
    variances = np.diagonal(covariance, axis1=1, axis2=2).T
    three: Floats = np.stack([variances[LEVEL], variances[GAP], variances[SLOPES:].sum(0)])
    return three + 1e-100


def _rank(covariance: Floats) -> Floats:
    """Satterthwaite's effective number of directions: tr(A)^2 / tr(A^2)."""
    return (trace(covariance) ** 2 + 1e-100) / (trace(covariance @ covariance) + 1e-100)


def _slope_directions(pairs: Pairs, fit: OddsRatioFit) -> Floats:
    """Return the best-informed contrasts of the slopes, given the level: (2, n, d, k)."""
    contrast = contrasts(fit.expansion.hessian)[:, :, : pairs.whitening.gap_size]
    covariance = (contrast @ fit.expansion.variance @ contrast.mT).sum(0)
    on_level = regression_on_level(covariance)[:, 1:, None]
    rest = covariance[:, 1:, 1:] - on_level * covariance[:, :1, 1:]
    axes = np.linalg.eigh(rest)[1][:, :, -DESIGN_DIRECTIONS:]
    directions: Floats = (contrast[:, :, 1:] - on_level * contrast[:, :, :1]).mT @ axes
    return directions


def _influences(
    cells: Integers, coefficients: Floats, directions: Floats, block: Block
) -> UnitSums:
    """Return each row's w (y - mu) x'L, and then its information about the level."""
    parts = []
    for (side, comparison), cell in np.ndenumerate(cells):
        own = block.between(int(cell), int(cell))
        mu = special.expit(times(own.rows, coefficients[side, comparison]))
        along = times(own.rows, directions[side, comparison])
        residual, curvature = own.weight * (own.rows.outcome - mu), own.weight * mu * (1 - mu)
        values = np.column_stack([residual[:, None] * along, curvature * along[:, LEVEL] ** 2])
        parts.append(own.unit_sums(comparison, values))
    return concatenate(parts)
