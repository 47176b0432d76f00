"""The step across locations, for one compared group. It sees only the gaps' likelihoods."""

from typing import NamedTuple

import numpy as np

from sddist.model import posterior
from sddist.model.chunks import Map, slices
from sddist.model.findings import Gaps, pick
from sddist.numerics.rows import Floats, Integers

DRAWS = 1000
FEWEST_DRAWS = 250
MOST_NUMBERS = 1e7  # past 10,000 locations, fewer draws are taken
LIVE_DRAWS = 3  # arrays of draws in use at once


class Calibration(NamedTuple):
    score: Floats
    low: Floats
    high: Floats
    gap: Floats  # posterior mean, whitened
    draws: Floats  # of the gap's length; locations by draws


def draw_count(locations: int) -> int:
    return int(np.clip(MOST_NUMBERS / locations, FEWEST_DRAWS, DRAWS))


def calibrate(gaps: Gaps, priors: posterior.Priors, seed: int, each: Map) -> Calibration:
    count = len(gaps.score)
    gap, draws = np.empty_like(gaps.score), np.empty((count, draw_count(count)))

    def summarise(some: slice) -> None:
        own = posterior.Priors._make(field[some] for field in priors)
        gap[some], draws[some] = posterior.summarise(pick(gaps, some), own, draws.shape[1], seed)
        draws[some].sort(axis=1)

    list(each(summarise, slices(count, draws.shape[1] * LIVE_DRAWS)))
    score, tail = draws.mean(1), int(0.025 * draws.shape[1])
    # A mean can lie outside the quantiles when a small chance of a large gap dominates it.
    low, high = np.minimum(draws[:, tail], score), np.maximum(draws[:, -1 - tail], score)
    return Calibration(score, low, high, gap, draws)


def rank_intervals(draws: Floats, seed: int, each: Map) -> tuple[Integers, Integers]:
    """Return each location's central 95% of ranks, over joint draws. Rank 1 is the largest."""
    count, size = draws.shape
    joint = np.random.default_rng(seed).permuted(draws, axis=1).T
    ranks = np.empty((size, count), np.int32)

    def fill(draw: Floats, rank: Integers) -> None:
        rank[np.argsort(-draw)] = np.arange(1, count + 1)

    list(each(fill, joint, ranks))
    ranks.sort(axis=0)
    tail = int(0.025 * size)
    return ranks[tail].astype(np.int64), ranks[-1 - tail].astype(np.int64)
