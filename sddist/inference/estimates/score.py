"""The calibrated score: sdd_calibrated = E(|delta| given the rows), with its interval.

Each gap's prior is a mixture of normals:

    delta | component (j, k) ~ N(centre, diag(t_k, s_j, ..., s_j))
    t_k = SCALES[k]^2 + Var(centre's intercept)
    s_j = SCALES[j]^2 / (d - 1) + Var(centre's slope)

Integrating the slopes out first leaves a problem in the intercept alone, so all components come in
closed form. Arrays are (n, J, K) or (n, J, d - 1): comparisons, slope scales, and then intercept
scales or rotated slopes.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import SCALES, TAIL
from sddist.inference.differences.likelihood import GapLikelihood
from sddist.inference.estimates.mixture import (
    deal_draws,
    even_normals,
    normalised,
    scaled_marginals,
)
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.chunks import Map, chunks
from sddist.numerics.rows import Flags, Floats, Integers

# Draws for each location: 1e7 / locations, within these, which bounds their memory.
DRAWS, DRAW_NUMBERS = (250, 1000), 1e7
NO_LENGTH = 1e-12  # a squared length under this is rounding
LIVE_DRAWS = 3  # arrays of draws in use at once
CHUNKS_A_TASK = 10


class Priors(NamedTuple):
    """Each comparison's own. Where n is 1, that prior serves them all."""

    centre: Floats  # (n, d): the shared gap
    centre_variance: Floats  # (n, 2): its uncertainty, in the intercept and in each slope
    weights: Floats  # (n, J, K): of the components

    def of(self, comparisons: Flags | slice) -> "Priors":
        return self if len(self.centre) == 1 else pick(self, comparisons)


class GapComponents(NamedTuple):
    """The posterior of a gap minus its centre, under each component."""

    slope_variance: Floats  # (n, J, d - 1): given the intercept
    slope_mean: (
        Floats  # at intercept 0; it falls by slope_variance * coupling per unit of intercept
    )
    intercept_information: Floats  # (n, J, 1): with the slopes integrated out
    intercept_vector: Floats  # (n, J, 1): likewise
    intercept_variance: Floats  # (n, J, K)
    intercept_mean: Floats  # (n, J, K)
    log_marginal: Floats  # (n, J, K): the log of the marginal likelihood, up to a constant


def components(gaps: GapLikelihood, priors: Priors) -> GapComponents:
    """Update every component by the rule for normals: in the slopes, and then in the intercept.

    With r = b - I centre, lambda the slopes' diagonal of I, and c their coupling to the intercept:

        v = s / (1 + s lambda)                      slope_variance
        i = I_00 - sum of v c^2                     intercept_information
        h = r_0 - sum of v r c                      intercept_vector
        u = t / (1 + t i)                           intercept_variance, whose mean is u h
        2 log marginal = sum of (v r^2 - log(1 + s lambda)) + u h^2 - log(1 + t i)
    """
    centre, slopes = gaps.rotate(priors.centre), gaps.coupling.shape[1]
    r = gaps.information_vector - gaps.diagonal * centre
    r[:, 0] -= (gaps.coupling * centre[:, 1:]).sum(1)
    r[:, 1:] -= gaps.coupling * centre[:, :1]

    s = (SCALES**2 / max(slopes, 1) + priors.centre_variance[:, 1:])[:, :, None]
    slope_gain = 1 + s * gaps.diagonal[:, None, 1:]
    v = s / slope_gain
    slope_mean, c = v * r[:, None, 1:], gaps.coupling[:, :, None]
    i = (gaps.diagonal[:, :1, None] - v @ c**2).clip(0)
    h = r[:, :1, None] - slope_mean @ c

    t = (SCALES**2 + priors.centre_variance[:, :1])[:, None]
    intercept_gain = 1 + t * i
    u = t / intercept_gain
    intercept_mean = u * h
    of_slopes = slope_mean @ r[:, 1:, None] - np.log(slope_gain).sum(2, keepdims=True)
    log_marginal = (of_slopes + intercept_mean * h - np.log(intercept_gain)) / 2
    return GapComponents(v, slope_mean, i, h, u, intercept_mean, log_marginal)


class GapPosterior(NamedTuple):
    mean: Floats  # (n, d)
    intercept: Floats  # (n, draws)
    squared_slopes: Floats  # (n, draws): the length's square, less the intercept's


