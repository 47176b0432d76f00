"""The likelihood of a log odds ratio gamma, given each stratum's total of events.

    logit mu = intercept[stratum] + offset + gamma [row is of the group]
    log L(gamma) = log likelihood at the best intercept + log(the intercept's information) / 2

That is the double saddlepoint approximation to the conditional likelihood (Davison 1988). It needs
no estimate of the intercept, so where the groups live cannot leak in, and it holds when a side has
no event. A location's likelihood is the product of its periods'.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sddist.inference.constants import ODDS_RATIO_RIDGE
from sddist.inference.evidence.pairs import GROUP
from sddist.inference.evidence.risk_table import Bins, RiskTable
from sddist.inference.likelihoods import Function, Likelihoods, Local, find_mode
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats, Integers

LARGEST_INTERCEPT = 100.0  # from the start, which is within the range of the offsets and gamma


def likelihoods_of_strata(table: RiskTable, guess: Floats) -> Likelihoods:
    """The strata must be informative, and weighed in effective rows. guess: (strata,), of gamma."""
    strata, bins = table
    add = adder(bins.stratum, len(guess))
    weight, is_group = bins.weight[:, None], bins.side[:, None]
    totals = strata.weight.sum(1)
    target = np.log(totals[:, 1:] / totals[:, :1])
    # The correction is for whole rows. Where a row counts for less, so does its bias.
    correction = np.minimum(strata.squared_weight.sum((1, 2)) / totals.sum(1), 1)[:, None]

    def at(gamma: Floats) -> Local:
        offset = bins.offset[:, None] + is_group * gamma[bins.stratum]
        intercept = match_rate(bins, offset, target)
        odds = np.exp(offset + intercept[bins.stratum])
        expected = weight * odds / (1 + odds)
        variance = expected / (1 + odds)
        of_all, of_group = add(variance), add(is_group * variance)
        events = strata.weight[:, GROUP, 1:]
        profile = totals[:, 1:] * intercept + events * gamma - add(weight * np.log1p(odds))
        return Local(
            profile + correction * np.log(of_all) / 2,
            events - add(is_group * expected),
            of_group * (1 - of_group / of_all),
        )

    return Likelihoods.of(at, guess)


def match_rate(bins: Bins, offset: Floats, target: Floats) -> Floats:
    """Return the intercepts at which each stratum's mean risk has the target's log-odds.

    offset: (bins, points). target: (strata, 1). The result is (strata, points).
    """
    add, weight = adder(bins.stratum, len(target)), bins.weight[:, None]
    at_zero = np.exp(offset)

    def excess_log_odds(intercept: Floats) -> tuple[Floats, Floats]:
        odds = at_zero * np.exp(intercept)[bins.stratum]
        no_event = weight / (1 + odds)
        event = no_event * odds
        events, others, variance = add(event), add(no_event), add(event / (1 + odds))
        return np.log(events / others) - target, variance / events + variance / others

    start = target - add(weight * offset) / add(weight)
    low, high = start - LARGEST_INTERCEPT, start + LARGEST_INTERCEPT
    return increasing_root(excess_log_odds, start, low, high, tolerance=1e-4)


def likelihoods_of_level(strata: Likelihoods, owner: Integers, guess: Floats) -> Likelihoods:
    """Multiply each comparison's strata. One without any gets a flat curve.

    owner: (strata,), their comparisons. guess: (n,).
    """
    add, function = adder(owner, len(guess)), strata.function()
    return Likelihoods.of(lambda gamma: Local(*map(add, function(gamma[owner]))), guess)


def likelihoods_of_trend(
    strata: Likelihoods, owner: Integers, time: Floats, level: Floats
) -> Likelihoods:
    """Return the likelihoods of tau in gamma = level + tau time, with the level conditioned out.

    owner, time: (strata,). The times must be centred within each comparison. level: (n,), a guess.
    """
    add, function, time = adder(owner, len(level)), strata.function(), time[:, None]

    def along_level(tau: Floats) -> Function:
        return lambda gamma: Local(*map(add, function(gamma[owner] + tau[owner] * time)))

    def at(tau: Floats) -> Local:
        best = find_mode(along_level(tau), level[:, None] + 0 * tau, tolerance=1e-4)
        log, score, information = function(best[owner] + tau[owner] * time)
        of_level = add(information).clip(0) + ODDS_RATIO_RIDGE
        profile = add(log) - ODDS_RATIO_RIDGE * best**2 / 2
        of_trend = add(time**2 * information) - add(time * information) ** 2 / of_level
        return Local(profile + np.log(of_level) / 2, add(time * score), of_trend)

    return Likelihoods.of(at, np.zeros(len(level)))


def adder(label: Integers, labels: int) -> Callable[[Floats], Floats]:
    """Return a function that sums the rows of an array that have each label."""
    size = len(label)
    selector = sparse.csc_array((np.ones(size), label, np.arange(size + 1)), (labels, size))
    return lambda values: selector @ values
