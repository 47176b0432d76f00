"""The calibrated score: sdd_calibrated = E(|delta| given the rows), with its interval."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import DRAW_NUMBERS, DRAWS, TAIL
from sddist.inference.estimates.chunks import Map, chunks
from sddist.inference.estimates.gap_posterior import Priors, draw_posterior
from sddist.inference.evidence.gap_likelihood import GapLikelihood
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Floats

LIVE_DRAWS = 3  # arrays of draws in use at once
CHUNKS_A_TASK = 10


class CalibratedScores(NamedTuple):
    interval: Floats  # (n, 3): the posterior mean, and the central 95%
    gap: Floats  # (n, d): the gap's posterior mean
    draws: Floats  # (n, draws), sorted, in single precision


def draw_count(locations: int) -> int:
    return int(np.clip(DRAW_NUMBERS / locations, *DRAWS))


def calibrated_scores(
    gaps: GapLikelihood, priors: Priors, seed: int, each: Map
) -> CalibratedScores:
    """A score is the root-mean-square gap in log-odds."""
    count = len(gaps.diagonal)
    draws = draw_count(count)
    cuts = chunks(count, draws * LIVE_DRAWS / CHUNKS_A_TASK)
    arguments = [pick(gaps, cut) for cut in cuts], [priors.of(cut) for cut in cuts]
    scores: CalibratedScores = concatenate(
        list(each(partial(_of_task, draws=draws, seed=seed), *arguments))
    )
    return scores


def _of_task(gaps: GapLikelihood, priors: Priors, draws: int, seed: int) -> CalibratedScores:
    cuts = chunks(len(gaps.diagonal), draws * LIVE_DRAWS)
    return concatenate([_of_chunk(pick(gaps, cut), priors.of(cut), draws, seed) for cut in cuts])


def _of_chunk(gaps: GapLikelihood, priors: Priors, draws: int, seed: int) -> CalibratedScores:
    posterior = draw_posterior(gaps, priors, draws, seed)
    lengths = np.sort(np.sqrt(posterior.level**2 + posterior.squared_slopes), axis=1)
    mean, tail = lengths.mean(1), int(TAIL * draws)
    # A mean can lie outside the quantiles when a small chance of a large gap dominates it.
    low, high = np.minimum(lengths[:, tail], mean), np.maximum(lengths[:, -1 - tail], mean)
    return CalibratedScores(
        np.column_stack([mean, low, high]), posterior.mean, lengths.astype(np.float32)
    )
