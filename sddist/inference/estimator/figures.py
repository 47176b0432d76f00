"""One compared group's figures: for each location, for each period, and for the whole table.

They are the same estimators on different sets of the same strata. The table's three steps are too:
`raw` has all rows in one stratum and no features, `within_location` has the strata, and `adjusted`
adds the models.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sddist.columns import interval, named_interval
from sddist.design.block import Rowset
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.shards import shard_counts
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator import checks
from sddist.inference.estimator.columns import Columns, counted, gap_figures, ratio_figures
from sddist.inference.estimator.gap import CaseMix, Gaps, Standardisation, e_value, e_value_limit
from sddist.inference.estimator.own import Models, Study
from sddist.inference.estimator.periods import Departures, Trend, Wobble, gap_trend
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import Step, Strata, Subsets, Sums, quotient, unadjusted_step
from sddist.inference.estimator.subgroups import Levels, compare_subgroups
from sddist.inference.estimator.units import Estimators, cluster_locations, cluster_table
from sddist.inference.likelihoods import LARGEST_LOG_RATIO, REACH, Parameter
from sddist.inference.significance import Extra
from sddist.inference.survey import Sampling
from sddist.notices import Notice
from sddist.notices import overall as notices
from sddist.numerics.arrays import each_array, pick, where
from sddist.numerics.rows import Flags, Floats, Integers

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


class Summed(NamedTuple):
    """What the passes over the rows leave of one compared group."""

    models: Models
    strata: Strata
    adjusted: Step
    subgroups: Sums | None
    checks: Mapping[str, tuple[Strata, Step]]


def without_rows() -> GroupFigures:
    steps = ("raw", "within_location", "adjusted")
    return GroupFigures([{"step": step, "rows": 0, "locations": 0} for step in steps], [])


def compare_group(
    rows: Rowset, summed: Summed, levels: Sequence[Levels], inventory: Inventory, sampling: Sampling
) -> GroupFigures:
    """The rows are needed only where they have units."""
    study, strata, adjusted = summed.models.study, summed.strata, summed.adjusted
    name, time = inventory.groups[study.group], _times(inventory.periods, strata)
    locations, whole = Subsets.by(strata.location), Subsets.whole(len(strata.keys))
    # Without features the adjusted step is the one within locations.
    within = unadjusted_step(strata.tally, adjusted.noise, adjusted.merged) if levels else adjusted
    raw = unadjusted_step(strata.tally, adjusted.noise, whole.label)
    of_places = _estimators(adjusted, locations, locations, time)
    of_steps = [
        _estimators(raw, Subsets.whole(1)),
        _estimators(within, whole),
        _estimators(adjusted, whole, locations, time),
    ]
    in_places, in_steps = _clusterings(
        rows, study, strata, of_places, of_steps, inventory, sampling
    )

    departures, wobble = None, Wobble()
    if of_places.trend:
        departures = Departures.of(of_places.trend, in_places, strata.period)
        wobble = departures.wobble()
    of_within, of_adjusted = (_wobbles(wobble, each, strata.period) for each in of_steps[1:])
    figures = map(_step_figures, of_steps, in_steps, (of_within, of_within, of_adjusted))
    steps = [
        {"step": step, **sizes, **own}
        for step, sizes, own in zip(
            ("raw", "within_location", "adjusted"), _sizes(strata), figures, strict=True
        )
    ]
    if not study.shared.converged:
        steps[2] = {key: steps[2][key] for key in ("step", "rows", "locations")}
        return GroupFigures(steps, [notices.overall_not_converged(name, "adjusted")])

    places = _places(of_places, in_places, wobble.of_one_location(), strata)
    if not strata.has_both.any():
        return GroupFigures(steps, [], places)
    table, clustering = of_steps[2], in_steps[2]
    found = GroupFigures(
        steps,
        _little_overlap(name, of_steps[1].rates, table.rates),
        places,
        study.shared.outcome,
        _cross_location_effect(of_places, in_places, table, clustering),
        named_interval("adjusted_gap", [steps[2][key] for key in interval("gap")]),
        robustness=_robustness(
            summed, checks.Finding(strata, adjusted, clustering, wobble), inventory
        ),
    )
    if summed.subgroups:
        subgroups = compare_subgroups(
            levels, summed.subgroups, table.ratios, clustering, of_adjusted
        )
        found = found._replace(subgroups=subgroups)
    if inventory.periods:
        of_table = _periods(
            adjusted, strata, strata.has_both, strata.period, pick(clustering, whole.label)
        )
        has_models = np.isin(strata.location, summed.models.owners)
        of_own = _periods(
            adjusted, strata, has_models, strata.keys, pick(in_places, locations.label)
        )
        of_table.pop("location")
        found = found._replace(periods=of_table, periods_of_places=of_own or None)
    if table.trend and departures:
        trend = _trend(table, clustering, wobble, departures, strata, np.ptp(inventory.periods))
        warnings = found.warnings if trend else [*found.warnings, notices.no_common_trend(name)]
        found = found._replace(summary=(found.summary or {}) | trend, warnings=warnings)
    return found


def _times(periods: Sequence[float], strata: Strata) -> Floats | None:
    """Put the strata on a scale from 0 to 1, so that one prior suits trends in any unit."""
    if len(periods) < 2:
        return None
    return (np.take(periods, strata.period) - periods[0]) / (periods[-1] - periods[0])


def _estimators(
    step: Step, subsets: Subsets, locations: Subsets | None = None, time: Floats | None = None
) -> Estimators:
    ratios = MantelHaenszel(step, subsets)
    trend = None if locations is None or time is None else Trend(ratios, locations, time)
    return Estimators(ratios, Standardisation(step, subsets), trend)


def _clusterings(
    rows: Rowset,
    study: Study,
    strata: Strata,
    of_places: Estimators,
    of_steps: Sequence[Estimators],
    inventory: Inventory,
    sampling: Sampling,
) -> tuple[Clustering, list[Clustering]]:
    if not sampling.has_units:
        return Clustering.none(of_places.ratios.subsets.size), [Clustering.none(1)] * len(of_steps)
    units = np.full(len(strata.keys), np.inf)
    if inventory.units is not None:
        counted_units = inventory.units[strata.location, study.group - 1]
        units = np.where(counted_units < FEWEST_UNITS, counted_units, np.inf)
    may_be_cut = shard_counts(inventory.records)[strata.location] > 1
    return (
        cluster_locations(rows, study, strata, of_places, units, may_be_cut, sampling),
        cluster_table(rows, study, strata, of_steps, [np.full(1, np.inf), units, units], sampling),
    )


def _wobbles(wobble: Wobble, estimators: Estimators, period: Integers) -> tuple[Extra, Extra]:
    """Return what the wobble adds to the log odds ratio, and to the gap."""
    ratios, rates, _ = estimators
    of_ratio = wobble.added_to(ratios.shares, ratios.subsets, period)
    return of_ratio, wobble.added_to(rates.sensitivity, rates.subsets, period)


def _sizes(strata: Strata) -> list[Columns]:
    """Return what each step rests on."""
    rows, has_both = strata.tally.counts.rows.sum(1), strata.has_both
    return [
        {"rows": round(rows[used].sum()), "locations": len(np.unique(strata.location[used]))}
        for used in (slice(None), has_both, has_both)
    ]


def _step_figures(
    estimators: Estimators, clustering: Clustering, wobble: tuple[Extra, Extra]
) -> Columns:
    ratios, rates, _ = estimators
    gaps = rates.figures(ratios, clustering, wobble[1])
    counts = rates.step.sums.counts
    observed = quotient(rates.of_both(counts.total), rates.of_both(counts.weight), np.nan)
    figures = {
        **ratio_figures(ratios, clustering, wobble[0]),
        **gap_figures(gaps),
        **named_interval("rate_ratio", gaps.rate_ratio),
        **named_interval("excess", np.array(gaps.gap) * gaps.weight),
        "e_value": e_value(gaps.rate_ratio.estimate),
        "e_value_limit": e_value_limit(gaps.rate_ratio),
        "raw_gap": observed[:, GROUP] - observed[:, REFERENCE],
    }
    return {name: value.item() for name, value in figures.items()}


def _places(
    estimators: Estimators, clustering: Clustering, wobble: Wobble, strata: Strata
) -> Places | None:
    ratios, rates, trend = estimators
    locations = ratios.subsets
    counts = each_array(locations.total, ratios.step.sums.counts)
    if not counts.has_both.any():
        return None
    of_ratio, of_gap = _wobbles(wobble, estimators, strata.period)
    of_trend = None
    if trend:
        extra = wobble.added_to(trend.shares, locations, strata.period)
        of_trend = trend.parameter(clustering, extra)
    places = Places(
        np.unique(strata.location),
        quotient(counts.total, counts.weight),
        rates.of_both(ratios.step.sums.counts.rows),
        ratios.parameter(clustering, of_ratio, is_quoted_alone=counts.has_both.sum() == 1),
        of_trend,
        rates.figures(ratios, clustering, of_gap),
        CaseMix.of(rates),
    )
    return where(places, counts.has_both)


def _periods(
    step: Step, strata: Strata, is_used: Flags, label: Integers, clustering: Clustering
) -> Columns:
    """Return the figures of the used strata that share each label, on their own rows alone.

    They borrow the units' effects of the location, or of the table. clustering: (strata,).
    """
    if not is_used.any():
        return {}
    _, first = np.unique(label[is_used], return_index=True)
    step, subsets = step._replace(sums=pick(step.sums, is_used)), Subsets.by(label[is_used])
    clustering = pick(pick(clustering, is_used), first)
    ratios, counts = MantelHaenszel(step, subsets), each_array(subsets.total, step.sums.counts)
    rates = Standardisation(step, subsets)
    return {
        "location": strata.location[is_used][first],
        "period": strata.period[is_used][first],
        **counted(counts),
        **ratio_figures(ratios, clustering, Extra.none()),
        "rate_group": quotient(counts.total, counts.weight, np.nan)[:, GROUP],
        "rate_expected": np.where(rates.weight > 0, rates.rates[:, REFERENCE], np.nan),
    }


def _trend(
    table: Estimators,
    clustering: Clustering,
    wobble: Wobble,
    departures: Departures,
    strata: Strata,
    span: float,
) -> Columns:
    """Return the changes in one unit of the period, or nothing if the rows do not bound them."""
    ratios, rates, trend = table
    assert trend is not None
    extra = wobble.added_to(trend.shares, ratios.subsets, strata.period)
    own = trend.parameter(clustering, extra).own
    if not trend.variance[0] > 0 or max(-own.low[0], own.high[0]) >= REACH:
        return {}
    return {
        **named_interval("trend", per_period(np.r_[own.mode, own.low, own.high], span)),
        "trend_p": own.p.item(),
        "trend_misfit_p": departures.misfit_p(own.mode.item(), clustering.usable_dof.item()),
        **named_interval(
            "gap_trend", gap_trend(rates, trend, clustering, wobble, strata.period) / span
        ),
    }


def per_period(log_trend: Floats, span: float) -> Floats:
    """Turn a change over all the periods into the factor for one unit of them."""
    return np.exp((log_trend / span).clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))


def _cross_location_effect(
    of_places: Estimators, in_places: Clustering, table: Estimators, in_table: Clustering
) -> float:
    weight = of_places.ratios.subsets.total(table.ratios.null_variances.sum(1))
    return max(quotient(in_table.ratio * weight.sum(), weight @ in_places.ratio, 1.0).item(), 1.0)


def _little_overlap(name: str, within: Standardisation, adjusted: Standardisation) -> list[Notice]:
    """Warn if few of the reference's rows carry the expected rate."""
    before, after = (
        each.row_multiples[:, REFERENCE] ** 2
        @ each.step.sums.odds.noise[:, REFERENCE]
        / each.step.sums.odds.curvature[:, GROUP].dot(each.row_multiples[:, GROUP])
        for each in (within, adjusted)
    )
    if before >= FEW_LIKE_ROWS * after:
        return []
    rows = within.of_both(within.step.sums.counts.rows)[0, REFERENCE]
    return [notices.few_like_rows(name, max(round(rows * before / after), 1), round(rows))]


def _robustness(summed: Summed, main: checks.Finding, inventory: Inventory) -> list[Columns]:
    found = list(checks.without_place(main, inventory.locations))
    for check, (strata, step) in summed.checks.items():
        found.append({"check": check, **checks.figures_of(strata, step, main)})
    return found
