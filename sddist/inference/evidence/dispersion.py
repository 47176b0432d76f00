"""What the conditional likelihood leaves out: weights, units, and the error in the slopes.

It takes rows to be independent and their offsets to be known. Each side's weights are therefore
counted in effective rows, and the log likelihood is divided by a dispersion, as a quasi-likelihood
is. In a large location its curvature is then that of the fitted model's sandwich.
"""

from functools import partial

import numpy as np
from scipy import special

from sddist.design.block import Block
from sddist.design.units import UnitSums
from sddist.inference.constants import LEAST_DESIGN_EFFECT
from sddist.inference.evidence.design_effects import LEVEL, DesignEffects
from sddist.inference.evidence.odds import Dispersion, StratumLikelihoods
from sddist.inference.evidence.odds_ratio import OddsRatioFit, variance_and_influence
from sddist.inference.evidence.pairs import GROUP, Expansion, Pairs
from sddist.inference.evidence.risk_table import PERIODS, fitted_rows
from sddist.inference.survey.variance import corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import Floats, Integers


def row_scale(fit: OddsRatioFit, effects: DesignEffects) -> Floats:
    """Return the weight that is worth one independent row: (2, n)."""
    scale: Floats = _variance_over_information(fit.expansion) * effects.weighting[LEVEL]
    return scale


def level_dispersion(
    pairs: Pairs, fit: OddsRatioFit, at_joint: Expansion, effects: DesignEffects, bands: int
) -> Dispersion:
    """The slopes' error counts as it does at the estimate or at no gap, whichever is more.

    A side without events has next to no information at its estimate, which would hide that error.
    """
    at_estimate = fit.variance * (_information(fit.expansion, bands) + fit.ridge[:, -1, -1])
    variance, _ = variance_and_influence(pairs, at_joint, fit.ridge)
    at_no_gap = variance * (_information(at_joint, bands) + fit.ridge[:, -1, -1])
    of_slopes = np.maximum(at_estimate, at_no_gap).clip(1)
    return Dispersion(of_slopes * effects.clustering[LEVEL], effects.freedom)


def trend_dispersion(
    pairs: Pairs,
    fit: OddsRatioFit,
    effects: DesignEffects,
    found: StratumLikelihoods,
    times: Floats,
) -> Dispersion:
    """A trend has a design effect of its own: what a unit brings to every period cancels in it.

    effect = variance across units of sum w (y - mu) z, over sum scale w mu (1 - mu) z^2
    z = ([row is of the group] - the group's share of the stratum) (time - mean time)
    """
    if not pairs.sampling.has_units or not len(found.strata.period):
        return Dispersion(np.ones(pairs.count), effects.freedom)
    strata, drawn = found.strata, pairs.sampling.drawn
    share = strata.weight[:, GROUP].sum(1) / strata.weight.sum((1, 2))
    z = (np.arange(2) - share[:, None]) * found.centred_times(times, fit.log)[:, None]
    keys = strata.comparison * PERIODS + strata.period
    scale = row_scale(fit, effects)
    influences = partial(_trend_influences, pairs.cells, fit.coefficients, scale, keys, z)
    moments = pairs.rows.by_unit(influences, stratum_factors(drawn))
    variance = unit_variance(moments, pairs.count, drawn)
    covariance, freedom = corrected(variance, pairs.sampling)
    effect = (covariance[:, 0, 0] + 1e-100) / (variance.sums[:, 1] + 1e-100)
    least = np.where(effects.is_rough, effects.clustering[LEVEL], LEAST_DESIGN_EFFECT)
    return Dispersion(np.maximum(effect, least), freedom)


def _trend_influences(
    cells: Integers, coefficients: Floats, scale: Floats, keys: Integers, z: Floats, block: Block
) -> UnitSums:
    """Return each row's score for the trend, and its variance. keys: (strata,). z: (strata, 2)."""
    parts = []
    for rows in fitted_rows(block, cells, coefficients):
        key = rows.comparison * PERIODS + rows.period
        stratum = np.searchsorted(keys[:-1], key)
        own_z = np.where(keys[stratum] == key, z[stratum, rows.side], 0.0)
        mu, weight = special.expit(rows.log_odds), rows.block.weight
        score = weight * (rows.block.rows.outcome - mu) * own_z
        variance = scale[rows.side, rows.comparison] * weight * mu * (1 - mu) * own_z**2
        sums = rows.block.unit_sums(0, np.column_stack([score, variance]))
        parts.append(sums._replace(total=rows.comparison))
    return concatenate(parts)


def _variance_over_information(expansion: Expansion) -> Floats:
    variance, information = expansion.variance_in_terms, expansion.hessian_in_terms
    return (variance[..., 0, 0] + 1e-300) / (information[..., 0, 0] + 1e-300)


def _information(expansion: Expansion, bands: int) -> Floats:
    """Return gamma's information as it would be if only the periods' intercepts were fitted.

        information = sum over bands of 1 / (scale_g / H_g + scale_r / H_r)

    The bands' terms are the model's last, and the first band has none.
    """
    diagonal = expansion.hessian_in_terms.diagonal(0, 2, 3)
    later = diagonal[..., diagonal.shape[2] - (bands - 1) :]
    first = diagonal[..., :1] - later.sum(2, keepdims=True)
    by_band = np.concatenate([first, later], axis=2).clip(1e-100)
    of_sides = _variance_over_information(expansion)[..., None] / by_band
    information: Floats = (1 / of_sides.sum(0)).sum(1)
    return information
