"""From a table of risks to each comparison's odds ratio and trend, on its own rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.block import add_by
from sddist.inference.evidence.conditional import (
    adder,
    likelihoods_of_level,
    likelihoods_of_strata,
    likelihoods_of_trend,
    match_rate,
)
from sddist.inference.evidence.pairs import GROUP, REFERENCE
from sddist.inference.evidence.risk_table import RiskTable, StratumTotals
from sddist.inference.likelihood_ratio import OwnEstimate, own_estimate
from sddist.inference.likelihoods import Likelihoods
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Floats, Integers

BINS_AT_ONCE = 4000  # so that their values at every node stay in the cache


class Dispersion(NamedTuple):
    """How many times larger a variance is than the conditional likelihood says. Each is (n,)."""

    factor: Floats
    freedom: Floats  # the factor's degrees of freedom; infinite if it is known


class Parameter(NamedTuple):
    """What the rows say of a log odds ratio, or of its change."""

    likelihood: Likelihoods
    own: OwnEstimate
    freedom: Floats

    @classmethod
    def of(cls, likelihood: Likelihoods, dispersion: Dispersion) -> "Parameter":
        likelihood = likelihood.discounted(dispersion.factor)
        return cls(likelihood, own_estimate(likelihood, dispersion.freedom), dispersion.freedom)

    @classmethod
    def none(cls) -> "Parameter":
        return cls(Likelihoods.none(), OwnEstimate(*np.zeros((4, 0))), np.zeros(0))


class OddsEvidence(NamedTuple):
    """One entry for each comparison whose location has both groups, however few their rows."""

    location: Integers
    group: Integers
    rate: Floats  # (n, 2)
    shared_rows: Floats  # (n, 2): each side's rows in the periods that have both
    level: Parameter
    trend: Parameter  # the change from the table's first period to its last; empty without them


class PeriodEvidence(NamedTuple):
    """One entry for each period that a comparison has."""

    location: Integers
    group: Integers
    period: Integers
    rows: Floats  # (entries, side, outcome)
    rate_group: Floats
    rate_expected: Floats
    log_odds_ratio: Floats  # (entries, 3): with its interval

    @classmethod
    def none(cls) -> "PeriodEvidence":
        keys, rates = np.zeros(0, np.int64), np.zeros(0)
        return cls(keys, keys, keys, np.zeros((0, 2, 2)), rates, rates, np.zeros((0, 3)))


class StratumLikelihoods(NamedTuple):
    """The informative strata of some comparisons, and their likelihoods."""

    strata: StratumTotals
    curves: Likelihoods

    def centred_times(self, times: Floats, level: Floats) -> Floats:
        """Measure each stratum's time from its comparison's mean, weighted by information."""
        owner, time = self.strata.comparison, times[self.strata.period]
        information = self.curves.function()(level[owner, None]).information[:, 0].clip(1e-9)
        mean = add_by(owner, information * time)[owner] / add_by(owner, information)[owner]
        return time - mean


def stratum_likelihoods(table: RiskTable, scale: Floats, guess: Floats) -> StratumLikelihoods:
    """scale: (2, n), the weight that is worth one row. guess: (n,), of each log odds ratio."""
    table = table.only(table.strata.is_informative).in_effective_rows(scale)
    strata, bins = table
    curves = [Likelihoods.none()]
    firsts = np.unique(bins.stratum[::BINS_AT_ONCE])
    for first, end in pairwise([*firsts, len(strata.period)]):
        own = pick(bins, slice(*np.searchsorted(bins.stratum, [first, end])))
        part = RiskTable(pick(strata, slice(first, end)), own._replace(stratum=own.stratum - first))
        curves.append(likelihoods_of_strata(part, guess[part.strata.comparison]))
    return StratumLikelihoods(strata, concatenate(curves))


def level_of(found: StratumLikelihoods, dispersion: Dispersion, guess: Floats) -> Parameter:
    likelihood = likelihoods_of_level(found.curves, found.strata.comparison, guess)
    return Parameter.of(likelihood, dispersion)


def trend_of(
    found: StratumLikelihoods, times: Floats, level: Floats, dispersion: Dispersion
) -> Parameter:
    """times: (periods,), from 0 to 1. level: (n,), each log odds ratio."""
    time = found.centred_times(times, level)
    likelihood = likelihoods_of_trend(found.curves, found.strata.comparison, time, level)
    return Parameter.of(likelihood, dispersion)


def odds_evidence(
    location: Integers, group: Integers, strata: StratumTotals, level: Parameter, trend: Parameter
) -> OddsEvidence:
    add = adder(strata.comparison, len(location))
    rate = add(strata.weight[:, :, 1]) / add(strata.weight.sum(2))
    shared_rows = add(strata.rows.sum(2) * strata.has_both_sides[:, None])
    return OddsEvidence(location, group, rate, shared_rows, level, trend)


def period_evidence(
    location: Integers,
    group: Integers,
    table: RiskTable,
    found: StratumLikelihoods,
    dispersion: Dispersion,
) -> PeriodEvidence:
    """A period borrows its comparison's slopes and design effect, and nothing else."""
    strata = table.strata
    own = Parameter.of(found.curves, pick(dispersion, found.strata.comparison)).own
    log_odds_ratio = np.full((len(strata.period), 3), np.nan)
    log_odds_ratio[strata.is_informative] = np.column_stack([own.mode, own.low, own.high])
    rate_expected = np.full(len(strata.period), np.nan)
    rate_expected[strata.has_both_sides] = _expected_rates(table.only(strata.has_both_sides))
    with np.errstate(invalid="ignore"):
        rate_group = strata.weight[:, GROUP, 1] / strata.weight[:, GROUP].sum(1)
    keys = location[strata.comparison], group[strata.comparison], strata.period
    return PeriodEvidence(*keys, strata.rows, rate_group, rate_expected, log_odds_ratio)


def _expected_rates(table: RiskTable) -> Floats:
    """Return the group's mean risk under the intercept that gives the reference its own rate."""
    reference, group = (pick(table.bins, table.bins.side == side) for side in (REFERENCE, GROUP))
    weight = table.strata.weight[:, REFERENCE]
    target = special.logit(weight[:, 1:] / weight.sum(1, keepdims=True)).clip(-40, 40)
    intercept = match_rate(reference, reference.offset[:, None], target)[:, 0]
    risk = special.expit(group.offset + intercept[group.stratum])
    return add_by(group.stratum, group.weight * risk) / add_by(group.stratum, group.weight)
