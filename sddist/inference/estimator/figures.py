"""One compared group's figures: for each location, for each period, and for the whole table.

They are the same estimators on different sets of the same strata. The table's three steps are too:
`raw` has all rows in one stratum and no features, `within_location` has the strata, and `adjusted`
adds the models.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sddist.columns import interval, named_interval
from sddist.design.block import Rowset
from sddist.design.records import Inventory
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator import checks
from sddist.inference.estimator.gap import CaseMix, Gaps
from sddist.inference.estimator.periods import Departures, Trend, Wobble, gap_trend
from sddist.inference.estimator.scope import Columns, Scope
from sddist.inference.estimator.strata import (
    Strata,
    Subsets,
    Summed,
    Sums,
    quotient,
    unadjusted_step,
)
from sddist.inference.estimator.subgroups import Levels, compare_subgroups
from sddist.inference.estimator.units import with_clustering
from sddist.inference.likelihoods import LARGEST_LOG_RATIO, REACH, Parameter
from sddist.inference.survey import Sampling
from sddist.notices import Notice
from sddist.notices import overall as notices
from sddist.numerics.arrays import each_array, pick, where
from sddist.numerics.rows import Flags, Floats, Integers

STEPS = "raw", "within_location", "adjusted"
FEW_LIKE_ROWS = 0.1  # of the reference's worth, that is left once it has the group's case mix


class Places(NamedTuple):
    """One entry for each location that has both groups, however few their rows."""

    location: Integers
    rate: Floats  # (n, 2)
    shared_rows: Floats  # (n, 2): each side's rows in the periods that have both
    ratio: Parameter
    trend: Parameter | None  # the change from the table's first period to its last
    gaps: Gaps
    case_mix: CaseMix


class GroupFigures(NamedTuple):
    steps: list[Columns]  # rows of the overall table
    warnings: list[Notice]
    places: Places | None = None
    slopes: Floats | None = None  # of the shared model of the outcome
    # The variance of the table's log odds ratio, over what its locations' own variances add up to.
    # Units that cross locations move it from 1.
    cross_location_effect: float = 1.0
    summary: Columns | None = None
    periods: Columns | None = None
    periods_of_places: Columns | None = None  # of those that have their own models
    robustness: Sequence[Columns] = ()
    subgroups: Columns | None = None


class Scopes(NamedTuple):
    places: Scope
    raw: Scope
    within: Scope
    table: Scope


def without_rows() -> GroupFigures:
    return GroupFigures([{"step": step, "rows": 0, "locations": 0} for step in STEPS], [])


def scopes_of(
    rows: Rowset, main: Summed, has_features: bool, inventory: Inventory, sampling: Sampling
) -> Scopes:
    """Without features, `adjusted` is `within_location`. The rows are needed only for units."""
    _, strata, adjusted = main
    locations, whole = Subsets.by(strata.location), Subsets.whole(len(strata.keys))
    raw = unadjusted_step(strata.tally, adjusted.noise, whole.label)
    within = (
        unadjusted_step(strata.tally, adjusted.noise, adjusted.merged) if has_features else adjusted
    )
    places, table = Scope.of(adjusted, locations), Scope.of(adjusted, whole)
    if len(periods := inventory.periods) > 1:
        # From 0 to 1, so that one prior suits trends in any unit.
        time = (np.take(periods, strata.period) - periods[0]) / (periods[-1] - periods[0])
        places, table = (
            own._replace(trend=Trend(own.ratios, locations, time)) for own in (places, table)
        )
    steps = Scope.of(raw, Subsets.whole(1)), Scope.of(within, whole), table
    if sampling.has_units:
        return Scopes(*with_clustering(rows, main, places, steps, inventory, sampling))
    return Scopes(places, *steps)


def compare_group(
    main: Summed,
    scopes: Scopes,
    objections: Sequence[Summed],
    levels: Sequence[Levels],
    subgroups: Sums | None,
    inventory: Inventory,
) -> GroupFigures:
    """objections: the group's other studies. subgroups: its sums by the levels."""
    strata, name = main.strata, inventory.groups[main.study.group]
    trends = scopes.places.trend
    departures = Departures.of(trends, scopes.places.clustering, strata.period) if trends else None
    wobble = departures.wobble() if departures else Wobble()
    places = scopes.places.with_wobble(wobble.of_one_location(), strata.period)
    within, table = (
        own.with_wobble(wobble, strata.period) for own in (scopes.within, scopes.table)
    )

    steps = _steps(strata, [scopes.raw.with_wobble_of(within), within, table])
    if not main.study.shared.converged:
        steps[-1] = {key: steps[-1][key] for key in ("step", "rows", "locations")}
        return GroupFigures(steps, [notices.overall_not_converged(name, STEPS[-1])])
    of_places = _places(places, wobble.of_one_location(), strata)
    if not strata.has_both.any():
        return GroupFigures(steps, [], of_places)

    summary = named_interval("adjusted_gap", [steps[-1][key] for key in interval("gap")])
    warnings = _little_overlap(name, within, table)
    if departures:
        trend = _trend(table, wobble, departures, strata.period, np.ptp(inventory.periods))
        summary |= trend
        warnings += [] if trend else [notices.no_common_trend(name)]
    has_models = np.isin(strata.location, main.models.owners)
    return GroupFigures(
        steps,
        warnings,
        of_places,
        main.study.shared.outcome,
        _cross_location_effect(places, table),
        summary,
        _periods(table, strata, strata.has_both) if inventory.periods else None,
        _periods(places, strata, has_models) if inventory.periods else None,
        _robustness(main, objections, places, table, wobble, inventory.locations),
        compare_subgroups(levels, subgroups, table) if subgroups else None,
    )


