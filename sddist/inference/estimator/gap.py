"""The gap of some strata: the group's rate, less that of its own rows under the reference's rule.

    excess = sum over strata of  (A_g - B_g) - V_g (A_r - B_r) / V_r

A, B and V are a side's sums of a, b and v under the odds weights, so A - B sums y - pi. This is
augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994). Without features it is
the group's events less those that the reference's rate gives it. In a stratum of a few rows the
intercept is too rough for it, so there the pairs give (A_g B_r - A_r B_g) / V_r, which has mean
zero without a gap, whatever the intercept is.

Each rate gets Wilson's score interval. The gap's and the rate ratio's are recovered from those two
by the method of variance estimates recovery, or MOVER. So the gap's holds 0 just when the ratio's
holds 1. For an amount, read "mean" for "rate".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator.ratio import LEAST_DOF, Clustering, MantelHaenszel
from sddist.inference.estimator.shared import LEAST_FLATTENING, possible_mean
from sddist.inference.estimator.strata import Step, Subsets, quotient
from sddist.inference.likelihoods import LARGEST_LOG_RATIO
from sddist.inference.significance import Extra, joint_dof, margin
from sddist.numerics.links import LOGIT, Link
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

PAIRED_ROWS = 30  # a stratum with fewer is compared by its pairs
# A reference's rows count as at least this share as uncertain as the group's, or one all but
# certain row that surprises would outweigh thousands.
LEAST_CURVATURE = 0.25
NUDGE, LARGEST_SHIFT = 1e-3, 3.0  # of a log odds ratio: to read a slope, and to match the table


class Interval(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


class Gaps(NamedTuple):
    """Each array is (subsets,), and NaN where no stratum has both sides."""

    weight: Floats  # the group's
    rate_group: Floats
    rate_expected: Floats
    gap: Interval
    rate_ratio: Interval  # the estimate is NaN where the expected rate is zero


@dataclass(frozen=True)
class Standardisation:
    step: Step
    subsets: Subsets

    @cached_property
    def row_multiples(self) -> Floats:
        """How much a side's odds-weighted residuals move the excess: (strata, 2)."""
        sums = self.step.sums
        curvature, weight = sums.odds.curvature, sums.odds_weight
        most = quotient(weight[:, GROUP], weight[:, REFERENCE]) / LEAST_CURVATURE
        of_reference = np.minimum(quotient(curvature[:, GROUP], curvature[:, REFERENCE]), most)
        return np.column_stack([of_reference, sums.counts.has_both])

    @cached_property
    def excess(self) -> Floats:
        """(strata,)."""
        sums, (of_reference, has_both) = self.step.sums, self.row_multiples.T
        (a_r, a_g), (b_r, b_g) = sums.odds.a.T, sums.odds.b.T
        linear = has_both * (a_g - b_g) - of_reference * (a_r - b_r)
        paired = quotient(of_reference, sums.odds.curvature[:, GROUP]) * (a_g * b_r - a_r * b_g)
        return np.where(sums.counts.rows.sum(1) < PAIRED_ROWS, paired, linear)

    @cached_property
    def weight(self) -> Floats:
        """The group's: (subsets,)."""
        return self.of_both(self.step.sums.counts.weight)[:, GROUP]

    @cached_property
    def rates(self) -> Floats:
        """The expected rate, and the group's: (subsets, 2)."""
        link, counts = self.step.noise.link, self.step.sums.counts
        weight, total = self.of_both(counts.weight), self.of_both(counts.total)
        reference, group = within_bounds(link, quotient(total, weight)).T
        expected = group - quotient(self.subsets.total(self.excess), self.weight)
        # Where the reference has one outcome only, features cannot change what it predicts.
        is_constant = link.curvature(reference) == 0
        return np.column_stack(
            [np.where(is_constant, reference, within_bounds(link, expected)), group]
        )

    @cached_property
    def variances(self) -> Floats:
        """Those of the `rates` that the residuals give, for independent rows."""
        squares = self.subsets.total(self.row_multiples**2 * self.step.sums.residuals)
        return quotient(squares, self.weight[:, None] ** 2)

    @cached_property
    def sensitivity(self) -> Floats:
        """How much each stratum's log odds ratio moves its subset's gap: (strata,)."""
        curvature = self.row_multiples[:, GROUP] * self.step.sums.odds.curvature[:, GROUP]
        return quotient(curvature, self.weight[self.subsets.label])

    @cached_property
    def scales(self) -> Floats:
        """Each stratum's part of a rate's variance over its curvature, by the model: (strata, 2).

        They add up to 1 / rows for plain rows, and to Kish's (1965) figure under weights.
        """
        sums = self.step.sums
        of_strata = quotient(sums.odds.noise * sums.odds_weight, sums.odds.curvature)
        return quotient(
            self.row_multiples**2 * of_strata, self.weight[self.subsets.label, None] ** 2
        )

    @cached_property
    def _fitted(self) -> Floats:
        """The group's mean pi: (subsets,)."""
        return quotient(self.of_both(self.step.sums.fitted)[:, GROUP], self.weight)

    def of_both(self, values: Floats) -> Floats:
        """Sum (strata, 2) over the strata that have both sides."""
        return self.subsets.total(values * self.row_multiples[:, GROUP:])

    def figures(self, ratios: MantelHaenszel, clustering: Clustering, wobble: Extra) -> Gaps:
        """ratios: of the same subsets, which tells how many events and rows they have."""
        link = self.step.noise.link
        rows_by_side, rows = self.step.carriers(self.scales, self.subsets)
        events = np.minimum(ratios.events, rows_by_side) / clustering.rates.clip(1)
        of_model = self.subsets.total(self.scales) * clustering.in_doubt(events.min(1))
        least = np.column_stack(
            [clustering.least_share(self.step.noise, side) for side in events.T]
        )
        observed = quotient(self.variances * clustering.rates, link.curvature(self.rates))
        scale = np.maximum(observed, least * of_model)

        wobble = wobble.times(quotient(1.0, link.curvature(self._fitted)))
        dof = np.min([clustering.usable_dof, ratios.dof, (rows - 1).clip(LEAST_DOF)], 0)
        dof = joint_dof(scale.sum(1), dof, wobble)
        # The wobble is the group's, and has nothing to do with the expected rate.
        correlation = clustering.correlation * np.sqrt(
            quotient(scale[:, GROUP], scale[:, GROUP] + wobble.variance)
        )
        scale[:, GROUP] += wobble.variance
        rates = np.where(self.weight[:, None] > 0, self.rates, np.nan)
        low, high = _wilson(link, rates, margin(scale, dof[:, None]) ** 2)
        expected, group = map(Interval, rates.T, low.T, high.T)
        return Gaps(
            self.weight,
            group.estimate,
            expected.estimate,
            _difference(link, group, expected, correlation),
            _ratio(group, expected, correlation),
        )


