"""The adjusted figures of each period, and the trend through them."""

from typing import Any, NamedTuple

from sddist.inference.overall.mantel_haenszel import CONSTANT_GAP, MantelHaenszel
from sddist.inference.overall.sandwich import Influence, sandwich
from sddist.inference.overall.solver import Solution
from sddist.inference.overall.standardisation import Standardisation
from sddist.inference.overall.strata import Strata, Subsets
from sddist.inference.overall.trend import Time, Trend
from sddist.inference.survey.variance import Sampling


class OverTime(NamedTuple):
    periods: list[dict[str, Any]]  # the figures of each
    trend: dict[str, Any]  # empty if the rows give none


def count_periods(strata: Strata, periods: tuple[float, ...]) -> list[dict[str, Any]]:
    """Return the rows and events that each period's figures rest on."""
    counts = Subsets(strata.period, len(periods)).total(strata.counts.rows).round()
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


def compare_over_time(solution: Solution, time: Time | None, sampling: Sampling) -> OverTime:
    """Each period's figures come from its own strata. The slopes are those of all periods."""
    strata = solution.strata
    trend = Trend.fit(solution, time) if time else None
    influences = [Influence(through_slopes=(CONSTANT_GAP, 1.0))]
    influences += [trend.influence()] if trend else []
    of_all = sandwich(solution, influences, Subsets.whole(strata), sampling)
    trend_figures = {}
    if trend:
        figures = trend.figures(of_all.variances[1, 0], of_all.unit_degrees_of_freedom)
        trend_figures = figures._asdict()

    periods = Subsets(strata.period, strata.lookup.periods)
    estimator = MantelHaenszel.of(solution, periods)
    of_each = sandwich(solution, [estimator.influence()], periods, sampling)
    # The slopes' noise is taken to move each period's odds ratio as it moves the common one.
    log_variance = of_each.variances[0] + of_all.variances[0]
    odds_ratios = estimator.figures(log_variance, of_each.unit_degrees_of_freedom)
    rate_group, rate_expected = Standardisation.of(solution).rates(periods)
    columns = {"rate_group": rate_group, "rate_expected": rate_expected, **odds_ratios._asdict()}
    del columns["p_value"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return OverTime(rows, trend_figures)
