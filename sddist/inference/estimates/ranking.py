"""One compared group's ranked locations: their scores, their order and what drives them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import labelled, named_interval, score_size
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.design.whitening import Whitening
from sddist.inference.constants import TAIL, Z_95
from sddist.inference.differences.fits import GapEvidence
from sddist.inference.estimates.drivers import Curves, Drivers, attribute, driver_names
from sddist.inference.estimates.score import CalibratedScores, Priors, calibrated_scores, draw_count
from sddist.inference.estimates.shrinkage import Posterior
from sddist.inference.estimator.gap import Gaps, Interval, e_value_limit
from sddist.numerics.arrays import pick
from sddist.numerics.chunks import Map, as_task, chunks
from sddist.numerics.rows import Floats, Integers
from sddist.spec.method import Method

DISJOINT_DISTANCE = 3.0  # two normal populations this many deviations apart overlap by 13%
SURE_ORDER = 0.8  # grades part a pair when its order is this likely (Kline, Rose and Walters 2024)
MOST_BANDS = 300  # past this many locations, neighbours are graded together
GRID = 1024


@dataclass(frozen=True)
class Setting:
    """All that is known of the table besides the evidence."""

    inventory: Inventory
    method: Method
    encoding: Encoding
    whitening: Whitening  # of the user's own terms
    curves: Curves
    map_tasks: Map


class Ranking(NamedTuple):
    """Locations and groups are still numbers here."""

    figures: pd.DataFrame  # indexed by comparison
    drivers: pd.DataFrame
    curves: pd.DataFrame


def comparison_number(location: Integers, group: Integers | int, inventory: Inventory) -> Integers:
    """Number the comparisons group by group. Frames of comparisons have this as their index."""
    return (np.asarray(group) - 1) * len(inventory.locations) + location


def rank_locations(
    gaps: GapEvidence,
    priors: Priors,
    odds_ratios: Posterior,
    in_points: Gaps,
    may_be_graded: bool,
    setting: Setting,
) -> Ranking:
    """The first four have an entry for each ranked location, in the order of their names."""
    method, names = setting.method, driver_names(setting.encoding)
    scores = calibrated_scores(gaps.likelihood, priors, method.seed, setting.map_tasks)
    sizes = _sizes(scores, odds_ratios, in_points.gap, method)
    order = as_task(setting.map_tasks, _order, *sizes, may_be_graded, method)
    score, gap = scores.interval, scores.gap
    del scores, sizes  # whose draws outweigh all that follows

    drivers = attribute(gap, setting.whitening, setting.encoding)
    top_driver = drivers.share.round(9).argmax(1)
    unlike = attribute(gaps.mean_difference, setting.whitening, setting.encoding)
    disjoint_in = np.where(gaps.separation > DISJOINT_DISTANCE, unlike.share.argmax(1), -1)
    figures = {
        **named_interval("sdd_calibrated", score.T),
        **named_interval("adjusted_gap", in_points.gap),
        **named_interval("excess", np.array(in_points.gap) * in_points.weight),
        "rate_expected": in_points.rate_expected,
        "e_value_limit": e_value_limit(in_points.rate_ratio),
        "top_driver": labelled(names, top_driver),
        "disjoint_in": labelled(names, disjoint_in),
        **order,
    }
    curves = [
        setting.curves.along(names[k], pick(gaps, top_driver == k), gap[top_driver == k])
        for k in np.unique(top_driver)
    ]
    return Ranking(
        pd.DataFrame(figures, comparison_number(gaps.location, gaps.group, setting.inventory)),
        _driver_rows(drivers, gaps, setting),
        pd.concat(curves).sort_values("location", kind="stable"),
    )


def reranked_by_sdd(rows: pd.DataFrame, group: Any) -> pd.DataFrame:
    """The paper's score has no uncertainty, so the ranks' intervals stay the calibrated score's."""
    sdd = rows["sdd"].where(rows["status"] == "ok").round(9)
    rank = sdd.groupby(group).rank(method="first", ascending=False)
    low, high = rank.clip(upper=rows["rank_low"]), rank.clip(lower=rows["rank_high"])
    return rows.assign(**named_interval("rank", [rank, low, high]))


