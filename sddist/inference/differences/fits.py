"""The gap between two sides' models in every term: its likelihood, its test, and its size."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.block import effective_size
from sddist.inference.cells import GROUP, REFERENCE, fit_ridge
from sddist.inference.constants import LOCATION_RIDGE
from sddist.inference.differences.design_effects import (
    NO_VARIANCE,
    DesignEffects,
    design_effects,
    discount,
    inflate,
)
from sddist.inference.differences.likelihood import GapLikelihood, contrasts, gap_likelihood
from sddist.inference.differences.pairs import Expansion, Pairs
from sddist.inference.estimator.own import OwnModels
from sddist.inference.estimator.shared import possible_mean
from sddist.inference.significance import upper_tail, variance_of_t
from sddist.numerics.arrays import to_arrays
from sddist.numerics.matrices import matvec, quadratic, solve, trace, with_ridge
from sddist.numerics.rows import Flags, Floats, Integers

# Toward the location's model. A gap's likelihood is expanded there, so best near a plausible gap.
CELL_INTERCEPT_RIDGE, CELL_SLOPE_RIDGE = 8.0, 32.0
# Chance gives a side this deviance 3 times in 1,000. Beyond, its fit is let this near its events.
SURPRISING_DEVIANCE, CLOSE_EVENTS = 9.0, 1.0
ROUNDING_SHARE = 1e-7  # of a cell's whole variance: a direction with less holds only rounding
LEAST_SPREAD = 1e-3  # of a feature within the cells, as a share of its variance in the whole table


class SlopesTest(NamedTuple):
    """The test of no gap in any slope, given the intercept's. Each is (n,)."""

    statistic: Floats
    directions: Floats  # that it and the intercept have between them
    evenness: Floats  # as in DesignEffects

    def with_intercept(self, p: Floats, dof: Floats) -> Floats:
        """Return the p-value of no gap in any term, from that of the odds ratio."""
        directions = np.maximum(self.directions * self.evenness, 1)
        statistic = self.statistic + special.chdtri(1, p.clip(np.finfo(float).tiny))
        return upper_tail(statistic * directions / self.directions, directions, dof)


class GapEvidence(NamedTuple):
    location: Integers
    group: Integers
    converged: Flags
    likelihood: GapLikelihood
    log_ratio: Floats  # of the model whose two sides share their slopes
    slopes_test: SlopesTest
    dof: Floats  # of the variances
    weight: Floats  # (n, 2): each side's total
    mean_model: Floats  # (n, p): the two sides' coefficients, averaged by weight
    separation: Floats  # Mahalanobis distance between the sides' mean features
    mean_difference: Floats  # (n, d): the group's mean features less the reference's


def fit_gaps(pairs: Pairs, group: int, models: OwnModels) -> GapEvidence:
    """Fit each comparison without a gap, and then each side round that.

    A fit that does not converge is flagged, not raised.
    """
    whitening, size, of_sides = pairs.whitening, pairs.whitening.gap_size, models.of_sides
    share = pairs.totals.weight / pairs.totals.weight.sum(0)
    anchor, ridge = np.tile(pairs.anchor, (pairs.count, 1)), LOCATION_RIDGE * pairs.joint_scale
    joint = fit_ridge(pairs.both_cells, np.arange(pairs.count), ridge, whitening.metric, anchor)
    at_joint = pairs.expand(joint.coefficients)

    centre = np.stack([joint.coefficients] * 2)
    centre[:, :, 0] += _toward_own_rate(pairs, at_joint)
    sides = fit_ridge(
        pairs.each_cell,
        np.arange(2 * pairs.count),
        pairs.scale.ravel(),
        CELL_INTERCEPT_RIDGE * whitening.intercept_metric
        + CELL_SLOPE_RIDGE * whitening.slopes_metric,
        np.concatenate(centre),
        start=np.tile(joint.coefficients, (2, 1)),
        at_start=at_joint.sums,
    )
    own = sides.coefficients.reshape(2, pairs.count, -1)
    position = whitening.of_coefficients(own - joint.coefficients)
    vector, information = gap_likelihood(pairs.expand(own), position)

    effects = design_effects(pairs, of_sides)
    # Leaving the shared terms' coordinates out sets their gap to zero.
    vector, information = vector[:, :size], information[:, :size, :size]
    likelihood = discount(vector, information, effects.total * variance_of_t(effects.dof))
    gaps = GapEvidence(
        models.location,
        np.full(pairs.count, group),
        models.converged & joint.converged & sides.converged.reshape(2, -1).all(0),
        GapLikelihood.of(*likelihood),
        models.log_ratio,
        _slopes_test(at_joint, pairs.squared_residuals(joint.coefficients), size, effects),
        effects.dof,
        pairs.totals.weight.T,
        np.einsum("sn,snp->np", share, own),
        *_separation(pairs),
    )
    numbers = to_arrays(gaps._replace(dof=1 / gaps.dof)).values()
    if not all(np.isfinite(field).all() for field in numbers):
        raise FloatingPointError("a fit gave a number that is not finite")
    return gaps