def draw_posterior(gaps: GapLikelihood, priors: Priors, draws: int, seed: int) -> GapPosterior:
    """Return each gap's exact posterior mean, and draws of its intercept and its slopes' length."""
    parts = components(gaps, priors)
    membership = normalised(scaled_marginals(parts.log_marginal) * priors.weights)
    centre = gaps.rotate(priors.centre)
    at_zero = centre[:, None, 1:] + parts.slope_mean
    per_intercept = -parts.slope_variance * gaps.coupling[:, None]

    intercept = (membership * parts.intercept_mean).sum(2, keepdims=True)
    slopes = (membership.sum(2, keepdims=True) * at_zero + intercept * per_intercept).sum(1)
    mean = np.column_stack([centre[:, 0] + intercept.sum((1, 2)), slopes])

    component, noise = deal_draws(membership, draws), even_normals(draws, seed)
    # Outward from zero, so that swapping the outcome's coding mirrors every draw.
    outward = np.where(mean[:, :1] < 0, -noise[0], noise[0])
    offset = parts.intercept_mean.take(component)
    offset += np.sqrt(parts.intercept_variance).take(component) * outward
    squared: Floats = np.zeros_like(offset)
    if gaps.coupling.size:
        scale = component // len(SCALES)
        squared = _squared_slopes(
            at_zero, per_intercept, parts.slope_variance, scale, offset, noise[1:]
        )
    return GapPosterior(gaps.rotate_back(mean[:, None])[:, 0], centre[:, :1] + offset, squared)


def _squared_slopes(
    at_zero: Floats,
    per_intercept: Floats,
    variance: Floats,
    scale: Integers,
    intercept: Floats,
    noise: Floats,
) -> Floats:
    """Draw the slopes' squared length from two numbers, however many slopes there are.

        m = at_zero + intercept per_intercept,    |slopes|^2 = (|m| + sqrt(along) z_0)^2 + rest

    The part along their mean m is normal, exactly, with variance along = m' v m / |m|^2. The rest
    is a sum of squares, taken as the gamma with its mean and variance, and drawn from z_1 by Wilson
    and Hilferty's (1931) cube root. This also makes the draws blind to how features are coded.

    at_zero, per_intercept, variance: (n, J, d - 1). scale: (n, draws), an index into (n, J).
    intercept: (n, draws). noise: (2, draws).
    """

    def weighted_square(weight: Floats | float) -> Floats:
        a, b, c = (
            (weight * product).sum(2).take(scale)
            for product in (at_zero**2, 2 * at_zero * per_intercept, per_intercept**2)
        )
        return (a + intercept * (b + intercept * c)).clip(0)

    squared_mean = weighted_square(1.0)
    # A mean that is zero but for rounding has no direction: then all of the length is the rest.
    along = weighted_square(variance) / (squared_mean + NO_LENGTH)
    rest = np.maximum(variance.sum(2).take(scale) - along, NO_LENGTH**2)
    spread = (2 / 9 * ((variance**2).sum(2).take(scale) - along**2) / rest**2).clip(0, 2 / 9)
    root = (1 - spread + noise[1] * np.sqrt(spread)).clip(0)
    along_mean = np.sqrt(squared_mean) + np.sqrt(along) * noise[0]
    return along_mean**2 + rest * root * root * root


class CalibratedScores(NamedTuple):
    interval: Floats  # (n, 3): the posterior mean, and the central 95%
    gap: Floats  # (n, d): the gap's posterior mean
    draws: Floats  # (n, draws), sorted, in single precision


def draw_count(locations: int) -> int:
    return int(np.clip(DRAW_NUMBERS / locations, *DRAWS))


def calibrated_scores(
    gaps: GapLikelihood, priors: Priors, seed: int, map_tasks: Map
) -> CalibratedScores:
    """A score is the root-mean-square gap in log-odds."""
    count = len(gaps.diagonal)
    draws = draw_count(count)
    cuts = chunks(count, draws * LIVE_DRAWS / CHUNKS_A_TASK)
    arguments = [pick(gaps, cut) for cut in cuts], [priors.of(cut) for cut in cuts]
    scores: CalibratedScores = concatenate(
        list(map_tasks(partial(_of_task, draws=draws, seed=seed), *arguments))
    )
    return scores


def _of_task(gaps: GapLikelihood, priors: Priors, draws: int, seed: int) -> CalibratedScores:
    cuts = chunks(len(gaps.diagonal), draws * LIVE_DRAWS)
    return concatenate([_of_chunk(pick(gaps, cut), priors.of(cut), draws, seed) for cut in cuts])


def _of_chunk(gaps: GapLikelihood, priors: Priors, draws: int, seed: int) -> CalibratedScores:
    posterior = draw_posterior(gaps, priors, draws, seed)
    lengths = np.sort(np.sqrt(posterior.intercept**2 + posterior.squared_slopes), axis=1)
    mean, tail = lengths.mean(1), int(TAIL * draws)
    # A mean can lie outside the quantiles when a small chance of a large gap dominates it.
    low, high = np.minimum(lengths[:, tail], mean), np.maximum(lengths[:, -1 - tail], mean)
    return CalibratedScores(
        np.column_stack([mean, low, high]), posterior.mean, lengths.astype(np.float32)
    )
