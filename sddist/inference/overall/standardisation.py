"""The group's rate, and the rate that it would have in the reference: indirect standardisation.

    excess events = sum over strata of (A_g B_r - A_r B_g) / V_r

On each side, A sums w (1 - pi) over events, B sums w pi over non-events, and V sums w pi (1 - pi).
In a large stratum A_r = B_r = V_r, which leaves the group's sum of w (y - pi). In a tiny one it
still has mean zero where there is no gap. Without features it is the group's events less those that
the reference's rate gives it.

Each rate gets Wilson's score interval. The gap's and the rate ratio's are recovered from
those two by the method of variance estimates recovery, or MOVER. So the gap's interval holds 0 just
when the ratio's holds 1.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.inference.overall.effective_rows import EffectiveRows
from sddist.inference.overall.sandwich import Influence
from sddist.inference.overall.solver import EXPECTED_EVENTS, Solution
from sddist.inference.overall.strata import Subsets
from sddist.numerics.rows import Floats

# A stratum's reference counts as at least this much of a row, or one all but certain row that
# surprises would outweigh thousands.
LEAST_REFERENCE = 0.25


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Contrasts(NamedTuple):
    """The group's rate against its expected rate."""

    gap: Interval
    rate_ratio: Interval  # the estimate is NaN where the expected rate is zero


class Standardisation(NamedTuple):
    solution: Solution
    reference_variance: Floats  # (strata,): V_r

    @classmethod
    def of(cls, solution: Solution) -> Self:
        strata, sums = solution.strata, solution.sums
        reference_share = strata.side_weight[:, 0] / strata.side_weight.sum(1)
        one_row = sums.normaliser * np.minimum(reference_share, 1 / strata.independent_rows)
        return cls(solution, np.maximum(sums.variance[:, 0], LEAST_REFERENCE * one_row))

    def rates(self, subsets: Subsets) -> tuple[Floats, Floats]:
        """Return the group's rate and its expected rate in each subset. NaN if it has no rows."""
        (b_r, a_r), (b_g, a_g) = self.solution.sums.surprise.transpose(1, 2, 0)
        excess = subsets.total((a_g * b_r - a_r * b_g) / self.reference_variance)
        weight = subsets.total(self.solution.strata.counts.weight)
        with np.errstate(invalid="ignore"):
            rate_reference, rate_group = (weight[..., 1] / weight.sum(2)).T
            expected = rate_group - excess / weight[:, 1].sum(1)
        # Where the reference has one outcome only, features cannot change what it predicts.
        is_constant = np.isin(rate_reference, (0, 1))
        return rate_group, np.where(is_constant, rate_reference, expected.clip(0, 1))

    def influences(self) -> list[Influence]:
        """Return those of the group's rate, of the expected rate, and of their difference."""
        strata, variance = self.solution.strata, self.solution.sums.variance
        per_weight = 1 / strata.side_weight[:, 1].sum()
        of_group = np.outer(np.ones(strata.size), [0, per_weight])
        of_expected = np.outer(variance[:, 1] / self.reference_variance, [per_weight, 0])
        return [
            Influence(residual=of_group),
            Influence(residual=of_expected, through_slopes=(EXPECTED_EVENTS, per_weight)),
            Influence(
                residual=of_group - of_expected, through_slopes=(EXPECTED_EVENTS, -per_weight)
            ),
        ]

    def contrasts(self, variances: Floats, unit_degrees_of_freedom: Floats) -> Contrasts:
        """variances: (3,), the sandwich's of the `influences`."""
        strata = self.solution.strata
        whole = Subsets.whole(strata)
        rates = np.concatenate(self.rates(whole))
        share = strata.side_weight[:, 1] / strata.side_weight[:, 1].sum()
        effective = EffectiveRows.of(strata, share, whole, unit_degrees_of_freedom)

        # A rate's variance is p (1 - p) / n. Kish's n stands in where the sandwich's cannot.
        kish_inverse = share**2 @ (1 / strata.effective_rows[:, ::-1])
        of_row = np.where(np.isin(rates, (0, 1)), kish_inverse, rates * (1 - rates))
        inverse_rows = effective.widen(variances[:2] / of_row, kish_inverse)
        low, high = _wilson(rates, inverse_rows, effective.critical_value)
        group, expected = map(Interval, rates, low, high)

        covariance = (variances[0] + variances[1] - variances[2]) / 2
        correlation = float(np.clip(covariance / np.sqrt(np.prod(of_row * inverse_rows)), -1, 1))
        return Contrasts(
            _difference(group, expected, correlation), _ratio(group, expected, correlation)
        )


def _wilson(rate: Floats, inverse_rows: Floats, critical_value: Floats) -> tuple[Floats, Floats]:
    """Return the two p at which (rate - p)^2 = t^2 p (1 - p) / n."""
    scale = critical_value**2 * inverse_rows
    centre = rate + scale / 2
    margin = np.sqrt(scale * rate * (1 - rate) + scale**2 / 4)
    high = (centre + margin) / (1 + scale)
    return rate**2 / (centre + margin), high.clip(max=1)


def _difference(first: Interval, second: Interval, correlation: float) -> Interval:
    difference = first.estimate - second.estimate
    return Interval(
        difference,
        max(difference - _margin_below(first, second, correlation), -1),
        min(difference + _margin_below(second, first, correlation), 1),
    )


def _margin_below(first: Interval, second: Interval, correlation: float) -> float:
    """Return how far first - second can fall."""
    down, up = first.estimate - first.low, second.high - second.estimate
    return float(np.sqrt(max(down**2 + up**2 - 2 * correlation * down * up, 0)))


def _ratio(first: Interval, second: Interval, correlation: float) -> Interval:
    least_inverse = _least_ratio(second, first, correlation)
    return Interval(
        first.estimate / second.estimate if second.estimate else np.nan,
        _least_ratio(first, second, correlation),
        1 / least_inverse if least_inverse else np.inf,
    )


def _least_ratio(first: Interval, second: Interval, correlation: float) -> float:
    """Return the r at which the interval of first - r second just reaches down to zero."""
    if not first.estimate:
        return 0.0
    down, up = first.estimate - first.low, second.high - second.estimate
    # r solves quadratic r^2 - 2 linear r + constant = 0.
    quadratic = second.estimate**2 - up**2
    linear = first.estimate * second.estimate - correlation * down * up
    constant = first.low * (first.estimate + down)
    return float(constant / (linear + np.sqrt(max(linear**2 - quadratic * constant, 0))))
