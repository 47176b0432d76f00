"""The evidence of comparisons that have the rows for a model of their own."""

from typing import NamedTuple

import numpy as np

from sddist.adjustment.periods import MOST_BANDS, count_bands
from sddist.design.block import Rowset
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.inference.constants import LOCATION_RIDGE
from sddist.inference.evidence import odds
from sddist.inference.evidence.design_effects import GAP, LEVEL, DesignEffects, design_effects
from sddist.inference.evidence.dispersion import level_dispersion, row_scale, trend_dispersion
from sddist.inference.evidence.gaps import GapEvidence, fit_sides, gap_evidence
from sddist.inference.evidence.odds import OddsEvidence, Parameter, PeriodEvidence
from sddist.inference.evidence.odds_ratio import OddsRatioFit, SlopePrior, fit_odds_ratio
from sddist.inference.evidence.pairs import Pairs, cells_of, fit_ridge
from sddist.inference.evidence.risk_table import tabulate_risks
from sddist.inference.likelihoods import with_weak_prior
from sddist.inference.survey.variance import Sampling
from sddist.numerics.arrays import to_arrays
from sddist.numerics.rows import Floats


class LargeEvidence(NamedTuple):
    odds: OddsEvidence
    gaps: GapEvidence  # of the same comparisons
    periods: PeriodEvidence


def weigh_large(
    rows: Rowset,
    batch: Locations,
    pooled: Pooled,
    prior: SlopePrior,
    sampling: Sampling,
    times: Floats,
) -> LargeEvidence:
    """Fit each comparison without a gap, with one in the level, and with one in every term.

    A fit that does not converge is flagged, not raised. times: (periods,), from 0 to 1.
    """
    location, group, cells = cells_of(batch)
    pairs = Pairs(rows, cells, pooled, sampling)
    anchor, ridge = np.tile(pooled.anchor, (pairs.count, 1)), LOCATION_RIDGE * pairs.joint_scale
    each = np.arange(pairs.count)
    joint = fit_ridge(pairs.both_cells, each, ridge, pooled.whitening.metric, anchor)
    at_joint = pairs.expand(joint.coefficients)
    fit = fit_odds_ratio(pairs, joint.coefficients, at_joint, prior)
    sides = fit_sides(pairs, joint, at_joint)
    effects = design_effects(pairs, fit, sides.adjusted_gap.influence)

    table = tabulate_risks(rows, cells, fit.coefficients)
    scale = row_scale(fit, effects)
    found = odds.stratum_likelihoods(table, scale, fit.log)
    dispersion = level_dispersion(pairs, fit, at_joint, effects, count_bands(len(times)))
    level = odds.level_of(found, dispersion, fit.log)
    trend, periods = Parameter.none(), PeriodEvidence.none()
    if len(times):
        of_trend = trend_dispersion(pairs, fit, effects, found, times)
        trend = odds.trend_of(found, times, level.own.mode, of_trend)
        periods = odds.period_evidence(location, group, table, found, dispersion)

    level_shift: Floats = np.zeros(pairs.count)
    if len(times) > MOST_BANDS:
        level_shift, effects = _within_periods(level, fit, effects)
    gaps = gap_evidence(location, group, pairs, sides, effects, level_shift)
    gaps = gaps._replace(converged=gaps.converged & fit.converged)
    if not all(np.isfinite(field).all() for field in to_arrays(gaps).values()):
        raise FloatingPointError("a fit gave a number that is not finite")
    of_odds = odds.odds_evidence(location, group, table.strata, level, trend)
    return LargeEvidence(of_odds, gaps, periods)


def _within_periods(
    level: Parameter, fit: OddsRatioFit, effects: DesignEffects
) -> tuple[Floats, DesignEffects]:
    """Return how far the gap's level must move, and the design effects with its lost precision.

    The fits compare the groups within bands of periods, and the odds ratio within each period.
    """
    at_mode = with_weak_prior(level.likelihood.function())(level.own.mode[:, None])
    loss = 1 / (at_mode.information[:, 0] * fit.variance * effects.total[LEVEL])
    clustering = effects.clustering.copy()
    clustering[[LEVEL, GAP]] *= loss.clip(1)
    return level.own.mode - fit.log, effects._replace(clustering=clustering)
