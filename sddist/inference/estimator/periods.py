"""Change over the periods: the trend, and the wobble about it.

    log odds ratio = intercept[location] + trend time + own wobble + shared wobble[period]

The trend comes from change within locations, whose intercepts are never estimated. A stratum's
cross products have E R = psi E S, so for two periods s and t of one location, the means of R_s S_t
and R_t S_s differ by exp(trend (s - t)). With sums over a location's periods:

    R' = R exp(-trend t / 2),    S' = S exp(trend t / 2)
    U = sum over locations of (sum S' sum R't - sum R' sum S't) / N = 0

N is the location's information. Real gaps have good and bad years, beyond their noise. So the
periods are taken as a random-effects meta-analysis: one variance of the strata about their
locations' lines, and one of what the locations then share in a period. Both are found by restricted
maximum likelihood, in which the large strata have the say. Two periods cannot show a wobble.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from sddist.design.block import add_by
from sddist.inference.constants import ODDS_RATIO_RIDGE
from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import PERIODS, Subsets, quotient
from sddist.inference.likelihoods import LARGEST_LOG_RATIO, Local, Parameter
from sddist.inference.significance import LARGEST_DOF, Extra, around, joint_dof
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats, Integers

SCORING_ROUNDS = 30
ROUNDING_SHARE = 1e-9  # of the largest information: a direction with less holds only rounding
SMALL_INFORMATION = 5.0  # about a location's log odds ratio: that of twenty or thirty events
NOISIEST = 4.0  # a stratum whose log odds ratio has a larger variance says nothing of the wobble
# A line is a fair summary if the periods stay within the root sum of squares of so much in the log
# odds ratio, and of this share of the line's own movement. A step halfway is a share of a half.
HARMLESS_DEPARTURE, HARMLESS_SHARE = 0.05, 1 / 3


class Wobble(NamedTuple):
    """Variances of a stratum's log odds ratio, with the degrees of freedom of their estimates."""

    own: float = 0.0
    own_dof: float = np.inf
    shared: float = 0.0
    shared_dof: float = np.inf

    def of_one_location(self) -> "Wobble":
        """What the locations share is already part of each one's wobble about its line."""
        return Wobble(self.own, self.own_dof)

    def added_to(self, sensitivity: Floats, subsets: Subsets, period: Integers) -> Extra:
        """Return what is added to figures that move so much with each stratum's log odds ratio."""
        own = self.own * subsets.total(sensitivity**2)
        shared = np.zeros(subsets.size)
        if self.shared:
            by_period = add_by(
                subsets.label * PERIODS + period, sensitivity, subsets.size * PERIODS
            )
            shared = self.shared * (by_period.reshape(-1, PERIODS) ** 2).sum(1)
        return Extra(own + shared, own**2 / self.own_dof + shared**2 / self.shared_dof)


