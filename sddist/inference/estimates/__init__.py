"""The step across locations: a pure function of the evidence, which needs no rows.

Every comparison is tested on its own rows, which settles which are ranked. Then, one compared group
at a time, `shrinkage` draws the odds ratios and trends toward like places', `gap_prior` and `score`
give the calibrated score, and `ranking` puts the locations in order.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval, labelled, named_interval
from sddist.design.status import has_both_groups, has_own_model, statuses
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.constants import ALLOWANCE, SHARED_VARIANCE, Z_95
from sddist.inference.differences.fits import GapEvidence
from sddist.inference.estimates.gap_prior import learn_prior
from sddist.inference.estimates.heterogeneity import gaps_differ
from sddist.inference.estimates.like_places import Descriptors
from sddist.inference.estimates.ranking import Ranking, Setting, comparison_number, rank_locations
from sddist.inference.estimates.shrinkage import Across, across_locations
from sddist.inference.estimator.figures import GroupFigures, Places, per_period
from sddist.inference.estimator.gap import Interval, within_bounds
from sddist.inference.likelihoods import NO_INFORMATION, REACH
from sddist.inference.significance import (
    around,
    benjamini_hochberg,
    bonferroni,
    cauchy_combination,
    upper_tail,
)
from sddist.numerics.arrays import pick, where
from sddist.numerics.chunks import as_task
from sddist.numerics.rows import Flags, Floats, Integers


class Estimates(NamedTuple):
    """Locations and groups are still numbers here."""

    comparisons: pd.DataFrame  # a row for every one, in the order of `comparison_number`
    drivers: list[pd.DataFrame]
    curves: list[pd.DataFrame]
    summaries: dict[int, dict[str, Any]]  # by compared group
    converged: bool


class _Evidence(NamedTuple):
    """One compared group's."""

    places: Places  # but for those whose fits failed
    number: Integers  # of their comparisons
    gaps: GapEvidence | None  # of those among them that have their own models
    cross_location_effect: float
    whole_gap: Floats  # (3,): the table's, with its interval

    @property
    def with_gaps(self) -> Integers:
        assert self.gaps is not None
        return np.searchsorted(self.places.location, self.gaps.location)


class _GroupEstimates(NamedTuple):
    shrunken: pd.DataFrame  # indexed by comparison
    ranking: Ranking | None
    summary: dict[str, Any]
    converged: bool


def estimate(
    figures: Sequence[GroupFigures], gaps: Sequence[GapEvidence | None], setting: Setting
) -> Estimates:
    """figures, gaps: of each compared group."""
    evidence = {}
    for group, (of_group, own_gaps) in enumerate(zip(figures, gaps, strict=True), start=1):
        if found := _evidence(group, of_group, own_gaps, setting):
            evidence[group] = found
    rows = _tests_and_statuses(list(evidence.values()), setting)
    if not evidence:
        return Estimates(rows, [], [], {}, converged=True)

    status = rows["status"].to_numpy()
    groups = {
        group: _across(group, own, status[own.number], setting) for group, own in evidence.items()
    }
    rankings = [each.ranking for each in groups.values() if each.ranking]
    rows = rows.join(pd.concat(each.shrunken for each in groups.values()))
    if rankings:
        rows = rows.join(pd.concat(each.figures for each in rankings))
        # The two differ where some of the group's periods have no reference.
        expected = (rows["rate_group"] - rows["adjusted_gap"]).to_numpy()
        rows["rate_expected"] = within_bounds(setting.encoding.link, expected)
    return Estimates(
        rows.assign(versus_typical=_versus_typical(rows)),
        [each.drivers for each in rankings],
        [each.curves for each in rankings],
        {group: each.summary for group, each in groups.items()},
        all(each.converged for each in groups.values()),
    )


