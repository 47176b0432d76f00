"""The prior of the gaps, learned from all locations by empirical Bayes.

    delta = m + departure,    departure ~ sum over (j, k) of weight[j, k] N(0, diag(t_k, s_j ...))

m is the gap that all locations share. The mixture over a fixed grid of scales is Stephens's (2017)
adaptive shrinkage. Each location is given the prior that the others imply. Its own rows then count
once, and a lone location gets the fixed, broad prior that the learning starts from.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import SHARED_VARIANCE
from sddist.inference.differences.likelihood import GapLikelihood
from sddist.inference.estimates import mixture
from sddist.inference.estimates.score import Priors, components
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.chunks import Map, as_task, chunks
from sddist.numerics.matrices import matvec, trace, with_ridge
from sddist.numerics.rows import Floats

PRIOR_ROUNDS, SHARED_STEPS = 6, 10  # fixed, so that the result is continuous in the data
# The prior is learned from 1e7 / terms^2 locations, within these. More would not sharpen it.
PRIOR_LOCATIONS, PRIOR_NUMBERS = (200, 4000), 1e7
BROAD_LOCATIONS = 4.0  # the broad prior counts as so many, so that a few cannot overrule it
ROUNDING_SHARE = 1e-13
FIRST_SLOPES_VARIANCE = 0.1  # of the shared gap, over all its slopes, from which the rounds start


class SharedGap(NamedTuple):
    mean: Floats  # (d,): m
    covariance: Floats  # (d, d)


def prior_locations(size: int) -> int:
    """Return the most locations that the prior is learned from, for gaps of this many terms."""
    return int(np.clip(PRIOR_NUMBERS / size**2, *PRIOR_LOCATIONS))


def learn_prior(gaps: GapLikelihood, map_tasks: Map = map) -> tuple[Priors, SharedGap]:
    """Past `prior_locations`, an even sample gives one prior for all."""
    count, size = gaps.diagonal.shape
    stride = -(-count // prior_locations(size))
    priors, shared, weights = as_task(map_tasks, _learn, pick(gaps, slice(None, None, stride)))
    if stride > 1:
        variances = _intercept_and_slope(shared.covariance[0, 0], trace(shared.covariance), size)
        priors = Priors(shared.mean[None], variances[None], weights[None])
    return priors, shared


def _learn(gaps: GapLikelihood) -> tuple[Priors, SharedGap, Floats]:
    """Alternate between the shared gap, given the memberships, and the weights, given it."""
    count, size = gaps.diagonal.shape
    weights = broad = mixture.broad_weights()
    slope_variance = FIRST_SLOPES_VARIANCE / size
    membership = np.broadcast_to(broad, (count, *broad.shape))
    cuts = chunks(count, size**2 + broad.size)
    parts = [pick(gaps, cut) for cut in cuts]
    about_shared = [_SharedLikelihood(part, broad) for part in parts]
    for _ in range(PRIOR_ROUNDS):
        averaged = map(_SharedLikelihood.averaged, about_shared, [membership[k] for k in cuts])
        vectors, precisions = zip(*averaged, strict=True)
        vector = np.sum([part.sum(0) for part in vectors], 0)
        precision = np.sum([part.sum(0) for part in precisions], 0)
        slope_variance, precision = _with_own_prior(vector, precision, slope_variance)
        centres = map(partial(_without_each, vector, precision), vectors, precisions)
        priors = [Priors(centre, variance, broad[None]) for centre, variance in centres]

        log_marginals = [each.log_marginal for each in map(components, parts, priors)]
        marginal = mixture.scaled_marginals(np.concatenate(log_marginals))
        weights = mixture.improve_weights(marginal, weights, BROAD_LOCATIONS * broad)
        own_weights = mixture.weights_without_each(marginal, weights, BROAD_LOCATIONS * broad)
        membership = mixture.normalised(marginal * own_weights)

    covariance = np.linalg.inv(precision)
    learned = concatenate(priors)._replace(weights=own_weights)
    return learned, SharedGap(covariance @ vector, covariance), weights


def _with_own_prior(vector: Floats, precision: Floats, variance: float) -> tuple[float, Floats]:
    """Add the shared gap's prior, N(0, diag(SHARED_VARIANCE, variance ...)), to a precision.

    The slopes' variance is estimated by EM, as their mean posterior square: noise is not shared.
    """
    # With the intercept integrated out, one rotation serves every step.
    on_intercept = precision[0, 1:] / (precision[0, 0] + 1 / SHARED_VARIANCE)
    values, axes = np.linalg.eigh(precision[1:, 1:] - np.outer(on_intercept, precision[0, 1:]))
    rotated = (vector[1:] - on_intercept * vector[0]) @ axes
    for _ in range(SHARED_STEPS):
        prior = np.r_[SHARED_VARIANCE, [variance] * len(values)]
        spread = 1 / (values + 1 / prior[1:])
        variance = ((spread * rotated) ** 2 + spread).sum() / max(len(values), 1)
    return variance, precision + np.diag(1 / prior)


def _without_each(
    vector: Floats, precision: Floats, vectors: Floats, precisions: Floats
) -> tuple[Floats, Floats]:
    """Return the shared gap and its variances, for each location, as the others imply them.

        centre_i = (P - P_i)^-1 (h - h_i)

    vector: (d,), h. precision: (d, d), P. vectors: (n, d), h_i. precisions: (n, d, d), P_i.
    """
    # A location can have so nearly all of the precision that rounding is what the others leave.
    covariances = np.linalg.inv(
        with_ridge(precision - precisions, ROUNDING_SHARE * trace(precision))
    )
    variances = _intercept_and_slope(covariances[:, 0, 0], trace(covariances), len(precision))
    return matvec(covariances, vector - vectors), variances


def _intercept_and_slope(intercept: Floats, whole: Floats, size: int) -> Floats:
    """Return the intercept's variance and the slopes' mean one: (..., 2). whole: their sum."""
    return np.stack([intercept, (whole - intercept) / max(size - 1, 1)], -1).clip(0)


class _SharedLikelihood:
    """What each location says about the shared gap, once its own departure is integrated out.

        h_i = (1 + I D)^-1 b,    P_i = (1 + I D)^-1 I

    D is a component's covariance. Its slopes are integrated out here, the rest in `averaged`.
    """

    def __init__(self, gaps: GapLikelihood, broad: Floats) -> None:
        zero = np.zeros_like(gaps.diagonal)
        self.gaps = gaps
        self.parts = components(gaps, Priors(zero, np.zeros((len(zero), 2)), broad[None]))
        self.kept = 1 - self.parts.slope_variance * gaps.diagonal[:, None, 1:]
        first_row = [self.parts.intercept_information, self.kept * gaps.coupling[:, None]]
        self.first_row = gaps.rotate_back(np.concatenate(first_row, axis=2))
        vector = [self.parts.intercept_vector, self.kept * gaps.information_vector[:, None, 1:]]
        self.vector = gaps.rotate_back(np.concatenate(vector, axis=2))

    def averaged(self, membership: Floats) -> tuple[Floats, Floats]:
        """Return h_i, (n, d), and P_i, (n, d, d), averaged by the memberships, (n, J, K)."""
        by_scale = membership.sum(2, keepdims=True)
        intercept_mean, intercept_variance = (
            (membership * value).sum(2, keepdims=True)
            for value in (self.parts.intercept_mean, self.parts.intercept_variance)
        )
        vectors = (by_scale * self.vector - intercept_mean * self.first_row).sum(1)
        diagonal = (by_scale * self.kept).sum(1) * self.gaps.diagonal[:, 1:]
        precisions = self.gaps.full_matrices((by_scale * self.first_row).sum(1), diagonal)
        return vectors, precisions - (intercept_variance * self.first_row).mT @ self.first_row
