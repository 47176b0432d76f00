"""One compared group's ranked locations: their scores, their order and what drives them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import labelled, named_interval, score_size
from sddist.inference.constants import DISJOINT_DISTANCE
from sddist.inference.estimates.chunks import elsewhere
from sddist.inference.estimates.drivers import Drivers, attribute, driver_names
from sddist.inference.estimates.gap_posterior import Priors
from sddist.inference.estimates.inputs import Setting
from sddist.inference.estimates.order import grades, rank_intervals
from sddist.inference.estimates.own_figures import gaps_in_points
from sddist.inference.estimates.score import CalibratedScores, calibrated_scores, draw_count
from sddist.inference.estimates.shrinkage import Posterior
from sddist.inference.evidence.gaps import GapEvidence
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats
from sddist.spec.method import Method


class Ranking(NamedTuple):
    """Locations and groups are still numbers here."""

    figures: pd.DataFrame  # indexed by comparison
    drivers: pd.DataFrame
    curves: pd.DataFrame


def rank_locations(
    gaps: GapEvidence,
    priors: Priors,
    odds_ratios: Posterior | None,
    rate_group: Floats,
    may_be_graded: bool,
    setting: Setting,
) -> Ranking:
    """The first four have an entry for each ranked location, in the order of their names.

    odds_ratios: only if the order is by them.
    """
    method, names = setting.method, driver_names(setting.encoding)
    scores = calibrated_scores(gaps.likelihood, priors, method.seed, setting.each)
    sizes = _sizes(gaps, scores, odds_ratios, method)
    order = elsewhere(setting.each, _order, *sizes, may_be_graded, method)
    score, gap = scores.interval, scores.gap
    del scores, sizes  # whose draws outweigh all that follows

    drivers = attribute(gap, setting.whitening, setting.encoding)
    top_driver = drivers.share.round(9).argmax(1)
    unlike = attribute(gaps.mean_difference, setting.whitening, setting.encoding)
    disjoint_in = np.where(gaps.separation > DISJOINT_DISTANCE, unlike.share.argmax(1), -1)
    figures = {
        **named_interval("sdd_calibrated", score.T),
        **gaps_in_points(gaps, rate_group, setting.inventory.mean_weight),
        "top_driver": labelled(names, top_driver),
        "disjoint_in": labelled(names, disjoint_in),
        **order,
    }
    curves = [
        setting.curves.along(names[k], pick(gaps, top_driver == k), gap[top_driver == k])
        for k in np.unique(top_driver)
    ]
    return Ranking(
        pd.DataFrame(figures, setting.number(gaps)),
        _driver_rows(drivers, gaps, setting),
        pd.concat(curves).sort_values("location", kind="stable"),
    )


def reranked_by_sdd(rows: pd.DataFrame, group: Any) -> pd.DataFrame:
    """The paper's score has no uncertainty, so the ranks' intervals stay the calibrated score's."""
    sdd = rows["sdd"].where(rows["status"] == "ok").round(9)
    rank = sdd.groupby(group).rank(method="first", ascending=False)
    low, high = rank.clip(upper=rows["rank_low"]), rank.clip(lower=rows["rank_high"])
    return rows.assign(**named_interval("rank", [rank, low, high]))


def _sizes(
    gaps: GapEvidence, scores: CalibratedScores, odds_ratios: Posterior | None, method: Method
) -> tuple[Floats, Floats]:
    """Return what the locations are ordered by, (n,), and draws of it, (n, draws)."""
    count = draw_count(len(gaps.location))
    if odds_ratios is not None:
        ratios = np.exp(odds_ratios.mean), np.exp(odds_ratios.draws(count, method.seed))
        size, draws = (score_size(each, method.rank_by, method.direction) for each in ratios)
        return size, draws
    if method.rank_by == "adjusted_gap":
        noise = np.random.default_rng(method.seed).standard_normal((len(gaps.location), count))
        errors = np.sqrt(gaps.adjusted_gap_variance)[:, None] * noise
        return np.abs(gaps.adjusted_gap), np.abs(gaps.adjusted_gap[:, None] + errors)
    return scores.interval[:, 0], scores.draws


def _order(size: Floats, draws: Floats, may_be_graded: bool, method: Method) -> dict[str, Any]:
    # Rounded, so that scores equal but for rounding fall to the order of the names.
    order = np.argsort(-size.round(9), kind="stable")
    rank = np.argsort(order) + 1
    draws = np.random.default_rng(method.seed).permuted(draws, axis=1)
    low, high = rank_intervals(draws)
    if method.rank_by == "sdd":  # whose ranks are not known yet
        return {"rank_low": low, "rank_high": high}
    figures = named_interval("rank", [rank, np.minimum(rank, low), np.maximum(rank, high)])
    if method.rank_by != "adjusted_gap":
        figures["grade"] = grades(draws, order) if may_be_graded else 1
    return figures


def _driver_rows(drivers: Drivers, gaps: GapEvidence, setting: Setting) -> pd.DataFrame:
    names = driver_names(setting.encoding)
    return pd.DataFrame(
        {
            "location": gaps.location.repeat(len(names)),
            "group": gaps.group.repeat(len(names)),
            "feature": labelled(names, np.tile(np.arange(len(names)), len(gaps.location))),
            "share": drivers.share.ravel(),
            "direction": drivers.direction.ravel(),
            "term": labelled(setting.encoding.terms, drivers.term.ravel()),
        }
    )