def _evidence(
    group: int, figures: GroupFigures, gaps: GapEvidence | None, setting: Setting
) -> _Evidence | None:
    if figures.places is None:
        return None
    needs_fits = has_own_model(setting.inventory, setting.method)[
        figures.places.location, group - 1
    ]
    is_fitted = np.isin(figures.places.location, [] if gaps is None else gaps.location)
    if not (is_fitted | ~needs_fits).any():
        return None
    places = where(figures.places, is_fitted | ~needs_fits)
    number = comparison_number(places.location, group, setting.inventory)
    whole_gap = np.array([figures.steps[-1].get(name, np.nan) for name in interval("gap")])
    evidence = _Evidence(places, number, gaps, figures.cross_location_effect, whole_gap)
    if gaps is None or places.trend is None:
        return evidence

    # The score's fits compare within bands of periods, and know nothing of the wobble. So their
    # intercept takes the odds ratio's place and its doubt, as far as the rows bound that.
    ratio = pick(places.ratio, evidence.with_gaps)
    information = ratio.likelihood.function()(ratio.own.mode[:, None]).information[:, 0].clip(0)
    shift = (ratio.own.mode - gaps.log_ratio) * information / (1 + information)
    is_bounded = np.maximum(-ratio.own.low, ratio.own.high) < REACH
    variance = is_bounded / information.clip(NO_INFORMATION)
    likelihood = gaps.likelihood.with_intercept(shift, variance)
    return evidence._replace(
        gaps=gaps._replace(likelihood=likelihood, dof=np.minimum(gaps.dof, ratio.dof))
    )


def _tests_and_statuses(evidence: Sequence[_Evidence], setting: Setting) -> pd.DataFrame:
    """Return a row for every comparison. False discoveries are controlled over all that are tested.

    `is_waived` marks those that are ranked only because their test is clear.
    """
    rows = pd.DataFrame({"status": statuses(setting.inventory, setting.method).T.ravel()})
    status, tested = rows["status"].to_numpy(), ["p_value", "odds_ratio_p", "trend_p"]
    own = [_own_figures(each, status[each.number], setting) for each in evidence]
    rows = rows.join(pd.concat(own)) if own else rows.assign(lacks_shared_periods=False)
    rows = rows.reindex(columns=rows.columns.union(tested, sort=False))
    rows["lacks_shared_periods"] = rows["lacks_shared_periods"].eq(True)
    rows.loc[rows["lacks_shared_periods"], "status"] = "too_few_rows"

    # One place was not picked from many, so its verdicts are the overall ones.
    is_one_place = has_both_groups(setting.inventory).any(1).sum() == 1
    for p, q in zip(tested, ("q_value", "odds_ratio_q", "trend_q"), strict=True):
        rows[q] = rows[p] if is_one_place else benjamini_hochberg(rows[p].to_numpy(float))
    rows["is_waived"] = (rows["status"] == "too_few_events") & (rows["q_value"] < SIGNIFICANT)
    rows.loc[rows["is_waived"], "status"] = "ok"
    rows.loc[has_both_groups(setting.inventory).T.ravel() & rows["p_value"].isna(), "status"] = (
        "failed"
    )
    return rows


def _own_figures(evidence: _Evidence, status: Any, setting: Setting) -> pd.DataFrame:
    """Return the figures that are not drawn toward other locations."""
    places, own = evidence.places, evidence.places.ratio.own
    has_rows = np.isin(status, ["ok", "too_few_events"])
    lacks_shared_periods = has_rows & (places.shared_rows.min(1) < setting.method.min_rows)
    p = own.p.copy()
    if evidence.gaps is not None:
        # A test of all terms wastes its power when they are many, since most gaps are in the
        # intercept. It also needs events, so without them the odds ratio's test stands alone.
        index = evidence.with_gaps
        of_terms = evidence.gaps.slopes_test.with_intercept(p[index], evidence.gaps.dof)
        is_ranked = ((status == "ok") & ~lacks_shared_periods)[index]
        p[index] = np.where(is_ranked, cauchy_combination(of_terms, p[index]), p[index])
    figures = {
        "lacks_shared_periods": lacks_shared_periods,
        "rate_group": places.rate[:, GROUP],
        "rate_reference": places.rate[:, REFERENCE],
        "raw_gap": places.rate[:, GROUP] - places.rate[:, REFERENCE],
        **named_interval("odds_ratio", np.exp([own.mode, own.low, own.high])),
        "odds_ratio_p": own.p,
        "p_value": p,
        "trend_p": places.trend.own.p if places.trend else np.nan,
    }
    return pd.DataFrame(figures, evidence.number)


