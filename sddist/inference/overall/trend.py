"""The common trend in the odds ratio, from change within locations.

    log odds ratio = level[location] + trend t

The levels are never estimated. A stratum's cross products have E(R) = psi E(S), so for two periods
s and t of one location, R_s S_t and R_t S_s differ in mean by the trend alone. That is Mantel and
Haenszel's argument once more, with periods in the place of rows. With sums within a location:

    R' = c R exp(-trend t / 2),    S' = c S exp(trend t / 2)
    U = sum over locations of (sum S' sum R' t - sum R' sum S' t) / sum I

I is a stratum's information about its log odds ratio, and c scales R' and S' to it, which makes the
estimate as precise as a logistic fit's. A location with one period adds nothing to U.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.inference.overall.effective_rows import EffectiveRows, null_variances
from sddist.inference.overall.mantel_haenszel import cross_products, influence_of_products
from sddist.inference.overall.sandwich import Influence
from sddist.inference.overall.solver import GAP_OVER_TIME, MOST_STEP, Solution
from sddist.inference.overall.strata import Strata, Subsets
from sddist.numerics.rows import Floats

MOST_ROUNDS, TOLERANCE = 25, 1e-9
ROUNDING_SHARE = 1e-12  # of the information: less than this is rounding error


class Time(NamedTuple):
    """Each stratum's period, less its location's mean, scaled to lie between -1 and 1."""

    values: Floats  # (strata,)
    scale: float  # what 1 stands for, in the period's own unit
    locations: Subsets

    @classmethod
    def of(cls, strata: Strata, periods: tuple[float, ...]) -> Self | None:
        """Return None if no location has two periods."""
        distinct, label = np.unique(strata.location, return_inverse=True)
        if len(distinct) == strata.size:
            return None
        locations, weight = Subsets(label, len(distinct)), strata.pair_weight
        period = np.array(periods)[strata.period] - periods[0]
        centred = period - (locations.total(weight * period) / locations.total(weight))[label]
        scale = float(np.abs(centred).max())
        return cls(centred / scale, scale, locations)


class Precision(NamedTuple):
    error: float  # the slope's standard error
    effective: EffectiveRows


class Trend(NamedTuple):
    """The equation at one value of the trend. Pairs of columns hold S and then R."""

    solution: Solution
    time: Time
    slope: float  # of the log odds ratio, in `Time.values`
    factors: Floats  # (strata, 2): S' / S and R' / R
    products: Floats  # (strata, 2): S' and R'
    moments: Floats  # (3, locations, 2): their sums, times 1, t and t^2
    normaliser: Floats  # (locations,): sum I

    @classmethod
    def fit(cls, solution: Solution, time: Time) -> Self | None:
        """Find U = 0 by Newton's method. Return None if the rows give no finite trend."""
        slope = 0.0
        for _ in range(MOST_ROUNDS):
            trend = cls._at(solution, time, slope)
            if trend.jacobian <= ROUNDING_SHARE * trend.normaliser.sum():
                break
            step = trend.location_scores.sum() / trend.jacobian
            if abs(step) < TOLERANCE:
                return trend
            slope += np.clip(step, -MOST_STEP, MOST_STEP)
        return None

    @classmethod
    def _at(cls, solution: Solution, time: Time, slope: float) -> Self:
        sums, t = solution.sums, time.values
        efficiency = np.sqrt(sums.curvature[:, 1] / sums.variance[:, 1])
        efficiency *= sums.normaliser / sums.total_curvature
        factors = efficiency[:, None] * np.exp(np.outer(slope * t / 2, [1, -1]))
        products = factors * cross_products(solution)
        moments = [time.locations.total(products * t[:, None] ** power) for power in range(3)]
        normaliser = time.locations.total(stratum_information(solution))
        return cls(solution, time, slope, factors, products, np.array(moments), normaliser)

    @property
    def location_scores(self) -> Floats:
        (s, r), (s_t, r_t), _ = self.moments.mT
        scores: Floats = (s * r_t - r * s_t) / self.normaliser
        return scores

    @property
    def jacobian(self) -> float:
        """-dU / dtrend."""
        (s, r), (s_t, r_t), (s_tt, r_tt) = self.moments.mT
        return float(np.sum((s * r_tt + r * s_tt - 2 * r_t * s_t) / self.normaliser) / 2)

    def influence(self) -> Influence:
        """Return that of the slope."""
        sums, locations = self.solution.sums, self.time.locations
        opposite, opposite_by_time = self.moments[:2, locations.label, ::-1]
        centred = self.time.values[:, None] * opposite - opposite_by_time
        scale = self.normaliser[locations.label] * self.jacobian
        derivatives = np.array([-1, 1]) * self.factors * centred / scale[:, None]
        influence = influence_of_products(self.solution, derivatives)
        # Each row also adds to its location's normaliser. Without this, a unit that holds a whole
        # location would count its score twice.
        of_normaliser = self.location_scores / locations.total(sums.normaliser) / self.jacobian
        assert influence.variance is not None
        return influence._replace(
            variance=influence.variance - of_normaliser[locations.label],
            through_slopes=(GAP_OVER_TIME, 1.0),
        )

    def precision(self, sandwich_variance: float, unit_degrees_of_freedom: Floats) -> Precision:
        strata, locations = self.solution.strata, self.time.locations
        # How much the slope moves with each stratum's R - S, were there no gap.
        location_weight = np.sqrt(self.moments[0].prod(1)) / self.normaliser / self.jacobian
        multiple = np.sqrt(self.factors.prod(1)) * location_weight[locations.label]
        multiple *= self.time.values
        effective = EffectiveRows.of(
            strata, multiple * strata.pair_weight, Subsets.whole(strata), unit_degrees_of_freedom
        )
        without_gap = multiple**2 @ null_variances(self.solution)
        error = np.sqrt(effective.widen(sandwich_variance, without_gap))
        return Precision(error.item(), effective)


def stratum_information(solution: Solution) -> Floats:
    """(strata,): I."""
    information: Floats = solution.sums.curvature.prod(1) / solution.sums.total_curvature
    return information