@dataclass(frozen=True)
class Trend:
    """The change in the log odds ratio from the table's first period to its last."""

    ratios: MantelHaenszel  # of the subsets that each get a trend, which hold whole locations
    locations: Subsets
    time: Floats  # (strata,), from 0 to 1

    @cached_property
    def centred(self) -> Floats:
        """Each stratum's time, from its location's mean."""
        return _centre(self.time, self.ratios.sensitivity, self.locations)

    @cached_property
    def estimate(self) -> Floats:
        """The root of U, under the weak prior: (subsets,)."""
        ridge = ODDS_RATIO_RIDGE * quotient(
            self._by_subset(self._variances), self._information, 1.0
        )

        def falling(trend: Floats) -> tuple[Floats, Floats]:
            score, slope = self._equation(trend)
            return ridge * trend - score, slope + ridge

        return increasing_root(falling, 0 * ridge, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)

    @cached_property
    def slope(self) -> Floats:
        """How far U falls on the way to its root, per unit of trend. It is the test's own scale."""
        score, at_zero = self._equation(0 * self.estimate)
        is_zero = np.abs(self.estimate) < ROUNDING_SHARE**0.5
        return np.where(is_zero, at_zero, quotient(np.abs(score), np.abs(self.estimate)))

    @cached_property
    def variance(self) -> Floats:
        """For independent rows. It is zero where the rows give no trend."""
        # The model's variance is rough in a location of a few events, so those also show their own.
        noise = self.locations.total(self.ratios.null_variances.sum(1))
        is_small = self._sensitivity**2 < SMALL_INFORMATION * noise
        scores, _ = self._of_locations(self.estimate)
        surplus = self._by_subset(is_small * (scores**2 - self._variances)).clip(0)
        return quotient(self._by_subset(self._variances) + surplus, self.slope**2)

    @property
    def derivatives(self) -> Floats:
        """Those of the trend in each S, negated, and in each R: (strata, 2)."""
        factors = self._factors(self.estimate)
        totals, timed = (
            self.locations.total(factors * self.ratios.products * self.centred[:, None] ** k)
            for k in (0, 1)
        )
        label = self.locations.label
        opposite = self.centred[:, None] * totals[label, ::-1] - timed[label, ::-1]
        scale = self._normaliser[label] * self.slope[self.ratios.subsets.label]
        return quotient(factors * opposite, scale[:, None])

    @property
    def through_normaliser(self) -> Floats:
        """The derivatives in each side's V, or a unit that is a location would count twice."""
        scores, _ = self._of_locations(self.estimate)
        of_location = quotient(scores, self._normaliser)[self.locations.label]
        of_stratum = quotient(of_location, self.slope[self.ratios.subsets.label])
        return -of_stratum[:, None] * self.ratios.row_multiples**2

    @property
    def shares(self) -> Floats:
        """How much each stratum's log odds ratio moves its subset's trend: (strata,)."""
        return quotient(self._movements, self._information[self.ratios.subsets.label])

    def design_effect(self, clustering: Clustering) -> Floats:
        """A trend has its own, since what a unit brings to every period cancels in it."""
        events = self.ratios.events.min(1) / clustering.ratio.clip(1)
        least = clustering.least_share(self.ratios.step.noise, events)
        return np.maximum(clustering.trend, least * clustering.in_doubt(events).max(1))

    def parameter(self, clustering: Clustering, wobble: Extra) -> Parameter:
        variance = self.variance * self.design_effect(clustering)
        information = np.where(variance > 0, quotient(1.0, variance + wobble.variance), 0.0)
        estimate, information = self.estimate[:, None], information[:, None]

        def normal(trend: Floats) -> Local:
            score = information * (estimate - trend)
            return Local(-score * (estimate - trend) / 2, score, information + 0 * trend)

        return Parameter.of(
            normal, self.estimate, joint_dof(variance, clustering.usable_dof, wobble)
        )

    def departures(self, clustering: Clustering) -> tuple[Floats, Floats]:
        """Return how far each stratum's log odds ratio is from its location's line, and its noise.

        The subsets must be the locations. Each is (strata,), and the noise may be infinite.
        """
        label, ratios = self.locations.label, self.ratios
        products = self._factors(self.estimate) * ratios.products
        totals = self.locations.total(products)
        score = products[:, 1] * totals[label, 0] - products[:, 0] * totals[label, 1]
        squared_scale = quotient(totals.prod(1), self._sensitivity**2)[label]
        sensitivity = ratios.sensitivity * squared_scale
        departure = quotient(score, sensitivity * self._sensitivity[label])
        dispersion = (ratios.dispersion * self.design_effect(clustering))[label]
        variance = ratios.null_variances.sum(1) * dispersion
        return departure, quotient(variance, sensitivity * ratios.sensitivity, np.inf)

    @cached_property
    def _normaliser(self) -> Floats:
        """N, which must be blind to which side had the events: (locations,)."""
        curvature = self.ratios.step.sums.overlap.curvature
        return self.locations.total(curvature.prod(1) / self.ratios.normaliser)

    @cached_property
    def _sensitivity(self) -> Floats:
        return self.locations.total(self.ratios.sensitivity)

    @cached_property
    def _expected_product(self) -> Floats:
        """E R E S = E(R S) + Var(R - S) / 4, of each location. Without a gap it is K^2."""
        product = self.locations.total(self.ratios.products).prod(1)
        noise = self.locations.total(self.ratios.null_variances.sum(1))
        return np.minimum(product + noise / 4, np.maximum(product, self._sensitivity**2))

    @cached_property
    def _movements(self) -> Floats:
        """How much each stratum's log odds ratio moves U."""
        scale = quotient(self._expected_product, self._normaliser * self._sensitivity)
        return scale[self.locations.label] * self.ratios.sensitivity * self.centred

    @cached_property
    def _information(self) -> Floats:
        """-E dU / dtrend."""
        return self.ratios.subsets.total(self._movements * self.centred)

    @cached_property
    def _variances(self) -> Floats:
        """Those of the locations' parts of U, under the model."""
        dispersion = self.ratios.dispersion[self.ratios.subsets.label]
        of_strata = dispersion * self.ratios.null_variances.sum(1) * self.centred**2
        return quotient(self._expected_product, self._normaliser**2) * self.locations.total(
            of_strata
        )

    def _by_subset(self, of_locations: Floats) -> Floats:
        owner = np.zeros(self.locations.size, np.int64)
        owner[self.locations.label] = self.ratios.subsets.label
        return add_by(owner, of_locations, self.ratios.subsets.size)

    def _factors(self, trend: Floats) -> Floats:
        return np.exp(np.outer(trend[self.ratios.subsets.label] * self.centred / 2, [1, -1]))

    def _equation(self, trend: Floats) -> tuple[Floats, Floats]:
        """Return U and -dU / dtrend."""
        score, slope = self._of_locations(trend)
        return self._by_subset(score), self._by_subset(slope)

    def _of_locations(self, trend: Floats) -> tuple[Floats, Floats]:
        products, t = self._factors(trend) * self.ratios.products, self.centred[:, None]
        (s, r), (s_t, r_t), (s_tt, r_tt) = (
            self.locations.total(products * t**k).T for k in range(3)
        )
        score = quotient(s * r_t - r * s_t, self._normaliser)
        slope = quotient(s * r_tt + r * s_tt - 2 * r_t * s_t, 2 * self._normaliser)
        return score, slope