def _across(group: int, evidence: _Evidence, status: Any, setting: Setting) -> _GroupEstimates:
    """status: of each of the places."""
    places, inventory, effect = evidence.places, setting.inventory, evidence.cross_location_effect
    rows = inventory.rows[places.location][:, [0, group]]
    descriptors = Descriptors.of(rows, inventory.peers, places.location)
    ratios = as_task(setting.map_tasks, across_locations, places.ratio, descriptors, effect)
    shrunken, converged = _shrunken(ratios, evidence, setting), ratios.converged
    summary: dict[str, Any] = {}
    if np.median(ratios.typical.variance) < SHARED_VARIANCE:  # or the others say too little
        summary["typical_odds_ratio"] = np.exp(np.median(ratios.typical.mean))

    if places.trend:
        trends = as_task(setting.map_tasks, across_locations, places.trend, descriptors, effect)
        shrunken |= named_interval(
            "trend", per_period(trends.interval.T, np.ptp(inventory.periods))
        )
        summary["trends_differ"] = trends.differ_p < SIGNIFICANT
        converged &= trends.converged

    # A location that lacks only events still informs the prior of the gaps.
    gaps, ranking = None, None
    if evidence.gaps is not None:
        informs = np.isin(status[evidence.with_gaps], ["ok", "too_few_events"])
        gaps = where(evidence.gaps, informs) if informs.any() else None
    of_gaps = [] if gaps is None else gaps_differ(gaps.likelihood, gaps.dof, setting.map_tasks)
    differ_p = bonferroni([ratios.differ_p, bonferroni(of_gaps)])
    summary |= {"heterogeneity_p": differ_p, "locations_differ": differ_p < SIGNIFICANT}
    if gaps is not None:
        priors, shared = learn_prior(gaps.likelihood, setting.map_tasks)
        summary["shared_sdd"] = float(np.linalg.norm(shared.mean))
        summary |= named_interval(
            "shared_level", around(shared.mean[0], effect * shared.covariance[0, 0])
        )
        index = np.searchsorted(places.location, gaps.location)
        is_ranked: Flags = status[index] == "ok"
        if is_ranked.any():
            in_points = pick(places.gaps, index[is_ranked])
            tests = {"odds_ratio": ratios.differ_p, "adjusted_gap": _points_differ(in_points.gap)}
            # An order is no finding unless the locations differ at all.
            order_p = np.maximum(tests.get(setting.method.rank_by, bonferroni(of_gaps)), differ_p)
            summary["order_p"] = order_p if is_ranked.sum() > 1 else np.nan
            ranking = rank_locations(
                where(gaps, is_ranked),
                priors.of(is_ranked),
                pick(ratios.posterior, index[is_ranked]),
                in_points,
                order_p < SIGNIFICANT,
                setting,
            )
    return _GroupEstimates(pd.DataFrame(shrunken, evidence.number), ranking, summary, converged)


def _shrunken(ratios: Across, evidence: _Evidence, setting: Setting) -> dict[str, Any]:
    places = evidence.places
    gap, rate_ratio = places.case_mix.implied(
        setting.encoding.link, ratios.interval, evidence.whole_gap
    )
    if len(places.location) == 1 and places.gaps.weight.all():  # which borrows nothing
        gap, rate_ratio = places.gaps.gap, places.gaps.rate_ratio
    in_points = {
        **named_interval("gap_shrunk", gap),
        **named_interval("excess_shrunk", np.array(gap) * places.gaps.weight),
        **named_interval("rate_ratio_shrunk", rate_ratio),
    }
    return {
        **named_interval("odds_ratio_shrunk", np.exp(ratios.interval.T)),
        **{
            name: np.where(places.gaps.weight > 0, values, np.nan)
            for name, values in in_points.items()
        },
        "own_share": ratios.own_share,
        "above_typical": places.ratio.own.mode - ratios.typical.mean,
        "typical_p": ratios.typical_p,
    }


def _points_differ(gap: Interval) -> float:
    """Test one gap in points everywhere, by Cochran's Q. Each error is read toward the mean."""
    mean = np.average(gap.estimate, weights=(gap.high - gap.low).clip(NO_INFORMATION) ** -2)
    toward_mean = np.where(gap.estimate > mean, gap.estimate - gap.low, gap.high - gap.estimate)
    statistic = np.square(Z_95 * (gap.estimate - mean) / toward_mean.clip(NO_INFORMATION)).sum()
    return upper_tail(statistic / ALLOWANCE, np.array([len(toward_mean) - 1.0])).item()


def _versus_typical(rows: pd.DataFrame) -> Any:
    q = benjamini_hochberg(rows["typical_p"].to_numpy())
    is_clear = q < SIGNIFICANT
    verdict = np.select([np.isnan(q), ~is_clear, rows["above_typical"] > 0], [-1, 0, 1], 2)
    return labelled(("unclear", "higher", "lower"), verdict)
