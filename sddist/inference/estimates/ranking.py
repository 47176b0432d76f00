"""The step across locations, for one compared group: scores, ranks, drivers and a summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval, labelled, score_column, score_size
from sddist.design.encoding import Encoding
from sddist.design.whitening import Whitening
from sddist.inference import significance
from sddist.inference.constants import DISJOINT_DISTANCE
from sddist.inference.estimates.chunks import Map
from sddist.inference.estimates.curves import Curves
from sddist.inference.estimates.drivers import Drivers, attribute, driver_names
from sddist.inference.estimates.gap_prior import SharedGap, broad_shares, learn_prior
from sddist.inference.estimates.heterogeneity import heterogeneity
from sddist.inference.estimates.order import grades, rank_intervals
from sddist.inference.estimates.shrinkage import (
    calibrated_score,
    draw_count,
    shrunken_log_odds_ratio,
)
from sddist.inference.evidence.comparisons import Comparisons
from sddist.inference.evidence.pairs import GROUP, REFERENCE
from sddist.inference.significance import margin
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Floats
from sddist.spec.method import Method


class GroupRanking(NamedTuple):
    """Locations are still numbers here."""

    scores: pd.DataFrame  # indexed by location
    drivers: pd.DataFrame
    curves: pd.DataFrame
    summary: dict[str, Any]


@dataclass(frozen=True)
class Ranker:
    whitening: Whitening  # of the user's own terms
    encoding: Encoding
    curves: Curves
    method: Method
    each: Map

    def rank_groups(
        self, parts: Sequence[Comparisons], sdd: Callable[[int], Any], crossings: Sequence[float]
    ) -> dict[int, GroupRanking]:
        if not parts:
            return {}
        found = concatenate(parts)
        found = pick(found, np.lexsort((found.location, found.group)))
        found = pick(found, found.converged)
        return {
            group: self.rank(pick(found, found.group == group), sdd(group), crossings[group - 1])
            for group in np.unique(found.group[found.ranked]).tolist()
        }

    def rank(
        self, found: Comparisons, sdd: "pd.Series[float] | None", crossing: float
    ) -> GroupRanking:
        """`found` comes in the order of the locations' names. `sdd` is needed only to rank by."""
        seed, rank_by, each = self.method.seed, self.method.rank_by, self.each
        priors, shared = learn_prior(found.likelihood, broad_shares(), each)
        differ = heterogeneity(found.likelihood, found.freedom, each)
        summary = _summary(found, shared, crossing)
        summary |= {"heterogeneity_p": differ.gap, "locations_differ": differ.gap < SIGNIFICANT}
        odds = shrunken_log_odds_ratio(found, seed, rank_by == "odds_ratio", each)
        keep_draws = rank_by in ("sdd_calibrated", "sdd")
        calibrated = calibrated_score(
            found.likelihood, priors, found.ranked, seed, keep_draws, each
        )
        found = pick(found, found.ranked)

        names, drivers = driver_names(self.encoding), self._attribute(calibrated.gap)
        top, apart_in = (
            drivers.share.round(9).argmax(1),
            self._attribute(found.shift).share.argmax(1),
        )
        scores = pd.DataFrame(
            {
                "sdd": np.nan if sdd is None else sdd.reindex(found.location).to_numpy(),
                **_named("sdd_calibrated", calibrated.interval),
                **_named("odds_ratio_shrunk", np.exp(odds.interval)),
                **_own_figures(found, crossing),
                "top_driver": labelled(names, top),
                "apart_in": labelled(
                    names, np.where(found.separation > DISJOINT_DISTANCE, apart_in, -1)
                ),
            },
            index=found.location,
        )

        random, draws = np.random.default_rng(seed), calibrated.draws
        if rank_by == "odds_ratio":
            draws = self._size(np.exp(odds.draws, out=odds.draws))
        elif rank_by == "adjusted_gap":
            noise = random.standard_normal((len(scores), draw_count(len(scores))))
            spread = np.sqrt(found.adjusted_gap_variance)[:, None]
            draws = abs(found.adjusted_gap[:, None] + spread * noise)
        # With equal odds ratios the prior alone can still part a few, so a test must agree.
        may_part = summary["locations_differ"] and (
            rank_by != "odds_ratio" or differ.level < SIGNIFICANT
        )
        scores = scores.assign(**self._order(scores, draws, may_part))
        gap = calibrated.gap
        del odds, calibrated, draws
        curves = [
            self.curves.along(names[k], pick(found, top == k), gap[top == k])
            for k in np.unique(top)
        ]
        return GroupRanking(
            scores,
            self._driver_rows(drivers, found),
            pd.concat(curves).sort_values("location", kind="stable"),
            summary,
        )

    def _size(self, score: Any) -> Any:
        return score_size(score, self.method.rank_by, self.method.direction)

    def _attribute(self, gaps: Floats) -> Drivers:
        return attribute(gaps, self.whitening, self.encoding)

    def _order(self, scores: pd.DataFrame, draws: Floats, may_part: bool) -> dict[str, Any]:
        """draws: (n, draws), of the sizes. Under `sdd` they are the calibrated score's."""
        # Rounded, so that scores equal but for rounding fall to the order of the names.
        size = self._size(scores[score_column(self.method.rank_by)]).round(9)
        rank = size.rank(method="first", ascending=False)
        np.random.default_rng(self.method.seed).permuted(draws, axis=1, out=draws)
        low, high = rank_intervals(draws, self.each)
        order = _named("rank", [rank, rank.clip(upper=low), rank.clip(high)])
        if self.method.rank_by in ("sdd_calibrated", "odds_ratio"):
            order["grade"] = grades(draws, np.argsort(rank.to_numpy())) if may_part else 1
        return order

    def _driver_rows(self, drivers: Drivers, found: Comparisons) -> pd.DataFrame:
        names = driver_names(self.encoding)
        return pd.DataFrame(
            {
                "location": found.location.repeat(len(names)),
                "feature": labelled(names, np.tile(np.arange(len(names)), len(found.location))),
                "share": drivers.share.ravel(),
                "direction": drivers.direction.ravel(),
                "term": labelled(self.encoding.terms, drivers.term.ravel()),
            }
        )