def rank_intervals(draws: Floats) -> tuple[Integers, Integers]:
    """Return each location's central 95% of ranks. Rank 1 is the largest.

    draws: (n, draws), each row in a random order, so that a column is one joint draw.
    """
    count, size = draws.shape
    ranks = np.empty((size, count), np.int32)
    for cut in chunks(size, count):
        order = np.argsort(-draws.T[cut], axis=1)
        np.put_along_axis(ranks[cut], order, np.arange(1, count + 1, dtype=np.int32), axis=1)
    ranks.sort(axis=0)
    tail = int(TAIL * size)
    return ranks[tail].astype(np.int64), ranks[-1 - tail].astype(np.int64)


def grades(draws: Floats, order: Integers) -> Integers:
    """Cut an order into tiers, 1 first (Kline, Rose and Walters 2024).

        maximise the sum, over pairs in different tiers, of  P(i above j) - SURE_ORDER

    by dynamic programming. draws: (n, draws). order: (n,), the locations from the top down.
    """
    count, size = draws.shape
    edges = np.arange(count + 1)
    if count > MOST_BANDS:  # finest at the top, where a tier may be one location
        spacings = np.linspace(0, count, MOST_BANDS // 2), np.geomspace(1, count, MOST_BANDS // 2)
        edges = np.unique(np.concatenate(spacings).round().astype(np.int64))
    sizes, each = np.diff(edges), np.arange(size)
    of_band = draws[order[edges[:-1, None] + each * sizes[:, None] // size], each]
    reward = np.triu((_chances_above(of_band) - SURE_ORDER) * np.outer(sizes, sizes), 1)

    # forgone[a, b] is the reward of the pairs within bands a to b, if those are one tier.
    forgone = reward[::-1].cumsum(0)[::-1].cumsum(1)
    least, start = np.zeros(len(edges)), np.zeros(len(edges), np.int64)
    for end in range(1, len(edges)):
        options = least[:end] + forgone[:end, end - 1]
        start[end] = options.argmin()
        least[end] = options[start[end]]
    is_first, end = np.zeros(count, np.int64), len(sizes)
    while end:
        end = start[end]
        is_first[edges[end]] = 1
    grade = np.empty_like(is_first)
    grade[order] = is_first.cumsum()
    return grade


def _chances_above(draws: Floats) -> Floats:
    """Return P(row a's draw > row b's), (rows, rows), from histograms on one grid of quantiles."""
    grid = np.sort(draws, axis=None)[:: 1 + draws.size // GRID]
    bins = np.searchsorted(grid, draws) + (GRID + 1) * np.arange(len(draws))[:, None]
    shares = np.bincount(bins.ravel(), minlength=(GRID + 1) * len(draws)).reshape(len(draws), -1)
    return shares @ (shares.cumsum(1) - shares / 2).T / draws.shape[1] ** 2


def _sizes(
    scores: CalibratedScores, odds_ratios: Posterior, gap: Interval, method: Method
) -> tuple[Floats, Floats]:
    """Return what the locations are ordered by, (n,), and draws of it, (n, draws)."""
    count = draw_count(len(gap.estimate))
    if method.rank_by == "odds_ratio":
        ratios = np.exp(odds_ratios.mean), np.exp(odds_ratios.draws(count, method.seed))
        size, draws = (score_size(ratio, method.rank_by, method.direction) for ratio in ratios)
        return size, draws
    if method.rank_by == "adjusted_gap":
        noise = np.random.default_rng(method.seed).standard_normal((len(gap.estimate), count))
        errors = ((gap.high - gap.low) / (2 * Z_95))[:, None] * noise
        return np.abs(gap.estimate), np.abs(gap.estimate[:, None] + errors)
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
