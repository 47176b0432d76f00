"""Each location's log odds ratio, or its trend, drawn toward like places' by empirical Bayes.

    theta_i = centre_i + departure,    departure ~ sum over k of weight_k N(0, SCALES_k^2)

The centres are a regression on what describes the locations. Each location is given the centre and
the weights that the others imply, so its own rows count once. Its likelihood is a whole curve, and
is integrated by adaptive Gauss-Hermite quadrature. Arrays are (n, K): locations by components.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.inference.constants import ALLOWANCE, SCALES, TAIL
from sddist.inference.estimates import mixture
from sddist.inference.estimates.like_places import Centres, Descriptors
from sddist.inference.likelihoods import (
    LARGEST_LOG_RATIO,
    Likelihoods,
    Parameter,
    homogeneity_p,
    p_value_against,
)
from sddist.inference.significance import bonferroni, variance_of_t
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.chunks import chunks
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

NUMBERS_EACH = 50  # of a location, while its interval is found
POINTS, WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
# The centres have settled when they move by less than this share of their standard errors.
SETTLED, MOST_ROUNDS = 0.05, 60
LEAST_VARIANCE = 1e-12  # of a component's posterior, which rounding could leave negative
# The broad prior counts as so many locations, so that no scale's weight is ever zero. It counts for
# more where the centre is wanted, since its narrow and wide scales let outliers go without a pull.
BROAD_LOCATIONS, BROAD_FOR_TYPICAL = 1.0, 12.0
ROUGH_MODE = 1e-2  # the quadrature only needs its points near the mode
FULL_STEPS = 15  # later rounds go half way
FIRST_SCALE = 0.3  # of the departures, for the regression that the rounds start from


class Components(NamedTuple):
    """A location's posterior under each component of its prior."""

    log_marginal: Floats
    mean: Floats
    variance: Floats
    score: Floats  # the likelihood's, averaged over the posterior
    information: Floats  # likewise