def _own_figures(found: Comparisons, crossing: float) -> dict[str, Any]:
    """Return the figures that are not drawn toward other locations."""
    log, variance, freedom = found.log_odds_ratio, found.log_odds_ratio_variance, found.freedom
    level_p = significance.two_sided(log, variance, freedom)
    from_median, median_p = significance.against_median(log, variance, freedom, crossing)
    gap = _around(found.adjusted_gap, margin(found.adjusted_gap_variance, freedom))
    return {
        # A test of all terms wastes its power when they are many, since most gaps are in the level.
        "p_value": significance.cauchy_combination(found.score_test_p, level_p),
        "raw_gap": found.rate[:, GROUP] - found.rate[:, REFERENCE],
        **_named("adjusted_gap", gap.clip(-1, 1)),
        "rate_group": found.rate[:, GROUP],
        "rate_reference": found.rate[:, REFERENCE],
        "rate_expected": found.rate[:, GROUP] - found.adjusted_gap,
        **_named("odds_ratio", np.exp(_around(log, margin(variance, freedom)).clip(-50, 50))),
        "odds_ratio_p": level_p,
        "from_median": from_median,
        "median_p": median_p,
    }


def _summary(found: Comparisons, shared: SharedGap, crossing: float) -> dict[str, Any]:
    """Average the adjusted gaps by the group's weight, with Satterthwaite's (1946) freedom."""
    portion = found.weight[:, GROUP] / found.weight[:, GROUP].sum()
    variances = portion**2 * found.adjusted_gap_variance
    with np.errstate(divide="ignore"):
        freedom = variances.sum() ** 2 / (variances**2 @ found.inverse_freedom)
    gap = _around(portion @ found.adjusted_gap, margin(crossing * variances.sum(), freedom))
    level = _around(shared.mean[0], margin(crossing * shared.covariance[0, 0]))
    length = float(np.linalg.norm(shared.mean))
    return {"shared_sdd": length, **_named("shared_level", level), **_named("adjusted_gap", gap)}


def _around(value: Floats, margin: Floats) -> Floats:
    return np.array([value, value - margin, value + margin])


def _named(name: str, three: Any) -> dict[str, Any]:
    return dict(zip(interval(name), three, strict=True))