def _toward_own_rate(pairs: Pairs, at_joint: Expansion) -> Floats:
    """Return how far to move each side's centre, on the scale of the link: (2, n).

    A likelihood is taken as normal round the side's fit, which a ridge keeps near a plausible gap.
    Where a side's events are very surprising, such as 3 where 0.1 are expected, a large gap is the
    plausible one. The centre then moves to within CLOSE_EVENTS of the side's own count.
    """
    link, weight = pairs.noise.link, pairs.totals.weight
    rows, observed = weight / pairs.scale, possible_mean(link, pairs.totals.total / weight)
    expected = possible_mean(link, observed + at_joint.gradient[:, :, 0] / weight)
    deviance = (
        2
        * rows
        * (
            link.loss(observed, link.predictor(expected))
            - link.loss(observed, link.predictor(observed))
        )
    )
    is_surprising = special.expit(deviance - SURPRISING_DEVIANCE)  # a step, made smooth
    close = observed + (expected - observed).clip(-CLOSE_EVENTS / rows, CLOSE_EVENTS / rows)
    return is_surprising * (link.predictor(close) - link.predictor(expected))


def _slopes_test(
    at_joint: Expansion, observed: Floats, size: int, effects: DesignEffects
) -> SlopesTest:
    """Make Rao's (1948) score test, at the model that the two sides share.

        s = C_g g_g + C_r g_r,    statistic = s' Var(s)^-1 s - s_0^2 / Var(s_0)

    Under the model's variance, one surprising row in a rare level looks like proof. Under the
    residuals' variance, a small group without events does. Their mean is fooled by neither, and in
    large samples the two agree. observed: (2, n, d, d), the sum of w^2 (y - mu)^2 x x'.
    """
    contrast = contrasts(at_joint.hessian)[:, :, :size]
    score = matvec(contrast, at_joint.gradient).sum(0)

    def of_score(variance: Floats, design_effects: Floats) -> Floats:
        return inflate((contrast @ variance @ contrast.mT).sum(0), design_effects)

    both = of_score(at_joint.variance, effects.total) + of_score(observed, effects.clustering)
    # A direction with less variance than this ridge, such as a level that one side lacks, is not
    # tested. The others number trace(Var (Var + ridge)^-1).
    ridge = ROUNDING_SHARE * trace(at_joint.variance).min(0) + NO_VARIANCE
    variance = with_ridge(both / 2, ridge)
    precision = np.linalg.inv(variance)
    statistic = quadratic(score, precision) - score[:, 0] ** 2 / variance[:, 0, 0]
    directions = np.maximum(size - ridge * trace(precision), 1)
    return SlopesTest(statistic.clip(0), directions, effects.evenness)


def _separation(pairs: Pairs) -> tuple[Floats, Floats]:
    """Return the distance between the sides' mean features, and the difference of the means.

    D^2 = difference' S^-1 difference - (d - 1)(1 / rows_g + 1 / rows_r), the second being chance's.
    """
    whitening, size, mean = pairs.whitening, pairs.whitening.gap_size, pairs.moments[:, :, 0]
    within = (pairs.moments - mean[..., None] * mean[:, :, None]).mean(0)
    within = whitening.of_matrix(within)[:, :size, :size]
    difference = whitening.of_gradient(mean[GROUP] - mean[REFERENCE])[:, :size]
    squared = (difference * solve(with_ridge(within, LEAST_SPREAD), difference)).sum(1)
    rows = effective_size(pairs.totals.weight, pairs.totals.squared_weight)
    return np.sqrt(np.maximum(squared - (size - 1) * (1 / rows).sum(0), 0)), difference
