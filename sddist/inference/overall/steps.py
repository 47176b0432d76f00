"""One group against the reference over the whole table: raw, within location, and adjusted.

The three steps are one estimator. `raw` has all rows in one stratum and no features;
`within_location` has a stratum for each location and period; `adjusted` adds the features.
"""

from typing import Any, NamedTuple

import numpy as np

from sddist.columns import interval
from sddist.design.block import Rowset
from sddist.design.records import Inventory
from sddist.inference.overall.e_value import e_value, e_value_limit
from sddist.inference.overall.mantel_haenszel import MantelHaenszel
from sddist.inference.overall.periods import compare_over_time, count_periods
from sddist.inference.overall.sandwich import Influence, cross_location_design_effect, sandwich
from sddist.inference.overall.solver import (
    CONSTANT_GAP,
    Solution,
    fit_with_features,
    fit_without_features,
)
from sddist.inference.overall.standardisation import Standardisation
from sddist.inference.overall.strata import CellCounts, Strata, Subsets, count_cells
from sddist.inference.overall.stratified_rows import StratifiedRows
from sddist.inference.overall.trend import Time
from sddist.inference.survey.variance import Sampling
from sddist.notices import Notice
from sddist.notices import overall as notices
from sddist.numerics.rows import Floats


class Overall(NamedTuple):
    steps: list[dict[str, Any]]  # rows of the overall table
    # The variance of a sum over locations, over the sum of their variances. Units that cross
    # locations move it from 1.
    cross_location_design_effect: float
    coefficients: Floats  # (terms,): an unused first entry, then the adjusted step's slopes
    periods: list[dict[str, Any]]  # rows of the periods table
    trend: dict[str, Any]  # the summary's common trend
    warnings: list[Notice]


def estimate_overall(
    rows: Rowset, inventory: Inventory, anchor: Floats, sampling: Sampling
) -> list[Overall]:
    """Return the figures of each compared group. anchor: (terms,), where the slopes start."""
    cell_counts = count_cells(rows, inventory)
    groups = range(1, len(inventory.groups))
    return [_compare(group, rows, cell_counts, inventory, anchor, sampling) for group in groups]


def _compare(
    group: int,
    rows: Rowset,
    cell_counts: CellCounts,
    inventory: Inventory,
    anchor: Floats,
    sampling: Sampling,
) -> Overall:
    pooled = Strata.raw(cell_counts, inventory, group)
    strata = Strata.within_location(cell_counts, inventory, group)
    time = Time.of(strata, inventory.periods)
    solutions = _fit_steps(rows, pooled, strata, time, anchor)
    name = inventory.groups[group]
    failed = [step for step, solution in solutions.items() if not solution.converged]
    warnings = [notices.overall_not_converged(name, step) for step in failed]

    figures = {
        step: _figures(solution, inventory.mean_weight, sampling)
        for step, solution in solutions.items()
        if step not in failed
    }
    last_step = "adjusted" if "adjusted" in solutions else "within_location"
    steps = [
        {"step": "raw", **_sizes(pooled), **figures.get("raw", {})},
        {"step": "within_location", **_sizes(strata), **figures.get("within_location", {})},
        {"step": "adjusted", **_sizes(strata), **figures.get(last_step, {})},
    ]
    if last_step not in figures:
        return Overall(steps, 1.0, anchor, count_periods(strata, inventory.periods), {}, warnings)

    solution = solutions[last_step]
    periods, trend = compare_over_time(solution, inventory.periods, time, sampling)
    if len(inventory.periods) > 1 and not trend:
        warnings.append(notices.no_common_trend(name))
    design_effect = 1.0 if inventory.units is None else _across_locations(solution, sampling)
    coefficients = np.concatenate([solution.model.gap_coefficients[:1], solution.model.slopes])
    return Overall(steps, design_effect, coefficients, periods, trend, warnings)


def _fit_steps(
    rows: Rowset, pooled: Strata, strata: Strata, time: Time | None, anchor: Floats
) -> dict[str, Solution]:
    """Fit each step that has rows of both sides. Without features there is no `adjusted`."""
    solutions = {}
    if pooled.side_weight.all():
        raw_rows = StratifiedRows(pooled, rows, has_features=False)
        solutions["raw"] = fit_without_features(raw_rows, np.ones((1, 1)))
    if strata.size:
        design = np.column_stack([np.ones(strata.size), *([time.values] if time else [])])
        plain = fit_without_features(StratifiedRows(strata, rows, has_features=False), design)
        solutions["within_location"] = plain
        if len(anchor) > 1:
            solutions["adjusted"] = fit_with_features(plain, anchor)
    return solutions


def _sizes(strata: Strata) -> dict[str, int]:
    return {"rows": round(strata.counts.rows.sum()), "locations": len(np.unique(strata.location))}


def _of_log_odds_ratio(estimator: MantelHaenszel) -> Influence:
    return estimator.influence()._replace(through_slopes=(CONSTANT_GAP, 1.0))


def _across_locations(solution: Solution, sampling: Sampling) -> float:
    estimator = MantelHaenszel.of(solution, Subsets.whole(solution.strata))
    return cross_location_design_effect(solution, _of_log_odds_ratio(estimator), sampling)


def _figures(solution: Solution, mean_weight: float, sampling: Sampling) -> dict[str, Any]:
    """Return a step's row. mean_weight turns the rows' weights back into the file's."""
    whole = Subsets.whole(solution.strata)
    odds, rates = MantelHaenszel.of(solution, whole), Standardisation.of(solution)
    influences = [_of_log_odds_ratio(odds), *rates.influences()]
    variances, degrees_of_freedom = sandwich(solution, influences, whole, sampling)
    odds_ratios = odds.figures(variances[0], degrees_of_freedom)
    gap, rate_ratio = rates.contrasts(variances[1:, 0], degrees_of_freedom)
    rate_group, rate_expected = rates.rates(whole)

    reference, group = solution.strata.counts.weight.sum(0)
    excess = np.array(gap) * group.sum() * mean_weight
    return {
        **{name: figure.item() for name, figure in odds_ratios._asdict().items()},
        "rate_group": rate_group.item(),
        "rate_expected": rate_expected.item(),
        **dict(zip(interval("gap"), gap, strict=True)),
        **dict(zip(interval("rate_ratio"), rate_ratio, strict=True)),
        **dict(zip(interval("excess"), excess, strict=True)),
        "e_value": e_value(rate_ratio.estimate).item(),
        "e_value_limit": e_value_limit(rate_ratio.low, rate_ratio.high).item(),
        "raw_gap": group[1] / group.sum() - reference[1] / reference.sum(),
    }