class Posterior(NamedTuple):
    centres: Centres
    membership: Floats
    components: Components

    @property
    def mean(self) -> Floats:
        return (self.membership * self.components.mean).sum(1)

    @property
    def own_share(self) -> Floats:
        """The weight of the location's own rows: t I / (1 + t I), for a prior variance t."""
        gain = _prior_variances(self.centres) * self.components.information
        return (self.membership * gain / (1 + gain)).sum(1)

    def interval(self) -> Floats:
        """Return the mean and the central 95%, widened to hold the mean: (n, 3)."""
        means, membership = self.components.mean[:, None], self.membership[:, None]
        deviations = np.sqrt(self.components.variance)[:, None]
        targets = special.ndtri([TAIL, 1 - TAIL])

        def probit_of_cdf(points: Floats) -> tuple[Floats, Floats]:
            z = (points[..., None] - means) / deviations
            probit = special.ndtri((membership * special.ndtr(z)).sum(2).clip(0, 1))
            density = (membership * np.exp(-(z**2) / 2) / deviations).sum(2)
            return probit - targets, density / np.exp(-(probit**2) / 2)

        mean = self.mean[:, None]
        deviation = (self.membership * deviations[:, 0]).sum(1, keepdims=True)
        start = mean + targets * deviation
        ends = increasing_root(probit_of_cdf, start, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        return np.hstack([mean, np.minimum(ends[:, :1], mean), np.maximum(ends[:, 1:], mean)])

    def draws(self, count: int, seed: int) -> Floats:
        """Return (n, count). They go outward from zero, so a recoded outcome mirrors them."""
        component = mixture.deal_draws(self.membership, count)
        noise = np.where(self.mean[:, None] < 0, -1, 1) * mixture.even_normals(count, seed)[0]
        deviation = np.sqrt(self.components.variance).take(component)
        return self.components.mean.take(component) + deviation * noise


class Shrinkage(NamedTuple):
    posterior: Posterior
    converged: bool


class Across(NamedTuple):
    posterior: Posterior
    interval: Floats  # (n, 3): the posterior mean, and the central 95%
    own_share: Floats
    typical: Centres  # the typical location's value, as the others imply it
    typical_p: Floats  # (n,): the test of that value, on the location's own rows
    differ_p: float  # the test of one value everywhere: by Cochran's Q, and by the most extreme
    converged: bool


def across_locations(
    parameter: Parameter, descriptors: Descriptors, cross_location_effect: float
) -> Across:
    """The typical value is the centre of a prior without descriptors.

    The mixture takes outliers into its wide components, so gaps that all go one way do not pull it.
    """
    count = len(parameter.dof)
    likelihoods = parameter.likelihood.discounted(variance_of_t(parameter.dof))
    like = shrink(likelihoods, descriptors, BROAD_LOCATIONS)
    plain = shrink(likelihoods, Descriptors.none(count), BROAD_FOR_TYPICAL)
    typical = plain.posterior.centres
    typical = typical._replace(variance=cross_location_effect * typical.variance)

    cuts = chunks(count, NUMBERS_EACH)
    arguments = (
        [pick(value, cut) for cut in cuts] for value in (like.posterior, parameter, typical)
    )
    interval, typical_p = map(np.concatenate, zip(*map(_read_off, *arguments), strict=True))
    of_all = homogeneity_p(likelihoods, allowance=ALLOWANCE)
    differ_p = bonferroni([of_all, count * typical_p.min()]) if of_all >= 0 else np.nan
    converged = like.converged and plain.converged
    own_share = like.posterior.own_share
    if count == 1:  # with nothing to borrow from, a location keeps its own figures
        interval, own_share = np.column_stack(parameter.own[:3]), np.ones(1)
    return Across(like.posterior, interval, own_share, typical, typical_p, differ_p, converged)


def _read_off(
    posterior: Posterior, parameter: Parameter, typical: Centres
) -> tuple[Floats, Floats]:
    return posterior.interval(), p_value_against(parameter.likelihood, *typical, parameter.dof)


def shrink(likelihoods: Likelihoods, descriptors: Descriptors, broad_locations: float) -> Shrinkage:
    """Alternate between the mixture's weights, given the centres, and the centres, given them."""
    count = len(likelihoods.centre)
    weights = mixture.broad_weights().sum(0)
    broad = broad_locations * weights
    cuts = chunks(count, len(SCALES) * len(POINTS))
    parts = [pick(likelihoods, cut) for cut in cuts]
    modes = likelihoods.centre[:, None]
    _, score, information = likelihoods.function()(modes)
    vector, precision = _about_centre(score, information.clip(0), modes, FIRST_SCALE)
    variances = descriptors.first_variances()
    centres, variances = descriptors.regress(vector[:, 0], precision[:, 0], variances)

    for rounds in range(MOST_ROUNDS):
        components = concatenate(list(map(integrate, parts, [pick(centres, k) for k in cuts])))
        marginal = mixture.scaled_marginals(components.log_marginal)
        weights = mixture.improve_weights(marginal, weights, broad)
        own_weights = mixture.weights_without_each(marginal, weights, broad)
        posterior = Posterior(centres, mixture.normalised(marginal * own_weights), components)

        said = _about_centre(components.score, components.information, components.mean, SCALES)
        vector, precision = (posterior.membership * np.array(said)).sum(2)
        centres, variances = descriptors.regress(vector, precision, variances)
        moves = (centres.mean - posterior.centres.mean) ** 2 / centres.variance
        resizes = np.log(centres.variance / posterior.centres.variance) ** 2
        if max(moves.mean(), resizes.mean() / 4) < SETTLED**2:
            return Shrinkage(posterior, True)
        if rounds >= FULL_STEPS:  # a few places that are each other's centres can swing to and fro
            centres = Centres(*np.mean([centres, posterior.centres], axis=0))
    return Shrinkage(posterior, False)


def integrate(likelihoods: Likelihoods, centres: Centres) -> Components:
    """Place the quadrature's points by the mode and the curvature of each component's posterior."""
    function = likelihoods.function()
    centre, variance = centres.mean[:, None], _prior_variances(centres)

    def falling_score(points: Floats) -> tuple[Floats, Floats]:
        _, score, information = function(points)
        return (points - centre) / variance - score, 1 / variance + information.clip(0)

    start = np.broadcast_to(centre, variance.shape)
    mode = increasing_root(falling_score, start, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO, ROUGH_MODE)
    deviation = falling_score(mode)[1] ** -0.5

    points = mode + deviation * POINTS[:, None, None]  # (points, n, K)
    log, score, information = np.stack([function(each) for each in points], axis=1)
    log += POINTS[:, None, None] ** 2 / 2 - (points - centre) ** 2 / variance / 2
    largest = log.max(0)
    mass = WEIGHTS[:, None, None] * np.exp(log - largest)
    total = mass.sum(0)
    mass /= total
    mean = (mass * points).sum(0)
    return Components(
        largest + np.log(total * deviation / np.sqrt(variance)),
        mean,
        (mass * (points - mean) ** 2).sum(0).clip(LEAST_VARIANCE),
        (mass * score).sum(0),
        (mass * information).sum(0).clip(0),
    )


def _prior_variances(centres: Centres) -> Floats:
    return SCALES**2 + centres.variance[:, None]


def _about_centre(
    score: Floats, information: Floats, point: Floats | float, scale: Floats | float
) -> tuple[Floats, Floats]:
    """Return what a likelihood, taken as normal near a point, says of its location's centre.

    h = (score + I point) / (1 + scale^2 I),    p = I / (1 + scale^2 I)
    """
    damping = 1 + scale**2 * information
    return (score + information * point) / damping, information / damping
