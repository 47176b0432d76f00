"""How sure an order is, from posterior draws of the scores: ranks' intervals, and grades."""

import numpy as np

from sddist.inference.constants import SURE_ORDER, TAIL
from sddist.inference.estimates.chunks import chunks
from sddist.numerics.rows import Floats, Integers

MOST_BANDS = 300  # past this many locations, neighbours are graded together
GRID = 1024


def rank_intervals(draws: Floats) -> tuple[Integers, Integers]:
    """Return each location's central 95% of ranks. Rank 1 is the largest.

    draws: (n, draws), each row in a random order, so that a column is one joint draw.
    """
    count, size = draws.shape
    ranks = np.empty((size, count), np.int32)
    for cut in chunks(size, count):
        order = np.argsort(-draws.T[cut], axis=1)
        np.put_along_axis(ranks[cut], order, np.arange(1, count + 1, dtype=np.int32), axis=1)
    ranks.sort(axis=0)
    tail = int(TAIL * size)
    return ranks[tail].astype(np.int64), ranks[-1 - tail].astype(np.int64)


def grades(draws: Floats, order: Integers) -> Integers:
    """Cut an order into tiers, 1 first (Kline, Rose and Walters 2024).

        maximise the sum, over pairs in different tiers, of  P(i above j) - SURE_ORDER

    by dynamic programming. draws: (n, draws). order: (n,), the locations from the top down.
    """
    count, size = draws.shape
    edges = np.arange(count + 1)
    if count > MOST_BANDS:  # finest at the top, where a tier may be one location
        spacings = np.linspace(0, count, MOST_BANDS // 2), np.geomspace(1, count, MOST_BANDS // 2)
        edges = np.unique(np.concatenate(spacings).round().astype(np.int64))
    sizes, each = np.diff(edges), np.arange(size)
    of_band = draws[order[edges[:-1, None] + each * sizes[:, None] // size], each]
    reward = np.triu((_chances_above(of_band) - SURE_ORDER) * np.outer(sizes, sizes), 1)

    # forgone[a, b] is the reward of the pairs within bands a to b, if those are one tier.
    forgone = reward[::-1].cumsum(0)[::-1].cumsum(1)
    least, start = np.zeros(len(edges)), np.zeros(len(edges), np.int64)
    for end in range(1, len(edges)):
        options = least[:end] + forgone[:end, end - 1]
        start[end] = options.argmin()
        least[end] = options[start[end]]
    is_first, end = np.zeros(count, np.int64), len(sizes)
    while end:
        end = start[end]
        is_first[edges[end]] = 1
    grade = np.empty_like(is_first)
    grade[order] = is_first.cumsum()
    return grade


def _chances_above(draws: Floats) -> Floats:
    """Return P(row a's draw > row b's), (rows, rows), from histograms on one grid of quantiles."""
    grid = np.sort(draws, axis=None)[:: 1 + draws.size // GRID]
    bins = np.searchsorted(grid, draws) + (GRID + 1) * np.arange(len(draws))[:, None]
    shares = np.bincount(bins.ravel(), minlength=(GRID + 1) * len(draws)).reshape(len(draws), -1)
    chances: Floats = shares @ (shares.cumsum(1) - shares / 2).T / draws.shape[1] ** 2
    return chances
