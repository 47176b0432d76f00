"""The estimates of one compared group, across its locations."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, named_interval
from sddist.inference.constants import SHARED_LEVEL_VARIANCE
from sddist.inference.estimates.across import Across, across_locations
from sddist.inference.estimates.chunks import elsewhere
from sddist.inference.estimates.gap_prior import SharedGap, learn_prior
from sddist.inference.estimates.heterogeneity import gaps_differ
from sddist.inference.estimates.inputs import Setting
from sddist.inference.estimates.like_places import Descriptors
from sddist.inference.estimates.ranking import Ranking, rank_locations
from sddist.inference.evidence.gaps import GapEvidence
from sddist.inference.evidence.odds import OddsEvidence
from sddist.inference.evidence.pairs import GROUP
from sddist.inference.significance import around, bonferroni
from sddist.numerics.arrays import pick


class GroupEstimates(NamedTuple):
    shrunken: pd.DataFrame  # indexed by comparison
    ranking: Ranking | None
    summary: dict[str, Any]
    converged: bool


def estimate_group(
    group: int,
    odds: OddsEvidence,
    gaps: GapEvidence | None,
    status: "pd.Series[str]",
    setting: Setting,
) -> GroupEstimates:
    """gaps: of the locations that lack nothing but events. status: by comparison."""
    inventory, effect = setting.inventory, setting.cross_location_effects[group - 1]
    rows = inventory.rows[odds.location][:, [0, group]]
    descriptors = Descriptors.of(rows, inventory.peers, odds.location)
    level = elsewhere(setting.each, across_locations, odds.level, descriptors, effect)
    shrunken, converged = _shrunken_levels(level, odds), level.converged
    summary: dict[str, Any] = {}
    if np.median(level.typical.variance) < SHARED_LEVEL_VARIANCE:  # or the others say too little
        summary["typical_odds_ratio"] = np.exp(np.median(level.typical.mean))

    if len(inventory.periods) > 1:
        trend = elsewhere(setting.each, across_locations, odds.trend, descriptors, effect)
        span = inventory.periods[-1] - inventory.periods[0]
        shrunken |= named_interval("trend", np.exp((trend.interval.T / span).clip(-50, 50)))
        summary["trends_differ"] = trend.differ_p < SIGNIFICANT
        converged &= trend.converged

    of_gaps = [] if gaps is None else gaps_differ(gaps.likelihood, gaps.freedom, setting.each)
    differ_p = bonferroni([level.differ_p, *of_gaps])
    summary |= {"heterogeneity_p": differ_p, "locations_differ": differ_p < SIGNIFICANT}

    ranking = None
    if gaps is not None:
        priors, shared = learn_prior(gaps.likelihood, setting.each)
        summary |= _shared_figures(gaps, shared, effect)
        is_ranked = (status[setting.number(gaps)] == "ok").to_numpy()
        among_all = np.searchsorted(odds.location, gaps.location[is_ranked])
        by_odds_ratio = setting.method.rank_by == "odds_ratio"
        # With equal odds ratios the prior alone can still part a few, so a test must agree.
        order_p = max(level.differ_p, differ_p) if by_odds_ratio else differ_p
        if is_ranked.any():
            ranking = rank_locations(
                pick(gaps, is_ranked),
                priors.of(is_ranked),
                pick(level.posterior, among_all) if by_odds_ratio else None,
                odds.rate[among_all, GROUP],
                order_p < SIGNIFICANT,
                setting,
            )
    return GroupEstimates(pd.DataFrame(shrunken, setting.number(odds)), ranking, summary, converged)


def _shrunken_levels(level: Across, odds: OddsEvidence) -> dict[str, Any]:
    return {
        **named_interval("odds_ratio_shrunk", np.exp(level.interval.T)),
        "own_share": level.posterior.own_share,
        "above_typical": odds.level.own.mode - level.typical.mean,
        "typical_p": level.typical_p,
    }


def _shared_figures(gaps: GapEvidence, shared: SharedGap, effect: float) -> dict[str, Any]:
    """Average the adjusted gaps by the group's weight, with Satterthwaite's (1946) freedom."""
    portion = gaps.weight[:, GROUP] / gaps.weight[:, GROUP].sum()
    variances = portion**2 * gaps.adjusted_gap_variance
    with np.errstate(divide="ignore"):
        freedom = variances.sum() ** 2 / (variances**2 @ gaps.inverse_freedom)
    gap = around(portion @ gaps.adjusted_gap, effect * variances.sum(), freedom)
    level = around(shared.mean[0], effect * shared.covariance[0, 0])
    return {
        "shared_sdd": float(np.linalg.norm(shared.mean)),
        **named_interval("shared_level", level),
        **named_interval("adjusted_gap", gap),
    }