def per_period(log_trend: Floats, span: float) -> Floats:
    """Turn a change over all the periods into the factor for one unit of them."""
    return np.exp((log_trend / span).clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))


def _steps(strata: Strata, scopes: Sequence[Scope]) -> list[Columns]:
    rows, steps = strata.tally.counts.rows.sum(1), []
    for step, scope, used in zip(
        STEPS, scopes, (rows > 0, strata.has_both, strata.has_both), strict=True
    ):
        counts = each_array(scope.rates.of_both, scope.rates.step.sums.counts)
        reference, group = quotient(counts.total, counts.weight, np.nan)[0]
        sizes = {
            "rows": round(rows[used].sum()),
            "locations": len(np.unique(strata.location[used])),
        }
        steps.append({"step": step, **sizes, **scope.row(), "raw_gap": group - reference})
    return steps


def _places(scope: Scope, wobble: Wobble, strata: Strata) -> Places | None:
    counts = each_array(scope.subsets.total, strata.tally.counts)
    if not counts.has_both.any():
        return None
    trend = None
    if scope.trend:
        extra = wobble.added_to(scope.trend.shares, scope.subsets, strata.period)
        trend = scope.trend.parameter(scope.clustering, extra)
    is_alone = counts.has_both.sum() == 1
    places = Places(
        np.unique(strata.location),
        quotient(counts.total, counts.weight),
        scope.rates.of_both(strata.tally.counts.rows),
        scope.ratios.parameter(scope.clustering, scope.ratio_wobble, is_quoted_alone=is_alone),
        trend,
        scope.gaps(),
        CaseMix.of(scope.rates),
    )
    return where(places, counts.has_both)


def _periods(scope: Scope, strata: Strata, is_used: Flags) -> Columns | None:
    """Split each subset's used strata by period. A period borrows only the units' effects."""
    if not is_used.any():
        return None
    subset, period = scope.subsets.label[is_used], strata.period[is_used]
    key = subset * (period.max() + 1) + period
    _, first = np.unique(key, return_index=True)
    step = scope.ratios.step.only(is_used)
    periods = Scope.of(step, Subsets.by(key), pick(scope.clustering, subset[first]))
    counts = each_array(periods.subsets.total, step.sums.counts)
    return {
        "location": strata.location[is_used][first],
        "period": period[first],
        **periods.counts(),
        **periods.figures(),
        "rate_group": quotient(counts.total, counts.weight, np.nan)[:, GROUP],
    }


def _trend(
    table: Scope, wobble: Wobble, departures: Departures, period: Integers, span: float
) -> Columns:
    """Return the changes in one unit of the period, or nothing if the rows do not bound them."""
    trend, clustering = table.trend, table.clustering
    assert trend is not None
    own = trend.parameter(clustering, wobble.added_to(trend.shares, table.subsets, period)).own
    if not trend.variance[0] > 0 or max(-own.low[0], own.high[0]) >= REACH:
        return {}
    in_points = gap_trend(table.rates, trend, clustering, wobble, period)
    return {
        **named_interval("trend", per_period(np.r_[own.mode, own.low, own.high], span)),
        "trend_p": own.p.item(),
        "trend_misfit_p": departures.misfit_p(own.mode.item(), clustering.usable_dof.item()),
        **named_interval("gap_trend", in_points / span),
    }


def _cross_location_effect(places: Scope, table: Scope) -> float:
    weight = places.subsets.total(table.ratios.null_variances.sum(1))
    of_places = quotient(weight @ places.clustering.ratio, weight.sum())
    return max(quotient(table.clustering.ratio, of_places, 1.0).item(), 1.0)


def _little_overlap(name: str, within: Scope, table: Scope) -> list[Notice]:
    """Warn if giving the reference the group's case mix leaves few of its effective rows."""
    before, after = (own.rates.scales[:, REFERENCE].sum() for own in (within, table))
    if before >= FEW_LIKE_ROWS * after:
        return []
    rows = within.rates.of_both(within.rates.step.sums.counts.rows)[0, REFERENCE]
    return [notices.few_like_rows(name, max(round(rows * before / after), 1), round(rows))]


def _robustness(
    main: Summed,
    objections: Sequence[Summed],
    places: Scope,
    table: Scope,
    wobble: Wobble,
    names: Sequence[str],
) -> list[Columns]:
    rows = [
        {"check": own.study.check, **checks.figures_of(own, table, wobble)} for own in objections
    ]
    if (place := checks.most_telling(places)) is None:
        return rows
    is_kept = places.subsets.label != place
    detail = names[main.strata.location[~is_kept][0]]
    figures = checks.figures_of(main, table, wobble, is_kept)
    return [{"check": "without_place", "detail": detail, **figures}, *rows]
