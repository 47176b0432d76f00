"""How far a sandwich variance can be trusted, from the effective number of rows behind it.

A group without events has no residuals, and a row with nearly all of the weight fits itself. In
both cases the sandwich is far too small. So a figure is judged by the residuals that its rows would
have without a gap. For a figure that moves like the sum of k (rate_group - rate_reference):

    e = k w (y - p) / (the weight of the row's side),    p the stratum's rate

    rows(m) = (sum m)^2 / sum m^2                      the rows that carry a sum of m
    degrees of freedom = 2 rows(e^2)                   Satterthwaite's
    null share = 1 / the least rows(e^2) of the four sides and outcomes

The degrees of freedom are at most rows(E e^2) - 1, which is n - 1 in a small group of n rows.
Where the variance without a gap is the larger, the sandwich moves toward it by the null share.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.columns import SIGNIFICANT
from sddist.inference.overall.solver import Solution
from sddist.inference.overall.strata import Strata, Subsets
from sddist.numerics.rows import Floats

MOST_DEGREES_OF_FREEDOM = 1e9  # Student's t is the normal by then


class EffectiveRows(NamedTuple):
    """Each array has an entry for every subset of the strata."""

    degrees_of_freedom: Floats
    null_share: Floats

    @classmethod
    def of(
        cls, strata: Strata, contrast: Floats, subsets: Subsets, unit_degrees_of_freedom: Floats
    ) -> Self:
        """contrast: (strata,), k."""
        rate = _pooled_rate(strata)[:, None, None]
        multiple = np.square(contrast[:, None] / strata.side_weight)[..., None]
        observed = _Squares.of(multiple * np.square(np.array([0, 1]) - rate), strata, subsets)
        expected = _Squares.of(multiple * rate * (1 - rate), strata, subsets)

        of_rows = np.minimum(2 * observed.rows(), np.maximum(expected.rows() - 1, 2))
        degrees_of_freedom = np.minimum(of_rows, unit_degrees_of_freedom)
        of_scarcest = 1 / np.maximum(observed.rows_by_side_and_outcome().min((1, 2)), 1)
        # A side that lies in one unit has no residual across units either.
        null_share = np.maximum(of_scarcest, 2 - unit_degrees_of_freedom)
        return cls(degrees_of_freedom.clip(max=MOST_DEGREES_OF_FREEDOM), null_share)

    @property
    def critical_value(self) -> Floats:
        """Student's t, for a 95% interval."""
        return special.stdtrit(self.degrees_of_freedom, 1 - SIGNIFICANT / 2)

    def p_value(self, statistic: Floats | float) -> Floats:
        one_sided: Floats = special.stdtr(self.degrees_of_freedom, -np.abs(statistic))
        return 2 * one_sided

    def widen(self, sandwich: Floats | float, without_gap: Floats | float) -> Floats:
        return sandwich + self.null_share * np.maximum(without_gap - sandwich, 0)


class _Squares(NamedTuple):
    """Sums over rows of some multiple of w^2, and of its square: (subsets, 2, 2)."""

    sums: Floats
    squared_sums: Floats

    @classmethod
    def of(cls, multiple: Floats, strata: Strata, subsets: Subsets) -> Self:
        sums = subsets.total(multiple * strata.counts.squares)
        return cls(sums, subsets.total(np.square(multiple) * strata.counts.fourth_powers))

    def rows(self) -> Floats:
        return ratio(self.sums.sum((1, 2)) ** 2, self.squared_sums.sum((1, 2)), np.inf)

    def rows_by_side_and_outcome(self) -> Floats:
        return ratio(self.sums**2, self.squared_sums, 0)


def null_variances(solution: Solution) -> Floats:
    """Return (strata,): the variance of `pair_weight` times the difference in rates, without a gap.

    A row's variance is the larger of p (1 - p), which a heavy row cannot drag, and the model's mean
    pi (1 - pi) on its side, which knows when a small group's case mix is risky.
    """
    strata = solution.strata
    rate = _pooled_rate(strata)[:, None]
    of_row = np.maximum(rate * (1 - rate), solution.sums.variance / strata.side_weight)
    variances: Floats = strata.pair_weight**2 * (of_row / strata.effective_rows).sum(1)
    return variances


def ratio(numerator: Floats, denominator: Floats, otherwise: float) -> Floats:
    """Divide wherever the denominator is positive."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, float(otherwise))
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def _pooled_rate(strata: Strata) -> Floats:
    """(strata,): the sides' rates, averaged by their effective rows."""
    rates = strata.counts.weight[..., 1] / strata.side_weight
    pooled: Floats = np.average(rates, 1, strata.effective_rows)
    return pooled