class CaseMix(NamedTuple):
    """What turns a location's odds ratio into points on its own rows."""

    weight: Floats  # (n, 2)
    predictor: Floats  # (n, 2): of each side's mean pi
    flattening: Floats  # (n,): by how much the group's unequal means slow its rate
    total: Floats  # (n,)
    level_error: Floats  # (n,): the relative error that the total leaves in any gap

    @classmethod
    def of(cls, rates: Standardisation) -> "CaseMix":
        sums, link = rates.step.sums, rates.step.noise.link
        weight, fitted = rates.of_both(sums.counts.weight), rates.of_both(sums.fitted)
        mean = possible_mean(link, quotient(fitted, weight))
        curvature = rates.of_both(sums.odds.curvature)
        flattening = quotient(curvature, weight * link.curvature(mean))[:, GROUP]
        # A location of one outcome takes the total of its model, which the others have drawn in.
        total, size = rates.of_both(sums.counts.total).sum(1), weight.sum(1)
        total = np.where(link.curvature(quotient(total, size)) > 0, total, fitted.sum(1))
        information = quotient(curvature**2, rates.of_both(sums.odds.noise)).sum(1)
        slope = np.abs(2 * link.complement(mean[:, GROUP]) - 1)  # of the log of the curvature
        level_error = quotient(slope, np.sqrt(information))
        flattening = flattening.clip(LEAST_FLATTENING, 1)
        return cls(weight, link.predictor(mean), flattening, total, level_error)

    def implied(self, link: Link, log_ratio: Floats, whole: Floats) -> tuple[Interval, Interval]:
        """Return the gap and the rate ratio of a log odds ratio and its interval, (n, 3).

        Where the groups' slopes differ, one odds ratio misstates the points, and the locations'
        mean then misses the whole table's gap and its interval, `whole`. In that case all are moved
        by the one shift that gives that gap.
        """

        def missed(shift: Floats) -> tuple[Floats, Floats]:
            expected, rate = self._rates(link, log_ratio[:, :1] + shift + np.array([0, NUDGE]))
            at, nudged = np.average(rate - expected, 0, self.weight[:, GROUP])
            return np.array([at - whole[0]]), np.array([(nudged - at) / NUDGE])

        shift: Floats = np.zeros(1)
        if self.weight.any() and not whole[1] <= whole[0] + missed(shift)[0].item() <= whole[2]:
            shift = increasing_root(missed, shift, -LARGEST_SHIFT, LARGEST_SHIFT, NUDGE)
        expected, rate = self._rates(link, log_ratio + shift)

        # The level's own error scales an end, and so never carries it across zero.
        (gap, low, high), relative = (rate - expected).T, margin(self.level_error**2).clip(max=1)
        low, high = (
            gap - np.hypot(low - gap, relative * low),
            gap + np.hypot(high - gap, relative * high),
        )
        ratios = (rate / expected).T
        return _bounded(link, Interval(gap, low, high)), Interval(
            ratios[0], ratios.min(0), ratios.max(0)
        )

    def _rates(self, link: Link, log_ratio: Floats) -> tuple[Floats, Floats]:
        """Return the expected rate and the group's, at the intercept that keeps the total."""
        shift = self.flattening[:, None] * log_ratio
        predictors = self.predictor.T[:, :, None] + np.array([0 * shift, shift])
        weight = quotient(self.weight.T, self.weight.sum(1), 0.5)[:, :, None]
        target = link.predictor(possible_mean(link, quotient(self.total, self.weight.sum(1))))

        def surplus(intercept: Floats) -> tuple[Floats, Floats]:
            means = link.mean(predictors + intercept)
            rate = possible_mean(link, (weight * means).sum(0))
            slope = (weight * link.curvature(means)).sum(0) / link.curvature(rate)
            return link.predictor(rate) - target[:, None], slope

        intercept = increasing_root(surplus, 0 * shift, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        expected, rate = link.mean(predictors[GROUP] + intercept - np.array([shift, 0 * shift]))
        return possible_mean(link, expected), possible_mean(link, rate)


def within_bounds(link: Link, mean: Floats) -> Floats:
    return mean.clip(0, 1 if link == LOGIT else None)


def e_value(rate_ratio: ArrayLike) -> Floats:
    """Return RR + sqrt(RR (RR - 1)), with 1 / RR for one under 1 (VanderWeele and Ding 2017).

    An unmeasured feature could account for the whole rate ratio only if it were tied to the group
    or to the outcome by at least so much. That of zero, of infinity or of NaN is NaN.
    """
    ratio = np.asarray(rate_ratio, float)
    ratio = np.where((ratio > 0) & np.isfinite(ratio), ratio, np.nan)
    above_one = np.maximum(ratio, 1 / ratio)
    return above_one + np.sqrt(above_one * (above_one - 1))


def e_value_limit(rate_ratio: Interval) -> Floats:
    """Return the E-value of the point of each interval that is nearest to 1."""
    return e_value(np.clip(1.0, rate_ratio.low, rate_ratio.high))


def _wilson(link: Link, rate: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Return the two p at which (rate - p)^2 = scale curvature(p)."""
    far = rate + scale / 2 + np.sqrt(scale * link.curvature(rate) + scale**2 / 4)
    high = far / (1 + scale) if link == LOGIT else far
    return np.minimum(quotient(rate**2, far), rate), np.maximum(within_bounds(link, high), rate)


def _difference(link: Link, first: Interval, second: Interval, correlation: Floats) -> Interval:
    difference = first.estimate - second.estimate
    low = difference - _margin_below(first, second, correlation)
    high = difference + _margin_below(second, first, correlation)
    return _bounded(link, Interval(difference, low, high))


def _bounded(link: Link, gap: Interval) -> Interval:
    return Interval(*np.clip(gap, -1, 1)) if link == LOGIT else gap


def _margin_below(first: Interval, second: Interval, correlation: Floats) -> Floats:
    """Return how far first - second can fall."""
    down, up = first.estimate - first.low, second.high - second.estimate
    return np.sqrt((down**2 + up**2 - 2 * correlation * down * up).clip(0))


def _ratio(first: Interval, second: Interval, correlation: Floats) -> Interval:
    estimate = quotient(first.estimate, second.estimate, np.nan)
    low = np.fmin(_least_ratio(first, second, correlation), estimate)
    high = np.fmax(quotient(1.0, _least_ratio(second, first, correlation), np.inf), estimate)
    return Interval(*np.where(np.isnan(first.estimate), np.nan, [estimate, low, high]))


def _least_ratio(first: Interval, second: Interval, correlation: Floats) -> Floats:
    """Return the r at which the interval of first - r second just reaches down to zero."""
    down, up = first.estimate - first.low, second.high - second.estimate
    # r solves quadratic r^2 - 2 linear r + constant = 0.
    quadratic = second.estimate**2 - up**2
    linear = first.estimate * second.estimate - correlation * down * up
    constant = first.low * (first.estimate + down)
    return quotient(constant, linear + np.sqrt((linear**2 - quadratic * constant).clip(0)))