@dataclass(frozen=True)
class Departures:
    """The strata's log odds ratios about their locations' lines. Each array is (strata,)."""

    values: Floats
    variance: Floats
    locations: Subsets
    time: Floats
    period: Integers

    @classmethod
    def of(cls, trends: Trend, clustering: Clustering, period: Integers) -> "Departures":
        values, variance = trends.departures(clustering)
        used = (variance > 0) & (variance < NOISIEST)
        locations = Subsets.by(trends.locations.label[used])
        return cls(values[used], variance[used], locations, trends.time[used], period[used])

    def wobble(self) -> Wobble:
        own, own_dof = _restricted_variance(lambda added: self._about_lines(added)[:3])
        values, information = self._of_periods(own)
        shared, shared_dof = _restricted_variance(
            lambda added: (1 / (1 / information + added), values, np.ones(len(values)))
        )
        return Wobble(own, own_dof, shared, shared_dof)

    def misfit_p(self, trend: float, dof: float) -> float:
        """Test that the periods stay within a harmless distance of a line. NaN if they must.

        In millions of rows every line misfits detectably, so the statistic, the periods' squared
        departures in their errors, is referred to the noncentral F distribution.
        """
        values, information = self._of_periods(0.0)
        if not len(values):
            return np.nan
        weight, _, _, time = self._about_lines(0.0)
        harmless = HARMLESS_DEPARTURE**2 * information.sum()
        harmless += (HARMLESS_SHARE * trend) ** 2 * (weight @ time**2)
        statistic = information @ values**2 / len(values)
        return float(1 - special.ncfdtr(len(values), min(dof, LARGEST_DOF), harmless, statistic))

    def _about_lines(self, added: float) -> tuple[Floats, Floats, Floats, Floats]:
        """Fit each location's line again. Return weights, residuals, 1 - leverages and times."""
        weight, label = 1 / (self.variance + added), self.locations.label
        time = _centre(self.time, weight, self.locations)
        spread = self.locations.total(weight * time**2)[label]
        slope = quotient(self.locations.total(weight * time * self.values)[label], spread)
        residual = _centre(self.values, weight, self.locations) - slope * time
        leverage = weight / self.locations.total(weight)[label] + quotient(weight * time**2, spread)
        return weight, residual, np.where(leverage < 1 - ROUNDING_SHARE, 1 - leverage, 0.0), time

    def _of_periods(self, added: float) -> tuple[Floats, Floats]:
        """Return the periods' independent departures from the lines, and their information."""
        weight, residual, _, time = self._about_lines(added)
        label, periods = self.locations.label, int(self.period.max(initial=0)) + 1
        information = np.diag(add_by(self.period, weight, periods))
        largest = information.max()
        for term in np.ones(len(time)), time:
            scaled = quotient(weight * term, np.sqrt(self.locations.total(weight * term**2))[label])
            taken = sparse.csr_array((scaled, (label, self.period)), (self.locations.size, periods))
            information -= (taken.T @ taken).toarray()
        eigenvalues, vectors = np.linalg.eigh(information)
        is_informed = eigenvalues > ROUNDING_SHARE * largest
        scores = add_by(self.period, weight * residual, periods) @ vectors[:, is_informed]
        return scores / eigenvalues[is_informed], eigenvalues[is_informed]


