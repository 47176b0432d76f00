"""The two figures that are drawn toward the other locations, with their intervals."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import DRAW_NUMBERS, DRAWS, TAIL
from sddist.inference.estimates.chunks import Map, chunks
from sddist.inference.estimates.gap_posterior import Posterior, Priors, draw_posterior
from sddist.inference.estimates.gap_prior import broad_shares, learn_prior
from sddist.inference.evidence.comparisons import Comparisons
from sddist.inference.evidence.gap_likelihood import GapLikelihood
from sddist.inference.significance import variance_of_t
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats

LIVE_DRAWS = 3  # arrays of draws in use at once


class Shrunken(NamedTuple):
    interval: Floats  # (3, n): the posterior mean, and the central 95%
    gap: Floats  # (n, d): the gap's posterior mean
    draws: Floats  # (n, draws), sorted; (n, 0) unless they were asked for


def draw_count(locations: int) -> int:
    return int(np.clip(DRAW_NUMBERS / locations, *DRAWS))


def calibrated_score(
    gaps: GapLikelihood, priors: Priors, ranked: Flags, seed: int, keep_draws: bool, each: Map
) -> Shrunken:
    """sdd_calibrated = E(|delta| given the rows): the root-mean-square gap in log-odds."""

    def length(posterior: Posterior) -> Floats:
        return np.sqrt(posterior.level**2 + posterior.squared_slopes)

    return _summarise(length, gaps, priors, ranked, seed, keep_draws, each)


def shrunken_log_odds_ratio(found: Comparisons, seed: int, keep_draws: bool, each: Map) -> Shrunken:
    """Treat each ranked log odds ratio as a gap of one term: I = 1 / variance, b = I gamma."""
    # With few events an estimate says little but its sign, so there the gap's likelihood stands in.
    own = 1 / (found.log_odds_ratio_variance * variance_of_t(found.freedom))
    information = np.where(found.ranked, own, found.likelihood.diagonal[:, 0])
    vector = np.where(
        found.ranked, own * found.log_odds_ratio, found.likelihood.information_vector[:, 0]
    )
    levels = GapLikelihood.of(vector[:, None], information[:, None, None])
    priors, _ = learn_prior(levels, broad_shares().sum(0, keepdims=True), each)
    return _summarise(attrgetter("level"), levels, priors, found.ranked, seed, keep_draws, each)


def _summarise(
    figure: Callable[[Posterior], Floats],
    gaps: GapLikelihood,
    priors: Priors,
    ranked: Flags,
    seed: int,
    keep_draws: bool,
    each: Map,
) -> Shrunken:
    """Draw a figure of each ranked gap's posterior, and read its mean and quantiles off them."""
    own = np.flatnonzero(ranked)
    count, size = len(own), draw_count(len(own))
    kept = np.empty((count, size * keep_draws), "f4" if count * size > DRAW_NUMBERS else "f8")
    result = Shrunken(np.empty((3, count)), np.empty((count, gaps.diagonal.shape[1])), kept)
    tail = int(TAIL * size)

    def fill(some: slice) -> None:
        posterior = draw_posterior(pick(gaps, own[some]), pick(priors, own[some]), size, seed)
        draws = np.sort(figure(posterior), axis=1)
        mean = draws.mean(1)
        # A mean can lie outside the quantiles when a small chance of a large gap dominates it.
        low, high = np.minimum(draws[:, tail], mean), np.maximum(draws[:, -1 - tail], mean)
        result.interval[:, some], result.gap[some] = (mean, low, high), posterior.mean
        kept[some] = draws[:, : kept.shape[1]]

    list(each(fill, chunks(count, size * LIVE_DRAWS)))
    return result
