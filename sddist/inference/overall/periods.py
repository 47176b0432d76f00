"""The adjusted figures of each period, and the trend through them."""

from typing import Any, NamedTuple

import numpy as np

from sddist.columns import interval
from sddist.inference.overall.lack_of_fit import lack_of_fit_p
from sddist.inference.overall.mantel_haenszel import MantelHaenszel
from sddist.inference.overall.sandwich import Influence, sandwich
from sddist.inference.overall.solver import CONSTANT_GAP, Solution
from sddist.inference.overall.standardisation import Standardisation
from sddist.inference.overall.strata import Strata, Subsets
from sddist.inference.overall.trend import Precision, Time, Trend
from sddist.inference.survey.variance import Sampling

Row = dict[str, Any]


class OverTime(NamedTuple):
    periods: list[Row]  # rows of the periods table
    trend: Row  # empty if the rows give none


def count_periods(strata: Strata, periods: tuple[float, ...]) -> list[Row]:
    """Return the rows and events that each period's figures rest on."""
    if not periods:
        return []
    counts = Subsets.periods(strata).total(strata.counts.rows).round()
    return [
        {
            "period": period,
            "n_group": group.sum(),
            "n_reference": reference.sum(),
            "events_group": group[1],
            "events_reference": reference[1],
        }
        for period, (reference, group) in zip(periods, counts, strict=True)
    ]


def compare_over_time(
    solution: Solution, periods: tuple[float, ...], time: Time | None, sampling: Sampling
) -> OverTime:
    if not periods:
        return OverTime([], {})
    trend = Trend.fit(solution, time) if time else None
    # One pass finds what the slopes' noise adds to the odds ratio's variance, and the trend's own.
    influences = [Influence(through_slopes=(CONSTANT_GAP, 1.0))]
    if trend:
        influences.append(trend.influence())
    whole = Subsets.whole(solution.strata)
    variances, degrees_of_freedom = sandwich(solution, influences, whole, sampling)

    counts = count_periods(solution.strata, periods)
    figures = _period_figures(solution, variances[0, 0], sampling)
    rows = [own_counts | own for own_counts, own in zip(counts, figures, strict=True)]
    if not trend:
        return OverTime(rows, {})
    precision = trend.precision(variances[1, 0], degrees_of_freedom)
    return OverTime(rows, _trend_figures(trend, precision))


def _period_figures(solution: Solution, from_slopes: float, sampling: Sampling) -> list[Row]:
    """Each period's figures come from its own strata, at the slopes of all periods.

    from_slopes: the variance that their noise adds to the common log odds ratio, and so to each.
    """
    periods = Subsets.periods(solution.strata)
    estimator = MantelHaenszel.of(solution, periods)
    variances, degrees_of_freedom = sandwich(solution, [estimator.influence()], periods, sampling)
    odds_ratios = estimator.figures(variances[0] + from_slopes, degrees_of_freedom)
    rates = Standardisation.of(solution).rates(periods)
    names = "rate_group", "rate_expected", *interval("odds_ratio")
    figures = np.column_stack([*rates, *odds_ratios[:3]])
    return [dict(zip(names, row, strict=True)) for row in figures]


def _trend_figures(trend: Trend, precision: Precision) -> Row:
    """The trend is the factor by which the odds ratio changes in one unit of the period."""
    margin = precision.effective.critical_value.item() * precision.error
    log_factors = (trend.slope + np.array([0, -margin, margin])) / trend.time.scale
    with np.errstate(over="ignore"):
        factors = np.exp(log_factors)
    return {
        **dict(zip(interval("trend"), factors, strict=True)),
        "trend_p": precision.effective.p_value(trend.slope / precision.error).item(),
        "trend_misfit_p": lack_of_fit_p(trend, precision),
    }