def gap_trend(
    rates: Standardisation, trend: Trend, clustering: Clustering, wobble: Wobble, period: Integers
) -> Floats:
    """Return the whole table's change in the gap, with its interval, as `Trend` measures time.

    It is the slope of the strata's gaps within locations, weighted by the group's weight.
    """
    sums = rates.step.sums
    weight = rates.row_multiples[:, 1] * sums.counts.weight[:, 1]
    time = _centre(trend.time, weight, trend.locations)
    multiple = quotient(time, weight @ time**2)
    of_strata = (rates.row_multiples**2 * sums.residuals).sum(1)
    variance = multiple**2 @ of_strata * trend.design_effect(clustering)
    extra = wobble.added_to(multiple * rates.sensitivity * rates.weight, rates.subsets, period)
    dof = joint_dof(variance, clustering.usable_dof, extra)
    return around(np.array([multiple @ rates.excess]), variance + extra.variance, dof)[:, 0]


def _centre(values: Floats, weight: Floats, locations: Subsets) -> Floats:
    """Subtract each location's weighted mean. What rounding leaves of a lone value is dropped."""
    mean = quotient(locations.total(weight * values), locations.total(weight))[locations.label]
    return np.where(np.abs(values - mean) > ROUNDING_SHARE, values - mean, 0.0)


def _restricted_variance(
    fit: Callable[[float], tuple[Floats, Floats, Floats]],
) -> tuple[float, float]:
    """Return the variance to add, and its degrees of freedom, by Fisher's scoring.

        sum of w^2 r^2 = sum of w (1 - h),    w = 1 / (noise + the variance)

    `fit` gives the weights w, the residuals r and 1 - the leverages h, for an added variance.
    """
    added, dof = 0.0, np.inf
    for _ in range(SCORING_ROUNDS):
        weight, residual, free = fit(added)
        information = weight**2 @ free
        if information <= 0:
            break
        before = added
        added = max(added + float((weight**2 @ residual**2 - weight @ free) / information), 0.0)
        dof = max(float((weight @ free) ** 2 / information), 1.0)
        if abs(added - before) <= ROUNDING_SHARE * added:
            break
    return added, dof
