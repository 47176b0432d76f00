"""How far a sandwich variance can be trusted, from the effective number of rows behind it.

A group without events has no residuals, and a row with nearly all of the weight fits itself. In
both cases the sandwich is far too small. So a figure is judged by the residuals that its rows would
have without a gap. For a figure that moves like the sum of k (rate_group - rate_reference):

    u = k w (y - p) / (the weight of the row's side),    p the stratum's rate

    degrees of freedom = 2 (sum u^2)^2 / sum u^4         (Satterthwaite 1946)
    null share = 1 / the least of the four counts (sum u^2)^2 / sum u^4, by side and outcome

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
        residual = np.array([0.0, 1.0]) - _pooled_rate(strata)[:, None]
        per_weight = contrast[:, None] / strata.side_weight
        squared = np.square(per_weight[:, :, None] * residual[:, None, :])
        squares = subsets.total(squared * strata.counts.squares)
        fourth_powers = subsets.total(np.square(squared) * strata.counts.fourth_powers)

        of_rows = 2 * ratio(squares.sum((1, 2)) ** 2, fourth_powers.sum((1, 2)), np.inf)
        degrees_of_freedom = np.minimum(of_rows, unit_degrees_of_freedom)
        fewest_rows = ratio(squares**2, fourth_powers, 0).min((1, 2))
        # A side that lies in one unit has no residual across units either.
        null_share = np.maximum(1 / np.maximum(fewest_rows, 1), 2 - unit_degrees_of_freedom)
        return cls(degrees_of_freedom.clip(max=MOST_DEGREES_OF_FREEDOM), null_share)

    @property
    def critical_value(self) -> Floats:
        """Student's t, for a 95% interval."""
        return special.stdtrit(self.degrees_of_freedom, 1 - SIGNIFICANT / 2)

    def p_value(self, statistic: Floats) -> Floats:
        return 2 * special.stdtr(self.degrees_of_freedom, -np.abs(statistic))

    def widen(self, sandwich: Floats | float, without_gap: Floats | float) -> Floats:
        return sandwich + self.null_share * np.maximum(without_gap - sandwich, 0)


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
