"""Mantel and Haenszel's (1959) odds ratio, with a score interval.

    odds ratio = sum R / sum S,    R = A_g B_r / N,    S = A_r B_g / N

On each side of a stratum, A sums w (1 - pi) over events and B sums w pi over non-events. Without
features pi cancels, and R and S are the two-by-two table's cross products over its total.

At the true odds ratio psi, R / sqrt(psi) - S sqrt(psi) has mean zero, and a variance W that hardly
depends on psi. The interval holds each psi that this test accepts, and the p-value is its test of
psi = 1. So the two agree, and one end of the interval stands even when R or S is zero.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.inference.overall.effective_rows import EffectiveRows, null_variances, ratio
from sddist.inference.overall.sandwich import Influence
from sddist.inference.overall.solver import Solution
from sddist.inference.overall.strata import Subsets
from sddist.numerics.rows import Floats


class OddsRatios(NamedTuple):
    """Each array has an entry for every subset of the strata."""

    odds_ratio: Floats  # NaN where it would be zero or infinite
    odds_ratio_low: Floats
    odds_ratio_high: Floats
    p_value: Floats


class MantelHaenszel(NamedTuple):
    solution: Solution
    subsets: Subsets
    numerator: Floats  # (subsets,): sum R
    denominator: Floats  # sum S

    @classmethod
    def of(cls, solution: Solution, subsets: Subsets) -> Self:
        denominator, numerator = subsets.total(cross_products(solution)).T
        return cls(solution, subsets, numerator, denominator)

    def influence(self) -> Influence:
        """Return that of the log odds ratio, at fixed slopes."""
        totals = np.column_stack([self.denominator, self.numerator])
        derivatives = ratio(np.array([-1.0, 1.0]), totals, 0)
        return influence_of_products(self.solution, derivatives[self.subsets.label])

    def figures(self, log_variance: Floats, unit_degrees_of_freedom: Floats) -> OddsRatios:
        """log_variance: (subsets,), the sandwich variance of the log odds ratio."""
        strata, r, s = self.solution.strata, self.numerator, self.denominator
        effective = EffectiveRows.of(
            strata, strata.pair_weight, self.subsets, unit_degrees_of_freedom
        )
        without_gap = self.subsets.total(null_variances(self.solution))
        error = np.sqrt(effective.widen(log_variance * r * s, without_gap))

        # The ends solve R / x - S x = +/- margin, for x = sqrt(psi).
        margin = effective.critical_value * error
        root = (margin + np.sqrt(margin**2 + 4 * r * s)) / 2
        has_pairs = r + s > 0
        return OddsRatios(
            odds_ratio=np.where(r > 0, ratio(r, s, np.nan), np.nan),
            odds_ratio_low=np.where(has_pairs, ratio(r, root, 0) ** 2, np.nan),
            odds_ratio_high=np.where(has_pairs, ratio(root, s, np.inf) ** 2, np.nan),
            p_value=effective.p_value(ratio(r - s, error, 0)),
        )


def cross_products(solution: Solution) -> Floats:
    """Return (strata, 2): S and R, in which the group has the non-event and the event."""
    reference, group = solution.sums.surprise[:, 0], solution.sums.surprise[:, 1]
    return group * reference[:, ::-1] / solution.sums.normaliser[:, None]


def influence_of_products(solution: Solution, derivatives: Floats) -> Influence:
    """Return the influence of a figure whose derivatives in each S and R are these: (strata, 2)."""
    sums = solution.sums
    reference, group = sums.surprise[:, 0], sums.surprise[:, 1]
    scaled = derivatives * (solution.strata.bessel_factor / sums.normaliser)[:, None]
    of_surprise = np.stack([(scaled * group)[:, ::-1], scaled * reference[:, ::-1]], axis=1)
    of_variance = -(scaled * cross_products(solution)).sum(1)
    return Influence(surprise=of_surprise, variance=of_variance)
