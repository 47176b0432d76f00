"""The test of whether locations differ at all."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.inference.constants import ALLOWANCE, CROWDING, LEAST_INFORMATION
from sddist.inference.estimates.chunks import Map, chunks
from sddist.inference.evidence.gap_likelihood import GapLikelihood
from sddist.inference.significance import upper_tail
from sddist.numerics.arrays import pick
from sddist.numerics.matrices import quadratic, trace, with_ridge
from sddist.numerics.rows import Floats


class Heterogeneity(NamedTuple):
    """p-values of "every location has the same ..."."""

    gap: float
    level: float


def heterogeneity(gaps: GapLikelihood, freedom: Floats, each: Map) -> Heterogeneity:
    """Join three tests by Bonferroni. Each finds differences that the other two would miss.

        r_i = b_i - I_i m,    m = (sum of I)^-1 sum of b,    Q_i = r_i' (I_i + c)^-1 r_i

    They are Cochran's (1954) Q on the whole gap, the sum of Q_i; his Q on the level alone; and the
    most extreme Q_i. Each is discounted where the terms are many for the rows. c is
    LEAST_INFORMATION.

    freedom: (n,), of each location's variances.
    """
    count, size = gaps.diagonal.shape
    if count < 2:
        return Heterogeneity(np.nan, np.nan)
    parts = [pick(gaps, some) for some in chunks(count, size**2)]
    informations, vectors = zip(*each(_summed, parts), strict=True)
    covariance = np.linalg.inv(np.sum(informations, 0) + 1e-6 * np.eye(size))
    departures = each(partial(_departures, covariance @ np.sum(vectors, 0), covariance), parts)
    statistic, directions, level = map(np.concatenate, zip(*departures, strict=True))
    slopes = (gaps.diagonal[:, 1:] > 1e-3).sum(1)
    excess = 1 + CROWDING * slopes / (gaps.diagonal[:, 0] + 1e-12)
    statistic, level = statistic / excess, level / excess

    totals = np.r_[statistic.sum(), level.sum()] / ALLOWANCE
    # With fewer rows than terms a gap has next to no information, and its Q is rounding alone.
    whole, of_level = upper_tail(totals, np.r_[max(directions.sum(), 1), count - 1])
    extreme = count * upper_tail(statistic, directions.clip(1), freedom).min()
    return Heterogeneity(float(min(3 * min(whole, of_level, extreme), 1.0)), float(of_level))


def _unrotated(gaps: GapLikelihood) -> tuple[Floats, Floats]:
    """Return I and b. Each of the two passes builds them anew, so that only a chunk's are held."""
    first_row = np.column_stack([gaps.diagonal[:, 0], gaps.coupling])
    both = gaps.rotate_back(np.stack([first_row, gaps.information_vector], 1))
    return gaps.full_matrices(both[:, 0], gaps.diagonal[:, 1:]), both[:, 1]


def _summed(gaps: GapLikelihood) -> tuple[Floats, Floats]:
    information, vector = _unrotated(gaps)
    return information.sum(0), vector.sum(0)


def _departures(
    common: Floats, covariance: Floats, gaps: GapLikelihood
) -> tuple[Floats, Floats, Floats]:
    """Return Q_i, its expectation under no difference, and r_i[0]^2 / I_i[0, 0]. Each is (n,).

    E Q_i = tr(W (I - I C I)) = tr(W I) - tr(C (I - c W I)),    W = (I + c)^-1

    C is m's covariance. W I = 1 - c W needs no product.
    """
    information, vector = _unrotated(gaps)
    rest = vector - information @ common
    weighting = np.linalg.inv(with_ridge(information, LEAST_INFORMATION))
    informed = np.eye(len(common)) - LEAST_INFORMATION * weighting
    return (
        quadratic(rest, weighting),
        trace(informed) - np.tensordot(information - LEAST_INFORMATION * informed, covariance),
        rest[:, 0] ** 2 / (information[:, 0, 0] + 1e-12),
    )
