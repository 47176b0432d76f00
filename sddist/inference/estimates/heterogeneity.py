"""Tests of whether the locations' gaps differ at all, in any term, after Cochran's (1954) Q."""

from functools import partial

import numpy as np

from sddist.inference.constants import ALLOWANCE, LEAST_INFORMATION
from sddist.inference.differences.likelihood import GapLikelihood
from sddist.inference.likelihoods import NO_INFORMATION
from sddist.inference.significance import upper_tail
from sddist.numerics.arrays import pick
from sddist.numerics.chunks import Map, chunks
from sddist.numerics.matrices import quadratic, trace, with_ridge
from sddist.numerics.rows import Floats

# Fits with many terms for their rows vary more than their Hessians say (Sur and Candes 2019). On
# noise features, Q's excess was up to 0.07 for each slope per unit of the intercept's information.
CROWDING = 0.1
INFORMED = 1e-3  # a slope with less information is one that a side lacks
COMMON_RIDGE = 1e-6  # keeps the common gap finite in a direction that no location has


def gaps_differ(gaps: GapLikelihood, dof: Floats, map_tasks: Map) -> list[float]:
    """Return p-values of one gap everywhere: by the sum of Q_i, and by the most extreme.

        r_i = b_i - I_i m,    m = (sum of I)^-1 sum of b,    Q_i = r_i' (I_i + c)^-1 r_i

    Q_i is discounted where the terms are many for the rows. The same two tests follow for the
    intercept alone, where most gaps lie. It is read at the common slopes, so one rule that meets
    different case mixes makes no difference. dof: (n,), of the variances.
    """
    count, size = gaps.diagonal.shape
    if count < 2:
        return []
    parts = [pick(gaps, cut) for cut in chunks(count, size**2)]
    vectors, informations = zip(*map_tasks(_summed, parts), strict=True)
    covariance = np.linalg.inv(with_ridge(np.sum(informations, 0), COMMON_RIDGE))
    common = covariance @ np.sum(vectors, 0)
    departures = map_tasks(partial(_departures, common, covariance), parts)
    statistics, directions = np.concatenate(list(departures), axis=2)
    slopes = (gaps.diagonal[:, 1:] > INFORMED).sum(1)
    statistics /= 1 + CROWDING * slopes / gaps.diagonal[:, 0].clip(NO_INFORMATION)

    # With fewer rows than terms a gap has next to no information, and its Q is rounding alone.
    of_sums = upper_tail(statistics.sum(1) / ALLOWANCE, directions.sum(1).clip(1))
    of_extremes = count * upper_tail(statistics, directions.clip(1), dof).min(1)
    return [*of_sums.tolist(), *of_extremes.tolist()]


def _summed(gaps: GapLikelihood) -> tuple[Floats, Floats]:
    """Each of the two passes builds b and I anew, so that only a chunk's are held."""
    vector, information = gaps.unrotated()
    return vector.sum(0), information.sum(0)


def _departures(common: Floats, covariance: Floats, gaps: GapLikelihood) -> Floats:
    """Return Q_i and its expectation, each of all terms and of the intercept: (2, 2, n).

    E Q_i = tr(W (I - I C I)) = tr(W I) - tr(C (I - c W I)),    W = (I + c)^-1

    C is m's covariance. W I = 1 - c W needs no product.
    """
    vector, information = gaps.unrotated()
    residual, column = vector - information @ common, information[:, 0]
    weighting = np.linalg.inv(with_ridge(information, LEAST_INFORMATION))
    informed = np.eye(len(common)) - LEAST_INFORMATION * weighting
    of_fit = np.tensordot(information - LEAST_INFORMATION * informed, covariance)
    weight = 1 / (column[:, 0] + LEAST_INFORMATION)
    statistics = quadratic(residual, weighting), weight * residual[:, 0] ** 2
    expected = trace(informed) - of_fit, weight * (column[:, 0] - quadratic(column, covariance))
    return np.array([statistics, expected])
