"""The weights of a mixture of normal priors on a fixed grid of scales (Stephens 2017)."""

import numpy as np
from scipy import special

from sddist.inference.constants import SCALES
from sddist.numerics.rows import Floats, Integers

# Steps of EM, within these, and fewer as the likelihoods grow. They are fixed, so that the result
# is continuous in the data. Too few leave weight in the tails, and the extremes too little shrunk.
STEPS, STEP_NUMBERS = (40, 300), 3e6
# The broad prior's log-normals, each a median and the standard deviation of its log: of a gap's
# size, and of how many times larger its slopes are than its intercept, when it is spread.
BROAD_SIZE, BROAD_SPREAD = (0.4, 1.2), (3.0, 0.35)
BROAD_CHANCES = 0.5, 0.2, 0.15, 0.15  # spread over the terms, intercept alone, no gap, any shape


def broad_weights() -> Floats:
    """Return the prior that a lone location gets: (slopes' scales, intercept's scales)."""
    above_zero = SCALES.clip(SCALES[1] / 1.5)  # a log-normal needs a small size in place of none
    intercept, slopes = np.meshgrid(above_zero, above_zero)
    size = _log_normal(np.hypot(intercept, slopes), *BROAD_SIZE)
    spread = _log_normal(slopes / intercept, *BROAD_SPREAD)
    none = SCALES == 0
    shapes = size * spread, size * none[:, None], none[:, None] * none * 1.0, size
    return np.average(normalised(np.array(shapes)), axis=0, weights=BROAD_CHANCES)


def _log_normal(values: Floats, median: float, deviation: float) -> Floats:
    """Return the density of the values' logs, up to a constant."""
    return np.exp(-((np.log(values / median) / deviation) ** 2) / 2)


def normalised(weights: Floats) -> Floats:
    """Make each location's weights add up to one. weights: (n, components...)."""
    return weights / weights.sum(tuple(range(1, weights.ndim)), keepdims=True)


def scaled_marginals(log_marginal: Floats) -> Floats:
    """Return marginal likelihoods as shares of each location's largest: (n, components...)."""
    largest = log_marginal.max(tuple(range(1, log_marginal.ndim)), keepdims=True)
    return np.exp(log_marginal - largest)


def improve_weights(marginal: Floats, start: Floats, broad: Floats) -> Floats:
    """Take steps of EM (Dempster, Laird and Rubin 1977), with the broad prior as more locations.

        weight <- (sum over locations of weight L / sum(weight L) + broad) / (n + sum of broad)

    marginal: (n, components...), L. start, broad: (components...), the second in locations.
    """
    flat, weights = marginal.reshape(len(marginal), -1), start.ravel()
    for _ in range(int(np.clip(STEP_NUMBERS / flat.size, *STEPS))):
        members = weights * ((1 / (flat @ weights)) @ flat)
        weights = (members + broad.ravel()) / (len(flat) + broad.sum())
    return weights.reshape(broad.shape)


def weights_without_each(marginal: Floats, weights: Floats, broad: Floats) -> Floats:
    """Return, for each location, the weights that the others' memberships imply."""
    membership = normalised(marginal * weights)
    return normalised((membership.sum(0) - membership).clip(0) + broad)


def deal_draws(membership: Floats, draws: int) -> Integers:
    """Give each component its share of the draws, which removes most of their noise.

    Return (n, draws) indices into the flattened memberships.
    """
    ends = np.rint(membership.reshape(len(membership), -1).cumsum(1) * draws).astype(np.int64)
    counts = np.diff(ends, axis=1, prepend=0).ravel()
    return np.arange(membership.size).repeat(counts).reshape(-1, draws)


def even_normals(draws: int, seed: int) -> Floats:
    """Three normal sequences, spread evenly over any run of draws (a shifted Kronecker lattice)."""
    steps = 1.2207440846057596 ** -np.arange(1.0, 4.0)  # the root of x^4 = x + 1
    shift = np.random.default_rng(seed).random(3)
    return special.ndtri((shift[:, None] + steps[:, None] * np.arange(draws)) % 1)
