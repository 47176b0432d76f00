"""The prior of the gaps, learned from all locations: a shared gap, and a mixture round it.

Each location is given the prior that the others imply. Its own rows then count once, and a lone
location gets the fixed, broad prior that the learning starts from.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.model.chunks import Map, chunks
from sddist.model.findings import Gaps, pick
from sddist.model.posterior import (
    SCALES,
    Priors,
    components,
    full_matrices,
    likelihoods,
    normalised,
    turn_back,
)
from sddist.numerics.rows import Floats

ROUNDS = 6  # fixed, like the next, so that the result is continuous in the data
MIXTURE_STEPS = 40
BROAD_LOCATIONS = 4.0  # the broad prior counts as this many locations
SHARED_LEVEL_VARIANCE = 1.0
MOST_LOCATIONS = 4000  # more would not sharpen the prior
MOST_NUMBERS = 1e7


class Shared(NamedTuple):
    mean: Floats
    covariance: Floats


def learn(gaps: Gaps, each: Map) -> tuple[Priors, Shared]:
    count, size = gaps.score.shape
    stride = -(-count // int(min(MOST_LOCATIONS, max(MOST_NUMBERS / size**2, 200))))
    priors, shared, shares = _learn(pick(gaps, slice(None, None, stride)), each)
    if stride > 1:
        common = shared.mean, _blur(shared.covariance[None])[0], shares
        priors = Priors(*(np.broadcast_to(value, (count, *value.shape)) for value in common))
    return priors, shared


def _learn(gaps: Gaps, each: Map) -> tuple[Priors, Shared, Floats]:
    count, size = gaps.score.shape
    broad = _broad_shares()
    shares, slope_variance = broad.ravel(), 0.1 / size
    chances = np.broadcast_to(broad, (count, *broad.shape))
    cuts = chunks(gaps)
    parts = [pick(gaps, some) for some in cuts]
    about_shared = list(each(_SharedLikelihood, parts))
    for _ in range(ROUNDS):
        told = list(each(_SharedLikelihood.averaged, about_shared, [chances[c] for c in cuts]))
        pulls, precisions = zip(*told, strict=True)
        pull, precision = (np.sum([p.sum(0) for p in some], 0) for some in (pulls, precisions))
        slope_variance, held = _hold_shared(pull, precision, slope_variance)
        others = each(partial(_without_own, pull, held), pulls, precisions)
        centres, blurs = zip(*others, strict=True)

        likelihood = np.concatenate(list(each(_likelihoods, parts, centres, blurs)))
        flat = likelihood.reshape(count, -1)
        for _ in range(MIXTURE_STEPS):
            members = shares * ((1 / (flat @ shares)) @ flat)
            shares = (members + BROAD_LOCATIONS * broad.ravel()) / (count + BROAD_LOCATIONS)
        own = normalised(likelihood * shares.reshape(broad.shape))
        without_own = normalised((own.sum(0) - own).clip(0) + BROAD_LOCATIONS * broad)
        chances = normalised(likelihood * without_own)

    covariance = np.linalg.inv(held)
    shared = Shared(covariance @ pull, covariance)
    priors = Priors(np.concatenate(centres), np.concatenate(blurs), without_own)
    return priors, shared, shares.reshape(broad.shape)


def _likelihoods(gaps: Gaps, centre: Floats, blur: Floats) -> Floats:
    return likelihoods(components(gaps, centre, blur))


def _without_own(
    pull: Floats, held: Floats, pulls: Floats, precisions: Floats
) -> tuple[Floats, Floats]:
    """Return the shared gap and its blur, for each location, as the others alone imply them."""
    covariances = np.linalg.inv(held - precisions)
    return (covariances @ (pull - pulls)[:, :, None])[:, :, 0], _blur(covariances)


def _broad_shares() -> Floats:
    """Sizes are log-normal round 0.4. A gap is most often spread over all of the terms."""
    level, slopes = np.meshgrid(*[SCALES.clip(SCALES[1] / 1.5)] * 2)
    size = np.exp(-((np.log(np.hypot(level, slopes) / 0.4) / 1.2) ** 2) / 2)
    spread = np.exp(-((np.log(slopes / level / 3) / 0.35) ** 2) / 2)
    none = SCALES == 0
    shapes = size * spread, size * none[:, None], none[:, None] * none * 1.0, size
    chances = 0.5, 0.2, 0.15, 0.15  # spread, in the level alone, no gap, any shape
    shares: Floats = np.average(normalised(np.array(shapes)), axis=0, weights=chances)
    return shares


def _hold_shared(pull: Floats, precision: Floats, slope_variance: float) -> tuple[float, Floats]:
    """Add the shared gap's own prior, whose slope variance is estimated: noise is not shared."""
    slopes = len(pull) - 1
    for _ in range(10):
        prior = np.r_[SHARED_LEVEL_VARIANCE, np.full(slopes, slope_variance)]
        held = precision + np.diag(1 / prior)
        covariance = np.linalg.inv(held)
        second_moments = (covariance @ pull) ** 2 + np.diag(covariance)
        slope_variance = second_moments[1:].sum() / max(slopes, 1)
    return slope_variance, held


def _blur(covariances: Floats) -> Floats:
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    slopes = max(variances.shape[1] - 1, 1)
    return np.column_stack([variances[:, 0], variances[:, 1:].sum(1) / slopes])


class _SharedLikelihood:
    """What each location says about the shared gap, once its own departure is integrated out."""

    def __init__(self, gaps: Gaps) -> None:
        self.gaps = gaps
        self.parts = components(gaps, np.zeros_like(gaps.score), np.zeros((len(gaps.score), 2)))
        self.kept = 1 - self.parts.slope_variance * gaps.diagonal[:, None, 1:]
        first_row = [self.parts.level_information, self.kept * gaps.coupling[:, None]]
        self.first_row = turn_back(gaps, np.concatenate(first_row, axis=2))
        score = [self.parts.level_score, self.kept * gaps.score[:, None, 1:]]
        self.score = turn_back(gaps, np.concatenate(score, axis=2))

    def averaged(self, chances: Floats) -> tuple[Floats, Floats]:
        """Return scores and precisions, averaged over components with the given chances."""
        by_scale = chances.sum(2, keepdims=True)
        level_mean, level_variance = (
            (chances * value).sum(2, keepdims=True)
            for value in (self.parts.level_mean, self.parts.level_variance)
        )
        pulls = (by_scale * self.score - level_mean * self.first_row).sum(1)
        diagonal = (by_scale * self.kept).sum(1) * self.gaps.diagonal[:, 1:]
        precisions = full_matrices(self.gaps, (by_scale * self.first_row).sum(1), diagonal)
        return pulls, precisions - (level_variance * self.first_row).mT @ self.first_row
