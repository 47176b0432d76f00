"""How much the way that the rows were collected changes each variance (Rao and Scott 1981).

A design effect is the true variance of a contrast L' score over the model's, L' V L. Each
comparison has four: for the level, for the adjusted gap, for the two sides' common rate, and one
for all the slopes. That few can be estimated from a dozen units, where a whole matrix could not.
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
from sddist.inference.evidence.pairs import Expansion, Pairs
from sddist.inference.survey.variance import corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate
from sddist.numerics.matrices import regression_on_level, trace
from sddist.numerics.rows import Flags, Floats, Integers

LEVEL, GAP, RATE, SLOPES = range(4)
# Residuals show the noise of a side only if it has this many effective events, in so many units.
FEWEST_EVENTS, LEAST_FREEDOM = 3.0, 4.0
TRUSTED_EVENTS = 50.0  # with this many, residuals may halve the variance that the weights imply


class DesignEffects(NamedTuple):
    weighting: Floats  # (4, n): of weights that depend on the outcome
    clustering: Floats  # (4, n): of units and strata, beyond that
    freedom: Floats  # (n,): of the variances; infinite for independent rows
    evenness: Floats  # (n,): 1 if the slopes all have the same design effect, and else less
    is_rough: Flags  # (n,): the residuals say little of the noise

    @property
    def total(self) -> Floats:
        return self.weighting * self.clustering


def design_effects(pairs: Pairs, fit: OddsRatioFit, gap_influence: Floats) -> DesignEffects:
    """Residuals are the odds ratio's model's, so that a real gap does not pass for noise."""
    weighting, ones = np.ones((4, pairs.count)), np.ones(pairs.count)
    events = _effective_events(fit.expansion)
    independent = DesignEffects(weighting, weighting, np.inf * ones, ones, events < FEWEST_EVENTS)
    if not pairs.sampling.is_weighted and not pairs.sampling.has_units:
        return independent
    common_rate = np.zeros_like(gap_influence) + np.eye(1, gap_influence.shape[2])
    influences = np.stack([fit.influence, gap_influence, common_rate], axis=3)
    directions = np.concatenate([influences, _slope_directions(pairs, fit)], axis=3)

    def variances(matrix: Floats) -> Floats:
        return _by_contrast((directions.mT @ matrix @ directions).sum(0))

    model = variances(fit.expansion.variance)
    if pairs.sampling.is_weighted:
        # The model's V has the mean weight of rows as their information counts them. The true one
        # has it as their squared residuals do. Equal weights give exactly 1, however few events.
        twice, once = (variances(pairs.squared_residuals(fit.coefficients, k)) for k in (2, 1))
        weighting = (twice / once) / (model / variances(fit.expansion.hessian))
        # A fit runs through a heavy row, and leaves it no residual.
        weighting = np.maximum(weighting, 1 / (1 + events / TRUSTED_EVENTS))
    if not pairs.sampling.has_units:
        return independent._replace(weighting=weighting)

    in_terms = pairs.whitening.basis @ directions
    influence = partial(_influences, pairs.cells, fit.coefficients, in_terms)
    moments = pairs.rows.by_unit(influence, stratum_factors(pairs.sampling.drawn))
    covariance, freedom = corrected(
        unit_variance(moments, pairs.count, pairs.sampling.drawn), pairs.sampling
    )
    clustering = np.maximum(_by_contrast(covariance) / model, LEAST_DESIGN_EFFECT) / weighting
    # Where one side's residuals say little, take its units to be as alike as both sides' are.
    is_rough = independent.is_rough | (freedom < LEAST_FREEDOM)
    clustering = np.where(is_rough, clustering.clip(clustering[RATE].clip(1)), clustering)
    slopes = covariance[:, SLOPES:, SLOPES:]
    expected = (directions.mT @ fit.expansion.variance @ directions).sum(0)[:, SLOPES:, SLOPES:]
    evenness = np.minimum(_rank(slopes) / _rank(expected), 1)
    return DesignEffects(weighting, clustering, freedom, evenness, is_rough)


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


def _effective_events(expansion: Expansion) -> Floats:
    """Return the scarcer side's H^2 / V in the level: about its events, or non-events if fewer."""
    information = expansion.hessian_in_terms[..., 0, 0]
    events: Floats = (information**2 / (expansion.variance_in_terms[..., 0, 0] + 1e-300)).min(0)
    return events


def _by_contrast(covariance: Floats) -> Floats:
    """From (n, 3 + k, 3 + k) to three variances and the sum of the slopes': (4, n)."""
    variances = np.diagonal(covariance, axis1=1, axis2=2).T
    return np.vstack([variances[:SLOPES], variances[SLOPES:].sum(0)]) + 1e-100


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
