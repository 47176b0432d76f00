"""Each gap's posterior under a mixture of normal priors.

A component of the prior has one variance for the level and one for every slope. Integrating the
slopes out first leaves a problem in the level alone, so all components come in closed form.
Arrays run over comparisons, then slope scales, then level scales or turned slopes.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.model.findings import Gaps
from sddist.numerics.rows import Floats, Integers

# Root-mean-square sizes, in log-odds, of the level's and the slopes' part of a gap.
SCALES = np.r_[0.0, 0.02, 0.04, 0.08 * 2 ** (np.arange(10) / 2), 2.8, 5.0]


class Priors(NamedTuple):
    """For each comparison: normals round a centre, at every pair of scales."""

    centre: Floats
    blur: Floats  # the centre's own variance: in the level, and in each slope
    shares: Floats


class Components(NamedTuple):
    """The posterior of a gap minus its centre, under each component."""

    slope_variance: Floats  # given the level
    slope_mean: Floats  # at level 0; it falls by slope_variance * coupling per unit of level
    level_information: Floats
    level_score: Floats
    level_variance: Floats
    level_mean: Floats
    log_evidence: Floats


def turn(gaps: Gaps, vectors: Floats) -> Floats:
    return np.column_stack([vectors[:, 0], (vectors[:, None, 1:] @ gaps.axes)[:, 0]])


def turn_back(gaps: Gaps, vectors: Floats) -> Floats:
    """Undo the turn, along the last axis of (comparisons, any number of, vectors)."""
    return np.concatenate([vectors[..., :1], vectors[..., 1:] @ gaps.axes.mT], axis=-1)


def full_matrices(gaps: Gaps, first_row: Floats, diagonal: Floats) -> Floats:
    """Build symmetric matrices from the first row, turned back, and the slopes' turned diagonal."""
    matrices = np.empty((*first_row.shape, first_row.shape[1]))
    matrices[:, 1:, 1:] = (gaps.axes * diagonal[:, None]) @ gaps.axes.mT
    matrices[:, 0] = matrices[:, :, 0] = first_row
    return matrices


def components(gaps: Gaps, centre: Floats, blur: Floats) -> Components:
    centre, slopes = turn(gaps, centre), gaps.coupling.shape[1]
    rest = gaps.score - gaps.diagonal * centre
    rest[:, 0] -= (gaps.coupling * centre[:, 1:]).sum(1)
    rest[:, 1:] -= gaps.coupling * centre[:, :1]

    slope_prior = (SCALES**2 / max(slopes, 1) + blur[:, 1:])[:, :, None]
    slope_gain = 1 + slope_prior * gaps.diagonal[:, None, 1:]
    slope_variance = slope_prior / slope_gain
    slope_mean = slope_variance * rest[:, None, 1:]
    coupling = gaps.coupling[:, :, None]
    information = (gaps.diagonal[:, :1, None] - slope_variance @ coupling**2).clip(0)
    score = rest[:, :1, None] - slope_mean @ coupling

    level_prior = (SCALES**2 + blur[:, :1])[:, None]
    level_gain = 1 + level_prior * information
    level_variance = level_prior / level_gain
    level_mean = level_variance * score
    of_slopes = slope_mean @ rest[:, 1:, None] - np.log(slope_gain).sum(2, keepdims=True)
    evidence = (of_slopes + level_mean * score - np.log(level_gain)) / 2
    return Components(
        slope_variance, slope_mean, information, score, level_variance, level_mean, evidence
    )


def likelihoods(parts: Components) -> Floats:
    scaled: Floats = np.exp(parts.log_evidence - parts.log_evidence.max((1, 2), keepdims=True))
    return scaled


def normalised(shares: Floats) -> Floats:
    result: Floats = shares / shares.sum((1, 2), keepdims=True)
    return result


def summarise(gaps: Gaps, priors: Priors, draws: int, seed: int) -> tuple[Floats, Floats]:
    """Return each gap's posterior mean, and draws of its length."""
    parts = components(gaps, priors.centre, priors.blur)
    shares = normalised(likelihoods(parts) * priors.shares)
    centre = turn(gaps, priors.centre)
    at_zero = centre[:, None, 1:] + parts.slope_mean
    per_level = -parts.slope_variance * gaps.coupling[:, None]

    level = (shares * parts.level_mean).sum(2, keepdims=True)
    slopes = (shares.sum(2, keepdims=True) * at_zero + level * per_level).sum(1)
    mean = np.column_stack([centre[:, 0] + level.sum((1, 2)), slopes])

    # Components take turns in proportion to their shares, which removes most of the noise.
    ends = np.rint(shares.reshape(len(shares), -1).cumsum(1) * draws).astype(np.int64)
    turns = np.diff(ends, axis=1, prepend=0).ravel()
    component = np.arange(shares.size).repeat(turns).reshape(-1, draws)
    noise = _even_normals(draws, seed)
    # Outward from zero, so that swapping the outcome's coding mirrors every draw.
    outward = np.where(mean[:, :1] < 0, -noise[0], noise[0])
    offset = parts.level_mean.take(component)
    offset += np.sqrt(parts.level_variance).take(component) * outward
    squared = _squared_slopes(
        at_zero, per_level, parts.slope_variance, component // len(SCALES), offset, noise[1:]
    )
    return turn_back(gaps, mean[:, None])[:, 0], np.sqrt((centre[:, :1] + offset) ** 2 + squared)


def _squared_slopes(
    at_zero: Floats,
    per_level: Floats,
    variance: Floats,
    scale: Integers,
    level: Floats,
    noise: Floats,
) -> Floats:
    """Draw the slopes' squared length from two numbers, however many slopes there are.

    The part along their mean is normal, exactly. The rest is a sum of squares, taken as the gamma
    with its mean and variance. This also makes the draws blind to how features are coded.
    """

    def quadratic(weight: Floats | float) -> Floats:
        a, b, c = (
            (weight * product).sum(2).take(scale)
            for product in (at_zero**2, 2 * at_zero * per_level, per_level**2)
        )
        value: Floats = (a + level * (b + level * c)).clip(0)
        return value

    squared_mean = quadratic(1.0)
    # A mean that is zero but for rounding has no direction: then all of the length is "the rest".
    along = quadratic(variance) / (squared_mean + 1e-12)
    rest = np.maximum(variance.sum(2).take(scale) - along, 1e-30)
    spread = (2 / 9 * ((variance**2).sum(2).take(scale) - along**2) / rest**2).clip(0, 2 / 9)
    root = (1 - spread + noise[1] * np.sqrt(spread)).clip(0)  # Wilson and Hilferty's cube root
    along_mean = np.sqrt(squared_mean) + np.sqrt(along) * noise[0]
    squared: Floats = along_mean**2 + rest * root * root * root
    return squared


def _even_normals(draws: int, seed: int) -> Floats:
    """Three normal sequences, spread evenly over any run of draws (a shifted Kronecker lattice)."""
    steps = 1.2207440846057596 ** -np.arange(1.0, 4.0)
    shift = np.random.default_rng(seed).random(3)
    normals: Floats = special.ndtri((shift[:, None] + steps[:, None] * np.arange(draws)) % 1)
    return normals
